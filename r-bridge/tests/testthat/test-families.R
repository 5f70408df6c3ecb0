with_counts <- function() {
  d <- planted()
  d$years <- runif(nrow(d), 0.5, 2)
  d$claims <- rpois(nrow(d), d$years * exp(0.8 * (d$grade > "b") + 0.2 * d$x))
  d$won <- rbinom(nrow(d), d$size, plogis(d$x))
  d
}

tight <- list(epsilon = 1e-14, maxit = 100)

expect_as_glm <- function(fit, theirs, new) {
  expect_equal(unname(coef(fit)), unname(coef(theirs)), tolerance = 1e-7)
  expect_equal(unname(vcov(fit)), unname(vcov(theirs)), tolerance = 1e-6)
  expect_equal(fitted(fit), fitted(theirs), tolerance = 1e-7)
  expect_equal(predict(fit, new), predict(theirs, new, type = "response"), tolerance = 1e-7)
}

test_that("rates, costs and trials are those of glm", {
  d <- with_counts()
  new <- transform(d[1:5, ], years = 10, x = x + 1)
  rates <- glm(claims ~ town + x + offset(log(years)), quasipoisson, d, control = tight)
  expect_as_glm(ordfuse_glm(formula(rates), d, quasipoisson), rates, new)
  expect_as_glm(ordfuse_glm(claims ~ town + x, d, "quasipoisson", exposure = years), rates, new)
  costs <- glm(years ~ town + x, Gamma("log"), d, control = tight)
  expect_as_glm(ordfuse_glm(formula(costs), d, Gamma("log"), se = "classical"), costs, new)
  odds <- glm(cbind(won, size - won) ~ x, binomial, d, control = tight)
  expect_as_glm(ordfuse_glm(formula(odds), d, se = "classical"), odds, new)
  expect_as_glm(ordfuse_glm(won ~ x, d, trials = size, se = "classical"), odds, new)
  expect_refused(ordfuse_glm(years ~ x, d, Gamma), "Gamma(\"log\")")
})

test_that("amounts with zeros are those of glm with mgcv's family", {
  d <- transform(with_counts(), paid = claims * years)
  theirs <- glm(paid ~ town + x, mgcv::Tweedie(1.3), d, control = tight)
  fit <- ordfuse_glm(formula(theirs), d, mgcv::Tweedie(1.3), se = "classical")
  expect_as_glm(fit, theirs, d[1:5, ])
  expect_equal(coef(ordfuse_glm(formula(theirs), d, "tweedie", power = 1.3)), coef(fit))
  expect_equal(family(fit)$variance(2), 2^1.3)
  expect_equal(deviance(fit), deviance(theirs))
  expect_refused(AIC(fit), "has no likelihood")
  expect_refused(ordfuse_glm(formula(theirs), d, mgcv::tw()), "with a `power`")
  expect_equal(family(ordfuse(paid ~ grade, d, loss = "tweedie"))$family, "Tweedie(1.5)")
})

test_that("models of rates and of trials are compared by their deviance", {
  d <- with_counts()
  rates <- compare_models(claims ~ grade + x, d, exposure = years, repeats = 1)$table
  expect_equal(row.names(rates), c("unmerged", "merged", "predictive"))
  theirs <- glm(claims ~ grade + x + offset(log(years)), poisson, d)
  expect_equal(rates["unmerged", "deviance"], deviance(theirs) / nrow(d), tolerance = 0.05)
  expect_equal(
    compare_models(cbind(won, size - won) ~ grade + x, d, repeats = 1)$table,
    compare_models(won ~ grade + x, d, trials = size, repeats = 1)$table
  )
})

test_that("a merged model of rates is saved with its exposure and its curve", {
  d <- with_counts()
  fit <- ordfuse(claims ~ grade + splines::ns(x, 3), d, exposure = 2 * years)
  expect_equal(fit$groups$grade, grade_groups)
  expect_equal(predict(fit, transform(d, years = 3 * years)), 3 * fitted(fit))
  expect_gt(trend_tests(fit)$rate.ratio, 1.2)
  saveRDS(list(fit = fit, d = d), file <- tempfile())
  total <- in_new_r(bquote({
    library(ordfuse)
    with(readRDS(.(file)), cat(round(sum(predict(fit, d, interval = "confidence")$fit))))
  }))
  expect_equal(total, as.character(sum(d$claims)))
})

test_that("a spline or polynomial is one term", {
  d <- with_counts()
  d$years[3] <- NA
  formula <- y ~ town + splines::ns(log(years), 3) + poly(x, 2) + splines::bs(size, degree = 2)
  fit <- ordfuse_lm(formula, d, subset = w > 1)
  theirs <- lm(formula, d, subset = w > 1)
  expect_equal(coef(fit)[-(2:4)], coef(theirs)[-(2:4)])
  expect_equal(anova(fit)$statistic, drop1(theirs, test = "F")$`F value`[-1])
  expect_equal(predict(fit, d[4:9, ]), predict(theirs, d[4:9, ]))
  expect_equal(sum(startsWith(strsplit(printed(fit), "\n")[[1]], "poly(x, 2)")), 1)
  along <- subset(curves(fit), term == "poly(x, 2)")$value
  expect_equal(range(along), range(d[names(fitted(fit)), "x"]))
  plot(fit, "curves", file = file <- tempfile(fileext = ".png"))
  expect_gt(file.size(file), 1000)
})

test_that("anova of several quantiles tests for equal slopes", {
  d <- planted()
  fit <- ordfuse_rq(y ~ x + w, d, tau = c(0.3, 0.6), se = "nid")
  theirs <- suppressWarnings(anova(quantreg::rq(y ~ x + w, c(0.3, 0.6), d)))$table
  expect_equal(anova(fit)$p.value[3], drop(theirs$pvalue), tolerance = 1e-5)
  expect_equal(unname(vcov(fit)[4:6, 4:6]), unname(vcov(fit$fits[["0.6"]])))
  expect_equal(rownames(vcov(fit))[5], "x at 0.6")
})
