# What only a fit from ordfuse() has.

python_groups <- function(fit) {
  if (inherits(fit, "ordfuse_model")) python_model(fit) else python_fit(require_fused(fit))
}

merge_levels <- function(fit, data) {
  if (!is.data.frame(data)) fail("The data must be a data frame, not ", class(data)[1], ".")
  python <- python_groups(fit)
  if (inherits(fit, "ordfuse_model")) {
    columns <- list2DF(lapply(data[intersect(names(data), names(fit$groups))], as_levels))
    merged <- request("transform", python, send_table(columns))
    return(replace(data, names(merged), merged))
  }
  # Only the merged predictors are evaluated, so the table need not have the others.
  groups <- if (inherits(fit, "ordfuse_quantiles")) fit$groups[[1]] else fit$groups
  wanted <- which(plain_name(names(fit$model)) %in% names(groups))
  if (!length(wanted)) {
    return(data)
  }
  variables <- as.list(attr(fit$terms, "predvars"))[wanted + 1]
  right <- Reduce(function(left, right) call("+", left, right), variables)
  formula <- stats::as.formula(call("~", right), environment(fit$terms))
  own_names <- names(fit$model)[wanted]
  frame <- stats::setNames(new_variables(fit, formula, data, own_names), plain_name(own_names))
  merged <- request("transform", python, send_table(frame))
  data[own_names[match(names(merged), names(frame))]] <- as.list(merged)
  data
}

group_effects <- function(fit, level = 0.95) {
  r_table(member(python_groups(fit), "group_effects", level = level))
}

boundaries <- function(fit, level = 0.95) {
  r_table(member(python_groups(fit), "boundaries", level = level))
}

shapes <- function(fit) r_table(member(python_groups(fit), "shapes"))

methods_paragraph <- function(fit) {
  structure(list(text = ask(require_fused(fit), "methods")), class = "ordfuse_result")
}

stability <- function(fit, ...) r_table(ask(require_fused(fit), "stability", ...))

penalty_path <- function(fit) r_table(ask(require_fused(fit), "path"))

penalized <- function(fit) {
  python <- ask(require_one_quantile(require_fused(fit)), "penalized")
  sapply(c("coef", "weights", "lam", "objective"), member, .owner = python, simplify = FALSE)
}

unmerged <- function(fit) {
  python <- ask(require_one_quantile(require_fused(fit)), "unmerged")
  new_fit(fit, python, c(fit$part, "unmerged"))
}
