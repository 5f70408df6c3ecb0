# Each package's result on our fit, against its result on lm, glm or quantreg's.

d <- planted()
d$ill <- as.numeric(d$y + rnorm(600) > 3)
d$years <- runif(600, 0.5, 2)
d$visits <- rpois(600, d$years * exp(d$y / 6))
d$site <- rep(1:60, each = 10)
linear <- y ~ grade + town * x + splines::ns(years, 3)
logistic <- ill ~ grade + x

nid <- function(fit) {
  covariance <- summary(fit, se = "nid", covariance = TRUE)$cov
  `dimnames<-`(covariance, rep(list(names(coef(fit))), 2))
}

test_that("the model matrix has the columns of the coefficients, by R's terms", {
  for (formula in c(linear, y ~ grade + cbind(x, w):town, y ~ 1)) {
    ours <- ordfuse_lm(formula, d)
    theirs <- lm(formula, d)
    x <- model.matrix(ours)
    expect_equal(colnames(x), names(coef(ours)))
    expect_equal(drop(x %*% coef(ours)), fitted(theirs))
    expect_equal(attr(x, "assign"), theirs$assign)
  }
  merged <- ordfuse(y ~ grade + size + x, d, bins = list(size = 2:5), subset = w > 1)
  expect_equal(drop(model.matrix(merged) %*% coef(merged)), fitted(merged))
  expect_equal(unname(model.matrix(merged)[, 2]), as.numeric(d$grade[d$w > 1] > "b"))
  gaps <- transform(d[1:2, ], x = c(NA, 1))
  expect_equal(is.na(model.matrix(merged, gaps)[, 1]), c(`1` = TRUE, `2` = FALSE))
})

test_that("predict has the errors and the link of lm's and glm's", {
  ours <- predict(ordfuse_lm(linear, d), d[1:5, ], "confidence", se.fit = TRUE)
  expect_equal(ours, predict(lm(linear, d), d[1:5, ], TRUE, interval = "confidence")[names(ours)])
  fit <- ordfuse_glm(visits ~ grade + x, d, poisson, exposure = years, se = "classical")
  theirs <- glm(visits ~ grade + x + offset(log(years)), poisson, d, epsilon = 1e-12)
  for (type in c("link", "response")) {
    found <- predict(fit, type = type, se.fit = TRUE)[1:2]
    expect_equal(found, predict(theirs, type = type, se.fit = TRUE)[1:2], tolerance = 1e-6)
  }
})

test_that("predict's errors agree with its intervals, under ties and beside a thin level", {
  tied <- transform(planted(), y = round(y))
  thin <- subset(planted(), grade != "b" | !duplicated(grade))
  new <- data.frame(grade = letters[1:4], x = -1:2)
  for (table in list(tied, thin)) {
    found <- predict(ordfuse_rq(y ~ grade + x, table), new, "confidence", se.fit = TRUE)
    reach <- with(data.frame(found$fit), pmax(upr - fit, fit - lwr))
    expect_equal(unname(found$se.fit) * qt(0.975, found$df), reach)
  }
})

test_that("marginaleffects gives what it gives for lm and glm", {
  pairs <- list(
    list(ordfuse_lm(linear, d), lm(linear, d)),
    list(ordfuse_glm(logistic, d, subset = w > 1), glm(logistic, binomial, d, subset = w > 1))
  )
  for (pair in pairs) {
    expect_alike(marginaleffects::avg_slopes(pair[[1]]), marginaleffects::avg_slopes(pair[[2]]))
    by_town <- lapply(pair, marginaleffects::avg_predictions, by = "town", type = "response")
    expect_alike(by_town[[1]], by_town[[2]])
  }
  rates <- ordfuse_glm(visits ~ grade + x, d, poisson, exposure = years, se = "classical")
  theirs <- glm(visits ~ grade + x + offset(log(years)), poisson, d)
  ratios <- lapply(list(rates, theirs), marginaleffects::avg_comparisons, variables = "grade")
  expect_alike(ratios[[1]], ratios[[2]])
  expect_refused(marginaleffects::avg_slopes(rates, vcov = "HC1"), "update(fit, se =")
})

