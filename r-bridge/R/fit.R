# A fit is a plain list, so that it survives saveRDS(). It holds the table that was sent to Python
# and the document that came back, from which the Python fit is opened when it is not at hand.

ordfuse <- function(formula, data = NULL, tau = 0.5, ..., weights, exposure, trials, cluster,
                    strata, fpc, subset, design = NULL,
                    na.action = getOption("na.action", "na.omit")) {
  if (is_model(formula)) {
    return(fuse_model(formula, data, match.call(), list(...)))
  }
  fit_model("fuse", match.call(), formula, data, na.action,
    list(tau = if (!missing(tau)) tau, ...), parent.frame(), design
  )
}

ordfuse_rq <- function(formula, data = NULL, tau = 0.5, ..., weights, cluster, strata, fpc, subset,
                       design = NULL, na.action = getOption("na.action", "na.omit")) {
  fit_model("rq", match.call(), formula, data, na.action,
    list(tau = if (!missing(tau)) tau, ...), parent.frame(), design
  )
}

ordfuse_lm <- function(formula, data = NULL, ..., weights, cluster, strata, fpc, time, subset,
                       design = NULL, na.action = getOption("na.action", "na.omit")) {
  fit_model("ols", match.call(), formula, data, na.action, list(...), parent.frame(), design)
}

ordfuse_glm <- function(formula, data = NULL, family = "binomial", ..., weights, exposure, trials,
                        cluster, strata, fpc, subset, design = NULL,
                        na.action = getOption("na.action", "na.omit")) {
  options <- c(family_options(family), list(...))
  # A design's errors assume no dispersion, so quasi adds nothing to them.
  is_sampled <- any(c("design", "cluster", "strata", "fpc", "replicates") %in% names(match.call()))
  if (isTRUE(attr(options$family, "quasi")) && !is_sampled && is.null(options[["se"]])) {
    options$se <- "quasi"
  }
  fit_model("glm", match.call(), formula, data, na.action, options, parent.frame(), design)
}

ordfuse_cox <- function(formula, data = NULL, ..., weights, cluster, strata, fpc, subset,
                        design = NULL, na.action = getOption("na.action", "na.omit")) {
  fit_model("cox", match.call(), formula, data, na.action, list(...), parent.frame(), design)
}

# A family may be given as to glm().
family_options <- function(family) {
  if (is.function(family)) family <- family()
  name <- if (inherits(family, "family")) family$family else family
  if (!is.character(name) || length(name) != 1) {
    return(list(family = family))
  }
  # mgcv's Tweedie() has the power in its name. Other Tweedie families estimate it, or hide it.
  if (identical(name, "Tweedie") && inherits(family, "family")) {
    fail("Write family = \"tweedie\" with a `power`, or mgcv::Tweedie(power).")
  }
  power <- if (startsWith(name, "Tweedie(")) list(power = as.numeric(gsub("[^0-9.]", "", name)))
  name <- sub("\\(.*", "", name)
  plain <- tolower(sub("^quasi(.)", "\\1", name))
  link <- if (inherits(family, "family")) request("link_of", plain)
  if (!is.null(link) && family$link != link) {
    fail("The link can only be \"", link, "\", as in ", name, "(\"", link, "\").")
  }
  c(list(family = structure(plain, quasi = startsWith(name, "quasi"))), power)
}

fit_model <- function(method, call, formula, data, na.action, options, caller, design) {
  build <- function(...) {
    build_model(method, call, formula, data, na.action, options, caller, design, ...)
  }
  model <- build()
  python <- request("run", method, model$inputs)
  # Only the fit shows whose missing values "auto" has made a level. The others go to `na.action`.
  gaps <- if (length(model$gaps)) as.character(member(python, c("spec", "kept_gaps")))
  if (!all(model$gaps %in% gaps)) {
    sent <- model$inputs
    model <- suppressWarnings(build(gaps))
    if (!identical(model$inputs, sent)) python <- request("run", method, model$inputs)
  }
  model$saved <- request("document", python)
  fit <- new_fit(model, remember(key_of(model), python), list())
  fit$call <- call
  fit
}

