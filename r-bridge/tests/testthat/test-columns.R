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
