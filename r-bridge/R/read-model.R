# What another package's model says, as ordfuse/r_adapter/foreign.py reads it.

# Only for these is it known what the coefficients mean, and which way their signs go.
known_models <- c("lm", "polr", "clm", "clmm", "svyolr", "coxph", "merMod", "fixest")

is_model <- function(x) is.object(x) && !is.data.frame(x) && (is.list(x) || isS4(x))

# An S4 model has none of these elements.
element <- function(model, name) if (is.list(model)) model[[name, exact = TRUE]]

# The table to which a model was fitted: a survey's own, or the given one, or that of the call.
data_of <- function(model, data, home) {
  if (!is.null(design <- element(model, "survey.design"))) {
    return(design$variables)
  }
  if (is.null(data)) data <- try(eval(stats::getCall(model)$data, home), silent = TRUE)
  if (!is.data.frame(data)) {
    fail("The model's data frame is not to be found. Give it, as in ordfuse(model, data).")
  }
  data
}

# The labels of the terms, without random or absorbed effects.
fixed_terms <- function(model, data) {
  labels(stats::terms(insight::find_formula(model, verbose = FALSE)$conditional, data = data))
}

terms_with <- function(name, terms) {
  Filter(function(term) name %in% all.vars(str2lang(term)), terms)
}

# The model's columns `x`, the `rows` of `data` that they are for, and which of those have weight.
model_rows <- function(model, data) {
  x <- if (inherits(model, c("polr", "svyolr"))) { # the default method would ignore their contrasts
    frame <- if (is.null(model$model)) stats::model.frame(model$terms, data) else model$model
    stats::model.matrix(model$terms, frame, model$contrasts)
  } else {
    stats::model.matrix(model)
  }
  if (inherits(model, "clm")) x <- x$X
  rows <- if (nrow(x) == nrow(data)) seq_len(nrow(x)) else match(rownames(x), rownames(data))
  if (inherits(model, "fixest")) rows <- fixest::obs(model)
  if (anyNA(rows) || length(rows) != nrow(x)) changed_data()
  design <- element(model, "survey.design")
  counted <- if (is.null(design)) TRUE else stats::weights(design, "sampling")[rows] > 0
  list(x = x, rows = rows, counted = rep_len(counted, length(rows)))
}

changed_data <- function() fail("The data have changed since the model was fitted. Fit it again.")

# `names` are the predictors that may be ordinal, and `fitted` is from model_rows().
read_model <- function(model, data, names, fitted = model_rows(model, data)) {
  coef <- if (isS4(model)) lme4::fixef(model) else element(model, "beta")
  if (is.null(coef) || inherits(model, "fixest")) coef <- stats::coef(model)
  if (identical(element(model, "control")$sign.location, "positive")) coef <- -coef
  coef <- coef[!is.na(coef)]
  covariance <- as.matrix(stats::vcov(model))
  # Each package has its own name for the covariance that ignores clusters and designs.
  inverse <- c(
    lapply(c("naive.cov", "naive.var", "cov.iid"), element, model = model),
    list(if (inherits(model, "svyolr")) solve(model$Hessian), covariance)
  )
  inverse <- Find(function(x) identical(dim(x), dim(covariance)), inverse)
  at <- match(names(coef), colnames(covariance))
  if (anyNA(at)) fail("The model's coefficients do not match their covariance.")
  design <- element(model, "survey.design")
  terms <- fixed_terms(model, data)
  names <- Filter(function(name) length(terms_with(name, terms)) > 0, names)
  contrasts <- lapply(names, contrasts_of, model, data, terms, fitted)
  rows <- sum(fitted$counted)
  c(meaning_of(model, data), list(
    name = sub("^.*::", "", deparse1(stats::getCall(model)[[1]])),
    names = as.list(as_utf8(names(coef))), coef = as.array(unname(coef)),
    covariance = covariance[at, at, drop = FALSE], inverse = inverse[at, at, drop = FALSE],
    df = if (is.null(design)) min(insight::get_df(model, "wald")) else survey::degf(design),
    rows = rows, size = if (is.null(design) || inherits(model, "coxph")) nobs(model) else rows,
    contrasts = stats::setNames(contrasts, as_utf8(names))
  ))
}

meaning_of <- function(model, data) {
  info <- if (inherits(model, "svyolr")) { # for which insight would look for the design again
    list(is_ordinal = TRUE, link_function = sub("logistic", "logit", model$method))
  } else {
    insight::model_info(model, verbose = FALSE)
  }
  families <- c(
    hazard = inherits(model, "coxph"), ordinal = info$is_ordinal, binomial = info$is_binomial,
    count = info$is_count
  )
  family <- c(names(which(families)), "")[1]
  link <- if (family == "hazard") "log" else c(info$link_function, "")[1]
  # Where the scale varies between rows, no coefficient is the logarithm of one odds ratio.
  if (inherits(model, "clm") && length(model$zeta)) link <- paste("scaled", link)
  response <- insight::find_formula(model, verbose = FALSE)$conditional[[2]]
  response <- deparse1(response, backtick = FALSE)
  outcomes <- levels(data[[response]])
  if (family == "binomial" && length(outcomes) == 2) response <- paste(response, "=", outcomes[2])
  list(family = family, link = link, response = as_utf8(response))
}

# A predictor's columns at each of its levels, or NULL if they depend on more than its level.
contrasts_of <- function(name, model, data, terms, fitted) {
  own <- terms_with(name, terms)
  parts <- insight::find_formula(model, verbose = FALSE)
  elsewhere <- unlist(lapply(unlist(parts[names(parts) != "conditional"]), all.vars))
  beside <- all.vars(str2expression(own))
  if (name %in% elsewhere || any(setdiff(beside, name) %in% names(data))) {
    return(NULL)
  }
  # A column belongs to the longest term that opens its name. fixest calls i(grade)'s "grade::".
  prefixes <- ifelse(terms %in% own & startsWith(terms, "i("), paste0(name, "::"), terms)
  owner <- function(column) terms[which.max(startsWith(column, prefixes) * nchar(prefixes))]
  columns <- Filter(
    function(column) any(startsWith(column, prefixes)) && owner(column) %in% own,
    colnames(fitted$x)
  )
  values <- unlabelled(data[[name]])[fitted$rows][fitted$counted]
  x <- fitted$x[fitted$counted, columns, drop = FALSE]
  levels <- unique(values)
  places <- match(values, levels)
  matrix <- x[match(levels, values), , drop = FALSE]
  if (anyNA(levels) || any(abs(x - matrix[places, , drop = FALSE]) > 1e-8)) changed_data()
  list(
    levels = as.list(if (is.numeric(levels)) levels else as_utf8(as.character(levels))),
    counts = as.list(tabulate(places)), matrix = unname(matrix), columns = as.list(as_utf8(columns))
  )
}
