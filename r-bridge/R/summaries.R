# modelsummary asks the package parameters first, which would make its own intervals of vcov().

model_parameters.ordfuse_fit <- function(model, ci = 0.95, exponentiate = FALSE, vcov = NULL, ...) {
  table <- tidy(model, conf.level = if (is.numeric(ci)) ci else 0.95)
  if (!is.null(vcov)) {
    table[c("std.error", "statistic", "p.value")] <- lmtest::coeftest(model, vcov)[, 2:4]
    table[c("conf.low", "conf.high")] <- lmtest::coefci(model, NULL, ci, vcov)
  }
  if (isTRUE(exponentiate)) { # the error by the delta method, as for a glm
    scaled <- c("estimate", "conf.low", "conf.high")
    table[scaled] <- exp(table[scaled])
    table$std.error <- table$std.error * table$estimate
  }
  names <- c(
    Parameter = "term", Group = "tau", Coefficient = "estimate", SE = "std.error",
    CI_low = "conf.low", CI_high = "conf.high", t = "statistic", p = "p.value"
  )
  names <- names[names %in% names(table)]
  structure(
    stats::setNames(table[names], names(names)),
    class = c("parameters_model", "data.frame"), ci = ci, model_class = class(model)[1]
  )
}

model_performance.ordfuse_quantiles <- function(model, ...) data.frame(nobs = model$nobs)

# It prints a figure that it does not know with all its digits, and leaves out one that is NA.
glance_custom.ordfuse_fit <- function(x, ...) {
  if (inherits(x, "ordfuse_quantiles")) {
    return(NULL)
  }
  figures <- glance(x)
  unknown <- setdiff(names(figures), modelsummary::gof_map$raw)
  shown <- intersect(unknown, c("tau", "pseudo.r1", "dispersion", "steps.kept", "lack.of.fit"))
  figures[setdiff(unknown, shown)] <- NA
  figures[shown] <- lapply(figures[shown], function(x) if (is.na(x)) NA else format(x, digits = 3))
  figures[unknown]
}
