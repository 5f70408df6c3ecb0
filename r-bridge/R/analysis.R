# The steps around a fit: describing the table, checking, comparing and reporting.

ordfuse_data <- function(name = "nhefs") structure(request("example_table", name), index = NULL)

table_one <- function(data = NULL, by = NULL, ..., weights, cluster, strata, fpc, subset,
                      design = NULL, file = NULL) {
  call <- match.call()
  refuse_unknown_options("table_one", call, c("data", "design", "file"))
  sampled <- sampled_data(data, design)
  whole <- sampled$data
  if (!is.data.frame(whole)) fail("The data must be a data frame, not ", class(data)[1], ".")
  caller <- parent.frame()
  lookup <- function(expression) as_ordfuse_error(eval(expression, sampled$data, caller))
  options <- list(by = by, ...)
  roles <- all_roles(call, options, sampled, lookup, nrow(whole))
  whole[] <- lapply(whole, without_blanks)
  dated <- vapply(whole, inherits, TRUE, c("Date", "POSIXt"))
  whole[dated] <- lapply(whole[dated], as.character) # their mean in days would say nothing
  own <- seq_along(whole)
  for (role in names(roles)) whole[[sprintf("(%s)", role)]] <- roles[[role]]$values
  rows <- lookup(call[["subset"]])
  inside <- condition_for_python(rows, whole, roles)
  sent <- with_stand_ins(if (is.null(rows)) whole else take_rows(whole, rows), whole, inside, roles)
  columns <- with_roles(as.list(sent)[own], sent, roles)
  columns <- with_design(columns, whole, sent, sampled, call, inside)
  if (is.null(options[["columns"]]) && !is.null(columns$roles$subset)) {
    options$columns <- setdiff(names(whole)[own], unlist(columns$roles))
  }
  inputs <- list(
    table = send_table(columns$table), options = design_options(options, sampled, columns$roles)
  )
  python <- request("run", "table_one", inputs)
  published(python, file, "ordfuse_table_one", table = r_table(member(python, "table")))
}

ordfuse_table <- function(fits, file = NULL, ...) {
  if (inherits(fits, c("ordfuse_fit", "ordfuse_subgroups", "ordfuse_model"))) fits <- list(fits)
  if (!is.null(names(fits)) && (anyDuplicated(names(fits)) || !all(nzchar(names(fits))))) {
    fail("Give each of the fits a name of its own, or none of them.")
  }
  headings <- as.list(as_utf8(as.character(names(fits))))
  fits <- unname(lapply(fits, python_result))
  python <- request("paper_table", fits, headings, send_options(list(...)))
  published(python, file, "ordfuse_table", rating = r_table(member(python, "rating")))
}

published <- function(python, file, ...) {
  result <- new_result(python, ...)
  if (is.null(file)) {
    return(result)
  }
  request("save", python, path.expand(file))
  invisible(result)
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

compare_models <- function(formula, data = NULL, ..., weights, exposure, trials, cluster, strata,
                           fpc, subset, design = NULL,
                           na.action = getOption("na.action", "na.omit")) {
  model <- build_model(
    "compare", match.call(), formula, data, na.action, list(...), parent.frame(), design
  )
  python <- request("run", "compare", model$inputs)
  table <- member(python, "table")
  models <- attr(table, "index")
  table <- r_table(table)
  table <- if (anyDuplicated(models)) cbind(model = models, table) else `row.names<-`(table, models)
  new_result(python, "ordfuse_comparison", table = table)
}

write_report <- function(fit, file, ...) {
  request("save_report", python_result(fit), send_options(list(...)), path.expand(file))
  invisible(file)
}
