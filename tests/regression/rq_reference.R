# Reads a table on standard input whose first columns are y and w, and prints summary.rq's standard
# errors, one line for each weighting, quantile and method.
suppressMessages(library(quantreg))
table <- read.csv(file("stdin"))
design <- as.matrix(table[-(1:2)])
for (weighted in c(FALSE, TRUE)) {
  for (tau in c(0.1, 0.5, 0.9)) {
    fit <- if (weighted) rq(y ~ design, tau, table, weights = w) else rq(y ~ design, tau, table)
    for (se in c("nid", "iid", "ker")) {
      errors <- suppressWarnings(summary(fit, se = se))$coefficients[, 2]
      cat(weighted, tau, se, sprintf("%.15g", errors), "\n")
    }
  }
}
