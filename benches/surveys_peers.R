# Prints the seconds that svyglm and withReplicates take. surveys.py gives the file and the terms.
suppressPackageStartupMessages(library(survey))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1], stringsAsFactors = TRUE)
seconds <- function(runs, call) min(replicate(runs, system.time(call())[["elapsed"]]))

design <- svydesign(~psu, strata = ~stratum, weights = ~survey_weight, data = table, nest = TRUE)
odds <- reformulate(arguments[2], "diabetes")
cat(seconds(7, function() summary(svyglm(odds, design, family = quasibinomial()))), "")

fay <- svrepdesign(
  data = table, repweights = "rep[0-9]+", weights = ~survey_weight, type = "Fay", rho = 0.5
)
median_of <- function(weights, data) {
  data$w <- weights / mean(weights)
  coef(quantreg::rq(reformulate(arguments[2], "sbp"), data = data, weights = w, method = "fn"))
}
cat(seconds(1, function() withReplicates(fay, median_of)))