test_that("marginaleffects gives what it gives for rq, at each of several quantiles", {
  formula <- y ~ grade + x + I(x^2)
  ours <- ordfuse_rq(formula, d, tau = c(0.3, 0.7), se = "nid")
  slopes <- marginaleffects::avg_slopes(ours, variables = "x")
  expect_equal(as.character(slopes$group), c("0.3", "0.7"))
  for (at in 1:2) {
    theirs <- suppressWarnings(quantreg::rq(formula, ours$tau[at], d))
    expected <- marginaleffects::avg_slopes(theirs, variables = "x", vcov = nid(theirs))
    expect_alike(as.data.frame(slopes)[at, ], expected)
    expect_alike(marginaleffects::avg_slopes(ours$fits[[at]], variables = "x"), expected)
  }
})

test_that("a binned number is compared band with band, and has no slope", {
  fit <- ordfuse(y ~ grade + size + x, d, bins = list(size = c(2, 4)))
  found <- marginaleffects::avg_slopes(fit, variables = "size")
  expect_equal(found$contrast, c("2 to <4 - <2", "4+ - <2"))
  expect_equal(found$estimate, c(0, coef(fit)[[3]]))
  expect_equal(found$std.error[2], sqrt(vcov(fit)[3, 3]), tolerance = 1e-5)
  means <- summary(emmeans::emmeans(fit, "size"))
  expect_equal(diff(means$emmean), c(0, coef(fit)[[3]]))
  numbered <- ordfuse_rq(y ~ size + x, d, ordinal = "size")
  found <- marginaleffects::avg_comparisons(numbered, variables = "size")
  expect_equal(found$estimate, unname(cumsum(coef(numbered)[2:5])))
})

test_that("a level too thin for an error leaves the other results theirs", {
  thin <- transform(d, town = replace(as.character(town), 1:2, "hamlet"))
  fit <- ordfuse_rq(y ~ town + x, thin)
  expect_warning(found <- marginaleffects::avg_slopes(fit), "town[hamlet]", fixed = TRUE)
  errors <- sqrt(diag(vcov(fit)))[-1]
  expect_equal(found$std.error[-1], unname(errors[-1]), tolerance = 1e-3)
  expect_true(all(is.na(found[1, c("std.error", "p.value", "conf.low")])))
  for (unit in c(1e-6, 1e6)) {
    scaled <- ordfuse_rq(y ~ town + x, transform(thin, y = y * unit, x = x / unit))
    means <- suppressWarnings(marginaleffects::avg_predictions(scaled, by = "town"))
    expect_equal(is.na(means$std.error), means$town == "hamlet")
  }
  expect_equal(car::linearHypothesis(fit, "x")$`Pr(>F)`[2], tidy(fit)$p.value[6])
  expect_equal(car::Anova(fit)$`Pr(>F)`, c(NA, tidy(fit)$p.value[6]))
  expect_refused(car::linearHypothesis(fit, "town[hamlet]"), "too few rows")
  expect_equal(is.na(summary(emmeans::emmeans(fit, "town"))$SE), 1:5 == 2)
})

test_that("the rows are the fit's own, whatever has become of the table", {
  changed <- d
  design <- survey::svydesign(~site, weights = ~w, data = d)
  fit <- ordfuse_glm(ill ~ grade + x, changed)
  before <- marginaleffects::avg_slopes(fit)
  changed$x <- changed$ill <- 0
  expect_alike(marginaleffects::avg_slopes(fit), before)
  theirs <- survey::svyglm(logistic, design, family = quasibinomial)
  surveyed <- ordfuse_glm(ill ~ grade + x, design = design)
  expected <- marginaleffects::avg_slopes(theirs, wts = "w", newdata = d)
  expect_alike(marginaleffects::avg_slopes(surveyed, wts = "w"), expected)
})

test_that("emmeans gives what it gives for lm, glm and rq", {
  means <- function(fit, ...) summary(suppressMessages(emmeans::emmeans(fit, "grade", ...)))
  expect_alike(means(ordfuse_lm(linear, d)), means(lm(linear, d)), c("emmean", "SE", "df"))
  logged <- log(years) ~ grade + x
  expect_alike(
    means(ordfuse_lm(logged, d), type = "response"), means(lm(logged, d), type = "response"),
    c("response", "lower.CL")
  )
  expect_alike(
    means(ordfuse_glm(logistic, d), type = "response"),
    means(glm(logistic, binomial, d), type = "response"), c("prob", "SE", "asymp.LCL")
  )
  rates <- ordfuse_glm(visits ~ grade + x, d, poisson, exposure = years, se = "classical")
  theirs <- glm(visits ~ grade + x + offset(log(years)), poisson, d)
  expect_alike(means(rates), means(theirs, offset = 0), c("emmean", "SE"))
  several <- ordfuse_rq(y ~ grade + x, d, tau = c(0.3, 0.7), se = "nid")
  theirs <- quantreg::rq(y ~ grade + x, 0.7, d)
  expect_alike(means(several, by = "tau")[5:8, ], means(theirs, se = "nid"), c("emmean", "SE"))
  gap <- d[d$grade != "a" | d$town != "east", ]
  empty <- lapply(c(ordfuse_lm, lm), function(fit) {
    model <- fit(y ~ grade * town, gap)
    summary(suppressMessages(emmeans::emmeans(model, "town", at = list(grade = c("b", "c")))))
  })
  expect_alike(empty[[1]], empty[[2]], c("emmean", "SE"))
})

