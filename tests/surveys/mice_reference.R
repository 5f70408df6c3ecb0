# Prints mice's pooled fits to the long table in a file, as JSON.
table <- read.csv(commandArgs(TRUE)[1])
pooled <- function(fit_to, ...) {
  summary(mice::pool(lapply(split(table, table$number), fit_to), ...))
}
in_design <- function(rows) {
  design <- survey::svydesign(~psu, strata = ~stratum, weights = ~w, data = rows, nest = TRUE)
  survey::svyglm(y ~ x + psu, design)
}
# glm's covariance is that of the step before its last, so it starts again at its estimate.
settled_glm <- function(rows) {
  glm(y > 1 ~ x + psu, binomial, rows, start = coef(glm(y > 1 ~ x + psu, binomial, rows)))
}
found <- list(
  ols = pooled(function(rows) lm(y ~ x + psu, rows)),
  glm = pooled(settled_glm),
  survey = pooled(in_design, dfcom = 45)
)
cat(jsonlite::toJSON(found, dataframe = "columns", digits = NA))
