# R evaluates the formula by its own rules. Python gets the resulting columns, and a formula that
# only names them.

# `call` is the user's, from which `weights`, `cluster`, `time` and `subset` are taken unevaluated.
build_model <- function(call, formula, data, na.action, options, caller) {
  if (is.character(formula)) formula <- stats::as.formula(formula, caller)
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("A formula needs a response, a ~ and predictors, such as sbp ~ education + age.")
  }
  data <- as_data(data)
  frame <- evaluate_variables(formula, data)
  terms <- attr(frame, "terms")
  rows <- nrow(frame)
  if (NCOL(frame[[1]]) != 1) fail("The response must be a single column.")
  if (length(attr(terms, "offset")) && identical(options$loss, "logistic")) {
    fail("A logistic fit cannot have an offset.")
  }
  lookup <- function(expression) {
    as_ordfuse_error(eval(expression, data, environment(formula)))
  }
  roles <- intersect(c("weights", "cluster", "time"), names(call))
  roles <- Filter(Negate(is.null), Map(row_role, call[roles], roles, list(lookup), rows))
  for (role in names(roles)) frame[[sprintf("(%s)", role)]] <- roles[[role]]$values
  if (!is.null(subset <- lookup(call[["subset"]]))) frame <- take_rows(frame, subset)
  kept <- if (is.null(na.action)) frame else as_ordfuse_error(match.fun(na.action)(frame))

  # Python counts missing values by column, so it gets the incomplete rows too, unless R has left
  # out others as well, or filled them in.
  predictors <- predictor_columns(frame, terms)
  same_rows <- sum(stats::complete.cases(fit_columns(frame, terms, roles)$table)) == nrow(kept)
  columns <- fit_columns(if (same_rows) frame else kept, terms, roles)
  for (option in intersect(c("ordinal", "bins"), names(options))) {
    options[[option]] <- rules_in_use(options[[option]], terms, names(data))
  }
  inputs <- list(
    formula = python_formula(columns$response, lapply(predictors, names), terms),
    table = send_table(columns$table),
    options = send_options(c(options, columns$roles))
  )
  inputs$sources <- column_sources(predictors, terms, data, rows)
  omitted <- attr(kept, "na.action")
  list(
    inputs = inputs, terms = terms, model = kept, na.action = omitted,
    note = if (!same_rows && length(omitted)) stats::naprint(omitted)
  )
}

as_ordfuse_error <- function(code) {
  tryCatch(code, error = function(error) fail(conditionMessage(error)))
}

# Codes that SPSS declares missing become NA before any function of the formula sees them.
as_data <- function(data) {
  if (is.null(data) || is.environment(data)) {
    return(data)
  }
  if (!is.list(data)) fail("The data must be a data frame, not ", class(data)[1], ".")
  if (is.data.frame(data)) data <- as.data.frame(data)
  for (at in which(vapply(data, is_labelled, TRUE))) {
    data[[at]] <- `attributes<-`(bare_values(data[[at]]), attributes(data[[at]]))
  }
  data
}

evaluate_variables <- function(formula, data) {
  frame <- as_ordfuse_error(stats::model.frame(formula, data, na.action = stats::na.pass))
  repeated <- intersect(all.vars(attr(frame, "terms")), names(data)[duplicated(names(data))])
  if (length(repeated)) {
    fail("The table has more than one column named '", repeated[1], "'. Rename one.")
  }
  # Value labels describe a column's own codes, not what a function makes of them.
  is_call <- vapply(as.list(attr(attr(frame, "terms"), "variables"))[-1], is.call, TRUE)
  computed <- is_call & vapply(frame, is_labelled, TRUE)
  frame[computed] <- lapply(frame[computed], bare_values)
  frame
}

# Unless haven is loaded, taking rows drops value labels.
take_rows <- function(frame, rows) {
  if (is.logical(rows)) rows <- which(rep_len(rows, nrow(frame)))
  taken <- frame[rows, , drop = FALSE]
  for (at in which(vapply(frame, is_labelled, TRUE))) {
    taken[[at]] <- `attributes<-`(bare_values(taken[[at]]), attributes(frame[[at]]))
  }
  taken
}

# Weights, clusters or times: an expression, a column's name in quotes, or ~column.
row_role <- function(expression, role, lookup, rows) {
  values <- lookup(expression)
  if (inherits(values, "formula") && length(values) == 2 && is.name(values[[2]])) {
    values <- as.character(values[[2]])
  }
  if (is.character(values) && length(values) == 1 && rows > 1) {
    expression <- as.name(values)
    values <- lookup(expression)
  }
  if (is.null(values)) {
    return(NULL)
  }
  if (is.function(values) || length(values) != rows) {
    fail("`", role, "` must have one value for each of the ", rows, " rows.")
  }
  name <- if (is.name(expression)) as.character(expression) else role
  list(name = name, values = if (is_labelled(values)) bare_values(values) else values)
}

