# R evaluates the formula by its own rules. Python gets the resulting columns, and a formula that
# only names them.

# `call` is the user's, from which the roles and `subset` are taken unevaluated. `gaps` names the
# columns whose missing values are a level, if that is known.
build_model <- function(method, call, formula, data, na.action, options, caller, design,
                        gaps = NULL) {
  refuse_unknown_options(method, call, c("formula", "data", "na.action", "design"))
  if (is.character(formula)) formula <- stats::as.formula(formula, caller)
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("A formula needs a response, a ~ and predictors, such as sbp ~ education + age.")
  }
  sampled <- sampled_data(data, design)
  data <- sampled$data
  refuse_other_notations(formula, data)
  refuse_alphabetical(call("c", formula, call[["subset"]]), options[["ordinal"]], data)
  dot <- expanded_dot(formula, data, call, options)
  is_timed <- is_survival(formula, data)
  if (is_timed) dot$formula <- with_survival_stand_ins(dot$formula)
  frame <- evaluate_variables(dot$formula, data)
  terms <- attr(frame, "terms")
  if (is_timed) attr(terms, "survival") <- TRUE
  refuse_contrasts(frame, terms)
  frame[] <- lapply(frame, without_blanks)
  rows <- attr(frame, "row.names") # numbers stay numbers, which is much faster
  variables <- row_variables(attr(terms, "variables"), data, environment(terms), length(rows))
  attr(terms, "templates") <- lapply(variables, time_template)
  if (!is_timed && NCOL(frame[[1]]) > 1 + method %in% c("fuse", "glm", "compare")) {
    fail("The response must be a single column, or in a logistic fit cbind(successes, failures).")
  }
  bases <- bases_of(frame, terms)
  attr(terms, "extras") <- stats::setNames(lapply(bases, `[[`, "number"), along(names(bases)))
  frame <- with_extras(frame, terms, data)

  lookup <- function(expression) as_ordfuse_error(eval(expression, data, environment(formula)))
  roles <- all_roles(call, options, sampled, lookup, nrow(frame))
  for (role in names(roles)) frame[[sprintf("(%s)", role)]] <- roles[[role]]$values
  attr(terms, "extras")[["(exposure)"]] <- roles$exposure$code
  codes <- lapply(roles[intersect(c("weights", "trials"), names(roles))], `[[`, "code")
  attr(terms, "roles") <- Filter(is.language, codes)
  whole <- frame
  if (!is.null(subset <- lookup(call[["subset"]]))) frame <- take_rows(frame, subset)
  if (is.null(roles$imputation)) {
    refuse_unpooled(data, frame, c(names(variables), vapply(roles, `[[`, "", "name")))
  }
  if (is.null(gaps)) gaps <- possible_gaps(frame, terms, options)
  complete <- complete_rows(frame, terms, roles, na.action, gaps)
  kept <- complete$frame
  refuse_answer_codes(kept, terms, variables, match(attr(kept, "row.names"), rows))

  # Python counts missing values by column, so it gets the incomplete rows too, unless R has left
  # out others as well, or filled them in.
  same_rows <- complete$as_in_python
  inside <- if (same_rows) condition_for_python(subset, whole, roles)
  sent <- if (same_rows) with_stand_ins(frame, whole, inside, roles) else kept
  columns <- with_design(fit_columns(sent, terms, roles), whole, sent, sampled, call, inside)
  options <- without_unused_rules(options, frame, terms, names(data))
  options[["reference"]] <- along_curves(options[["reference"]], bases, variables, terms)
  predictors <- predictor_columns(frame, terms)
  inputs <- list(
    formula = python_formula(columns, lapply(predictors, names), terms),
    table = send_table(columns$table),
    options = design_options(options, sampled, columns$roles)
  )
  inputs$sources <- column_sources(predictors, terms, names(variables))
  if (length(dot$left_out)) inputs$left_out <- dot$left_out
  if (length(bases)) {
    inputs$bases <- stats::setNames(lapply(bases, `[[`, "sent"), plain_name(names(bases)))
  }
  described <- as.call(c(quote(list), roles$exposure$code, roles$weights$code))
  behind <- c(variables, row_variables(described, data, environment(terms), length(rows)))
  omitted <- attr(kept, "na.action")
  list(
    method = method, inputs = inputs, terms = terms, model = kept, na.action = omitted,
    behind = variables_behind(kept, behind[!duplicated(names(behind))], rows),
    gaps = gaps, note = if (!same_rows && length(omitted)) stats::naprint(omitted)
  )
}

