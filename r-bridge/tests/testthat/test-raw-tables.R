# Age has a step at 30. Its corner with power starts at 45, inside a group of the main effect.
set.seed(1)
d <- data.frame(
  id = 1:2000, start = as.Date("2020-01-01") + sample(90, 2000, TRUE), blank = NA, same = 1,
  age = sample(18:60, 2000, TRUE), power = sample(4:14, 2000, TRUE),
  town = factor(sample(c("north", "south", "east"), 2000, TRUE))
)
d$y <- with(d, 2 * (age >= 30) + 3 * (age >= 45 & power >= 11) + (town == "east") + rnorm(2000))
d$age[1:60] <- d$town[51:100] <- NA
fit <- ordfuse(y ~ ., d, bins = "auto", pairs = "auto", loss = "squared")
corner <- "age 45 or more and power 11 or more"

test_that("a dot leaves out what is of no use, and every row stays", {
  expect_equal(all.vars(formula(fit)), c("y", "same", "age", "power", "town"))
  expect_match(printed(fit), "id: left out as an identifier.*start: left out as dates")
  expect_equal(nobs(fit), 2000)
  expect_equal(predict(fit, d[c("same", "age", "power", "town")]), fitted(fit))
  expect_equal(coef(update(fit, na.action = na.fail)), coef(fit))
  expect_true("id" %in% names(ordfuse(y ~ id + ., d, bins = "auto")$groups))
})

test_that("a fit with a corner is that of lm on the same columns", {
  old <- d$age %in% 45:60
  theirs <- lm(y ~ I(age %in% 30:60) + is.na(age) + addNA(town) + I(old & power >= 11), d)
  expect_equal(unname(coef(fit)), unname(coef(theirs)))
  expect_equal(model.matrix(fit), model.matrix(theirs), ignore_attr = TRUE)
  expect_equal(augment(fit)$.hat, unname(hatvalues(theirs)))
  x <- model.matrix(fit)
  expect_equal(predict(fit, d, se.fit = TRUE)$se.fit, sqrt(rowSums(x %*% vcov(fit) * x)))
  expect_equal(tail(attr(x, "assign"), 1), NA_integer_)
  expect_equal(rownames(confint(fit, corner)), corner)
})

test_that("pairs are named in three ways", {
  for (pairs in list("age:power", list(c("age", "power")))) {
    expect_equal(coef(update(fit, pairs = pairs)), coef(fit))
  }
  starred <- update(fit, . ~ . + age * power, pairs = NULL)
  expect_equal(coef(starred), coef(fit))
  expect_equal(tail(attr(model.matrix(starred), "assign"), 1), 5)
  whole <- update(fit, y ~ age + power * town, bins = list(age = 30, power = 11), pairs = "none")
  expect_equal(sum(grepl(":", names(coef(whole)))), 2)
  expect_refused(update(fit, pairs = c("age", "power")), "pairs = c(\"age:power\")")
})

test_that("na.action gets the missing values that are no level", {
  one <- ordfuse(y ~ age + town, d,
    bins = c(age = "auto"), monotone = c(age = "auto"), na.action = na.exclude
  )
  expect_equal(unname(which(is.na(fitted(one)))), 51:100)
  d$ill <- d$y > 2 & !is.na(d$age)
  lost <- ordfuse(ill ~ age + town, d, bins = "auto", na.action = na.exclude)
  expect_equal(as.vector(lost$na.action), 1:60)
  expect_equal(c(nobs(lost), nrow(model.frame(lost))), c(1940, 1940))
  expect_refused(update(lost, na.action = na.fail), "missing values")
  expect_equal(nobs(update(lost, select = "predictive", na.action = na.fail)), 2000)
})

test_that("other packages see the ranges between the cuts of groups and corners", {
  expect_equal(levels(insight::get_data(fit)$age), c("<30", "30 to <45", "45+", "missing"))
  means <- as.data.frame(emmeans::emmeans(fit, ~ age * power * town))
  towns <- levels(addNA(d$town))
  rows <- expand.grid(same = 1, age = c(20, 35, 50, NA), power = c(5, 12), town = towns)
  expected <- predict(fit, rows, se.fit = TRUE)
  expect_equal(means$emmean, unname(expected$fit))
  expect_equal(means$SE, unname(expected$se.fit))
  quick <- suppressMessages(emmeans::emmeans(fit, "age", nuisance = c("power", "town")))
  expect_equal(as.data.frame(quick)$emmean, rowMeans(matrix(expected$fit, 4)))
  averages <- marginaleffects::avg_comparisons(fit)
  expect_equal(
    averages$estimate[averages$term == "power"], coef(fit)[[corner]] * mean(d$age %in% 45:60)
  )
  tests <- suppressMessages(list(car::Anova(fit), anova(fit)))
  expect_equal(tests[[1]][corner, "F"], tests[[2]]$statistic[tests[[2]]$term == corner])
})

test_that("a predictive fit averages an unseen level, also after it is read back", {
  shrunk <- update(fit, select = "predictive", pairs = "age:power")
  new <- data.frame(same = 1, age = 50, power = 12, town = c(levels(addNA(d$town)), "west"))
  expect_warning(found <- predict(shrunk, new, se.fit = TRUE), "average effect: town in 1 row")
  expect_equal(found$fit[[5]], weighted.mean(found$fit[1:4], table(addNA(d$town))))
  expect_equal(unname(is.na(found$se.fit)), new$town %in% "west")
  expect_refused(predict(shrunk, new, unseen = "error"), "west")
  expect_refused(predict(fit, new), "west")
  session$fits <- NULL
  again <- unserialize(serialize(shrunk, NULL))
  expect_equal(suppressWarnings(predict(again, new, se.fit = TRUE)), found)
})
