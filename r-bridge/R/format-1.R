# Fits of format 1 held their inputs and no document. ordfuse/migrations/r_fits.py makes one.

# What Python needs beside the inputs: each quantile's lambda, and the offsets, which were then
# subtracted from the response and not sent.
kept_by_format_1 <- function(fit) {
  fits <- if (is.null(fit[["fits"]])) list(fit) else unname(fit$fits)
  lams <- if (inherits(fit, "ordfuse")) lapply(fits, function(x) list(x[["tau"]], x[["lam"]]))
  offsets <- as_table(offset_columns(fit$model, fit$terms), fit$model)
  list(lams = as.list(lams), offsets = send_table(offsets))
}

with_saved_coefficients <- function(python, fit) {
  if (is.null(fit[["saved"]])) request("as_saved", python, unname(fit$coefficients)) else python
}
