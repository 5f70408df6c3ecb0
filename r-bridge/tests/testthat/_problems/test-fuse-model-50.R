# Extracted from test-fuse-model.R:50

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ordfuse", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
rated <- function(n = 900) {
  set.seed(2)
  d <- data.frame(
    grade = ordered(sample(letters[1:4], n, TRUE)), noise = ordered(sample(4, n, TRUE)),
    x = rnorm(n), site = sample(30, n, TRUE), w = runif(n, 1, 3), row.names = paste0("r", 1:n)
  )
  d$upper <- 1 * (d$grade > "b")
  linear <- 1.6 * d$upper + 0.5 * d$x + rnorm(30, sd = 0.4)[d$site]
  d$y <- linear + rnorm(n)
  d$rating <- cut(linear + rlogis(n), c(-Inf, 0, 1, 2, Inf), ordered_result = TRUE)
  d$ill <- 1 * (d$rating > levels(d$rating)[2])
  d$visits <- rpois(n, exp(linear))
  d$days <- rexp(n, exp(-linear))
  d$noise[1:5] <- NA
  d$x[6:9] <- NA
  d
}
true_groups <- list(grade = grade_groups, noise = list(as.character(1:4)))

# test -------------------------------------------------------------------------
d <- rated()
fixest::setFixest_notes(FALSE)
design <- survey::svydesign(~site, weights = ~w, data = d)
replicates <- survey::as.svrepdesign(subset(design, site <= 12 & !is.na(noise) & !is.na(x)))
models <- alist(
    none = lm(y ~ RIGHT, d, weights = w),
    none = glm(ill ~ RIGHT, binomial("cloglog"), d),
    odds.ratio = MASS::polr(rating ~ RIGHT, d),
    none = MASS::polr(rating ~ RIGHT, d, Hess = TRUE, method = "probit"),
    odds.ratio = ordinal::clm(rating ~ RIGHT, data = d),
    none = ordinal::clm(rating ~ RIGHT, scale = ~w, data = d),
    odds.ratio = survey::svyolr(rating ~ RIGHT, design),
    odds.ratio = survey::svyolr(rating ~ RIGHT, replicates),
    odds.ratio = survey::svyglm(ill ~ RIGHT, design, family = quasibinomial()),
    hazard.ratio = survival::coxph(survival::Surv(days) ~ RIGHT, d, cluster = site),
    none = lme4::lmer(y ~ RIGHT + (1 | site), d),
    odds.ratio = lme4::glmer(ill ~ RIGHT + (1 | site), d, binomial, nAGQ = 0),
    none = fixest::feols(y ~ RIGHT | site, d, cluster = ~site),
    rate.ratio = fixest::fepois(visits ~ RIGHT | site, d)
  )
with_right <- function(code, right) do.call(substitute, list(code, list(RIGHT = right)))
truth <- list(d = d[!is.na(d$noise), ], design = subset(design, !is.na(noise)))
for (at in seq_along(models)) {
    fit <- ordfuse(eval(with_right(models[[at]], quote(grade + noise + x))))
    own <- eval(with_right(models[[at]], quote(upper + x)), truth)
    effects <- group_effects(fit)
    estimate <- if (isS4(own)) lme4::fixef(own)[["upper"]] else coef(own)[["upper"]]
    error <- sqrt(suppressMessages(vcov(own))["upper", "upper"])
    df <- fit$sent$refit$df
    expect_identical(fit$groups, true_groups)
    expect_identical(class(fit$model), class(own))
    expect_equal(effects$effect[2], estimate, tolerance = 1e-4)
    # A step that is clear keeps nearly its usual error.
    expect_equal(effects$conf.high[2] - estimate, qt(0.975, df) * error, tolerance = 0.02)
    expect_identical(c(grep("ratio$", names(effects), value = TRUE), "none")[1], names(models)[at])
  }
