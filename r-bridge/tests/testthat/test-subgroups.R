test_that("averages() are the means of glm's predictions, and stack by quantile", {
  d <- planted()
  d$high <- d$y > 3
  theirs <- glm(high ~ town + x, binomial, d)
  risk <- function(each) mean(predict(theirs, transform(d, town = each), type = "response"))
  ours <- averages(ordfuse_glm(high ~ town + x, d), "town")
  expect_equal(ours$average, unname(sapply(ours$group, risk)), tolerance = 1e-6)
  expect_true(all(ours$difference.low <= ours$difference))
  stacked <- averages(ordfuse(y ~ grade + x, d, c(0.3, 0.6)), "grade")
  expect_equal(stacked$tau, c(0.3, 0.3, 0.6, 0.6))
  expect_refused(averages(ordfuse_lm(y ~ x, d), "x"), "is a number")
})

test_that("subgroups() has lm's test, with the column in the formula or matched by row names", {
  d <- planted()[600:101, ]
  d$x[1:5] <- NA
  d$high <- d$grade > "b"
  theirs <- anova(lm(y ~ x + high * town, d, subset = size > 1))["high:town", ]
  own <- subgroups(ordfuse(y ~ grade + x + town, d, loss = "squared", subset = size > 1), "town")
  fit <- ordfuse(y ~ grade + x, d, loss = "squared", subset = size > 1)
  result <- subgroups(fit, "town", data = d[order(d$y), ])
  expect_equal(own$tests$p.value, theirs[["Pr(>F)"]])
  expect_equal(result$effects, own$effects)
  expect_match(printed(result), "p for interaction")
  expect_match(printed(ordfuse_table(unserialize(serialize(result, NULL)))), "town: east")
  file <- tempfile(fileext = ".png")
  plot(result, predictors = "grade", file = file)
  expect_gt(file.size(file), 1e4)
  expect_refused(subgroups(fit, "town"), "as `data`")
  expect_refused(subgroups(fit, d$town), "Name one column")
})