# Under bins = "auto" a dot stands, as in Python, for neither the columns that describe the rows nor
# those that nothing can be learnt from. `left_out` has the fault of each of the latter.
expanded_dot <- function(formula, data, call, options) {
  if (!identical(options[["bins"]], "auto") || !"." %in% all.vars(formula) || !is.list(data)) {
    return(list(formula = formula))
  }
  lookup <- function(expression) as_ordfuse_error(eval(expression, data, environment(formula)))
  roles <- all_roles(call, options, list(data = data), lookup, NROW(data[[1]]))
  describing <- unlist(lapply(roles, function(role) c(role$name, all.vars(role$code))))
  ordinal <- options[["ordinal"]]
  named <- c(
    all.vars(formula), options[["merge_nominal"]],
    if (is.null(names(ordinal))) ordinal else names(ordinal)
  )
  unnamed <- data[setdiff(names(data), c(named, describing))]
  is_dated <- vapply(unnamed, time_kind, "") != "plain values"
  is_vector <- vapply(unnamed, function(x) is.atomic(x) && NCOL(x) == 1, TRUE)
  checked <- list2DF(lapply(unnamed[is_vector & !is_dated], without_blanks))
  left_out <- request("faults", send_table(checked))
  left_out[names(which(is_dated))] <- "date"
  kept <- as.list(data)[!names(data) %in% c(names(left_out), setdiff(describing, named))]
  terms <- as_ordfuse_error(stats::terms(formula, data = kept, simplify = TRUE))
  list(formula = stats::formula(terms), left_out = left_out)
}

# The predictors with missing values, of which `off_scale` makes a level or `bins` may.
possible_gaps <- function(frame, terms, options) {
  names <- plain_name(names(columns <- frame[used_variables(terms)]))
  bins <- options[["bins"]]
  is_asked <- names %in% names(Filter(anyNA, as.list(options[["off_scale"]])))
  is_searched <- names %in% names(Filter(function(rule) identical(rule, "auto"), bins))
  may_keep <- is_asked | is_searched | identical(bins, "auto")
  names[may_keep][vapply(columns[may_keep], has_gaps, TRUE)]
}

# The `frame` after `na.action`, and whether Python would keep the same rows.
complete_rows <- function(frame, terms, roles, na.action, gaps) {
  # Where the missing values are a level, they must not cost their rows.
  own_level <- plain_name(names(frame)) %in% gaps
  masked <- frame
  if (any(own_level)) masked[own_level] <- list(numeric(nrow(frame)))
  is_complete <- !any(vapply(masked, has_gaps, TRUE))
  action <- if (is.null(na.action)) identity else as_ordfuse_error(match.fun(na.action))
  # R's own actions would copy a table that they leave as it is.
  is_usual <- identical(action, stats::na.omit) || identical(action, stats::na.exclude)
  kept <- if (is_complete && is_usual) masked else as_ordfuse_error(action(masked))
  if (any(own_level)) {
    at <- match(attr(kept, "row.names"), attr(frame, "row.names"))
    kept[which(own_level)] <- take_rows(frame[own_level], at)
  }
  as_in_python <- is_complete && nrow(kept) == nrow(masked) ||
    sum(stats::complete.cases(fit_columns(masked, terms, roles)$table)) == nrow(kept)
  list(frame = kept, as_in_python = as_in_python)
}

as_ordfuse_error <- function(code) {
  tryCatch(code, error = function(error) fail(conditionMessage(error)))
}

as_data <- function(data) {
  if (is.null(data) || is.environment(data)) {
    return(data)
  }
  if (!is.list(data)) fail("The data must be a data frame, not ", class(data)[1], ".")
  if (is.data.frame(data)) data <- as.data.frame(data)
  data[] <- lapply(data, plain_column)
  data
}

evaluate_variables <- function(formula, data) {
  frame <- as_ordfuse_error(stats::model.frame(formula, data, na.action = stats::na.pass))
  repeated <- intersect(all.vars(attr(frame, "terms")), names(data)[duplicated(names(data))])
  if (length(repeated)) {
    fail("The table has more than one column named '", repeated[1], "'. Rename one.")
  }
  # Value labels describe a column's own codes, not what a function makes of them.
  is_call <- vapply(variable_codes(attr(frame, "terms")), is.call, TRUE)
  frame[is_call] <- lapply(frame[is_call], unlabelled)
  frame[] <- lapply(frame, plain_column)
  frame
}

