arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], stringsAsFactors = TRUE)
library(splines)

# glm() takes its covariance from the step before the last, so it is started again at its end.
converged <- function(formula, family) {
  control <- list(epsilon = 1e-15, maxit = 200)
  fit <- suppressWarnings(glm(formula, family, d, control = control))
  for (again in 1:3) fit <- suppressWarnings(glm(formula, family, d, start = coef(fit)))
  fit
}

described <- function(fit) {
  errors <- function(covariance) unname(sqrt(diag(covariance)))
  pearson <- sum(residuals(fit, "pearson")^2) / df.residual(fit)
  kinds <- c(HC0 = "HC0", HC1 = "HC1", HC3 = "HC3")
  list(
    coef = unname(coef(fit)), fitted = head(unname(fitted(fit)), 50),
    se = c(
      list(classical = errors(vcov(fit)), quasi = errors(pearson * summary(fit)$cov.unscaled)),
      lapply(kinds, function(kind) errors(sandwich::vcovHC(fit, kind)))
    ),
    figures = list(
      deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit),
      dispersion = pearson
    )
  )
}

cat(jsonlite::toJSON(eval(parse(text = arguments[2])), digits = I(17), auto_unbox = TRUE))
