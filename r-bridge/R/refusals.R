# Other packages pool or resample any model, also where that cannot be right for a fit.

# They use the same generics as everyone, so only the functions that are running tell their purpose.
is_called_by <- function(...) {
  is_named <- function(running) {
    home <- environment(running)
    isNamespace(home) && any(vapply(mget(c(...), home, ifnotfound = NA), identical, TRUE, running))
  }
  any(vapply(lapply(seq_len(sys.nframe()), sys.function), is_named, TRUE))
}

# mice, emmeans, mitools and mitml match the coefficients of the tables' fits by name or by place.
refuse_pooling <- function(fit) {
  poolers <- c("summary.mira", "emm_basis.mira", "MIcombine.default", "testEstimates", "testModels")
  if (!is_called_by(poolers)) {
    return(invisible())
  }
  if (facts(fit)$has_chosen_groups) {
    fail(
      "Merged fits cannot be pooled: each table has groups of its own. Give ordfuse() all the ",
      "imputed tables as its `data`, as in ordfuse(y ~ grade, imputed)."
    )
  }
  if (is_called_by("summary.mira") && inherits(fit, "ordfuse_quantiles")) {
    fail(
      "mice would pool the quantiles with one another. Give ordfuse_rq() all the imputed tables ",
      "as its `data`, as in ordfuse_rq(y ~ x, imputed, tau = c(0.1, 0.9))."
    )
  }
}

require_independent_rows <- function(fit) {
  known <- facts(fit)
  ignored <- c(
    "its clusters or its design" = known$is_dependent, "its imputed tables" = known$is_pooled,
    "its order in time" = known$se == "HAC",
    "its frequency weights" = !is.null(case_weights(fit)) && !known$has_sampling_weights
  )
  if (any(ignored)) {
    fail(
      "A bootstrap of single rows would ignore ", names(which(ignored))[1],
      ". The fit's own standard errors allow for that: leave the bootstrap out."
    )
  }
}

# lmtest's checks of the residuals take a model's terms, and fit them again by least squares.
terms.ordfuse_fit <- function(x, ...) {
  refuse_dots(..., .passed = c("data", "specials"))
  checks <- paste0(c("bg", "bp", "dw", "gq", "harv", "hmc", "rain", "reset"), "test")
  if (is_called_by(checks)) {
    known <- facts(x)
    unseen <- c(
      "groups" = known$has_chosen_groups, "clusters or design" = known$is_dependent,
      "imputed tables" = known$is_pooled, "trials" = !is.null(trials_of(x)),
      "pairs" = known$has_pairs,
      "weights" = !is.null(case_weights(x)) && known$se != "classical",
      "`bins` or `ordinal`" = length(c(x$inputs$options$bins, x$inputs$options$ordinal)) > 0
    )
    if (any(unseen)) {
      fail(
        "lmtest would fit the formula again without the fit's ", names(which(unseen))[1],
        ". Use diagnostics(fit)."
      )
    }
  }
  x$terms
}
