# Writes survey's samples into a folder, and prints what svyglm finds under each design, as JSON.
suppressPackageStartupMessages(library(survey))
arguments <- commandArgs(TRUE)
data(api)
set.seed(1)

prepared <- function(table) {
  table$high <- as.numeric(table$api00 > 650)
  table$gappy <- replace(table$mobility, seq(3, nrow(table), 7), NA)
  table
}
strat <- prepared(apistrat)
clus1 <- prepared(apiclus1)
clus2 <- prepared(apiclus2)
nested <- transform(strat, psu = dnum %% 12, fraction = 1 / pw)
paired <- transform(strat, stratum = snum %% 14, psu = (snum %/% 14) %% 2)
lonely <- transform(paired, psu = ifelse(stratum == 3, 0, psu))

in_pairs <- svydesign(~psu, strata = ~stratum, weights = ~pw, data = paired, nest = TRUE)
in_clusters <- svydesign(~dnum, weights = ~pw, data = clus1)
# Replicates of no named design, whose kind then decides only their scale and centre.
as_kind <- function(type, ...) {
  factors <- matrix(sample(c(0.3, 1, 1.7), 200 * 40, TRUE, c(1, 2, 1)), 200)
  suppressWarnings(
    svrepdesign(data = strat, repweights = factors * strat$pw, weights = ~pw, type = type, ...)
  )
}
in_nests <- svydesign(~psu, strata = ~stype, weights = ~pw, data = nested, nest = TRUE)
designs <- list(
  strata = svydesign(~1, strata = ~stype, weights = ~pw, data = strat),
  strata_fpc = svydesign(~1, strata = ~stype, weights = ~pw, fpc = ~fpc, data = strat),
  fractions = svydesign(~1, strata = ~stype, fpc = ~fraction, data = nested),
  clusters_fpc = svydesign(~dnum, weights = ~pw, fpc = ~fpc, data = clus1),
  first_stage = svydesign(~dnum, weights = ~pw, fpc = ~fpc1, data = clus2),
  nested = in_nests,
  centre = svydesign(~psu, strata = ~stratum, weights = ~pw, data = lonely, nest = TRUE),
  certainty = svydesign(~psu, strata = ~stratum, weights = ~pw, data = lonely, nest = TRUE),
  brr = as.svrepdesign(in_pairs, "BRR"),
  fay = as.svrepdesign(in_pairs, "Fay", fay.rho = 0.3),
  jk1 = as.svrepdesign(in_clusters, "JK1"),
  jkn = as.svrepdesign(in_nests, "JKn"),
  bootstrap = as_kind("bootstrap"),
  jk2 = as_kind("JK2"),
  sdr = as_kind("successive-difference", mse = TRUE)
)
formulas <- c(ols = "api00 ~ ell + meals + gappy", glm = "high ~ ell + gappy")

if (length(arguments) > 1) {
  nhanes <- read.csv(arguments[2])
  whole <- svydesign(~psu, strata = ~stratum, weights = ~survey_weight, data = nhanes, nest = TRUE)
  designs <- list(nhanes = whole, nhanes_jkn = as.svrepdesign(whole, "JKn"))
  formulas <- c(
    ols = "sbp ~ age + bmi + sex + race", glm = "I(sbp >= 140) ~ age + bmi + sex + race"
  )
}

fitted_by <- function(call, design) {
  family <- if (call == "glm") quasibinomial() else gaussian()
  fit <- do.call(svyglm, list(as.formula(formulas[[call]]), design,
    family = family, control = list(epsilon = 1e-14, maxit = 100)
  ))
  list(coef = unname(coef(fit)), se = unname(SE(fit)), df = degf(fit$survey.design))
}

found <- Map(function(name, design) {
  options(survey.lonely.psu = switch(name, centre = "adjust", certainty = "certainty", "fail"))
  table <- design$variables
  if (inherits(design, "svyrep.design")) table$rep <- unname(weights(design, "analysis"))
  numbers <- vapply(table, is.double, TRUE)
  table[numbers] <- lapply(table[numbers], format, digits = 17, trim = TRUE)
  write.csv(table, file.path(arguments[1], paste0(name, ".csv")), row.names = FALSE)
  part <- if (is.null(table$age)) subset(design, meals >= 20) else subset(design, age >= 60)
  fits <- lapply(list(whole = design, part = part), function(own) {
    sapply(names(formulas), fitted_by, own, simplify = FALSE)
  })
  c(fits, list(scales = design$scale * design$rscales))
}, names(designs), designs)

if (length(arguments) == 1) {
  options(survey.lonely.psu = "fail")
  means <- svyby(~ gappy + awards, ~sch.wide, subset(in_nests, !is.na(gappy)), svymean)
  found$described <- list(
    mean = unname(coef(means)), se = unname(unlist(SE(means))),
    quartiles = unname(coef(svyquantile(~api00, in_nests, 1:3 / 4, qrule = "math"))),
    sd = sqrt(as.vector(svyvar(~api00, in_nests)))
  )
  compared <- designs[c("strata_fpc", "clusters_fpc", "nested", "fay")]
  found$compared <- lapply(compared, function(design) {
    design <- update(design, third = factor(snum %% 3), fourth = factor(api00 %% 4))
    means <- regTermTest(svyglm(gappy ~ third, design), ~third, df = Inf)
    list(shares = svychisq(~ fourth + third, design)$p.value, wald = as.vector(means$chisq))
  })
  fit <- svyglm(api00 ~ ell + factor(snum %% 4), in_nests)
  found$wald <- as.vector(regTermTest(fit, ~ factor(snum %% 4), df = Inf)$chisq)
}
cat(jsonlite::toJSON(found, digits = NA, auto_unbox = TRUE))
