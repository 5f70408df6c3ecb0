# Standardised means, and effects by subgroup.

averages <- function(fit, predictor, level = 0.95, time = NULL) {
  r_table(ask(fit, "averages", predictor = python_name(predictor), level = level, time = time))
}

# The result keeps the fit and the column, so that it survives saveRDS().
subgroups <- function(fit, column, level = 0.95, data = NULL) {
  python <- python_fit(require_one_quantile(fit))
  sent <- python_name(column)
  if (!is.null(data)) {
    if (!column %in% names(data)) fail("`data` has no column '", column, "'.")
    sent <- send_table(as.data.frame(data)[column])
  } else if (!sent %in% fit$inputs$table$names) {
    fail(
      "The fit keeps only its formula's columns, and '", column, "' is not one. ",
      "Add it to the formula, or give the table that has it as `data`."
    )
  }
  python <- request("subgroups", python, sent, level)
  new_result(python, "ordfuse_subgroups",
    effects = r_table(member(python, "effects")), tests = r_table(member(python, "tests")),
    fit = fit, sent = sent, level = level
  )
}

plot.ordfuse_subgroups <- function(x, ..., file = NULL) plot.ordfuse_fit(x, NULL, ..., file = file)

python_name <- function(name) {
  if (!is.character(name) || length(name) != 1 || is.na(name)) {
    fail("Name one column as text, such as \"sex\".")
  }
  as_utf8(plain_name(name))
}
