# An argument is obeyed or refused. `...` would swallow it, and give the default's answer.

when_fitting <- "Standard errors are chosen when fitting, as in update(fit, se = \"iid\")."
advice <- c(
  se = when_fitting, se.type = when_fitting,
  cluster = "Clusters are given when fitting, as in update(fit, cluster = ~id).",
  offset = "Write offset(...) in the formula.",
  family = "Use ordfuse_glm(), or ordfuse() with a loss such as \"logistic\" or \"poisson\".",
  contrasts = paste(
    "An ordered factor's coefficients are its steps, and another's are differences from its",
    "reference level, which the option `reference` chooses."
  )
)

advice_on <- function(name) if (name %in% names(advice)) paste0(" ", advice[[name]])

# `.passed` names what other packages pass to every model, and cannot change the answer here.
refuse_dots <- function(..., .passed = NULL) {
  given <- c(...names(), character(...length()))[seq_len(...length())]
  for (name in setdiff(given, .passed)) {
    if (is.na(name) || !nzchar(name)) fail("There is an argument too many, without a name.")
    fail("The argument `", name, "` does not apply here.", advice_on(name))
  }
}

# For an argument of lm's methods that can have one value only.
require_value <- function(value, only) {
  if (!identical(value, only)) {
    fail("`", substitute(value), "` can only be ", deparse1(only), ", not ", deparse1(value), ".")
  }
}

chosen <- function(value, choices, name) {
  tryCatch(match.arg(value, choices), error = function(error) {
    fail("`", name, "` must be one of ", toString(dQuote(choices, FALSE)), ".")
  })
}

# By name alone: evaluating `offset = w` would stop at w, which is a column.
refuse_unknown_options <- function(method, call, own) {
  for (name in setdiff(names(call), c("", own))) {
    tryCatch(request("require_option", method, name), ordfuse_error = function(error) {
      fail(conditionMessage(error), advice_on(name))
    })
  }
}

refuse_contrasts <- function(frame, terms) {
  for (at in used_variables(terms)) {
    x <- frame[[at]]
    if (!is.factor(x) && !is.character(x) && !is.logical(x)) next
    own <- attr(x, "contrasts")
    asked <- if (is.null(own)) getOption("contrasts")[[1 + is.ordered(x)]] else own
    # contr.poly is R's default for an ordered factor, so as an option it asks for nothing.
    usual <- if (!is.ordered(x)) "contr.treatment" else if (is.null(own)) "contr.poly"
    if (!is.null(asked) && !identical(asked, usual)) {
      where <- if (is.null(own)) "options(contrasts =) sets for '" else "are set on '"
      fail(
        "Remove the contrasts that ", where, names(frame)[at], "': they cannot be used.",
        advice_on("contrasts")
      )
    }
  }
}
