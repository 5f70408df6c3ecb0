# Extracted from test-survival.R:7

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ordfuse", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
strata <- survival::strata
lung <- transform(survival::lung, ecog = ordered(pmin(ph.ecog, 2)), entry = time %/% 4)

# test -------------------------------------------------------------------------
formula <- survival::Surv(entry, time, status) ~ age + wt.loss + entry + strata(sex)
fit <- ordfuse_cox(formula, lung)
