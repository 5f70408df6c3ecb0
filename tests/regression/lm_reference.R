# Every least-squares figure, from R. Arguments: a CSV file, a formula and the JSON file to write.
# The table has the columns `group` and `time`, and `w` if the fit is weighted.
given <- commandArgs(TRUE)
data <- read.csv(given[1], stringsAsFactors = TRUE)
fit <- lm(as.formula(given[2]), data, weights = data[["w"]])
about <- summary(fit)
errors <- function(covariance) sqrt(diag(covariance))
test <- function(result) c(result$statistic, result$p.value)
hc3 <- sandwich::vcovHC(fit, "HC3")
term_table <- function(table) table[attr(terms(fit), "term.labels"), ]

found <- list(
  table = cbind(coef(about), confint(fit, level = 0.9)),
  cov = vcov(fit),
  figures = list(
    nobs = nobs(fit), loss = deviance(fit), sigma = about$sigma, r_squared = about$r.squared,
    adj_r_squared = about$adj.r.squared, statistic = about$fstatistic[[1]],
    df = about$fstatistic[[2]], df_residual = fit$df.residual, aic = AIC(fit), bic = BIC(fit),
    log_likelihood = as.numeric(logLik(fit))
  ),
  se = lapply(c(HC0 = "HC0", HC1 = "HC1", HC2 = "HC2", HC3 = "HC3"), function(type) {
    errors(sandwich::vcovHC(fit, type))
  }),
  cluster = errors(sandwich::vcovCL(fit, cluster = data$group)),
  newey_west = errors(
    sandwich::NeweyWest(fit, lag = 3, order.by = data$time, prewhite = FALSE, adjust = FALSE)
  ),
  term_f = term_table(car::Anova(fit))[["F value"]],
  robust_term_f = term_table(car::Anova(fit, vcov. = hc3))[["F"]],
  rows = list(
    fitted = fitted(fit), residual = residuals(fit), leverage = hatvalues(fit),
    standardized = rstandard(fit), studentized = rstudent(fit),
    cooks_distance = cooks.distance(fit), dffits = dffits(fit)
  ),
  dfbetas = dfbetas(fit),
  gvif = as.matrix(suppressMessages(car::vif(fit)))[, 1],
  mean = predict(fit, head(data, 20), interval = "confidence")
)
if (is.null(data[["w"]])) {
  found$observation <- predict(fit, head(data, 20), interval = "prediction")
  found$condition_number <- kappa(model.matrix(fit), exact = TRUE)
  found$tests <- list(
    "RESET" = test(lmtest::resettest(fit)),
    "Breusch-Pagan" = test(lmtest::bptest(fit)),
    "Breusch-Godfrey" = test(lmtest::bgtest(fit, order.by = data$time))
  )
}
jsonlite::write_json(found, given[3], digits = I(17), auto_unbox = TRUE)
