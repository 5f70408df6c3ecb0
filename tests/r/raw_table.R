# Fits the raw table of test_r_package.py, under the selection that the command line names.
d <- read.csv("raw.csv", na.strings = "", colClasses = c(start = "Date"))
fit <- ordfuse::ordfuse(claims ~ . - size + log(size), d,
  exposure = years, bins = "auto", pairs = "auto", select = commandArgs(TRUE)
)
result <- list(
  names = names(coef(fit)), coef = unname(coef(fit)), rows = as.integer(names(fitted(fit))),
  text = capture.output(fit)
)
writeLines(jsonlite::toJSON(result, digits = NA))