take_rows <- function(frame, rows) {
  if (is.logical(rows)) rows <- which(rep_len(rows, nrow(frame)))
  if (is.character(rows)) rows <- match(rows, row.names(frame))
  taken <- frame[rows, , drop = FALSE]
  labelled <- vapply(frame, is_labelled, TRUE)
  taken[labelled] <- lapply(frame[labelled], take_values, rows)
  taken
}

# Weights, clusters or times: an expression, with or without a ~, or a column's name in quotes.
row_role <- function(expression, role, lookup, rows) {
  refuse_joined_columns(expression, role, lookup, rows)
  values <- lookup(expression)
  if (inherits(values, "formula") && length(values) == 2) {
    expression <- values[[2]]
    refuse_joined_columns(expression, role, lookup, rows, is_formula = TRUE)
    values <- lookup(expression)
  }
  if (is.character(values) && length(values) == 1 && rows > 1) {
    expression <- as.name(values)
    values <- lookup(expression)
  }
  if (is.null(values)) {
    return(NULL)
  }
  if (is.function(values) || length(values) != rows) {
    fail("`", role, "` must have one value for each of the ", rows, " rows: it takes one column.")
  }
  name <- if (is.name(expression)) as.character(expression) else role
  values <- without_blanks(plain_column(unlabelled(values)))
  if (inherits(values, "integer64") && role != "weights") { # as doubles, long ids would coincide
    values <- match(as.character(values), as.character(sort(unique(values))), incomparables = NA)
  }
  list(name = name, values = values, code = expression)
}

# The code of each column of the model frame, such as log(y).
variable_codes <- function(terms) as.list(attr(terms, "variables"))[-1]

used_variables <- function(terms) {
  if (length(attr(terms, "factors"))) unname(which(rowSums(attr(terms, "factors")) > 0))
}

variables_of_terms <- function(terms) {
  all.vars(parse(text = attr(terms, "term.labels"), keep.source = FALSE))
}

# As all.vars(), but d$x is one variable.
variables_in <- function(code) {
  if (is.call(code) && !deparse1(code[[1]]) %in% c("$", "[[", "[")) {
    return(unlist(lapply(unname(as.list(code)[-1]), variables_in)))
  }
  if (is.language(code)) stats::setNames(list(code), deparse1(code))
}

# The values of the variables in `code` that have one for each row, as a constant has not.
row_variables <- function(code, data, enclosure, rows) {
  found <- variables_in(code)
  values <- lapply(found[!duplicated(names(found))], function(variable) {
    tryCatch(eval(variable, data, enclosure), error = function(error) NULL)
  })
  Filter(function(x) !is.function(x) && length(x) == rows && NCOL(x) == 1, values)
}

# A labelled code such as 99 for "Refused" must not be averaged in or ranked. Python gets the labels
# of a plain predictor with the table, and those behind the response and computed columns here.
refuse_answer_codes <- function(frame, terms, variables, rows) {
  labelled <- Filter(is_labelled, variables)
  codes <- variable_codes(terms)
  computed <- intersect(which(vapply(codes, is.call, TRUE)), used_variables(terms))
  for (at in setdiff(c(attr(terms, "response"), attr(terms, "offset"), computed), 0)) {
    behind <- labelled[names(labelled) %in% names(variables_in(codes[[at]]))]
    if (length(behind) && (is.numeric(frame[[at]]) || is.ordered(frame[[at]]))) {
      counted <- rows[stats::complete.cases(frame[[at]])]
      request("require_answers", send_table(list2DF(lapply(behind, take_values, counted))))
    }
  }
}

# For each column, the variables that it was computed from.
column_sources <- function(predictors, terms, variables) {
  sources <- Map(function(columns, code) {
    apart <- is.call(code) && identical(code[[1]], quote(cbind)) &&
      length(code) - 1 == length(columns)
    Map(function(column, part) {
      as.list(as_utf8(intersect(variables, names(variables_in(part)))))
    }, columns, if (apart) as.list(code)[-1] else list(code))
  }, predictors, variable_codes(terms)[used_variables(terms)])
  unlist(sources, recursive = FALSE)
}

