# coxph() knows strata() only by that name.
strata <- survival::strata
lung <- transform(survival::lung, ecog = ordered(pmin(ph.ecog, 2)), entry = age %% 7 * 9)
lung <- lung[lung$entry < lung$time, ]

test_that("a fit is that of coxph, with late entry and strata", {
  formula <- survival::Surv(entry, time, status) ~ age + wt.loss + entry + strata(sex)
  fit <- ordfuse_cox(formula, lung)
  theirs <- survival::coxph(formula, lung)
  expect_equal(coef(fit), coef(theirs), tolerance = 1e-6)
  expect_equal(unname(vcov(fit)), unname(vcov(theirs)), tolerance = 1e-6)
  expect_equal(residuals(fit), residuals(theirs), tolerance = 1e-6)
  expect_equal(AIC(fit), AIC(theirs))
  surviving <- summary(survival::survfit(theirs, lung[2, ]), 300)$surv
  expect_equal(unname(predict(fit, lung[2, ], time = 300)), 1 - surviving, tolerance = 1e-6)
  expect_output(print(fit), "2 strata of 'sex'")
  expect_equal(names(coef(update(fit, . ~ . - entry))), c("age", "wt.loss"))
})

test_that("a Surv object, a condition and a design are taken", {
  fit <- ordfuse_cox(Surv(time, status == 2) ~ age + sex, lung)
  lung$y <- survival::Surv(lung$time, lung$status)
  expect_equal(coef(ordfuse_cox(y ~ age + sex, lung)), coef(fit))
  known <- lung[!is.na(lung$inst), ]
  design <- survey::svydesign(~inst, weights = ~age, data = known)
  theirs <- survey::svycoxph(survival::Surv(time, status) ~ age + sex, design)
  fit <- ordfuse_cox(Surv(time, status) ~ age + sex, design = design)
  expect_equal(unname(vcov(fit)), unname(vcov(theirs)), tolerance = 1e-6)
})

test_that("a merged fit survives saving", {
  fit <- ordfuse(Surv(time, status) ~ ecog + sex, lung)
  expect_output(print(fit), "hazard ratio")
  expect_equal(nrow(tidy(fit)), length(coef(fit)))
  risks <- predict(fit, lung[1:3, ], time = 365)
  opened <- unserialize(serialize(fit, NULL))
  assign("fits", NULL, session)
  expect_equal(predict(opened, lung[1:3, ], time = 365), risks)
})

test_that("what Surv() would turn into NA is named", {
  expect_refused(ordfuse_cox(Surv(time, ph.ecog) ~ age, lung), "must be 0 or 1")
  expect_refused(ordfuse_cox(Surv(time, entry, status) ~ age, lung), "comes before the entry")
  expect_refused(ordfuse_cox(Surv(time, factor(status)) ~ age, lung), "which is the event")
  expect_refused(ordfuse_cox(Surv(time, status, type = "left") ~ age, lung), "on the right")
  expect_refused(ordfuse_cox(Surv(time, status) ~ age, lung, subset = status == 1), "no events")
})
