# marginaleffects differentiates predictions by the coefficients, so those are made here, from the
# model matrix and whatever coefficients it has set.

.onLoad <- function(libname, pkgname) {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "ordfuse_fit"))
}

get_coef.ordfuse_fit <- function(model, ...) {
  estimates <- all_coefficients(model)
  if (is.null(model[["moved"]])) estimates[!is.na(estimates)] else model$moved
}

set_coef.ordfuse_fit <- function(model, coefs, ...) {
  model$moved <- coefs
  model
}

get_vcov.ordfuse_fit <- function(model, vcov = NULL, ...) {
  if (isFALSE(vcov)) {
    return(NULL)
  }
  if (is.function(vcov) || is.matrix(vcov)) {
    return(given_covariance(model, vcov))
  }
  if (!is.null(vcov) && !isTRUE(vcov)) fail("`vcov` can only be a matrix here. ", when_fitting)
  covariance <- stats::vcov(model, complete = FALSE)
  lacking <- is.na(diag(covariance))
  if (any(lacking) && !all(lacking)) { # one NA would spread to every result
    warning(
      "There are too few rows for a standard error of ", toString(names(which(lacking)), 200), ". ",
      "Results that depend on that get one that is far too wide. Join the level to another.",
      call. = FALSE
    )
    covariance[is.na(covariance)] <- 0
    diag(covariance)[lacking] <- 1e6 * max(diag(covariance))
  }
  covariance
}

get_predict.ordfuse_fit <- function(model, newdata = NULL, type = "response", ...) {
  if (is.null(newdata)) newdata <- insight::get_data(model)
  design <- recent_design(model, newdata)
  estimates <- all_coefficients(model)
  used <- replace(numeric(length(estimates)), !is.na(estimates), get_coef.ordfuse_fit(model))
  linear <- as.vector(design$x %*% matrix(used, ncol(design$x)) + design$offset)
  is_link <- chosen(type, c("response", "link"), "type") == "link"
  found <- list(
    rowid = if (is.null(newdata[["rowid"]])) seq_len(nrow(newdata)) else newdata[["rowid"]],
    estimate = if (is_link || !length(linear)) linear else design$family$linkinv(linear)
  )
  if (inherits(model, "ordfuse_quantiles")) {
    found$rowid <- rep(found$rowid, length(model$tau))
    found$group <- rep(names(model$fits), each = nrow(newdata))
  }
  list2DF(found)
}

# The same two or three tables come back for every coefficient.
recent_design <- function(fit, data) {
  key <- list(key_of(fit), fit$part, fit$coefficients, as.list(data))
  at <- Position(function(known) identical(known$key, key), session$designs)
  if (!is.na(at)) {
    return(session$designs[[at]])
  }
  design <- c(design_of(fit, as.data.frame(data)), list(family = family_of(fit), key = key))
  session$designs <- utils::head(c(list(design), session$designs), 3)
  design
}

# insight would look for the table again, and knows nothing of designs or of imputed tables.
get_data.ordfuse_fit <- function(x, additional_variables = FALSE, ...) {
  rows <- fitted_rows(x)
  if (is.null(rows)) {
    return(NextMethod())
  }
  if (isFALSE(additional_variables)) rows else with_other_columns(rows, x)
}

# Only if the table is still there, and still has the fitted response in those rows.
with_other_columns <- function(rows, fit) {
  find <- function(code, data = NULL) eval(code, data, environment(fit$terms))
  tryCatch(error = function(error) rows, {
    data <- if (is.null(fit$call$design)) find(fit$call$data) else find(fit$call$design)$variables
    data <- as.data.frame(data)[row.names(rows), , drop = FALSE]
    response <- find(fit$terms[[2]], data)
    stopifnot(isTRUE(all.equal(response, fit$model[[1]], check.attributes = FALSE)))
    cbind(rows, data[setdiff(names(data), names(rows))])
  })
}
