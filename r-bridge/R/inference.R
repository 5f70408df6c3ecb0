# Covariances, intervals and tests. Other packages pair coef() with vcov(), and users pair it with
# confint(), so those describe the model of coef().

effects.ordfuse_fit <- function(object, level = 0.95, ...) {
  refuse_dots(...)
  r_table(ask(object, "effects", level = level))
}

trend_tests <- function(fit, level = 0.95) r_table(ask(fit, "trend_tests", level = level))

curves <- function(fit, level = 0.95) r_table(ask(fit, "curves", level = level))

# No test of a whole term allows for the choice of its groups, so it is the unmerged model's.
for_tests <- function(fit) {
  if (!inherits(require_one_quantile(fit), "ordfuse")) {
    return(fit)
  }
  if (fit$inference == "split") {
    return(fit$refit)
  }
  message("These are the unmerged model's tests. For the merged effects, see group_effects(fit).")
  unmerged(fit)
}

vcov.ordfuse_fit <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  if (inherits(object, "ordfuse")) require_one_quantile(object) # each has its own groups
  covariance <- as.matrix(ask(object, "cov"))
  estimates <- object$coefficients
  names <- names(estimates)
  if (is.matrix(estimates)) {
    names <- outer(rownames(estimates), colnames(estimates), paste, sep = " at ")
  }
  dimnames(covariance) <- rep(list(as.vector(names)), 2)
  shown <- as.vector(complete | !is.na(estimates))
  covariance[shown, shown, drop = FALSE]
}

confint.ordfuse_fit <- function(object, parm = NULL, level = 0.95, ...) {
  refuse_dots(...)
  table <- tidy(require_one_quantile(object), conf.level = level)
  percents <- format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3)
  bounds <- cbind(table$conf.low, table$conf.high)
  dimnames(bounds) <- list(table$term, paste(percents, "%"))
  if (is.null(parm)) {
    return(bounds)
  }
  tryCatch(bounds[parm, , drop = FALSE], error = function(error) {
    fail("`parm` must pick from the coefficients: ", toString(table$term, 200), ".")
  })
}

df.residual.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  merged <- inherits(require_one_quantile(object), "ordfuse")
  ask(object, if (merged) "df" else c("record", "covariance", "df"))
}

anova.ordfuse_fit <- function(object, other = NULL, ...) {
  refuse_dots(...)
  if (is.null(other) && inherits(object, "ordfuse_quantiles")) {
    return(r_table(ask(object, "test_equal_slopes")))
  }
  if (is.null(other)) {
    return(r_table(ask(for_tests(object), "term_tests")))
  }
  r_table(ask(for_tests(object), "test_against", other = python_fit(for_tests(other))))
}

# lmtest works from coef() and the standard errors, which after merging or on a tied response are
# widened to hold the intervals. So the fit's own tests stand, unless a covariance or df is given.
coeftest.ordfuse_fit <- function(x, vcov. = NULL, df = NULL, ..., save = FALSE) {
  require_one_quantile(x)
  table <- lmtest::coeftest.default(x, given_covariance(x, vcov., ...), df, save = save)
  if (is.null(vcov.) && is.null(df)) {
    own <- tidy(x)
    table[, 3:4] <- as.matrix(own[match(rownames(table), own$term), c("statistic", "p.value")])
  }
  table
}

coefci.ordfuse_fit <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) {
  require_one_quantile(x)
  covariance <- given_covariance(x, vcov., ...)
  if (is.null(vcov.) && is.null(df)) {
    return(confint(x, parm, level))
  }
  lmtest::coefci.default(x, parm, level, covariance, df)
}

# lmtest would use whichever rows of another model's covariance have the right names.
given_covariance <- function(.fit, .vcov, ...) {
  if (is.function(.vcov)) .vcov <- .vcov(.fit, ...) else refuse_dots(...)
  matches <- function(terms) {
    if (is.null(rownames(.vcov))) NROW(.vcov) == length(terms) else setequal(rownames(.vcov), terms)
  }
  if (!is.null(.vcov) && !matches(names(coef(.fit))) && !matches(names(coef(.fit, FALSE)))) {
    fail("`vcov.` must have a row for each of ", toString(names(coef(.fit)), 200), ".")
  }
  .vcov
}
