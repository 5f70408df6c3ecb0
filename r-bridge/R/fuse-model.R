# ordfuse(model): Python chooses the groups from another package's estimates, and R refits.
# The result keeps what was sent, which has no rows, so that it survives saveRDS().

fuse_model <- function(model, data, call, options) {
  if (!inherits(model, known_models) || inherits(model, "mlm")) {
    fail(
      "ordfuse() takes a formula, or a model from lm(), glm(), polr(), clm(), svyolr(), svyglm(), ",
      "coxph(), lme4 or fixest, and this has the class ", class(model)[1], "."
    )
  }
  if (!requireNamespace("insight", quietly = TRUE)) fail("This needs the package insight.")
  refuse_unknown_options("fuse_model", call, c("formula", "data"))
  home <- Find(is.environment, list(element(model, "call_env"), environment(formula(model))))
  data <- data_of(model, data, home)
  if (inherits(model, "polr") && is.null(model$Hessian)) model <- refit(model, data, home)
  fitted <- model_rows(model, data)
  names <- possible_ordinals(model, data, options)
  # Each column has its distinct values, and repeats them to the length of the longest.
  distinct <- lapply(data[names], function(x) unique(as_levels(x)[fitted$rows[fitted$counted]]))
  table <- list2DF(lapply(distinct, rep, length.out = max(0, lengths(distinct))))
  sent <- list(
    inputs = list(table = send_table(table), options = send_options(options)),
    model = read_model(model, data, names, fitted)
  )
  chosen <- request("merged_levels", sent$inputs, sent$model)
  for (name in names(chosen$table)) {
    groups <- chosen$table[[name]][match(as_levels(data[[name]]), table[[name]])]
    data[[name]] <- stats::relevel(factor(groups, ordered = FALSE), chosen$references[[name]])
  }
  merged <- tryCatch(
    refit(model, data, home, names(chosen$table), seq_len(nrow(data)) %in% fitted$rows),
    error = function(error) { # some packages cannot fit a model that has no predictor left
      if (chosen$has_effects) fail("The refit on the groups failed: ", conditionMessage(error))
    }
  )
  refitted <- if (chosen$has_effects) read_model(merged, data_of(merged, data), names) else list()
  sent["refit"] <- list(if (!is.null(merged)) refitted)
  python <- python_model(list(sent = sent))
  groups <- lapply(member(python, "groups"), lapply, function(x) as.character(unlist(x)))
  new_result(python, "ordfuse_model", groups = groups, model = merged, sent = sent)
}

python_model <- function(fit) do.call(request, c("fused_model", unname(fit$sent)))

as_levels <- function(x) if (is.numeric(x)) unlabelled(x) else as.factor(x)

possible_ordinals <- function(model, data, options) {
  ordinal <- options[["ordinal"]]
  if (!is.null(names(ordinal))) ordinal <- names(ordinal)
  named <- c(ordinal, names(options[["off_scale"]]))
  used <- all.vars(str2expression(fixed_terms(model, data)))
  may_be <- function(x) is.ordered(x) || "auto" %in% named && (is.factor(x) || is.character(x))
  used <- Filter(function(name) name %in% named || may_be(data[[name]]), used)
  intersect(c(used, named), names(data))
}

# The model on other `data`, in which the `merged` columns have groups, and on the same `rows`.
refit <- function(model, data, home, merged = NULL, rows = TRUE) {
  home <- list2env(list(merged_data = data, fitted_rows = rows), parent = home)
  design <- element(model, "survey.design")
  if (!is.null(design)) { # survey's models keep their calls without the package or names
    name <- call("::", quote(survey), str2lang(sub("^.*::", "", deparse1(model$call[[1]]))))
    model$call <- match.call(eval(name), model$call)
    model$call[[1]] <- name
    design$variables <- data
    home$merged_design <- design[rows, ]
  }
  # A term such as relevel(grade, "low") may name a level that is gone, and one group has no effect.
  right <- quote(.)
  for (name in merged) {
    plain <- if (nlevels(data[[name]]) > 1) list(as.name(name))
    own <- lapply(terms_with(name, fixed_terms(model, data)), str2lang)
    if (identical(own, plain)) next
    for (term in own) right <- call("-", right, term)
    for (term in plain) right <- call("+", right, term)
  }
  change <- stats::as.formula(call("~", quote(.), right))
  if (inherits(model, "fixest")) { # which would still evaluate a term that is subtracted
    change[[3]] <- stats::update(stats::formula(model, "linear"), change)[[3]]
  }
  call <- stats::update(model, change, evaluate = FALSE)
  if (inherits(call$formula, "formula")) environment(call$formula) <- home
  if (is.null(design)) call$data <- quote(merged_data) else call$design <- quote(merged_design)
  if (length(merged)) call$subset <- if (!all(rows) && is.null(design)) quote(fitted_rows)
  if (inherits(model, "polr")) call$Hess <- TRUE
  if (!is.null(contrasts <- eval(call$contrasts, home))) {
    is_kept <- !vapply(names(contrasts), function(x) any(all.vars(str2lang(x)) %in% merged), TRUE)
    call$contrasts <- if (any(is_kept)) contrasts[is_kept]
  }
  eval(call, home)
}

plot.ordfuse_model <- function(x, ..., file = NULL) {
  plot.ordfuse_fit(python_model(x), NULL, ..., file = file)
  invisible(x)
}
