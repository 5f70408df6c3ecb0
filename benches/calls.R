# The times in R for calls.py: Rscript calls.R FILE PYTHON RIGHT-HAND-SIDE ORDERED...
arguments <- commandArgs(TRUE)
Sys.setenv(RETICULATE_PYTHON = arguments[2])
library(ordfuse)
table <- read.csv(arguments[1])
table[arguments[-(1:3)]] <- lapply(table[arguments[-(1:3)]], ordered)
formula <- as.formula(paste("pay ~", arguments[3]))
fit <- ordfuse(formula, table)
calls <- alist(
  rq = ordfuse_rq(formula, table), ols = ordfuse_lm(formula, table), fuse = ordfuse(formula, table),
  `fuse: predict` = predict(fit, table), `fuse: tidy` = tidy(fit),
  cox = ordfuse_cox(update(formula, survival::Surv(years, ill == "True") ~ .), table),
  `fuse, raw` = ordfuse(formula, table, bins = "auto", select = "predictive"),
  `fuse: validate` = validate(fit, table), `fuse: averages` = averages(fit, "income")
)
for (name in names(calls)) {
  seconds <- replicate(3, system.time(eval(calls[[name]]))[["elapsed"]])
  cat(name, "=", min(seconds), "\n", sep = "")
}
