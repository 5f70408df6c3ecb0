# Cox's model. survival's Surv() turns a bad time or event into NA, which would cost its row in
# silence. So the formula is evaluated with stand-ins, which leave the checks to Python.

is_survival <- function(formula, data) {
  left <- formula[[2]]
  operator_of(left) == "Surv" || is.name(left) && inherits(
    tryCatch(eval(left, data, environment(formula)), error = function(error) NULL), "Surv"
  )
}

with_survival_stand_ins <- function(formula) {
  if (operator_of(formula[[2]]) == "Surv") formula[[2]][[1]] <- quote(Surv)
  stand_ins <- list(Surv = times_and_event, strata = baseline_strata)
  environment(formula) <- list2env(stand_ins, parent = environment(formula))
  formula
}

times_and_event <- function(time, time2, event, ...) {
  if (...length() || missing(time2) && missing(event)) fail_other_censoring()
  given <- c(list(time), if (!missing(time2)) list(time2), if (!missing(event)) list(event))
  codes <- as.list(match.call())[-1]
  last <- length(given)
  is_number <- vapply(given, function(x) is.numeric(x) || is.logical(x), TRUE)
  is_number[-last] <- is_number[-last] | vapply(given[-last], inherits, TRUE, "difftime")
  for (at in which(!is_number)) {
    fail(
      "`", deparse1(codes[[at]]), "` must be a number. ",
      if (at < last) "Subtract the date at which the clock starts." else
        paste0("Say which is the event, as in ", deparse1(codes[[at]]), " == \"died\".")
    )
  }
  columns <- lapply(given, function(x) as.double(unlabelled(x)))
  # The whole column says whether 1 is an event, and a subset could hide the 2s.
  if (setequal(stats::na.omit(columns[[last]]), 1:2)) columns[[last]] <- columns[[last]] - 1
  names(columns) <- make.unique(vapply(codes, deparse1, ""))
  do.call(cbind, columns)
}

baseline_strata <- function(...) interaction(..., drop = TRUE, sep = ", ", lex.order = TRUE)

fail_other_censoring <- function() {
  fail(
    "Write Surv(time, event) or Surv(entry, exit, event). Only censoring on the right, with one ",
    "kind of event, can be fitted."
  )
}

# The event comes first, as the response, and then the times.
survival_columns <- function(response) {
  if (inherits(response, "Surv") && !attr(response, "type") %in% c("right", "counting")) {
    fail_other_censoring()
  }
  response <- unclass(response)
  order <- c(ncol(response), seq_len(ncol(response) - 1))
  columns <- lapply(order, function(at) unname(response[, at]))
  stats::setNames(columns, plain_name(colnames(response)[order]))
}

has_times <- function(terms) isTRUE(attr(terms, "survival"))

# For each of the variables that the terms use, whether it is a call of strata().
are_strata <- function(terms) {
  codes <- variable_codes(terms)[used_variables(terms)]
  has_times(terms) & vapply(codes, operator_of, "") == "strata"
}