# `path` leads from the whole Python fit to a part of it: one quantile, or the refit.
new_fit <- function(model, python, path) {
  kept <- request("snapshot", python, nrow(model$model))
  part <- function(step) new_fit(model, member(python, step), c(path, step))
  fit <- if (is.null(kept$taus)) one_fit(kept, model) else several_fits(kept, part)
  fused <- !is.null(fit$groups)
  if (fused && is.null(kept$taus)) fit$refit <- part("refit")
  class <- c(if (!is.null(kept$taus)) "ordfuse_quantiles", if (fused) "ordfuse", "ordfuse_fit")
  structure(c(fit, model[intersect(model_parts, names(model))], list(part = path)), class = class)
}

model_parts <- c("terms", "model", "behind", "na.action", "note", "method", "inputs", "saved")

one_fit <- function(kept, model) {
  fitted <- as.vector(kept$fitted)
  response <- as.vector(kept$response)
  if (!is.null(kept$rows)) {
    at <- match(attr(model$model, "row.names"), attr(kept$rows, "index"))
    fitted <- fitted[at]
    response <- response[at]
  }
  if (is.null(response)) response <- as.double(response_of(model$model))
  named <- function(values) stats::setNames(values, row.names(model$model))
  c(
    kept[!names(kept) %in% c("rows", "fitted", "response")],
    list(fitted.values = named(fitted), residuals = named(response - fitted))
  )
}

several_fits <- function(kept, part) {
  taus <- unlist(kept$taus)
  fits <- stats::setNames(lapply(taus, part), taus)
  each <- function(name) lapply(fits, `[[`, name)
  coefficients <- each("coefficients")
  fused <- inherits(fits[[1]], "ordfuse")
  list(
    coefficients = if (fused) coefficients else do.call(cbind, coefficients),
    nobs = kept$nobs, tau = taus, groups = if (fused) each("groups"), fits = fits,
    lack_of_fit = if (fused) unlist(each("lack_of_fit")),
    fitted.values = do.call(cbind, each("fitted.values")),
    residuals = do.call(cbind, each("residuals"))
  )
}

key_of <- function(fit) {
  list(if (is.null(fit[["saved"]])) kept_by_format_1(fit) else fit$saved, fit$method, fit$inputs)
}

# The last few Python fits stay at hand; each holds a copy of its rows.
remember <- function(key, python) {
  session$fits <- utils::head(c(list(list(key = key, python = python)), session$fits), 4)
  python
}

whole_fit <- function(model) {
  key <- key_of(model)
  at <- Position(function(known) identical(known$key, key), session$fits)
  python <- if (is.na(at)) do.call(request, c("reopen", key)) else session$fits[[at]]$python
  if (!is.na(at)) session$fits[[at]] <- NULL
  remember(key, python)
}

python_fit <- function(fit) {
  refuse_other_model(fit)
  if (!inherits(fit, "ordfuse_fit")) {
    fail(
      "This needs a fit from ordfuse(), ordfuse_rq(), ordfuse_lm(), ordfuse_glm() or ",
      "ordfuse_cox()."
    )
  }
  python <- member(whole_fit(fit), fit$part)
  if (is.null(fit[["fits"]])) {
    python <- with_saved_coefficients(python, fit)
    check_unchanged(fit, python)
  } else {
    for (each in fit$fits) check_unchanged(each, member(python, each$tau))
  }
  python
}

check_unchanged <- function(fit, python) {
  if (!isTRUE(all.equal(fit$coefficients, member(python, "coef"), tolerance = 1e-6))) {
    fail("This fit's coefficients were changed by hand. Fit it again, for example with update().")
  }
}

ask <- function(.fit, .path, ...) member(python_fit(.fit), .path, ...)

refuse_other_model <- function(fit) {
  if (inherits(fit, "ordfuse_model")) {
    fail("This is not for another package's model. Use that package on the refit, fit$model.")
  }
}

require_fused <- function(fit) {
  refuse_other_model(fit)
  if (!inherits(fit, "ordfuse")) fail("This needs a fit from ordfuse().")
  fit
}

require_one_quantile <- function(fit) {
  if (inherits(fit, "ordfuse_quantiles")) {
    fail("This is for one quantile at a time: use fit$fits[[\"", fit$tau[1], "\"]].")
  }
  fit
}