used_variables <- function(terms) {
  if (length(attr(terms, "factors"))) unname(which(rowSums(attr(terms, "factors")) > 0))
}

# The variables that each column was computed from. A constant is none, nor is the d of d$x.
column_sources <- function(predictors, terms, data, rows) {
  inside <- function(code) {
    if (is.call(code) && !deparse1(code[[1]]) %in% c("$", "[[", "[")) {
      return(unlist(lapply(as.list(code)[-1], inside)))
    }
    value <- tryCatch(eval(code, data, environment(terms)), error = function(error) NULL)
    if (length(value) == rows && NCOL(value) == 1) plain_name(deparse1(code))
  }
  sources <- Map(function(columns, code) {
    apart <- is.call(code) && identical(code[[1]], quote(cbind)) && length(code) > length(columns)
    parts <- if (apart) as.list(code)[-1] else list(code)
    Map(function(column, part) as.list(unique(inside(part))), columns, parts)
  }, predictors, as.list(attr(terms, "variables"))[used_variables(terms) + 1])
  unlist(sources, recursive = FALSE)
}

# For each variable that some term uses, its columns: a matrix, as from poly(), has several.
predictor_columns <- function(frame, terms) {
  lapply(used_variables(terms), function(at) {
    values <- frame[[at]]
    name <- plain_name(names(frame)[at])
    if (!is.matrix(values)) {
      return(stats::setNames(list(values), name))
    }
    suffixes <- if (ncol(values) > 1) plain_name(colnames(values, FALSE, ""))
    columns <- lapply(seq_len(ncol(values)), function(column) values[, column])
    stats::setNames(columns, paste0(name, suffixes))
  })
}

# These two signs cannot stand inside the back-quotes of a Python formula.
plain_name <- function(name) chartr("\\", "/", gsub("`", "", as_utf8(name), fixed = TRUE))

as_table <- function(columns, frame) {
  structure(as.list(columns), class = "data.frame", row.names = attr(frame, "row.names"))
}

predictor_table <- function(frame, terms) {
  as_table(unlist(predictor_columns(frame, terms), recursive = FALSE), frame)
}

fit_columns <- function(frame, terms, roles) {
  response <- frame[[1]]
  if (is_labelled(response)) response <- bare_values(response)
  if (is.logical(response)) response <- as.double(response)
  offsets <- attr(terms, "offset")
  if (length(offsets)) response <- response - offset_of(frame, terms)
  name <- plain_name(paste(names(frame)[c(1, offsets)], collapse = " - "))
  columns <- c(stats::setNames(list(response), name), predictor_table(frame, terms))
  role_names <- list()
  for (role in names(roles)) {
    values <- frame[[sprintf("(%s)", role)]]
    own <- plain_name(roles[[role]]$name)
    if (own %in% names(columns) && !identical(columns[[own]], values)) own <- sprintf("(%s)", role)
    columns[[own]] <- values
    role_names[[role]] <- own
  }
  list(table = as_table(columns, frame), response = name, roles = role_names)
}

offset_of <- function(frame, terms) Reduce(`+`, frame[attr(terms, "offset")], 0)

python_formula <- function(response, column_names, terms) {
  quoted <- vapply(column_names, function(names) {
    joined <- paste0("`", names, "`", collapse = " + ")
    if (length(names) > 1) paste0("(", joined, ")") else joined
  }, "")
  factors <- attr(terms, "factors")
  labels <- if (length(factors)) {
    used <- factors[rowSums(factors) > 0, , drop = FALSE]
    apply(used > 0, 2, function(inside) paste(quoted[inside], collapse = ":"))
  }
  right <- c(if (!attr(terms, "intercept")) "0" else if (is.null(labels)) "1", labels)
  formula <- paste0("`", response, "` ~ ", paste(right, collapse = " + "))
  gsub("`([A-Za-z][A-Za-z0-9_]*)`", "\\1", formula) # summaries show it
}

# As in Python, a rule for a column that the formula leaves out is harmless: update() makes those.
rules_in_use <- function(rules, terms, columns) {
  used <- all.vars(parse(text = attr(terms, "term.labels"), keep.source = FALSE))
  keys <- if (is.null(names(rules))) rules else names(rules)
  if (is.character(keys)) rules[!keys %in% setdiff(columns, used)] else rules
}

# The predictors of new rows, evaluated as the fit's were.
new_rows <- function(fit, data) {
  terms <- stats::delete.response(fit$terms)
  frame <- evaluate_variables(terms, as_data(data))
  list(table = send_table(predictor_table(frame, terms)), offset = offset_of(frame, terms))
}
