# update() and model.frame() work through their default methods.

print.ordfuse_fit <- function(x, ...) {
  refuse_dots(...)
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

coef.ordfuse_fit <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  estimable <- function(x) {
    if (is.matrix(x)) x[stats::complete.cases(x), , drop = FALSE] else x[!is.na(x)]
  }
  all <- object$coefficients
  if (complete) all else if (is.list(all)) lapply(all, estimable) else estimable(all)
}

fitted.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  stats::napredict(object$na.action, object$fitted.values)
}

residuals.ordfuse_fit <- function(object, type = "response", ...) {
  refuse_dots(...)
  require_value(type, "response")
  stats::naresid(object$na.action, object$residuals)
}

nobs.ordfuse_fit <- function(object, ...) {
  refuse_dots(..., .passed = "use.fallback")
  object$nobs
}

formula.ordfuse_fit <- function(x, ...) {
  refuse_dots(..., .passed = "env")
  stats::formula(x$terms)
}

plot.ordfuse_fit <- function(x, kind = NULL, ..., file = NULL) {
  options <- send_options(list(kind = kind, ...))
  if (!is.null(file)) {
    request("save_plot", python_result(x), options, path.expand(file))
    return(invisible(x))
  }
  python <- python_result(x)
  saved <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(saved))
  pixels <- request("draw", python, options, graphics::par("fin"), 200)
  graphics::plot.new()
  graphics::plot.window(c(0, ncol(pixels)), c(0, nrow(pixels)), xaxs = "i", yaxs = "i", asp = 1)
  graphics::rasterImage(grDevices::as.raster(pixels), 0, 0, ncol(pixels), nrow(pixels))
  invisible(x)
}
