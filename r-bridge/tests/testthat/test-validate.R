test_that("validate() has the deviance of glm on new rows, with their weights and exposure", {
  d <- planted()
  d$count <- rpois(nrow(d), d$w * exp(d$y / 5 - 1))
  new <- d[401:600, ]
  new$x[1] <- NA
  fit <- ordfuse_glm(count ~ grade + splines::ns(x, 2), d[1:400, ], poisson,
    exposure = w, weights = size / 2
  )
  theirs <- glm(count ~ grade + splines::ns(x, 2) + offset(log(w)), poisson, d[1:400, ], size / 2)
  kept <- new[-1, ]
  expected <- predict(theirs, kept, type = "response")
  result <- validate(fit, new)
  deviances <- poisson()$dev.resids(kept$count, expected, kept$size)
  expect_equal(result$figures$loss, sum(deviances) / sum(kept$size), tolerance = 1e-6)
  totals <- tapply(kept$count * kept$size / 2, kept$grade, sum)
  expect_equal(result$by.level$actual, as.vector(totals))
  expect_match(printed(result), "1 row left out for missing values")
  expect_match(validate(fit, new[names(new) != "size"])$notes[2], "lacks the fit's weights")
  expect_refused(validate(fit, new[names(new) != "count"]), "lack the response, count")

  result <- unserialize(serialize(result, NULL))
  page <- readLines(write_report(result, tempfile(fileext = ".html")), warn = FALSE)
  expect_true(any(grepl("Gini", page)))
  plot(result, "levels", file = file <- tempfile(fileext = ".png"))
  expect_gt(file.size(file), 1000)
})

test_that("validate() evaluates the response as the fit did", {
  d <- planted()
  old <- d[1:400, ]
  new <- d[401:600, ]
  fit <- ordfuse_lm(scale(y) ~ x, old)
  errors <- (new$y - mean(old$y)) / sd(old$y) - predict(fit, new)
  expect_equal(validate(fit, new)$figures$loss, mean(errors^2))

  fit <- ordfuse(y > 2 ~ grade + x, old)
  events <- new[new$y > 2, ]
  expect_equal(validate(fit, events)$figures$loss, -mean(log(predict(fit, events))))

  fit <- ordfuse_glm(cbind(w, size) ~ grade, old)
  ratio <- sum(new$w) / sum(predict(fit, new) * (new$w + new$size))
  expect_equal(validate(fit, new)$figures$actual.over.expected, ratio)
  fit <- ordfuse_glm(w ~ grade, old, trials = w + size)
  expect_equal(validate(fit, new)$figures$actual.over.expected, ratio)

  fit <- ordfuse(y ~ grade + x, old, tau = c(0.25, 0.75))
  expect_equal(validate(fit, new)$figures$share.below, colMeans(new$y < predict(fit, new)))
})

test_that("validate() allows for the clusters that the new rows have", {
  d <- transform(planted(), village = rep(1:60, each = 10))
  d$y <- d$y + 5 * sin(d$village)
  fit <- ordfuse_lm(y ~ grade, d[1:400, ], cluster = village)
  error <- function(new) validate(fit, new)$figures$std.error
  expect_gt(error(d[401:600, ]), 2 * error(d[401:600, names(d) != "village"]))
})
