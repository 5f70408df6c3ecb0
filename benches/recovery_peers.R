# Rscript recovery_peers.R PEER FILE...: for each study, prints "@", the seconds and the kept steps.
arguments <- commandArgs(TRUE)
peer <- arguments[1]
suppressMessages(library(peer, character.only = TRUE))

kept_by_rqpen <- function(table, ordinals) {
  steps <- do.call(cbind, lapply(table[ordinals], function(x) outer(x, 2:max(x), ">=") * 1))
  x <- cbind(steps, table$z0)
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  fit <- rq.pen(x, table$y, 0.5, penalty = "aLASSO", penalty.factor = c(rep(1, ncol(steps)), 0))
  coef(qic.select(fit, method = "BIC"))[1 + seq_len(ncol(steps))] != 0
}

kept_by_smurf <- function(table, ordinals) {
  table[ordinals] <- lapply(table[ordinals], factor)
  terms <- c(sprintf('p(%s, pen = "flasso")', ordinals), 'p(z0, pen = "none")')
  fit <- glmsmurf(reformulate(terms, "y"), gaussian(), table, pen.weights = "glm.stand",
                  lambda = "is.bic")
  effects <- coef_reest(fit)
  unlist(lapply(ordinals, function(x) diff(c(0, effects[startsWith(names(effects), x)])) != 0))
}

for (file in arguments[-1]) {
  table <- read.csv(file)
  choose <- if (peer == "rqPen") kept_by_rqpen else kept_by_smurf
  seconds <- system.time(kept <- choose(table, setdiff(names(table), c("y", "z0"))))[["elapsed"]]
  cat("\n@", seconds, as.integer(kept), "\n")
}
