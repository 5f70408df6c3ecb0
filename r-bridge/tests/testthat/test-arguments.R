test_that("no method swallows an argument", {
  fit <- ordfuse(y ~ grade + x, planted(), loss = "squared", inference = "split")
  pdf(NULL)
  on.exit(dev.off())
  registered <- getNamespaceInfo("ordfuse", "S3methods")
  registered <- registered[registered[, 2] != "ordfuse_thin", ] # a matrix, and no fit
  expect_gt(nrow(registered), 20)
  # Other packages pass their own arguments to every model.
  for (name in registered[is.na(registered[, 4]) | startsWith(registered[, 1], "coef"), 3]) {
    object <- if (endsWith(name, "ordfuse_model")) ordfuse(lm(y ~ grade, planted())) else fit
    expect_refused(get(name, asNamespace("ordfuse"))(object, unheard = 1), "`unheard`")
  }
  expect_refused(stability(fit, unheard = 1), "`unheard`")
  expect_refused(write_report(fit, tempfile(fileext = ".html"), unheard = 1), "`unheard`")
  expect_refused(tidy(fit, se.type = "iid"), "update(fit, se =")
  expect_refused(vcov(fit, cluster = ~town), "`cluster`")
  expect_refused(vcov(fit, TRUE, "HC3"), "too many")
  expect_refused(residuals(fit, type = "pearson"), "`type` can only be")
  expect_refused(weights(fit, type = "working"), "`type` can only be")
  expect_refused(logLik(fit, REML = TRUE), "`REML`")
  expect_refused(predict(fit, level = 0.9), "`interval`")
  expect_refused(confint(fit, "nothing"), "`parm`")
  expect_output(print(list(fit)), "grade")
})

test_that("the arguments of lm, glm and rq are refused by name", {
  d <- planted()
  for (fit in c(ordfuse, ordfuse_rq, ordfuse_lm, compare_models)) {
    expect_refused(fit(y ~ grade, d, offset = w), "offset(...) in the formula")
    expect_refused(fit(y ~ grade, d, contrasts = list(grade = contr.sum)), "`contrasts`")
    expect_refused(fit(y ~ grade, d, family = binomial), "`family`")
    expect_refused(fit(y ~ grade, d, singular.ok = FALSE), "`singular.ok`")
  }
  expect_refused(ordfuse(y ~ grade, d, time = x), "`time`")
  expect_refused(ordfuse_rq(y ~ grade, d, time = x), "`time`")
  expect_refused(ordfuse_rq(y ~ grade, d, method = "br"), "method = \"br\"")
  expect_refused(ordfuse_rq(y ~ grade, d, tau = numeric()), "`tau`")
  expect_refused(table_one(d, tau = 0.9), "`tau`")
})

test_that("contrasts are refused wherever they are set", {
  d <- planted()
  expect_refused(ordfuse_lm(y ~ C(town, sum), d), "contrasts")
  saved <- options(contrasts = c("contr.sum", "contr.poly"))
  expect_refused(ordfuse_lm(y ~ town, d), "options(contrasts =)")
  expect_length(coef(ordfuse_lm(y ~ x + grade, d)), 5)
  options(saved)
  contrasts(d$town) <- contr.sum(4)
  expect_refused(ordfuse_lm(y ~ town, d, subset = x > 0), "set on 'town'")
})

test_that("no value of an option is lost to its name", {
  d <- planted()
  fit <- ordfuse(y ~ size, d, c(median = 0.5), bins = list(size = c(low = 2, 3, 4)))
  expect_equal(nrow(effects(fit)), 4)
  expect_equal(fit$tau, 0.5)
  expect_equal(table_one(d, columns = c(a = "x"))$table, table_one(d["x"])$table)
  expect_refused(ordfuse(y ~ size, d, bins = list(size = 2, size = 3)), "name of its own")
})

test_that("errors spell options as R does", {
  d <- planted()
  expect_refused(ordfuse(y ~ grade, d, select = TRUE), "select = TRUE is not known")
  expect_refused(ordfuse(y ~ town, d), 'merge_nominal = c("town")')
})

test_that("what car, lmtest and mice pass is understood", {
  d <- transform(planted(), twice = 2 * x)
  ours <- ordfuse_lm(y ~ x + twice + w, d)
  theirs <- lm(y ~ x + twice + w, d)
  for (method in c(coef, vcov)) {
    expect_equal(method(ours, complete = FALSE), method(theirs, complete = FALSE))
    expect_equal(method(ours, complete = TRUE), method(theirs, complete = TRUE))
  }
  skip_if_not_installed("car")
  skip_if_not_installed("lmtest")
  skip_if_not_installed("mice")
  both <- function(figure) {
    expect_equal(figure(ordfuse_lm), figure(lm), ignore_attr = TRUE, tolerance = 1e-6)
  }
  both(function(fit) car::linearHypothesis(fit(y ~ x + w, d), "x = 1", test = "F")$F)
  both(function(fit) car::deltaMethod(fit(y ~ x + w, d), "x / w")$SE)
  both(function(fit) lmtest::waldtest(fit(y ~ x + w, d), fit(y ~ x, d), test = "F")$F)
  both(function(fit) lmtest::lrtest(fit(y ~ x + w, d), fit(y ~ x, d))$Chisq)
  d$x[1:50] <- NA
  imputed <- mice::complete(mice::mice(d[c("y", "x")], 3, maxit = 1, printFlag = FALSE), "all")
  both(function(fit) summary(mice::pool(lapply(imputed, function(each) fit(y ~ x, each))))[-1])
})
