# Extracted from test-fuse-model.R:111

# setup ------------------------------------------------------------------------
library(testthat)
test_env <- simulate_test_env(package = "ordfuse", path = "..")
attach(test_env, warn.conflicts = FALSE)

# prequel ----------------------------------------------------------------------
rated <- function(n = 900) {
  set.seed(2)
  d <- data.frame(
    grade = ordered(sample(letters[1:4], n, TRUE)), noise = ordered(sample(4, n, TRUE)),
    x = rnorm(n), site = sample(30, n, TRUE), w = runif(n, 1, 3), row.names = paste0("r", 1:n)
  )
  d$upper <- 1 * (d$grade > "b")
  linear <- 1.6 * d$upper + 0.5 * d$x + rnorm(30, sd = 0.4)[d$site]
  d$y <- linear + rnorm(n)
  d$rating <- cut(linear + rlogis(n), c(-Inf, 0, 1, 2, Inf), ordered_result = TRUE)
  d$ill <- 1 * (d$rating > levels(d$rating)[2])
  d$visits <- rpois(n, exp(linear))
  d$days <- rexp(n, exp(-linear))
  d$noise[1:5] <- NA
  d$x[6:9] <- NA
  d
}
true_groups <- list(grade = grade_groups, noise = list(as.character(1:4)))

# test -------------------------------------------------------------------------
fit <- ordfuse(lm(y ~ grade + x, rated()))
saveRDS(fit, file <- tempfile())
expect_identical(group_effects(readRDS(file)), group_effects(fit))
plot(fit, file = picture <- tempfile(fileext = ".png"))
expect_gt(file.size(picture), 1e4)
for (other in list(stability, ordfuse_table, scorecard)) expect_refused(other(fit), "fit$model")
