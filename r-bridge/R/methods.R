# coef(), fitted(), residuals(), update() and model.frame() work through their default methods.

print.ordfuse_fit <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

summary.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  summary <- new_result(python_fit(object), "summary.ordfuse_fit")
  if (!is.null(object$note)) summary$text <- c(summary$text, paste0("(", object$note, ")"))
  # Without standard errors the summary says why, and still has the estimates.
  summary$coefficients <- tryCatch(coefficient_matrix(object), ordfuse_error = function(error) NULL)
  summary$groups <- object$groups
  summary
}

coefficient_matrix <- function(fit) {
  table <- tidy(require_one_quantile(fit))
  columns <- as.matrix(table[c("estimate", "std.error", "statistic", "p.value")])
  `dimnames<-`(columns, list(table$term, c("Estimate", "Std. Error", "t value", "Pr(>|t|)")))
}

nobs.ordfuse_fit <- function(object, ...) object$nobs

weights.ordfuse_fit <- function(object, ...) {
  weights <- object$model[["(weights)"]]
  if (!is.null(weights)) stats::napredict(object$na.action, weights)
}

figure_of <- function(fit, name) {
  figure <- glance(fit)[[name]]
  if (is.null(figure)) fail("This kind of fit has no ", name, ". See glance(fit).")
  figure
}

sigma.ordfuse_fit <- function(object, ...) figure_of(object, "sigma")

logLik.ordfuse_fit <- function(object, ...) {
  value <- figure_of(object, "logLik")
  parameters <- round(figure_of(object, "AIC") / 2 + value)
  structure(value, df = parameters, nobs = object$nobs, class = "logLik")
}

formula.ordfuse_fit <- function(x, ...) stats::formula(x$terms)

# The regression whose intervals hold: the refit's ignore that the same rows chose its groups.
for_inference <- function(fit) {
  if (!inherits(require_one_quantile(fit), "ordfuse")) {
    return(fit)
  }
  if (fit$inference == "split") {
    return(fit$refit)
  }
  message(
    "These are the unmerged model's, since the data chose the groups. ",
    "See effects(fit), or fit with inference = \"split\"."
  )
  unmerged(fit)
}

vcov.ordfuse_fit <- function(object, ...) {
  covariance <- as.matrix(ask(for_inference(object), "cov"))
  dimnames(covariance) <- rep(list(r_terms(colnames(covariance))), 2)
  covariance
}

confint.ordfuse_fit <- function(object, parm, level = 0.95, ...) {
  refuse_dots(...)
  table <- tidy(for_inference(object), conf.level = level)
  percents <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3)
  bounds <- cbind(table$conf.low, table$conf.high)
  dimnames(bounds) <- list(table$term, paste(percents, "%"))
  if (missing(parm)) bounds else bounds[parm, , drop = FALSE]
}

# lmtest would divide coef() by the standard errors, which belong to other estimates after
# merging, and on a tied response. Given a covariance or degrees of freedom, it still does.
coeftest.ordfuse_fit <- function(x, vcov. = NULL, df = NULL, ...) {
  x <- for_inference(x)
  table <- lmtest::coeftest.default(x, vcov., df, ...)
  if (is.null(vcov.) && is.null(df)) {
    own <- tidy(x)
    table[, 3:4] <- as.matrix(own[match(rownames(table), own$term), c("statistic", "p.value")])
  }
  table
}

df.residual.ordfuse_fit <- function(object, ...) {
  ask(for_inference(object), c("covariance", "df"))
}

anova.ordfuse_fit <- function(object, other = NULL, ...) {
  refuse_dots(...)
  if (is.null(other)) {
    return(r_table(ask(for_inference(object), "term_tests")))
  }
  r_table(ask(for_inference(object), "test_against", other = python_fit(for_inference(other))))
}

predict.ordfuse_fit <- function(object, newdata = NULL, interval = "none", level = 0.95,
                                type = "response", ...) {
  refuse_dots(...)
  if (!identical(type, "response")) fail("Predictions are on the scale of the response.")
  interval <- as_ordfuse_error(match.arg(interval, names(intervals)))
  options <- NULL
  if (interval != "none") {
    require_one_quantile(object)
    options <- list(interval = intervals[[interval]], level = level)
  }
  if (is.null(newdata)) {
    table <- by_row(request("predict", python_fit(object), NULL, options))
    table <- table[match(attr(object$model, "row.names"), attr(table, "row.names")), , drop = FALSE]
    attr(table, "row.names") <- attr(object$model, "row.names")
    rows <- list(offset = offset_of(object$model, object$terms))
  } else {
    rows <- new_rows(object, newdata)
    table <- by_row(request("predict", python_fit(object), rows$table, options))
  }
  values <- as.matrix(table[names(table) != "extrapolated"], rownames.force = TRUE) + rows$offset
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

plot.ordfuse_fit <- function(x, kind = NULL, ..., file = NULL) {
  options <- send_options(list(kind = kind, ...))
  if (!is.null(file)) {
    request("save_plot", python_fit(x), options, path.expand(file))
    return(invisible(x))
  }
  python <- python_fit(x)
  saved <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(saved))
  pixels <- request("draw", python, options, graphics::par("fin"), 200)
  graphics::plot.new()
  graphics::plot.window(c(0, ncol(pixels)), c(0, nrow(pixels)), xaxs = "i", yaxs = "i", asp = 1)
  graphics::rasterImage(grDevices::as.raster(pixels), 0, 0, ncol(pixels), nrow(pixels))
  invisible(x)
}