# For each variable that some term uses, its columns: a matrix, as from poly(), has several.
predictor_columns <- function(frame, terms) {
  taken <- plain_name(names(frame))
  strata <- used_variables(terms)[are_strata(terms)]
  lapply(used_variables(terms), function(at) {
    values <- frame[[along(names(frame)[at])]]
    if (is.null(values)) values <- frame[[at]]
    name <- plain_name(names(frame)[at])
    inner <- sub("^[^(]*[(](.*)[)]$", "\\1", name)
    if (at %in% strata && !inner %in% taken) name <- inner
    if (NCOL(values) == 1) {
      return(stats::setNames(list(if (is.matrix(values)) values[, 1] else values), name))
    }
    suffixes <- colnames(values, FALSE, "")
    unnamed <- is.na(suffixes) | !nzchar(suffixes)
    suffixes[unnamed] <- which(unnamed)
    taken <<- make.unique(c(taken, paste0(name, plain_name(suffixes))))
    columns <- lapply(seq_len(ncol(values)), function(column) values[, column])
    stats::setNames(columns, utils::tail(taken, ncol(values)))
  })
}

# These two signs cannot stand inside the back-quotes of a Python formula.
plain_name <- function(name) chartr("\\", "/", gsub("`", "", as_utf8(name), fixed = TRUE))

as_table <- function(columns, frame) {
  structure(as.list(columns), class = "data.frame", row.names = .row_names_info(frame, 0L))
}

response_of <- function(frame) {
  response <- unlabelled(frame[[1]])
  if (is.logical(response)) as.double(response) else response
}

fit_columns <- function(frame, terms, roles) {
  response <- response_of(frame)
  outcome <- stats::setNames(list(response), plain_name(names(frame)[1]))
  if (has_times(terms)) {
    outcome <- survival_columns(response)
  } else if (NCOL(response) == 2) {
    name <- c(colnames(response)[nzchar(colnames(response)[1])], "successes")[1]
    outcome <- list(response[, 1], response[, 2])
    names(outcome) <- c(plain_name(name), "(failures)")
  }
  offsets <- offset_columns(frame, terms)
  predictors <- unlist(predictor_columns(frame, terms), FALSE)
  # An entry, such as the age, may be a predictor too.
  names(outcome)[-1] <- utils::tail(
    make.unique(c(names(predictors), names(outcome))), length(outcome) - 1
  )
  columns <- c(outcome[1], predictors, offsets, outcome[-1])
  c(with_roles(columns, frame, roles), list(response = names(outcome), offsets = names(offsets)))
}

offset_columns <- function(frame, terms) {
  offsets <- lapply(frame[attr(terms, "offset")], as.double)
  stats::setNames(offsets, plain_name(sub("^offset", "", names(offsets))))
}

python_formula <- function(columns, column_names, terms) {
  quoted <- vapply(column_names, function(names) {
    joined <- paste0("`", names, "`", collapse = " + ")
    if (length(names) > 1) paste0("(", joined, ")") else joined
  }, "")
  quoted[are_strata(terms)] <- sprintf("strata(%s)", quoted[are_strata(terms)])
  factors <- attr(terms, "factors")
  labels <- if (length(factors)) {
    used <- factors[rowSums(factors) > 0, , drop = FALSE]
    apply(used > 0, 2, function(inside) paste(quoted[inside], collapse = ":"))
  }
  right <- c(if (!attr(terms, "intercept")) "0" else if (is.null(labels)) "1", labels)
  left <- toString(sprintf("`%s`", columns$response))
  if (length(columns$response) == 2) left <- sprintf("cbind(%s)", left)
  if (has_times(terms)) {
    event_last <- c(columns$response[-1], columns$response[1])
    left <- sprintf("Surv(%s)", toString(sprintf("`%s`", event_last)))
  }
  right <- c(right, sprintf("offset(`%s`)", columns$offsets))
  formula <- paste(left, "~", paste(right, collapse = " + "))
  gsub("`([A-Za-z][A-Za-z0-9_]*)`", "\\1", formula) # summaries show it
}

# As in Python, a rule for a column that the formula leaves out is harmless: update() makes those.
without_unused_rules <- function(options, frame, terms, columns) {
  for (option in c("ordinal", "bins", "reference", "off_scale", "keep")) {
    rules <- options[[option]]
    used <- variables_of_terms(terms)
    # A response of labels takes its order from `ordinal`.
    if (option == "ordinal" && !is.numeric(frame[[1]])) used <- c(used, names(frame)[1])
    if (is.null(names(rules))) used <- c(used, "auto") # which alone names no column
    keys <- if (is.null(names(rules))) rules else names(rules)
    if (is.character(keys)) options[[option]] <- rules[!keys %in% setdiff(columns, used)]
  }
  options
}
