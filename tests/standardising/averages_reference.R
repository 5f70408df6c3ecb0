# Prints, as JSON, the standardised means by grade that marginaleffects and survey find in a table.
suppressPackageStartupMessages(library(survey))
people <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE)
exact <- glm.control(1e-13)
grades <- levels(people$grade)

marginal <- function(fit, rows = people, ...) {
  means <- marginaleffects::avg_predictions(
    fit,
    newdata = rows, variables = "grade", type = "response", numderiv = "richardson", ...
  )
  list(average = means$estimate, se = means$std.error)
}
rates <- glm(visits ~ grade + x + offset(log(years)), poisson, people, control = exact)

# The risks, and their differences from the first, from a refit under any weights.
standardised <- function(weights, rows) {
  rows$own <- weights / mean(weights)
  fit <- glm(ill ~ grade + sex + x, quasibinomial, rows, weights = own, control = exact)
  risks <- sapply(grades, function(each) {
    weighted.mean(predict(fit, transform(rows, grade = each), "response"), weights)
  })
  c(risks, risks - risks[1])
}
design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = people)
jackknife <- as.svrepdesign(design, "JKn")
replicates <- weights(jackknife, "analysis")
write.csv(replicates, paste0(commandArgs(TRUE), ".replicates"), row.names = FALSE)
replicated <- withReplicates(jackknife, standardised)
adjusting <- svyglm(ill ~ sex + x, design, family = quasibinomial, control = exact)
margins <- svypredmeans(adjusting, ~grade)

cat(jsonlite::toJSON(digits = NA, list(
  odds = marginal(glm(ill ~ grade * sex + x, binomial, people, control = exact)),
  mean = marginal(lm(y ~ grade * x + sex, people)),
  rate = marginal(rates, transform(people, years = 1, own = years), wts = "own"),
  svypredmeans = list(average = coef(margins)[grades], se = SE(margins)[grades]),
  jackknife = list(average = coef(replicated), se = SE(replicated))
)))
