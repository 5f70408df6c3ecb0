# A fit as a table or a query, for use outside R.

scorecard <- function(fit, level = 0.95) r_table(ask(fit, "scorecard", level = level))

to_sql <- function(fit, dialect = "standard") {
  python <- python_fit(require_one_quantile(fit))
  templates <- c(attr(fit$terms, "templates"), lapply(c(fit$behind, fit$model), time_template))
  codes <- vapply(column_codes(fit), raw_code, "", templates)
  request("sql", python, dialect, as.list(names(codes)), as.list(as_utf8(unname(codes))))
}

# R's code for each column that Python predicts from. That of a curve is its number's.
column_codes <- function(fit) {
  terms <- fit$terms
  extras <- attr(terms, "extras")
  codes <- as.list(attr(terms, "predvars"))[-1]
  names(codes) <- names(fit$model)[seq_along(codes)]
  predictors <- codes[used_variables(terms)]
  is_curve <- along(names(predictors)) %in% names(extras)
  predictors[is_curve] <- extras[along(names(predictors))[is_curve]]
  for (name in names(predictors)[!is_curve]) {
    if (NCOL(fit$model[[name]]) > 1) not_in_sql(name, "it has several columns")
  }
  offsets <- lapply(codes[attr(terms, "offset")], `[[`, 2)
  names(offsets) <- names(offset_columns(fit$model, terms))
  names(predictors) <- plain_name(names(predictors))
  exposure <- extras[names(extras) == "(exposure)"]
  c(predictors, offsets, stats::setNames(exposure, unlist(fit$inputs$options$exposure)))
}

# The code as Python's formulas take it. A factor is matched by its labels, so it needs no call.
raw_code <- function(code, templates) {
  called <- if (is.call(code)) deparse1(code[[1]]) else ""
  keeps_labels <- length(code) <= 3 && !"labels" %in% names(code)
  if (called %in% c("factor", "ordered", "as.factor", "as.ordered", "relevel") && keeps_labels) {
    return(raw_code(code[[2]], templates))
  }
  if (called == "scale" && is.numeric(code$center) && is.numeric(code$scale)) {
    code <- bquote((.(code[[2]]) - .(code$center)) / .(code$scale))
  }
  for (name in names(variables_in(code))) {
    if (time_kind(templates[[name]]) != "plain values") not_in_sql(name, "it holds times")
  }
  text <- deparse1(code, backtick = TRUE, control = "digits17")
  if (is.call(code) && !all(names(variables_in(code)) %in% names(templates))) {
    not_in_sql(text, "it uses a value that is no column")
  }
  sprintf("I(%s)", text)
}

not_in_sql <- function(what, reason) {
  fail(
    what, " cannot be written as SQL: ", reason, ". Compute it as a column of the table, ",
    "and fit the model on that."
  )
}
