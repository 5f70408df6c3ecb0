# Marginal means are of the fitted quantile or mean. A rate is per unit of exposure.

recover_data.ordfuse_fit <- function(object, data = NULL, ...) {
  if (is.null(data)) data <- fitted_rows(object)
  call <- if (is.null(object[["call"]])) call("ordfuse", formula = formula(object)) else object$call
  emmeans::recover_data(
    call, stats::delete.response(terms_with_corners(object)), object$na.action,
    data = data, pwts = prior_weights(object), ...
  )
}

# emmeans takes a `nuisance` factor to be in no interaction, unless the terms have one for it.
terms_with_corners <- function(fit) {
  formula <- formula(fit)
  for (pair in facts(fit)$corners) {
    codes <- variable_codes(fit$terms)[match(pair, plain_name(names(fit$model)))]
    formula[[3]] <- bquote(.(formula[[3]]) + .(codes[[1]]):.(codes[[2]]))
  }
  if (identical(formula, formula(fit))) fit$terms else stats::terms(formula)
}

emm_basis.ordfuse_fit <- function(object, trms, xlev, grid, vcov. = NULL, ...) {
  refuse_pooling(object)
  for (name in all.vars(attr(object$terms, "extras")[["(exposure)"]])) grid[[name]] <- 1
  x <- design_of(object, grid)$x
  estimates <- all_coefficients(object)
  aliased <- is.na(estimates)
  covariance <- given_covariance(object, if (is.null(vcov.)) vcov(object, FALSE) else vcov.)
  quantiles <- length(estimates) / ncol(x)
  misc <- emmeans::.std.link.labels(family(object), list())
  if (quantiles > 1) misc$ylevs <- list(tau = names(object$fits))
  list(
    X = kronecker(diag(quantiles), x), bhat = unname(estimates), V = covariance, misc = misc,
    nbasis = if (any(aliased)) kronecker(diag(quantiles), null_space(object)) else matrix(NA),
    dffun = function(k, dfargs) dfargs$df(k), dfargs = list(df = df_by_contrast(object))
  )
}

# After pooling, each combination of the coefficients has degrees of freedom of its own.
df_by_contrast <- function(fit) {
  if (facts(fit)$is_pooled) {
    return(function(weights) df_of_tests(fit, rbind(weights)))
  }
  df <- df_of_tests(fit)
  function(weights) df
}

null_space <- function(fit) estimability::nonest.basis(qr(design_of(fit)$x))