test_that("modelsummary prints lm's cells, a merged fit's own intervals, and few digits", {
  cells <- function(fit, ...) modelsummary::modelsummary(fit, output = "data.frame", ...)
  shown <- c("conf.int", "p.value")
  ours <- cells(ordfuse_lm(y ~ x + w, d), statistic = shown)
  theirs <- cells(lm(y ~ x + w, d), statistic = shown)
  expect_equal(ours[1:9, ], theirs[1:9, ], ignore_attr = TRUE)
  figures <- c("Num.Obs.", "R2", "AIC")
  expect_equal(ours[match(figures, ours$term), 4], theirs[match(figures, theirs$term), 4])
  odds <- cells(ordfuse_glm(ill ~ x, d), exponentiate = TRUE)
  expect_equal(odds[1:4, 4], cells(glm(ill ~ x, binomial, d), exponentiate = TRUE)[1:4, 4])
  merged <- ordfuse(y ~ grade + x, d)
  found <- modelsummary::get_estimates(merged, conf_level = 0.9)
  expect_alike(found, tidy(merged, conf.level = 0.9), c("conf.low", "conf.high", "p.value"), 1e-12)
  several <- ordfuse_rq(y ~ x, d, tau = c(0.3, 0.7))
  all <- cells(c(list(merged, ordfuse_glm(visits ~ x, d, poisson)), several$fits))
  expect_false(any(grepl("[.][0-9]{5}", as.matrix(all[-(1:3)]))))
  expect_true(all(c("tau", "lack.of.fit", "dispersion") %in% all$term))
  expect_equal(cells(several, shape = term ~ group)[1:4, 4:5], cells(several$fits)[1:4, 4:5],
    ignore_attr = TRUE
  )
})

test_that("mice pools our fits as it pools lm's and glm's", {
  imputed <- mice::mice(mice::nhanes, printFlag = FALSE, seed = 1)
  pooled <- function(fits) summary(mice::pool(fits))
  columns <- c("estimate", "std.error", "df", "p.value")
  ours <- pooled(with(imputed, ordfuse_lm(chl ~ age + bmi)))
  expect_alike(ours, pooled(with(imputed, lm(chl ~ age + bmi))), columns, 1e-8)
  ours <- pooled(with(imputed, ordfuse_glm(I(chl > 190) ~ bmi)))
  expect_alike(ours, pooled(with(imputed, glm(I(chl > 190) ~ bmi, binomial))), columns)
  expect_equal(nrow(pooled(with(imputed, ordfuse_rq(chl ~ bmi)))), 2)
})

test_that("car tests what it tests for lm, glm and rq", {
  ours <- ordfuse_lm(linear, d)
  theirs <- lm(linear, d)
  columns <- c("Df", "F", "Pr(>F)")
  equal_towns <- car::linearHypothesis(ours, c("town[north] = town[south]", "x = 1"))
  expected <- car::linearHypothesis(theirs, c("townnorth = townsouth", "x = 1"))
  expect_alike(equal_towns, expected, columns)
  expect_equal(car::Anova(ours, test.statistic = "F")$F[1:5], car::Anova(theirs)$`F value`[1:5])
  plain <- y ~ grade + town + x
  expect_equal(car::vif(ordfuse_lm(plain, d)), car::vif(lm(plain, d)))
  odds <- lapply(list(ordfuse_glm(logistic, d), glm(logistic, binomial, d)), function(fit) {
    car::linearHypothesis(fit, "x = 1")
  })
  expect_alike(odds[[1]], odds[[2]], "Chisq")
  several <- ordfuse_rq(y ~ x, d, tau = c(0.3, 0.7), se = "nid")
  slopes <- car::linearHypothesis(several, "x at 0.3 = x at 0.7")
  expect_equal(slopes$F[2], anova(quantreg::rq(y ~ x, c(0.3, 0.7), d))$table$Tn, tolerance = 1e-5)
  merged <- ordfuse(y ~ grade + x, d)
  expect_message(whole <- car::Anova(merged), "unmerged model")
  expect_equal(whole$Df, c(3, 1, 595))
})

