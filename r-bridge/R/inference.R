# Covariances, intervals and tests. Other packages pair coef() with vcov(), and users pair it with
# confint(), so those describe the model of coef() or stop.

# The regression behind coef(), if its intervals hold.
own_regression <- function(fit) {
  if (!inherits(require_one_quantile(fit), "ordfuse")) {
    return(fit)
  }
  if (fit$inference != "split") {
    fail(
      "The merged coefficients have no standard errors, since the same rows chose the groups. ",
      "Use unmerged(fit) in place of fit, or fit with inference = \"split\"."
    )
  }
  fit$refit
}

# A table of tests stands by itself, so it may be the unmerged model's.
for_tests <- function(fit) {
  if (!inherits(require_one_quantile(fit), "ordfuse") || fit$inference == "split") {
    return(own_regression(fit))
  }
  message(
    "These are the unmerged model's, since the data chose the groups. ",
    "See effects(fit), or fit with inference = \"split\"."
  )
  unmerged(fit)
}

vcov.ordfuse_fit <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  covariance <- as.matrix(ask(own_regression(object), "cov"))
  dimnames(covariance) <- rep(list(r_terms(colnames(covariance))), 2)
  shown <- complete | !is.na(object$coefficients)
  covariance[shown, shown, drop = FALSE]
}

confint.ordfuse_fit <- function(object, parm = NULL, level = 0.95, ...) {
  refuse_dots(...)
  table <- tidy(own_regression(object), conf.level = level)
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
  if (inherits(require_one_quantile(object), "ordfuse")) object <- object$refit
  ask(object, c("record", "covariance", "df"))
}

anova.ordfuse_fit <- function(object, other = NULL, ...) {
  refuse_dots(...)
  if (is.null(other)) {
    return(r_table(ask(for_tests(object), "term_tests")))
  }
  r_table(ask(for_tests(object), "test_against", other = python_fit(for_tests(other))))
}

# lmtest works from coef() and the standard errors, which on a tied response belong to other
# estimates. So the fit's own tests stand, unless a covariance or degrees of freedom are given.
coeftest.ordfuse_fit <- function(x, vcov. = NULL, df = NULL, ..., save = FALSE) {
  x <- for_tests(x)
  table <- lmtest::coeftest.default(x, given_covariance(x, vcov., ...), df, save = save)
  if (is.null(vcov.) && is.null(df)) {
    own <- tidy(x)
    table[, 3:4] <- as.matrix(own[match(rownames(table), own$term), c("statistic", "p.value")])
  }
  table
}

coefci.ordfuse_fit <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) {
  x <- for_tests(x)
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
