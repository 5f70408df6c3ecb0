test_that("blank text is missing", {
  d <- planted()
  gaps <- transform(d, town = replace(as.character(town), 1:40, NA))
  theirs <- lm(y ~ town + x, gaps, na.action = na.exclude)
  text <- replace(gaps$town, 1:40, c("", " \u00a0"))
  for (blank in list(text, factor(text))) {
    d$town <- blank
    ours <- ordfuse_lm(y ~ town + x, d, na.action = na.exclude)
    expect_equal(unname(coef(ours)), unname(coef(theirs)))
    expect_equal(residuals(ours), residuals(theirs))
    expect_equal(predict(ours, d[39:42, ]), predict(theirs, gaps[39:42, ]))
    expect_equal(nobs(ordfuse_lm(y ~ x, d, cluster = town)), 560)
    expect_equal(table_one(d["town"])$table, table_one(gaps["town"])$table)
  }
})

test_that("dates and times are predicted for in the fit's units, or not at all", {
  d <- planted()
  d$day <- as.Date("2020-01-01") + d$size
  d$stay <- as.difftime(d$w, units = "days")
  d$at <- as.POSIXct("2020-01-01", "UTC") + 3600 * d$size
  new <- d[1:5, ]
  units(new$stay) <- "hours"
  attr(new$at, "tzone") <- "Asia/Tokyo"
  formulas <- list(y ~ stay, y ~ log(as.numeric(stay)), y ~ at, y ~ format(at, "%H"))
  for (formula in formulas) {
    expect_equal(predict(ordfuse_lm(formula, d), new), fitted(lm(formula, d))[1:5])
  }
  new$day <- as.POSIXct(new$day)
  for (formula in list(y ~ day, y ~ as.numeric(day))) {
    expect_refused(predict(ordfuse_lm(formula, d), new), "'day' held dates")
  }
  binned <- ordfuse(y ~ day + stay, d, bins = list(day = 18266, stay = 2))
  expect_refused(merge_levels(binned, new), "'day' held dates")
  expect_refused(predict(ordfuse_lm(y ~ w, d), data.frame(w = d$stay)), "now holds durations")
})

test_that("integer64 is a number, and as a cluster it is exact", {
  skip_if_not_installed("bit64")
  d <- transform(planted(), id = rep(1:60, 10))
  long <- d
  long$size <- bit64::as.integer64(d$size)
  long$id <- bit64::as.integer64("4611686018427387904") + d$id
  formula <- y ~ poly(size, 2) + I(size * 0.5):x
  ours <- ordfuse_lm(formula, long, cluster = id)
  expect_equal(fitted(ours), fitted(lm(formula, d)))
  expect_equal(vcov(ours), vcov(ordfuse_lm(formula, d, cluster = id)))
})

test_that("a code that means no answer is never averaged in", {
  skip_if_not_installed("haven")
  d <- planted()
  codes <- rep(c(0:10, 99), 50)
  d$score <- haven::labelled(codes, c(worst = 0, best = 10, Refused = 99))
  for (formula in list(score ~ x, log1p(score) ~ x, y ~ score, y ~ poly(score, 2))) {
    expect_refused(ordfuse_lm(formula, d), "99 means 'Refused'")
  }
  expect_refused(ordfuse(y ~ score, d, bins = list(score = 5)), "score[score %in% c(99)] <- NA")
  expected <- unname(coef(lm(codes ~ x, d, codes < 99)))
  expect_equal(unname(coef(ordfuse_lm(score ~ x, d, subset = score < 99))), expected)
  expect_equal(unname(coef(ordfuse_lm(ifelse(score == 99, NA, score) ~ x, d))), expected)
  expect_length(coef(ordfuse_lm(y ~ I(score == 99), d)), 2)
  for (formula in list(y ~ score, y ~ sqrt(score))) {
    fit <- ordfuse_lm(formula, d, subset = score < 99)
    expect_equal(predict(fit, d[1:11, ]), fitted(fit)[1:11])
    expect_refused(predict(fit, d), "99 means 'Refused'")
  }
})

test_that("a response with a label on every value is fitted on its codes", {
  skip_if_not_installed("haven")
  d <- planted()
  d$often <- haven::labelled(d$w, c(never = 1L, sometimes = 2L, always = 3L, Refused = 9L))
  expect_equal(coef(ordfuse_lm(often ~ x, d)), coef(lm(w ~ x, d)))
})

test_that("a code that means no answer is not ranked", {
  skip_if_not_installed("haven")
  d <- planted()
  labels <- c(poor = 1, fair = 2, good = 3, best = 4, `Don't know` = 8)
  d$health <- haven::labelled(replace(as.double(d$grade), 1:20, 8), labels)
  expect_refused(ordfuse(y ~ health, d, ordinal = "health"), "its 8")
  expect_refused(ordfuse(y ~ ordered(health), d), "its 8")
  expect_length(coef(ordfuse_lm(y ~ factor(health), d)), 5)
})
