# The standard errors of svyglm, for a problem of peers.R that has a design (see model.py).

# Units that have no rows here join the design, and leave it again as a subset.
stratified_design <- function(design, weights) {
  units <- data.frame(stratum = design$strata, cluster = design$clusters, weight = weights)
  present <- tabulate(units$stratum[!duplicated(units$cluster)], length(design$units))
  absent <- rep(seq_along(present), (design$units - present) * (present > 0))
  units <- rbind(units, data.frame(
    stratum = absent, cluster = -seq_along(absent), weight = rep(1, length(absent))
  ))
  units$sampled <- 1 - design$unsampled[units$stratum]
  whole <- survey::svydesign(~cluster,
    strata = ~stratum, weights = ~weight, data = units,
    fpc = if (any(units$sampled > 0)) ~sampled
  )
  whole[seq_along(weights), ]
}

replicated_design <- function(design, weights) {
  survey::svrepdesign(
    data = data.frame(weight = weights), repweights = do.call(cbind, design$replicates),
    weights = weights, type = "other", scale = 1, rscales = design$scales, mse = design$mse
  )
}

survey_errors <- function(p) {
  saved <- options(survey.lonely.psu = "adjust")
  on.exit(options(saved))
  build <- if (is.null(p$design$replicates)) stratified_design else replicated_design
  design <- build(p$design, p$weights / p$trials * p$total / length(p$y))
  design$variables <- data.frame(y = p$y, trials = p$trials, shift = p$offset, p$x)
  response <- if (p$loss == "logistic") "cbind(y * trials, (1 - y) * trials)" else "y"
  terms <- c(names(design$variables)[-(1:3)], "offset(shift)")
  formula <- reformulate(terms, response, intercept = FALSE)
  fit <- do.call(survey::svyglm, list(formula, design,
    family = family_of(p), control = list(epsilon = 1e-14, maxit = 100)
  ))
  sqrt(diag(vcov(fit)))
}
