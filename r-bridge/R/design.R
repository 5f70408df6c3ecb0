# The rows and the columns of a fit, as other packages ask for them.

model.matrix.ordfuse_fit <- function(object, data = NULL, ...) {
  refuse_dots(...)
  design_of(object, data)$x
}

# `x` has a column for each coefficient, and NA in a row that lacks a predictor. `offset` is on the
# scale of the link.
design_of <- function(fit, data = NULL) {
  if (inherits(fit, "ordfuse")) require_one_quantile(fit) # each has its own groups
  rows <- if (is.null(data)) table_for_python(fit, fit$model) else new_rows(fit, data)
  sent <- request("design", python_fit(fit), send_table(rows))
  x <- sent$x
  x[is.nan(x)] <- NA
  dimnames(x) <- list(row.names(rows), rownames(as.matrix(fit$coefficients)))
  attr(x, "assign") <- rep(vapply(sent$variables, term_number, 1L, fit), unlist(sent$widths))
  list(x = x, offset = as.vector(sent$offset))
}

# The place among R's terms of the one that has these columns, or 0 for the intercept. A corner
# has NA unless the formula names its pair.
term_number <- function(columns, fit) {
  if (!length(columns)) {
    return(0L)
  }
  sent <- predictor_columns(fit$model, fit$terms)
  used <- attr(fit$terms, "factors")[used_variables(fit$terms), , drop = FALSE] > 0
  wanted <- vapply(sent, function(own) any(names(own) %in% columns), TRUE)
  match(TRUE, colSums(used != wanted) == 0)
}

# One vector, named as the rows of vcov(), in which each quantile's follow the last's.
all_coefficients <- function(fit) {
  if (inherits(fit, "ordfuse")) require_one_quantile(fit)
  estimates <- fit$coefficients
  if (!is.matrix(estimates)) {
    return(estimates)
  }
  names <- outer(rownames(estimates), colnames(estimates), paste, sep = " at ")
  stats::setNames(as.vector(estimates), names)
}

# The variables behind the model frame, such as age behind ns(age, 3), on its rows.
variables_behind <- function(frame, variables, rows) {
  wanted <- variables[setdiff(names(variables), names(frame))]
  own <- attr(frame, "row.names")
  if (!length(wanted) || identical(own, rows)) {
    return(wanted)
  }
  if (is.character(own)) own <- sub("[.][0-9]+$", "", own) # a row that `subset` repeats
  lapply(wanted, take_values, match(own, rows))
}

# The fitted rows in the user's own variables. A number that the model takes in levels is a factor
# here, since a step has no slope, and missing values that are a level have its name. NULL for a fit
# of format 1, which did not keep them.
fitted_rows <- function(fit) {
  if (is.null(fit[["behind"]])) {
    return(NULL)
  }
  codes <- variable_codes(fit$terms)
  is_column <- vapply(codes, is.name, TRUE)
  rows <- as_table(c(fit$model[which(is_column)], fit$behind), fit$model)
  levels <- request("levels", python_fit(fit))
  at <- match(attr(fit$model, "row.names"), attr(levels, "index"))
  computed <- unlist(lapply(codes[!is_column], all.vars))
  for (name in setdiff(names(rows), computed)) {
    own <- levels[[plain_name(name)]]
    is_coded <- (is.factor(rows[[name]]) || is.logical(rows[[name]])) && !anyNA(rows[[name]])
    if (nlevels(own) > 1 && !is_coded) rows[[name]] <- own[at]
  }
  rows
}
