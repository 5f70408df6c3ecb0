# The steps around a fit: describing the table, checking, comparing and reporting.

ordfuse_data <- function(name = "nhefs") structure(request("example_table", name), index = NULL)

table_one <- function(data, by = NULL, ...) {
  if (!is.data.frame(data)) fail("The data must be a data frame, not ", class(data)[1], ".")
  refuse_unknown_options("table_one", match.call(), "data")
  data <- as_data(data)
  data[] <- lapply(data, without_blanks)
  dated <- vapply(data, inherits, TRUE, c("Date", "POSIXt"))
  data[dated] <- lapply(data[dated], as.character) # their mean in days would say nothing
  inputs <- list(table = send_table(data), options = send_options(list(by = by, ...)))
  python <- request("run", "table_one", inputs)
  new_result(python, "ordfuse_table_one", table = r_table(member(python, "table")))
}

diagnostics <- function(fit) {
  python <- ask(require_one_quantile(fit), "diagnostics")
  new_result(python, "ordfuse_diagnostics",
    findings = vapply(member(python, "findings"), member, "", "__str__"),
    rows = r_table(by_row(member(python, "rows"))),
    tests = r_table(member(python, "tests")),
    collinearity = r_table(member(python, "collinearity")),
    condition.number = member(python, "condition_number")
  )
}

compare_models <- function(formula, data = NULL, ..., weights, subset,
                           na.action = getOption("na.action", "na.omit")) {
  model <- build_model("compare", match.call(), formula, data, na.action, list(...), parent.frame())
  python <- request("run", "compare", model$inputs)
  table <- member(python, "table")
  models <- attr(table, "index")
  table <- r_table(table)
  table <- if (anyDuplicated(models)) cbind(model = models, table) else `row.names<-`(table, models)
  new_result(python, "ordfuse_comparison", table = table)
}

write_report <- function(fit, file, ...) {
  request("save_report", python_fit(fit), send_options(list(...)), path.expand(file))
  invisible(file)
}
