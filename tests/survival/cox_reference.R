# Prints coxph's and svycoxph's answers as JSON, for the tables and calls in a folder.
suppressPackageStartupMessages({
  library(survival)
  library(survey)
})
folder <- commandArgs(TRUE)[1]
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-14, iter.max = 100)

plain <- function(formula, d, weights) {
  d$.w <- if (is.null(weights)) rep(1, nrow(d)) else d[[weights]]
  fit <- do.call(coxph, list(formula, d, weights = d$.w, control = tight, model = TRUE))
  new <- fit$model[1:4, ]
  time <- unname(quantile(fit$y[, ncol(fit$y) - 1], 0.4))
  surviving <- vapply(row.names(new), function(row) {
    summary(survfit(fit, d[row, ], se.fit = FALSE), time)$surv
  }, 0)
  list(
    coef = coef(fit), se = sqrt(diag(vcov(fit))), zph = unname(cox.zph(fit)$table),
    concordance = fit$concordance[["concordance"]], log_likelihood = fit$loglik[2],
    bic = BIC(fit), martingale = unname(residuals(fit)), time = time, risks = 1 - surviving,
    deviance = unname(residuals(fit, "deviance"))
  )
}

sampled <- function(formula, d, kind) {
  design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
  if (kind == "clusters") design <- svydesign(~psu, weights = ~w, data = d)
  if (kind == "subset") design <- subset(design, d$age >= 60)
  if (kind == "replicates") {
    design <- as.svrepdesign(design, "JKn", compress = FALSE)
    write.csv(weights(design, "analysis"), file.path(folder, "replicates.csv"), row.names = FALSE)
  }
  # With replicates, svycoxph finds the columns only for a formula that is written in its call.
  fit <- eval(bquote(svycoxph(.(str2lang(deparse1(formula))), design, control = tight)))
  list(coef = coef(fit), se = sqrt(diag(vcov(fit))), scales = design$rscales)
}

calls <- jsonlite::read_json(file.path(folder, "calls.json"))
answers <- lapply(calls, function(call) {
  d <- read.csv(file.path(folder, paste0(call$table, ".csv")))
  formula <- as.formula(call$formula)
  if (is.null(call$design)) plain(formula, d, call$weights) else sampled(formula, d, call$design)
})
cat(jsonlite::toJSON(answers, digits = NA, auto_unbox = TRUE))
