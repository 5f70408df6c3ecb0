test_that("a least-squares fit answers as lm does", {
  ours <- ordfuse_lm(stack.loss ~ ., stackloss)
  theirs <- lm(stack.loss ~ ., stackloss)
  for (method in c(coef, vcov, confint, df.residual, formula, sigma, AIC, BIC)) {
    expect_equal(method(ours), method(theirs))
  }
  expect_equal(confint(ours, "Air.Flow", 0.9), confint(theirs, "Air.Flow", 0.9))
  expect_equal(coef(summary(ours)), coef(summary(theirs)))
  expect_equal(glance(ours)$AIC, AIC(theirs))
  columns <- c("term", "estimate", "std.error", "statistic", "p.value")
  expect_named(tidy(ours, conf.int = FALSE), columns)
  for (interval in c("confidence", "prediction")) {
    bounds <- predict(ours, stackloss[1:3, ], interval = interval)
    expect_equal(as.matrix(bounds[1:3]), predict(theirs, stackloss[1:3, ], interval = interval))
  }
  nested <- anova(update(ours, . ~ Air.Flow), ours)
  expect_equal(nested$p.value, anova(update(theirs, . ~ Air.Flow), theirs)$`Pr(>F)`[2])
  expect_equal(diagnostics(ours)$rows$cooksd, unname(cooks.distance(theirs)))
})

test_that("augment keeps each result beside its row", {
  d <- planted()[600:1, ]
  d$x[2] <- NA
  theirs <- lm(y ~ x, d, na.action = na.exclude)
  table <- augment(ordfuse_lm(y ~ x, d), d)
  expect_equal(table$.resid, unname(residuals(theirs)))
  expect_equal(table$.fitted, unname(fitted(theirs)))
  expect_equal(table$.hat[-2], unname(hatvalues(theirs))[-2])
  new <- augment(ordfuse_lm(y ~ x, d), newdata = data.frame(x = c(0, 9)), interval = "confidence")
  expect_equal(new$.extrapolated, c(FALSE, TRUE))
})

test_that("a quantile fit answers as quantreg does", {
  skip_if_not_installed("quantreg")
  data(engel, package = "quantreg", envir = environment())
  taus <- c(0.1, 0.5, 0.9)
  several <- ordfuse_rq(foodexp ~ income, engel, taus)
  expect_equal(unname(coef(several)), unname(coef(quantreg::rq(foodexp ~ income, taus, engel))))
  expect_equal(tidy(several)$tau, rep(taus, each = 2))
  expect_false(is.unsorted(predict(several, data.frame(income = -500))[1, ]))
  expect_refused(confint(several), "one quantile at a time")
  theirs <- coef(summary(quantreg::rq(foodexp ~ income, 0.9, engel), se = "nid"))
  ours <- ordfuse_rq(foodexp ~ income, engel, 0.9, se = "nid")
  expect_equal(sqrt(diag(vcov(ours))), theirs[, 2], tolerance = 1e-6)
  drawn <- ordfuse_rq(foodexp ~ income, engel, 0.9, se = "bootstrap", draws = 200, seed = 3)
  expect_equal(sqrt(diag(vcov(drawn))), theirs[, 2], tolerance = 0.5)
})

test_that("the groups are plain lists, and merge_levels applies them", {
  d <- planted()
  fit <- ordfuse(y ~ grade + ordered(size) + x, d)
  expect_identical(
    fit$groups,
    list(grade = grade_groups, `ordered(size)` = list(c("1", "2", "3"), c("4", "5")))
  )
  merged <- merge_levels(fit, d[c("size", "grade")])
  expect_true(is.ordered(merged$grade))
  expect_equal(as.integer(merged$grade), 1 + (d$grade > "b"))
  expect_equal(as.integer(merged$`ordered(size)`), 1 + (d$size > 3))
  expect_equal(predict(fit, d), fitted(fit))
  expect_equal(boundaries(fit)$kept, c(FALSE, TRUE, FALSE, FALSE, FALSE, TRUE, FALSE))
  expect_equal(stability(fit, draws = 5)$share[2], 1)
  expect_equal(penalty_path(fit)$steps[1], 0)
})

