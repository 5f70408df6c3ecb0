predict.ordfuse_fit <- function(object, newdata = NULL, interval = "none", level = 0.95,
                                type = "response", unseen = NULL, scale = "model",
                                se.fit = FALSE, time = NULL, ...) {
  refuse_dots(...)
  is_link <- chosen(type, c("response", "link"), "type") == "link"
  interval <- chosen(interval, names(intervals), "interval")
  # geom_smooth() passes its level and se.fit whether or not it wants a band.
  if (interval == "none" && !identical(level, 0.95) && missing(se.fit)) {
    fail("A `level` needs an `interval`.")
  }
  if ((is_link || isTRUE(se.fit)) && !all(c(scale, unseen, time) %in% c("model", "error"))) {
    fail("`se.fit` and type = \"link\" do not go with `scale`, `unseen` or `time`.")
  }
  found <- predictions(object, newdata, interval, level, unseen, scale, time)
  if (is_link && interval == "none") found[] <- family(object)$linkfun(found)
  if (is_link && interval != "none") found[1:3] <- lapply(found[1:3], family(object)$linkfun)
  if (isTRUE(se.fit)) with_errors(found, object, newdata, is_link) else found
}

# The list that predict.lm() gives.
with_errors <- function(found, fit, newdata, is_link) {
  design <- design_of(require_one_quantile(fit), newdata)
  errors <- request("std_errors", python_fit(fit), design$x, design$offset, is_link)$se
  names(errors) <- rownames(design$x)
  list(
    fit = if (is.data.frame(found)) as.matrix(found[1:3]) else found,
    se.fit = if (is.null(newdata)) stats::napredict(fit$na.action, errors) else errors,
    df = df_of_tests(fit)
  )
}

predictions <- function(object, newdata, interval, level, unseen, scale, time = NULL) {
  options <- send_options(list(unseen = unseen, scale = scale, time = time))
  if (interval != "none") {
    require_one_quantile(object)
    options <- c(options, list(interval = intervals[[interval]], level = level))
  }
  if (is.null(newdata)) {
    table <- by_row(request("predict", python_fit(object), NULL, options))
    table <- table[match(attr(object$model, "row.names"), attr(table, "row.names")), , drop = FALSE]
    attr(table, "row.names") <- attr(object$model, "row.names")
  } else {
    rows <- new_rows(object, if (identical(scale, "rate")) per_unit(object, newdata) else newdata)
    table <- by_row(request("predict", python_fit(object), send_table(rows), options))
  }
  values <- as.matrix(table[names(table) != "extrapolated"], rownames.force = TRUE)
  storage.mode(values) <- "double" # without rows, it would be logical
  pad <- function(x) if (is.null(newdata)) stats::napredict(object$na.action, x) else x
  values <- pad(values)
  if (inherits(object, "ordfuse_quantiles")) {
    return(values)
  }
  if (interval == "none") {
    return(stats::setNames(values[, 1], rownames(values)))
  }
  colnames(values) <- c("fit", "lwr", "upr")
  data.frame(values, extrapolated = pad(table$extrapolated))
}

# R's names for the intervals, and Python's.
intervals <- c(
  none = "none", confidence = "mean", prediction = "observation",
  mean = "mean", observation = "observation"
)
