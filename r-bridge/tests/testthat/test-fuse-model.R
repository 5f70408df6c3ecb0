# Grade steps up after "b", and noise has no effect.
rated <- function(n = 900) {
  set.seed(2)
  d <- data.frame(
    grade = ordered(sample(letters[1:4], n, TRUE)), noise = ordered(sample(4, n, TRUE)),
    x = rnorm(n), site = sample(30, n, TRUE), wt = runif(n, 1, 3), row.names = paste0("r", 1:n)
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

test_that("each package gives its own fit to the true groups, on the same rows", {
  d <- rated()
  fixest::setFixest_notes(FALSE)
  design <- survey::svydesign(~site, weights = ~wt, data = d)
  replicates <- survey::as.svrepdesign(subset(design, site <= 12 & !is.na(noise) & !is.na(x)))
  models <- alist(
    none = lm(y ~ RIGHT, d, weights = wt),
    none = glm(ill ~ RIGHT, binomial("cloglog"), d),
    odds.ratio = MASS::polr(rating ~ RIGHT, d, Hess = TRUE),
    none = MASS::polr(rating ~ RIGHT, d, Hess = TRUE, method = "probit"),
    odds.ratio = ordinal::clm(rating ~ RIGHT, data = d),
    none = ordinal::clm(rating ~ RIGHT, scale = ~x, data = d),
    odds.ratio = survey::svyolr(rating ~ RIGHT, design),
    odds.ratio = survey::svyolr(rating ~ RIGHT, replicates),
    odds.ratio = survey::svyglm(ill ~ RIGHT, design, family = quasibinomial()),
    hazard.ratio = survival::coxph(survival::Surv(days) ~ RIGHT, d, cluster = site),
    hazard.ratio = survey::svycoxph(survival::Surv(days) ~ RIGHT, design),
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
    error <- sqrt(vcov(own)["upper", "upper"])
    df <- fit$sent$refit$df
    expect_identical(fit$groups, true_groups)
    expect_identical(class(fit$model), class(own))
    expect_equal(effects$effect[2], estimate, tolerance = 1e-4)
    # A step that is clear keeps nearly its usual error.
    expect_equal(effects$conf.high[2] - estimate, qt(0.975, df) * error, tolerance = 0.02)
    expect_identical(c(grep("ratio$", names(effects), value = TRUE), "none")[1], names(models)[at])
  }
})

test_that("least squares gives what ordfuse() gives, under any contrasts", {
  d <- rated()
  own <- ordfuse(y ~ grade + noise + x, d, loss = "squared")
  for (contrasts in list(NULL, list(grade = "contr.sum", noise = contr.helmert(4)))) {
    fit <- ordfuse(lm(y ~ grade + noise + x, d, contrasts = contrasts))
    expect_equal(group_effects(fit), group_effects(own), tolerance = 1e-6)
    expect_equal(shapes(fit), shapes(own))
    expect_equal(boundaries(fit)$earliest, boundaries(own)$earliest)
    expect_equal(fitted(fit$model), fitted(own))
  }
  expect_equal(predict(fit$model, merge_levels(fit, d[10:20, ])), fitted(own)[paste0("r", 10:20)])
})

test_that("a model's own coding, reference and sign are followed", {
  d <- rated()
  plain <- group_effects(ordfuse(MASS::polr(rating ~ grade + x, d)))$effect
  contrasts(d$grade) <- contr.sum(4)
  summed <- MASS::polr(rating ~ grade + x, d, Hess = TRUE)
  turned <- ordinal::clm(rating ~ grade + x, data = d, sign.location = "positive")
  for (model in list(summed, turned)) {
    expect_equal(group_effects(ordfuse(model))$effect, plain, tolerance = 1e-4)
  }
  d$`the grade` <- factor(d$grade, labels = c("a:b", "x", "`c`", "d e"), ordered = FALSE)
  d$number <- as.integer(d$grade)
  step <- coef(lm(y ~ upper + x, d))[["upper"]]
  orders <- list(`the grade` = levels(d$`the grade`))
  fits <- list(
    ordfuse(lm(y ~ relevel(`the grade`, "d e") + x, d), ordinal = orders),
    ordfuse(fixest::feols(y ~ i(number, ref = 3) + x, d, notes = FALSE), ordinal = "number")
  )
  for (fit in fits) expect_equal(group_effects(fit)$effect, c(-step, 0))
})

test_that("a subset, an interaction and a model with nothing left are kept", {
  d <- rated()
  fit <- ordfuse(lm(y ~ grade + noise * x, d, subset = grade != "a"))
  expect_identical(fit$groups, list(grade = list("b", c("c", "d"))))
  expect_equal(fitted(fit$model), fitted(lm(y ~ upper + noise * x, d, subset = grade != "a")))
  expect_match(printed(fit), "noise is not merged")
  design <- survey::svydesign(~site, weights = ~wt, data = d)
  models <- list(survey::svyolr(rating ~ noise, design), lme4::lmer(y ~ noise + (1 | site), d))
  for (model in models) expect_identical(shapes(ordfuse(model))$shape, "none")
})

test_that("a result is saved without Python, and says what it cannot do", {
  fit <- ordfuse(lm(y ~ grade + x, rated()))
  saveRDS(fit, file <- tempfile())
  expect_identical(group_effects(readRDS(file)), group_effects(fit))
  plot(fit, file = picture <- tempfile(fileext = ".png"))
  expect_gt(file.size(picture), 1e4)
  for (other in list(stability, ordfuse_table, scorecard)) expect_refused(other(fit), "fit$model")
})

test_that("a model whose coefficients cannot be matched to the levels is refused", {
  d <- rated()
  expect_refused(ordfuse(nls(y ~ a * wt, d, list(a = 1))), "the class nls")
  expect_refused(ordfuse(lm(y ~ x, d)), "nothing to merge")
  expect_refused(ordfuse(lm(y ~ grade, d), weights = wt), "no option `weights`")
  expect_refused(ordfuse(lm(y ~ grade * x, d)), "also in an interaction")
  expect_refused(ordfuse(ordinal::clm(rating ~ grade, ~grade, data = d)), "another part")
  expect_refused(ordfuse(lm(y ~ upper + grade, d)), "estimates 2 of their 3 differences")
  expect_refused(ordfuse(lm(y ~ as.numeric(grade), d)), "estimates 1 of their 3 differences")
  expect_refused(ordfuse(fixest::feols(y ~ grade | upper, d, notes = FALSE)), "estimates 2 of")
  expect_refused(ordfuse(lm(d$y ~ d$grade)), "ordfuse(model, data)")
  model <- lm(y ~ grade, d)
  d$grade <- rev(d$grade)
  expect_refused(ordfuse(model), "have changed since")
})
