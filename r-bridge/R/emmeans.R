# Marginal means are of the fitted quantile or mean. A rate is per unit of exposure.

recover_data.ordfuse_fit <- function(object, data = NULL, ...) {
  if (is.null(data)) data <- fitted_rows(object)
  call <- if (is.null(object[["call"]])) call("ordfuse", formula = formula(object)) else object$call
  emmeans::recover_data(
    call, stats::delete.response(object$terms), object$na.action,
    data = data, pwts = object$model[["(weights)"]], ...
  )
}

emm_basis.ordfuse_fit <- function(object, trms, xlev, grid, vcov. = NULL, ...) {
  for (name in all.vars(attr(object$terms, "extras")[["(exposure)"]])) grid[[name]] <- 1
  x <- design_of(object, grid)$x
  estimates <- all_coefficients(object)
  aliased <- is.na(estimates)
  covariance <- given_covariance(object, if (is.null(vcov.)) vcov(object, FALSE) else vcov.)
  quantiles <- length(estimates) / ncol(x)
  misc <- emmeans::.std.link.labels(family_of(object), list())
  if (quantiles > 1) misc$ylevs <- list(tau = names(object$fits))
  list(
    X = kronecker(diag(quantiles), x), bhat = unname(estimates), V = covariance, misc = misc,
    nbasis = if (any(aliased)) kronecker(diag(quantiles), null_space(object)) else matrix(NA),
    dffun = function(k, dfargs) dfargs$df, dfargs = list(df = df_of_tests(object))
  )
}

null_space <- function(fit) estimability::nonest.basis(qr(design_of(fit)$x))
