# A fit against new rows. The result keeps the fit and the rows, so that it survives saveRDS().

validate <- function(fit, newdata) {
  python <- python_fit(fit)
  sent <- send_table(rows_with_response(fit, as_data(newdata)))
  python <- request("validate", python, sent)
  figures <- lapply(member(python, "figures"), unlist)
  new_result(python, "ordfuse_validation",
    figures = stats::setNames(figures, chartr("_", ".", names(figures))),
    lift = r_table(member(python, "lift")), by.level = r_table(member(python, "by_level")),
    notes = as.character(member(python, "notes")), fit = fit, sent = sent
  )
}

plot.ordfuse_validation <- function(x, kind = NULL, ..., file = NULL) {
  plot.ordfuse_fit(x, kind, ..., file = file)
}

python_result <- function(x) {
  if (reticulate::is_py_object(x)) {
    return(x)
  }
  if (inherits(x, "ordfuse_subgroups")) {
    return(request("subgroups", python_fit(x$fit), x$sent, x$level))
  }
  if (!inherits(x, "ordfuse_validation")) {
    return(python_fit(x))
  }
  request("validate", python_fit(x$fit), x$sent)
}

rows_with_response <- function(fit, data) {
  if (!is.data.frame(data)) fail("The new rows must be a data frame, not ", class(data)[1], ".")
  rows <- evaluated_rows(fit, data)
  home <- environment(fit$terms)
  code <- attr(fit$terms, "predvars")[[2]]
  # R would look outside the table, and could find the fitted response there.
  if (!any(all.vars(code) %in% names(data))) {
    fail("The new rows lack the response, ", names(fit$model)[1], ".")
  }
  alone <- stats::as.formula(call("~", code, 1), home)
  frame <- new_variables(fit, alone, data, names(fit$model)[1])
  variables <- row_variables(code, data, home, nrow(data))
  refuse_answer_codes(frame, attr(frame, "terms"), variables, seq_len(nrow(data)))
  response <- response_of(frame)
  is_pair <- NCOL(response) == 2
  rows[[fit$inputs$table$names[[1]]]] <- if (is_pair) response[, 1] else response
  if (is_pair) rows[["(failures)"]] <- response[, 2]
  lookup <- function(expression) as_ordfuse_error(eval(expression, data, home))
  roles <- c("weights", "trials", "cluster", "strata")
  for (role in intersect(roles, names(fit$inputs$options))) {
    name <- fit$inputs$options[[role]]
    code <- c(attr(fit$terms, "roles")[[role]], as.name(name))[[1]]
    if (all(names(variables_in(code)) %in% names(data))) {
      rows[[name]] <- row_role(code, role, lookup, nrow(data))$values
    }
  }
  rows
}
