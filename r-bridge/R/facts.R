# What a fit knows of itself, through the generics by which other packages ask: its family, weights,
# degrees of freedom and likelihood.

facts <- function(fit) request("facts", python_fit(fit))

# A quantile has no family. Like a mean, it has the identity for its link.
family.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  eval(str2lang(facts(object)$family), baseenv())
}

weights.ordfuse_fit <- function(object, type = "prior", ...) {
  refuse_dots(...)
  require_value(type, "prior")
  weights <- prior_weights(object)
  if (!is.null(weights)) stats::napredict(object$na.action, weights)
}

# For each row of the model frame, or NULL.
case_weights <- function(fit) {
  if (!is.null(fit$model[["(weights)"]]) || is.null(fit$model[["(fpc)"]])) {
    return(fit$model[["(weights)"]])
  }
  implied <- request("implied_weights", python_fit(fit))
  at <- match(attr(fit$model, "row.names"), attr(implied, "index"))
  replace(implied$weight[at], is.na(at), 0)
}

trials_of <- function(fit) {
  is_paired <- NCOL(fit$model[[1]]) == 2 && !has_times(fit$terms)
  if (is_paired) unname(rowSums(fit$model[[1]])) else fit$model[["(trials)"]]
}

# As in glm(), which always has them, a row counts once for each of its trials.
prior_weights <- function(fit) {
  trials <- trials_of(fit)
  if (is.null(trials) && family(fit)$family != "gaussian") trials <- rep(1, nrow(fit$model))
  Reduce(`*`, Filter(length, list(case_weights(fit), trials)))
}

# Where the tests are normal, glm() still counts the spare rows, and mice needs that count.
df.residual.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  df <- df_of_tests(require_one_quantile(object))
  if (is.finite(df)) df else object$nobs - length(coef(object, FALSE))
}

# After pooling they differ between coefficients, and this is the fewest. The rows of `combinations`
# weigh the coefficients that are not aliased.
df_of_tests <- function(fit, combinations = NULL) {
  request("freedom", python_fit(fit), with_aliased(combinations, fit))
}

with_aliased <- function(combinations, fit) {
  if (!is.null(combinations)) {
    kept <- !is.na(all_coefficients(fit))
    combinations %*% diag(length(kept))[kept, , drop = FALSE]
  }
}

figure_of <- function(fit, name, called = name) {
  figure <- glance(fit)[[name]]
  if (is.null(figure)) fail("This kind of fit has no ", called, ". See glance(fit).")
  figure
}

# The regression whose residuals are the fit's.
regression_of <- function(fit) if (is.null(fit[["refit"]])) fit else fit$refit

# With weights, lm() gives that of a row of weight 1, and so do classical errors here. A sampling
# weight says nothing of a row's spread, so its scale must not count.
sigma.ordfuse_fit <- function(object, ...) {
  refuse_dots(..., .passed = "use.fallback")
  kind <- family(object)$family
  if (kind %in% c("binomial", "poisson")) {
    return(1)
  }
  if (kind != "gaussian") {
    return(sqrt(figure_of(regression_of(object), "dispersion")))
  }
  name <- if (facts(object)$se == "classical") "sigma" else "residual.sd"
  figure_of(regression_of(object), name, "sigma")
}

deviance.ordfuse_fit <- function(object, ...) {
  refuse_dots(...)
  name <- if (facts(object)$is_least_squares) "loss" else "deviance"
  figure_of(regression_of(object), name, "deviance")
}

logLik.ordfuse_fit <- function(object, REML = FALSE, ...) {
  refuse_dots(...)
  require_value(REML, FALSE)
  if (!is.null(reason <- why_no_likelihood(facts(object)))) {
    fail(
      "A fit ", reason, " has no likelihood, and so no AIC and no likelihood-ratio test. ",
      "Test nested fits with anova(smaller, larger)."
    )
  }
  value <- figure_of(object, "logLik")
  parameters <- round(figure_of(object, "AIC") / 2 + value)
  structure(value, df = parameters, nobs = object$nobs, class = "logLik")
}

why_no_likelihood <- function(known) {
  if (known$is_dependent) {
    "under clusters or a design"
  } else if (known$is_pooled) {
    "to imputed tables"
  } else if (startsWith(known$family, "mgcv::Tweedie")) {
    "under Tweedie's loss"
  } else if (known$se %in% c("quasi", "HAC")) {
    sprintf("with se = \"%s\"", known$se)
  } else if (known$has_sampling_weights && known$se != "classical") {
    "with sampling weights"
  }
}
