api <- new.env()
utils::data("api", package = "survey", envir = api)
schools <- transform(api$apistrat, psu = dnum %% 12, high = api00 > 650)
schools$ell[c(4, 40)] <- NA
nested <- survey::svydesign(~psu, strata = ~stype, weights = ~pw, data = schools, nest = TRUE)

expect_like <- function(fit, peer) {
  expect_equal(unname(coef(fit)), unname(coef(peer)), tolerance = 1e-7)
  expect_equal(unname(vcov(fit)), matrix(vcov(peer), length(coef(peer))), tolerance = 1e-7)
}

test_that("a design of survey's gives svyglm's fit, also for a subset", {
  designs <- list(
    nested,
    survey::svydesign(~1, strata = ~stype, fpc = ~fpc, data = schools),
    survey::svydesign(~dnum, weights = ~pw, data = schools),
    survey::as.svrepdesign(nested, "JKn")
  )
  for (whole in designs) {
    for (design in list(whole, subset(whole, meals > 30 & psu != 3))) {
      expect_like(
        ordfuse_lm(api00 ~ ell + meals, design = design),
        survey::svyglm(api00 ~ ell + meals, design)
      )
      expect_like(
        ordfuse_glm(high ~ ell, design = design, family = quasibinomial),
        survey::svyglm(high ~ ell, design, family = quasibinomial, epsilon = 1e-14)
      )
    }
  }
})

test_that("columns and `subset` give the same as a design and its subset", {
  fit <- ordfuse_lm(api00 ~ ell, schools,
    weights = pw, strata = stype, cluster = ~psu, subset = psu > 2
  )
  peer <- survey::svyglm(api00 ~ ell, subset(nested, psu > 2))
  expect_like(fit, peer)
  expect_like(ordfuse_lm(api00 ~ ell, design = nested, subset = psu > 2), peer)
  expect_equal(df.residual(fit), survey::degf(subset(nested, psu > 2)))
  expect_equal(unname(fitted(fit)), as.vector(fitted(peer)))
  expect_match(printed(fit), "Design: 3 strata")
})

test_that("rows that a subset leaves out count in their strata, also in imputed tables", {
  design <- survey::svydesign(~1, strata = ~stype, fpc = ~fpc, data = schools)
  peer <- survey::svyglm(api00 ~ meals, subset(design, meals > 30))
  fit <- ordfuse_lm(api00 ~ meals, schools, strata = stype, fpc = fpc, subset = meals > 30)
  expect_like(fit, peer)
  twice <- ordfuse_lm(api00 ~ meals, list(schools, schools),
    strata = stype, fpc = fpc, subset = which(meals > 30)
  )
  expect_like(twice, peer)
})

test_that("a subset may repeat rows of clusters", {
  rows <- c(1:199, 1:20)
  fit <- ordfuse_glm(high ~ meals, schools, cluster = psu, subset = rows)
  expect_equal(vcov(fit), vcov(ordfuse_glm(high ~ meals, schools[rows, ], cluster = psu)))
})

test_that("replicate weights can be columns", {
  replicated <- survey::as.svrepdesign(survey::svydesign(~psu, weights = ~pw, data = schools))
  table <- cbind(schools, rep = unname(weights(replicated, "analysis")))
  fit <- ordfuse_lm(api00 ~ meals, table, weights = pw, replicates = "rep", replicate_kind = "jk1")
  expect_like(fit, survey::svyglm(api00 ~ meals, replicated))
})

test_that("a design reaches ordfuse(), compare_models() and table_one(), and a saved fit", {
  part <- subset(nested, psu > 1)
  fit <- ordfuse(api00 ~ meals, design = part, bins = list(meals = c(20, 40, 60, 80)))
  expect_equal(df.residual(fit), survey::degf(part))
  saveRDS(fit, file <- tempfile())
  code <- bquote(cat(ordfuse::tidy(readRDS(.(file)))$std.error[2]))
  expect_equal(as.numeric(in_new_r(code)), tidy(fit)$std.error[2], tolerance = 1e-6)
  compared <- compare_models(api00 ~ meals, design = part, bins = list(meals = 50), repeats = 1)
  expect_match(printed(compared), "whole clusters")
  described <- table_one(design = part, columns = "api00")$table
  expect_equal(described$std.error, as.vector(survey::SE(survey::svymean(~api00, part))))
})

test_that("what cannot be honoured is refused by name", {
  totals <- c(`(Intercept)` = 6194, stypeH = 755, stypeM = 1018)
  expect_refused(
    ordfuse_lm(api00 ~ ell, design = survey::calibrate(nested, ~stype, totals)), "calibrated"
  )
  stages <- survey::svydesign(~ dnum + snum, fpc = ~ fpc1 + fpc2, data = api$apiclus2)
  expect_refused(ordfuse_lm(api00 ~ ell, design = stages), "several stages")
  expect_refused(ordfuse_lm(api00 ~ ell, schools, design = nested), "not both")
  expect_refused(ordfuse_lm(api00 ~ ell, design = nested, weights = pw), "given twice")
  expect_refused(ordfuse_lm(api00 ~ ell, design = schools), "svydesign()")
})

test_that("mice's imputations are pooled as mice pools them", {
  d <- planted()
  d$x[1:150] <- NA
  imputed <- mice::mice(d, m = 3, maxit = 2, printFlag = FALSE, seed = 1)
  peer <- summary(mice::pool(with(imputed, lm(y ~ x + size))))
  columns <- c("estimate", "std.error", "df", "p.value")
  expect_equal(tidy(ordfuse_lm(y ~ x + size, imputed))[columns], peer[columns], ignore_attr = TRUE)
  fit <- ordfuse(y ~ grade + x + I(size > 3), mice::complete(imputed, "all"))
  expect_equal(fit$groups$grade, grade_groups)
  expect_equal(nobs(fit), nrow(d))
  expect_refused(ordfuse_lm(y ~ x, list(d, d[-1, ])), "differ in their rows")
})

test_that("a copy of the full weights is no replicate", {
  set.seed(1)
  moved <- matrix(runif(800, -1, 1), 200)
  table <- cbind(schools, rep0 = schools$pw, rep = schools$pw * (1 + cbind(moved, -moved)))
  fits <- lapply(list(table, table[names(table) != "rep0"]), function(rows) {
    ordfuse_lm(api00 ~ meals, rows, weights = pw, replicates = "rep", replicate_kind = "jk2_full")
  })
  expect_equal(tidy(fits[[1]]), tidy(fits[[2]]))
  expect_match(printed(fits[[1]]), "8 jk2_full replicates")
})

test_that("a long table of imputations is not fitted as one", {
  long <- mice::complete(mice::mice(mice::nhanes, m = 2, printFlag = FALSE, seed = 1), "long")
  expect_refused(ordfuse_lm(chl ~ bmi, long), 'imputation = ".imp", or pick one with subset = .imp')
  expect_equal(nobs(ordfuse_lm(chl ~ bmi, long, imputation = ".imp")), 25)
  expect_equal(nobs(ordfuse_lm(chl ~ bmi, long, subset = .imp == 1)), 25)
})