test_that("a merged fit's intervals belong to its coefficients, and allow for the selection", {
  d <- planted()
  d$y <- d$y - 2.6 * (d$grade > "b") # a step near the bar
  fit <- ordfuse(y ~ grade + x, d, loss = "squared")
  expect_identical(fit$groups$grade, grade_groups)
  table <- tidy(fit)
  expect_equal(sqrt(diag(vcov(fit))), setNames(table$std.error, names(coef(fit))))
  expect_identical(rownames(confint(fit)), names(coef(fit)))
  expect_lt(confint(fit)[2, 1], confint(fit$refit)[2, 1] - 0.01)
  groups <- group_effects(fit, 0.9)
  expect_equal(groups$effect, c(0, coef(fit)[[2]]))
  expect_equal(c(groups$conf.low[2], groups$conf.high[2]), unname(confint(fit, 2, 0.9)[1, ]))
  expect_equal(vcov(unmerged(fit)), vcov(ordfuse_lm(y ~ grade + x, d)))
  expect_message(anova(fit), "unmerged")
  expect_match(printed(fit$refit), "onditional on the groups")
  split <- update(fit, inference = "split")
  expect_equal(confint(split), confint(split$refit))
  skip_if_not_installed("lmtest")
  expect_equal(unname(expect_silent(lmtest::coeftest(fit))[, 4]), table$p.value)
  expect_equal(lmtest::coefci(fit), confint(fit))
  expect_equal(rowMeans(lmtest::coefci(fit, df = Inf)), coef(fit))
  for (method in c(lmtest::coeftest, lmtest::coefci)) {
    expect_refused(method(fit, vcov. = vcov(unmerged(fit))), "`vcov.`")
  }
})

test_that("a saved fit prints and predicts in a new process", {
  d <- planted()
  fit <- ordfuse(y ~ grade + size + poly(x, 2), d, bins = list(size = 4))
  files <- tempfile(c("fit", "predictions"))
  saveRDS(list(fit = fit, new = d[1:5, ]), files[1])
  output <- in_new_r(bquote({
    library(ordfuse)
    saved <- readRDS(.(files[1]))
    print(saved$fit)
    saveRDS(predict(saved$fit, saved$new, interval = "prediction"), .(files[2]))
  }))
  expect_match(output, printed(fit), fixed = TRUE)
  expect_identical(readRDS(files[2]), predict(fit, d[1:5, ], interval = "prediction"))
  fit$coefficients[2] <- 0
  expect_refused(predict(fit), "changed by hand")
})

test_that("a saved split fit keeps its half", {
  fit <- ordfuse(y ~ grade + x, planted(), inference = "split")
  saveRDS(fit, file <- tempfile())
  code <- bquote(cat(sprintf("%.12g", ordfuse::tidy(readRDS(.(file)))$std.error[2])))
  expect_equal(as.numeric(in_new_r(code)), tidy(fit)$std.error[2])
})

test_that("a fit without a document, as 0.1.0 saved them, keeps its first level as the reference", {
  d <- transform(planted(), bmi = 24 + 4 * x)
  d <- d[d$town != "east" | cumsum(d$town == "east") <= 3, ]
  today <- ordfuse_rq(y ~ town + bmi, d, bins = list(bmi = "who"))
  then <- update(today, reference = c(town = "east", bmi = "underweight"))
  expect_false(identical(names(coef(today)), names(coef(then))))
  old <- then
  old$saved <- old$inputs$options$reference <- NULL
  expect_equal(effects(old), effects(then))
})

test_that("a fit without a document gets back the offset that its response had lost", {
  d <- transform(planted(), y = replace(y, 3, NA))
  today <- ordfuse_lm(y ~ x + offset(w), d)
  old <- today
  old$saved <- NULL
  old$inputs <- ordfuse_lm(I(y - w) ~ x, d)$inputs
  expect_equal(predict(old, d[1:5, ]), predict(today, d[1:5, ]))
  expect_equal(diagnostics(old)$rows, diagnostics(today)$rows)
})

test_that("table one, the comparison, plots and the report are at hand", {
  d <- planted()
  described <- table_one(d, by = "town", columns = "x")$table
  expect_equal(described$mean[described$group == "east"], mean(d$x[d$town == "east"]))
  compared <- compare_models(y ~ grade + size + x, d, ordinal = "size", repeats = 1)$table
  expect_setequal(row.names(compared), c("OLS", "LAD", "TD+OLS", "TD+LAD", "predictive"))
  expect_equal(compared$mae, rep(sqrt(2 / pi), 5), tolerance = 0.1)
  expect_match(diagnostics(ordfuse_lm(y2 ~ x2, anscombe))$findings, "urv", all = FALSE)

  fit <- ordfuse(y ~ grade + x, d)
  files <- tempfile(fileext = c(".pdf", ".svg", ".html"))
  pdf(files[1])
  plot(fit)
  dev.off()
  expect_true(length(grepRaw("/Subtype /Image", readBin(files[1], "raw", 1e7))) > 0)
  plot(fit, "path", file = files[2])
  expect_match(readLines(files[2]), "<svg", all = FALSE)
  expect_match(readLines(write_report(fit, files[3]), warn = FALSE), "grade", all = FALSE)
})
