# The times in R for waits.py: Rscript waits_peers.R percentiles FILE, or bridge FILE PYTHON.
arguments <- commandArgs(TRUE)
least_seconds <- function(call, runs) min(replicate(runs, system.time(call())[["elapsed"]]))

if (arguments[1] == "percentiles") {
  columns <- as.matrix(read.csv(arguments[2], header = FALSE))
  x <- cbind(1, columns[, -1])
  cat(least_seconds(function() quantreg::rq.fit.pfnb(x, columns[, 1], 1:99 / 100), 2))
} else {
  Sys.setenv(RETICULATE_PYTHON = arguments[3])
  table <- read.csv(arguments[2])
  is_ordinal <- startsWith(names(table), "x")
  table[is_ordinal] <- lapply(table[is_ordinal], ordered)
  for (fit in c(ordfuse::ordfuse_rq, ordfuse::ordfuse)) {
    cat(least_seconds(function() fit(y ~ ., table), 4), "")
  }
}
