test_that("every loss and penalty finds the planted groups", {
  d <- planted()
  for (loss in c("quantile", "squared")) {
    for (penalty in c("adaptive", "lasso", "scad", "subset")) {
      fit <- ordfuse(y ~ grade + x + I(size > 3), d, loss = loss, penalty = penalty)
      expect_identical(fit$groups$grade, grade_groups, label = paste(loss, penalty))
    }
  }
  expect_length(ordfuse(y ~ grade, d, loss = "squared", penalty = "ridge")$groups$grade, 4)
  expect_refused(ordfuse(y ~ grade, d, penalty = "ridge"), "ridge")
})

test_that("a logistic fit is glm's on the merged levels", {
  d <- transform(planted(), high = y > 2.5)
  fit <- ordfuse(high ~ grade + x, d, loss = "logistic")
  theirs <- glm(high ~ I(grade > "b") + x, binomial, d)
  expect_equal(fitted(fit), fitted(theirs), tolerance = 1e-6)
  expect_equal(tidy(fit, exponentiate = TRUE)$estimate, unname(exp(coef(theirs))), tolerance = 1e-6)
  expect_equal(coef(update(fit, factor(high, labels = c("under", "over")) ~ .)), coef(fit))
})

test_that("several quantiles have their own groups, or share them", {
  d <- planted(3000)
  d$y <- 3 * (d$grade > "b") + rnorm(3000) * ifelse(d$grade == "d", 3, 1)
  fit <- ordfuse(y ~ grade, d, c(0.9, 0.5))
  expect_identical(fit$groups[["0.5"]]$grade, grade_groups)
  expect_identical(fit$groups[["0.9"]]$grade, list(c("a", "b"), "c", "d"))
  expect_equal(predict(fit, d[1:4, ])[, "0.9"], predict(fit$fits[["0.9"]], d[1:4, ]))
  expect_equal(nrow(augment(fit)), 6000)
  expect_refused(merge_levels(fit, d), "different groups")
  expect_equal(nlevels(merge_levels(update(fit, share_groups = TRUE), d)$grade), 3)
})

test_that("monotone effects and unordered factors", {
  d <- planted()
  expect_length(ordfuse(y ~ grade, d, monotone = c(grade = "decreasing"))$groups$grade, 1)
  d$y <- d$x + 4 * (d$town %in% c("east", "west"))
  expect_setequal(
    ordfuse(y ~ town, d, merge_nominal = "town")$groups$town,
    list(c("east", "west"), c("north", "south"))
  )
})

test_that("vectors of length one, and with names, arrive as what they stand for", {
  d <- planted()
  fit <- ordfuse(y ~ size, d,
    bins = list(size = 4), penalty = "lasso", lam = 0.01, penalty_weights = 2
  )
  expect_equal(unname(penalized(fit)$weights), c(0, 2))
  coef <- penalized(fit)$coef
  loss <- check_loss(d$y - coef[[1]] - coef[[2]] * (d$size >= 4), 0.5) / nrow(d)
  expect_equal(penalized(fit)$objective, loss + 0.02 * abs(coef[[2]]))
  for (rule in list(quantile(d$x, 1:3 / 4), c(quantiles = 4), "quantiles:4")) {
    expect_equal(effects(ordfuse(y ~ x, d, bins = list(x = rule)))$n, rep(150, 4))
  }
  expect_identical(
    ordfuse(y ~ grade + x, d, ordinal = list(grade = factor(letters[4:1])))$groups$grade,
    list(c("d", "c"), c("b", "a"))
  )
})
