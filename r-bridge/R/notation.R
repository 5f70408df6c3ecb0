# Other packages give their own meanings to +, | and a few functions. By R's plain rules the same
# code is arithmetic, which would be fitted in silence.

operator_of <- function(code) if (is.call(code)) sub("^.*::", "", deparse1(code[[1]])) else ""

# What these operators join, through any brackets.
operands <- function(code, operators) {
  if (!operator_of(code) %in% c("(", operators)) {
    return(list(code))
  }
  unlist(lapply(as.list(code)[-1], operands, operators), recursive = FALSE)
}

formula_operators <- c("+", "-", "*", "/", ":", "^")

refuse_other_notations <- function(formula, data) {
  if (operator_of(formula[[2]]) == "~") {
    fail("A formula has one ~. Instruments, as in y ~ a | x ~ z, cannot be fitted.")
  }
  is_condition <- function(code) {
    tryCatch(is.logical(suppressWarnings(eval(code, data, environment(formula)))),
      error = function(error) FALSE
    )
  }
  for (term in operands(formula[[3]], formula_operators)) {
    is_bar <- operator_of(term) %in% c("|", "||")
    if (is_bar && !all(vapply(operands(term, "|"), is_condition, TRUE))) {
      fail(
        "In `", deparse1(term), "`, the bar would mean \"or\". Fixed effects after a bar, random ",
        "effects and instruments are not supported. For fixed effects write + factor(id), and for ",
        "errors that allow for groups give cluster = id. Or fit the model with fixest or lme4, ",
        "and merge its levels with ordfuse(model). If you mean \"or\", write I(a | b)."
      )
    }
    if (operator_of(term) == "cluster") {
      fail("`", deparse1(term), "` would be a predictor. Give cluster = id outside the formula.")
    }
  }
}

# No arithmetic on two labels makes a label. Among numbers, only a sum of plain columns looks like a
# list of them, and trials, weights and exposures do add up.
refuse_joined_columns <- function(code, role, lookup, rows, is_formula = FALSE) {
  is_label <- role %in% c("cluster", "strata", "imputation")
  if (!is_label && !is_formula && !role %in% c("fpc", "time")) {
    return(invisible())
  }
  parts <- operands(code, if (is_label) c(formula_operators, "|", "&") else "+")
  if (!is_label) parts <- Filter(function(part) !operator_of(part) %in% formula_operators, parts)
  if (length(parts) > 1) parts <- Filter(function(part) length(lookup(part)) == rows, parts)
  if (length(parts) < 2) {
    return(invisible())
  }
  names <- vapply(parts, deparse1, "")
  remedies <- c(
    paste(names[1], "for one column"),
    if (is_label) sprintf("interaction(%s) for their combinations", toString(names)),
    if (operator_of(code) != ":") sprintf("I(%s) for the arithmetic", deparse1(code))
  )
  fail(
    "`", role, "` takes one column, and `", deparse1(code), "` would be arithmetic on ",
    paste(names, collapse = " and "), ". ",
    if (role == "cluster") "Clustering in several ways at once is not supported. ",
    if (role %in% c("cluster", "fpc")) "Of a design's stages, give the first. ",
    "Write ", paste(role, "=", remedies, collapse = ", or "), "."
  )
}

# R works out health >= "Fair" before Python has applied `ordinal`, and would go by the alphabet.
refuse_alphabetical <- function(code, ordinal, data) {
  if (!is.call(code) || is.null(ordinal)) {
    return(invisible())
  }
  parts <- as.list(code)[-1]
  if (operator_of(code) %in% c("<", "<=", ">", ">=")) {
    for (name in as.character(Filter(is.name, parts))) {
      if (length(levels <- order_of_text(data[[name]], name, ordinal))) {
        fail(
          "`", deparse1(code), "` cannot follow `ordinal`. Make the column an ordered factor ",
          "first: ordered(", name, ", ", deparse1(levels), ")."
        )
      }
    }
  }
  lapply(Filter(is.call, parts), refuse_alphabetical, ordinal, data)
}

# The levels that `ordinal` gives a column of text or an unordered factor, if any.
order_of_text <- function(x, name, ordinal) {
  if (!is.character(x) && !identical(class(x), "factor")) {
    return(NULL)
  }
  rule <- if (is.null(names(ordinal))) intersect("auto", ordinal) else as.list(ordinal)[[name]]
  if (!identical(rule, "auto")) {
    return(rule)
  }
  labels <- unique(as.character(stats::na.omit(without_blanks(x))))
  request("shown_order", as.list(as_utf8(labels)))
}