test_that("lmtest gives what it gives for lm and glm", {
  small <- y ~ grade + x
  fits <- lapply(c(ordfuse_lm, lm), function(fit) list(fit(linear, d), fit(small, d)))
  for (test in c(lmtest::lrtest, function(...) lmtest::waldtest(..., test = "Chisq"))) {
    expect_alike(do.call(test, fits[[1]]), do.call(test, fits[[2]]), c("Df", "Chisq"))
  }
  for (test in c(lmtest::bptest, lmtest::dwtest, lmtest::resettest)) {
    expect_equal(test(fits[[1]][[2]])$statistic, test(fits[[2]][[2]])$statistic)
  }
  odds <- lmtest::coeftest(ordfuse_glm(ill ~ x, d))
  expect_equal(c(odds), c(lmtest::coeftest(glm(ill ~ x, binomial, d))), tolerance = 1e-4)
  expect_refused(lmtest::coeftest(fits[[1]][[1]], sandwich::vcovHC), "update(fit, se =")
  expect_refused(lmtest::waldtest(ordfuse(small, d), "x"), "Use anova()")
})

test_that("geom_smooth draws lm's band, and quantreg's line", {
  drawn <- function(...) {
    plot <- ggplot2::ggplot(d, ggplot2::aes(x, y))
    ggplot2::layer_data(plot + ggplot2::geom_smooth(formula = y ~ splines::ns(x, 3), ...))
  }
  ours <- drawn(method = ordfuse_lm, method.args = list(se = "classical"), level = 0.9)
  expect_alike(ours, drawn(method = "lm", level = 0.9), c("y", "ymin", "ymax", "se"), 1e-8)
  upper <- drawn(method = ordfuse_rq, method.args = list(tau = 0.7))
  expect_alike(upper, drawn(method = quantreg::rq, method.args = list(tau = 0.7), se = FALSE), "y")
  expect_true(all(upper$ymin < upper$y & upper$y < upper$ymax))
  expect_equal(drawn(method = ordfuse_rq, se = FALSE, level = 0.9)$x, upper$x)
})

test_that("tables for a paper are written from R", {
  fits <- list(Median = ordfuse(y ~ grade + x, d), Odds = ordfuse_glm(logistic, d))
  file <- tempfile(fileext = ".html")
  labels <- c(grade = "Grade <1>")
  table <- ordfuse_table(fits, file, labels = labels, predictors = "grade", digits = 1)
  expect_match(paste(readLines(file), collapse = ""), "Grade &lt;1&gt;", fixed = TRUE)
  odds <- table$rating[table$rating$model == "Odds" & table$rating$predictor == "x", ]
  expect_equal(odds$odds.ratio, exp(coef(glm(logistic, binomial, d))[["x"]]), tolerance = 1e-6)
  expect_match(printed(ordfuse_table(fits$Odds)), "Odds ratio (95% CI)", fixed = TRUE)
  table_one(d, by = "town", file = word <- tempfile(fileext = ".docx"))
  expect_true("word/document.xml" %in% unzip(word, list = TRUE)$Name)
  expect_refused(ordfuse_table(list(lm(y ~ x, d))), "This needs a fit")
})

test_that("a table takes adjustments, averages and a layout from R", {
  fit <- ordfuse_glm(ill ~ x + town + grade, d)
  adjust <- list(Crude = NULL, None = character(), "Model 2" = "town")
  rating <- ordfuse_table(fit, adjust = adjust, predictors = "x")$rating
  smaller <- list(ill ~ x, ill ~ x, ill ~ x + town)
  expected <- vapply(smaller, function(formula) coef(glm(formula, binomial, d))[["x"]], 0)
  expect_equal(rating$effect[rating$predictor == "x"][1:3], expected, tolerance = 1e-6)
  expect_match(printed(ordfuse_table(fit, averages = TRUE)), "Standardised risk")
  expect_match(printed(ordfuse_table(fit, layout = "economics")), "Coefficient (SE)", fixed = TRUE)
  one <- table_one(d, by = "town", columns = "x", labels = c(x = "Dose"), p_values = TRUE)
  expect_equal(one$table$p.value[1], oneway.test(x ~ town, d)$p.value)
  expect_match(printed(one), "Dose")
})
