# New rows, evaluated as the fitted ones were.

# The variables of `formula`, which are some of the fit's, evaluated on new rows as they were then.
new_variables <- function(fit, formula, data, names) {
  data <- as_data(data)
  if (is.list(data)) {
    templates <- attr(fit$terms, "templates")
    data <- as_fitted(data, templates[names(templates) %in% all.vars(formula)])
  }
  frame <- as_fitted(stats::setNames(evaluate_variables(formula, data), names), fit$model)
  for (name in names) {
    if (NCOL(frame[[name]]) != NCOL(fit$model[[name]])) {
      fail("'", name, "' had ", NCOL(fit$model[[name]]), " columns in the fit.")
    }
    if (!any(is_blank(fit$model[[name]]))) frame[[name]] <- without_blanks(frame[[name]])
  }
  frame
}

# The variables behind a count's exposure or its lone offset, which no term uses, that `data` lacks.
lacking_exposure <- function(fit, data) {
  offsets <- variable_codes(fit$terms)[attr(fit$terms, "offset")]
  sizes <- c(attr(fit$terms, "extras")[["(exposure)"]], offsets)
  if (length(sizes) == 1 && is.list(data) && family(fit)$link == "log") {
    setdiff(all.vars(sizes[[1]]), c(names(data), variables_of_terms(fit$terms)))
  }
}

# Python leaves the exposure out of a rate, so any value will do.
per_unit <- function(fit, data) {
  replace(data, lacking_exposure(fit, data), list(rep(1, NROW(as.data.frame(data)))))
}

new_rows <- function(fit, data) {
  tryCatch(evaluated_rows(fit, as_data(data)), ordfuse_error = function(error) {
    if (!length(lacking <- lacking_exposure(fit, data))) stop(error)
    evaluated_rows(fit, as_data(per_unit(fit, data))) # to report any other fault instead
    fail(
      "The new rows lack ", toString(sQuote(lacking, FALSE)), ". A count needs its exposure. ",
      "Add that, or for the rate per unit use predict() with scale = \"rate\"."
    )
  })
}

evaluated_rows <- function(fit, data) {
  terms <- stats::delete.response(fit$terms)
  own <- names(fit$model)[seq_along(variable_codes(terms)) + 1]
  frame <- new_variables(fit, terms, data, own)
  rows <- nrow(frame)
  variables <- row_variables(attr(terms, "variables"), data, environment(terms), rows)
  refuse_answer_codes(frame, terms, variables, seq_len(rows))
  table_for_python(fit, with_extras(frame, fit$terms, data), terms)
}

# The predictors, offsets and exposure of a model frame with these `terms`.
table_for_python <- function(fit, frame, terms = fit$terms) {
  columns <- as.list(unlist(predictor_columns(frame, terms), recursive = FALSE))
  # A matrix's columns go by their place, as in lm. In the fitted table they follow the response.
  names(columns) <- as.character(fit$inputs$table$names[seq_along(columns) + 1])
  if (length(exposure <- fit$inputs$options$exposure)) columns[[exposure]] <- frame[["(exposure)"]]
  as_table(c(columns, offset_columns(frame, terms)), frame)
}
