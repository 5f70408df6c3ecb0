# The seconds that smurf takes on the claims of families.py, for one penalty of the many on a path.
claims <- read.csv(commandArgs(TRUE)[1])
predictors <- setdiff(names(claims), c("y", "years"))
claims[predictors] <- lapply(claims[predictors], factor)
library(smurf)
fused <- sprintf("p(%s, pen = 'flasso')", setdiff(predictors, "fuel"))
formula <- reformulate(c(fused, "p(fuel, pen = 'none')"), "y")
cat(system.time(
  glmsmurf(formula, poisson(), claims,
    offset = log(claims$years), lambda = 1e-4, pen.weights = "glm.stand"
  )
)[["elapsed"]])
