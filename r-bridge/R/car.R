# car's Wald tests, on the fit's degrees of freedom.

# An F test, as for lm and as anova() gives. Several quantiles have one vector of coefficients.
linearHypothesis.ordfuse_fit <- function(model, hypothesis.matrix, rhs = NULL, test = "F",
                                         vcov. = NULL, error.df = NULL, ...) {
  tested <- hypothesis_of(model, hypothesis.matrix, rhs)
  covariance <- given_covariance(model, vcov.)
  if (is.null(vcov.)) covariance <- with_thin_levels(vcov(model, complete = FALSE))
  if (anyNA(tested$weights %*% covariance)) {
    fail("The hypothesis takes a level with too few rows for a standard error. Join it to another.")
  }
  table <- car::linearHypothesis.default(
    model, hypothesis.matrix, rhs, test, covariance,
    coef. = all_coefficients(model), suppress.vcov.msg = is.null(vcov.),
    error.df = if (is.null(error.df)) df_of_tests(model, tested$weights) else error.df, ...
  )
  is_own <- is.null(vcov.) && is.null(error.df) && test == "F"
  if (is_own && !inherits(model, "ordfuse_quantiles") && facts(model)$is_pooled) {
    weights <- with_aliased(tested$weights, model)
    own <- request("f_test", python_fit(model), weights, as.array(tested$values))
    table$Res.Df <- own$df_residual + c(own$df, 0)
    table[2, c("F", "Pr(>F)")] <- c(own$statistic, own$p_value)
  }
  table
}

hypothesis_of <- function(fit, hypothesis, rhs) {
  if (is.character(hypothesis)) {
    terms <- names(which(!is.na(all_coefficients(fit))))
    both <- rbind(car::makeHypothesis(terms, hypothesis, rhs))
    return(list(weights = both[, -ncol(both), drop = FALSE], values = both[, ncol(both)]))
  }
  weights <- rbind(hypothesis)
  list(weights = weights, values = rep_len(if (is.null(rhs)) 0 else rhs, nrow(weights)))
}

Anova.ordfuse_fit <- function(mod, type = "II", test.statistic = NULL, ...) {
  mod <- for_tests(mod)
  if (is.null(test.statistic)) test.statistic <- if (is.finite(df_of_tests(mod))) "F" else "Chisq"
  test.statistic <- chosen(test.statistic, c("F", "Chisq", "Wald"), "test.statistic")
  known <- facts(mod)
  if (!known$is_pooled && !known$has_pairs && !anyNA(vcov(mod, complete = test.statistic == "F"))) {
    default <- utils::getS3method("Anova", "default", envir = asNamespace("car"))
    return(default(mod, type, sub("Wald", "Chisq", test.statistic), ...))
  }
  # car has one count of degrees of freedom for all terms, no test beside a thin level, no F test
  # beside an aliased term, and no term for a corner.
  refuse_dots(...)
  if (!type %in% c("II", 2)) {
    fail("With imputed tables, pairs, or a thin or aliased coefficient, `type` can only be \"II\".")
  }
  if (is.finite(df_of_tests(mod))) require_value(test.statistic, "F")
  own <- anova(mod)
  table <- data.frame(own[c("df", "df.residual", "statistic", "p.value")], row.names = own$term)
  names(table) <- c("Df", "Res.Df", "F", "Pr(>F)")
  structure(table, class = c("anova", "data.frame"), heading = "Wald tests (Type II)\n")
}

Boot.ordfuse_fit <- function(object, ...) {
  require_independent_rows(object)
  NextMethod()
}
