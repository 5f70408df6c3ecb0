test_that("formulas mean what they mean to lm", {
  d <- planted()
  d$`odd name` <- d$x^3
  d$class <- d$x > 0
  d$day <- as.Date("2020-01-01") + d$size * d$w
  shift <- 2
  formulas <- list(
    y ~ 1, y ~ ., y ~ . - x, y ~ 0 + grade + x, y ~ town * x, y ~ town / x, y ~ (town + x + w)^2,
    y ~ poly(x, 3) * town, y ~ splines::ns(x, 3) + scale(w), y ~ factor(size) + cut(x, 3),
    log(y + 10) ~ log(`odd name` + 99) + class, y ~ x + offset(shift * w), y ~ day + I(x > shift),
    y ~ grepl("\\bn", town) + x, class ~ y
  )
  for (formula in formulas) {
    ours <- ordfuse_lm(formula, d)
    theirs <- lm(formula, d)
    expect_equal(fitted(ours), fitted(theirs), label = deparse1(formula))
    expect_equal(residuals(ours), residuals(theirs))
    if (!grepl("cut", deparse1(formula))) { # cut() finds other breaks in new rows, for lm too
      expect_equal(predict(ours, d[5:9, ]), predict(theirs, d[5:9, ]), label = deparse1(formula))
    }
  }
})

test_that("weights, subset and na.action work as in lm", {
  d <- planted()
  d$x[c(2, 7)] <- NA
  d$w[c(3, 4)] <- c(NA, 0)
  ours <- ordfuse_lm(y ~ x + town, d,
    weights = 2 * w, subset = size < 5, na.action = na.exclude, se = "classical"
  )
  theirs <- lm(y ~ x + town, d, weights = 2 * w, subset = size < 5, na.action = na.exclude)
  for (method in c(fitted, residuals, predict, nobs)) expect_equal(method(ours), method(theirs))
  expect_equal(unname(weights(ours)), unname(weights(theirs)))
  expect_equal(unname(vcov(ours)), unname(vcov(theirs)))
  expect_equal(coef(ordfuse_lm(y ~ x, d, weights = "w")), coef(lm(y ~ x, d, weights = w)))
  expect_equal(coef(ordfuse_lm(y ~ x, d, subset = c(1:9, 1))), coef(lm(y ~ x, d[c(1:9, 1), ])))
  expect_refused(ordfuse_lm(y ~ x, d, na.action = na.fail), "missing values")
})

test_that("rows that are left out are counted", {
  d <- planted()
  d$x[1:2] <- NA
  d$size[2:4] <- NA
  expect_match(printed(ordfuse_lm(y ~ x + size, d)), "4 rows left out .*x 2, size 3")
  expect_match(printed(ordfuse_lm(y ~ x + size - size, d)), "4 observations deleted")
})

test_that("variables are found without a table, and update refits", {
  d <- planted()
  y <- d$y
  x <- d$x
  expect_equal(coef(ordfuse_lm("y ~ x")), coef(lm(y ~ x)))
  fit <- ordfuse(y ~ grade + size + x, d, ordinal = "size")
  expect_named(update(fit, . ~ . - size)$groups, "grade")
  expect_equal(update(fit, tau = 0.75)$tau, 0.75)
})

test_that("tibbles and labelled columns work", {
  skip_if_not_installed("haven")
  d <- planted()
  labels <- c(none = 1, basic = 2, good = 3, best = 4, refused = 9)
  codes <- replace(as.double(d$grade), 1:5, 9)
  labelled <- tibble::as_tibble(d)
  labelled$grade <- haven::labelled_spss(codes, labels, na_values = 9)
  labelled$size <- haven::labelled(d$size, c(least = 1L, most = 5L))
  fit <- ordfuse(y ~ grade + size + x, labelled, ordinal = "grade", subset = w > 1)
  plain <- ordfuse(y ~ grade + size + x, d[-(1:5), ], subset = w > 1)
  expect_identical(fit$groups$grade, list(c("none", "basic"), c("good", "best")))
  expect_equal(unname(coef(fit)), unname(coef(plain)))
  expect_equal(unname(predict(fit, labelled[5:7, ])), c(NA, unname(predict(plain, d[6:7, ]))))
  expect_s3_class(merge_levels(fit, labelled), "tbl_df")
  as_number <- ordfuse_lm(y ~ I(grade), labelled)
  expect_equal(unname(coef(as_number)), unname(coef(lm(y ~ codes, d, codes < 9))))
  labelled$size <- haven::labelled(replace(d$size, 1, 99L), c(refused = 99L))
  expect_refused(ordfuse_lm(y ~ size, labelled), "99 means 'refused'")
})

test_that("terms computed from one variable are not reported as collinear", {
  d <- transform(planted(), years = 20 + x, near = 20 + x + rnorm(600, sd = 0.01))
  overlap <- function(formula) any(grepl("Collinear", diagnostics(ordfuse_lm(formula, d))$findings))
  expect_false(overlap(y ~ years + I(years^2)))
  expect_false(overlap(y ~ poly(years, 3, raw = TRUE)))
  expect_false(overlap(y ~ log(d$years) + sqrt(d$years)))
  shift <- 1
  expect_true(overlap(y ~ I(years - shift) + I(near - shift)))
  expect_true(overlap(y ~ d$years + d$near))
  expect_true(overlap(y ~ cbind(years, near)))
})

test_that("every column of a matrix is kept, whatever its name", {
  d <- planted()
  d$m <- cbind(a = d$x, a = d$size, `1` = d$w)
  d$m1 <- d$x^2
  formulas <- list(
    y ~ cbind(x, w^2, size^3), y ~ cbind(a = x, a = w) * town, y ~ m + m1, y ~ unname(m) + m1
  )
  for (formula in formulas) {
    ours <- ordfuse_lm(formula, d)
    theirs <- lm(formula, d)
    expect_equal(sort(unname(coef(ours))), sort(unname(coef(theirs))))
    expect_equal(predict(ours, d[5:9, ]), predict(theirs, d[5:9, ]))
  }
})
