# R's own design matrix, from the raw columns. The model arrives as data (see model.py): no name or
# label is ever parsed as R code.

# By the names that NumPy gives them.
functions <- list(
  log = log, log2 = log2, log10 = log10, log1p = log1p, exp = exp, expm1 = expm1, sqrt = sqrt,
  square = function(x) x^2, absolute = abs, sin = sin, cos = cos, arcsinh = asinh, floor = floor,
  ceil = ceiling, round = round, minimum = pmin, maximum = pmax, positive = `+`, negative = `-`,
  add = `+`, subtract = `-`, multiply = `*`, divide = `/`, power = `^`, floor_divide = `%/%`,
  remainder = `%%`, less = `<`, less_equal = `<=`, greater = `>`, greater_equal = `>=`,
  equal = `==`, not_equal = `!=`, logical_and = `&`, logical_or = `|`, logical_not = `!`,
  is_in = function(x, ...) x %in% c(...),
  any_true = function(...) Reduce(`|`, lapply(list(...), `%in%`, 1)),
  logarithm = log # with a base
)

# Each step follows its operands.
evaluate <- function(steps, columns, as_text = FALSE) {
  stack <- list()
  for (step in steps) {
    value <- step$constant
    if (!is.null(step$column)) {
      value <- column_values(columns[[step$column]], as_text || !is.null(step$label))
      compare <- functions[[step$comparison]]
      if (!is.null(step$ranks)) {
        value <- as.numeric(compare(step$ranks[columns[[step$column]]$codes], step[["rank"]]))
      } else if (!is.null(step$label)) {
        value <- as.numeric(compare(value, step$label))
      }
    } else if (!is.null(step$call)) {
      value <- as.numeric(do.call(functions[[step$call]], tail(stack, step$operands)))
      stack <- head(stack, -step$operands)
    }
    stack <- c(stack, list(value))
  }
  stack[[1]]
}

column_values <- function(column, as_text) {
  if (is.null(column$codes)) {
    return(column$numbers)
  }
  unlist(if (as_text) column$labels else column$numbers)[column$codes]
}

basis_columns <- function(x, basis) {
  ends <- c(1, length(basis$knots))
  shape <- list(x, knots = basis$knots[-ends], Boundary.knots = basis$knots[ends])
  known <- list(alpha = basis$centres, norm2 = c(1, basis$norms^2))
  switch(basis[["function"]],
    ns = do.call(splines::ns, c(shape, intercept = basis$intercept)),
    bs = do.call(splines::bs, c(shape, intercept = basis$intercept, degree = basis$degree)),
    poly = poly(x, degree = basis$degree, coefs = known, raw = !length(basis$centres)),
    scale = scale(x, basis$centres, basis$norms[2])
  )
}

predictor <- function(variable, columns) {
  levels <- unlist(variable$levels)
  values <- evaluate(variable$expression, columns, is.character(levels))
  if (is.null(levels)) {
    return(if (is.null(variable$basis)) values else basis_columns(values, variable$basis))
  }
  if (!is.null(variable$cuts)) values <- findInterval(values, variable$cuts)
  codes <- if (isTRUE(variable$companion)) rep(1, length(values)) else match(values, levels)
  if (!is.null(variable$off_scale)) {
    column <- columns[[variable$expression[[1]]$column]]
    aside <- match(if (is.null(column$codes)) column$numbers else column$codes, variable$off_scale)
    codes <- ifelse(is.na(aside), codes, variable$off_codes[aside])
  }
  # R refuses a factor with one level, so such a factor gets a spare one, dropped again below.
  spare <- if (length(levels) == 1) "spare"
  factor(codes, c(seq_along(levels), spare), ordered = variable$ordered)
}

step_contrasts <- function(values) {
  steps <- outer(seq_len(nlevels(values)), 2:nlevels(values), ">=") + 0
  colnames(steps) <- levels(values)[-1]
  steps
}

# One block of columns per term. A term with one factor, if that is ordered, gets steps.
term_blocks <- function(model, data) {
  # Naming every variable first fixes their order within interactions.
  everything <- sprintf("(%s)", paste(names(data), collapse = " + "))
  labels <- vapply(model$terms, function(term) paste0("v", term$variables, collapse = ":"), "")
  parts <- c(paste(everything, "-", everything), labels)
  terms <- terms(reformulate(parts, intercept = model$intercept), keep.order = TRUE)
  frame <- model.frame(terms, data, na.action = na.fail)
  factors <- Filter(is.factor, data)
  expand <- function(contrast) {
    model.matrix(terms, frame, if (length(factors)) lapply(factors, contrast))
  }
  dummies <- function(values) contr.treatment(levels(values))
  by_level <- expand(dummies)
  by_step <- expand(function(values) (if (is.ordered(values)) step_contrasts else dummies)(values))
  lapply(seq_along(model$terms), function(at) {
    own <- Filter(is.factor, data[model$terms[[at]]$variables])
    x <- if (length(own) == 1) by_step else by_level
    x <- x[, attr(x, "assign") == at & !grepl("spare", colnames(x)), drop = FALSE]
    # In a fit, the levels of a factor change faster than the columns of a basis.
    bases <- Filter(function(values) NCOL(values) > 1, data[model$terms[[at]]$variables])
    places <- lapply(rev(names(bases)), function(name) {
      as.integer(sub(sprintf(".*%s_([0-9]+).*", name), "\\1", colnames(x)))
    })
    x[, do.call(order, c(places, list(seq_len(ncol(x))))), drop = FALSE]
  })
}

# Takes R's block to the columns that were fitted: with a baseline, reordered, or merged.
reshape_block <- function(block, term) {
  baseline <- NULL
  if (term$baseline) { # without an intercept R gives the first factor one dummy per level
    baseline <- rowSums(block)
    block <- block[, -1, drop = FALSE]
    if (term$steps) block <- block %*% lower.tri(diag(ncol(block)), diag = TRUE)
  }
  if (!is.null(term$order)) {
    place <- match(block %*% seq_len(ncol(block)), term$order)
    block <- outer(place, seq_len(ncol(block)), ">") + 0
  } else if (!is.null(term$groups) && term$steps) {
    block <- block[, diff(term$groups) != 0, drop = FALSE]
  } else if (!is.null(term$groups)) {
    block <- block %*% outer(term$groups[-1], seq_len(max(term$groups)), "==")
  }
  cbind(baseline, block)
}

corner_column <- function(sides, data) {
  holds <- lapply(sides, function(side) {
    codes <- lapply(data[side$variables], as.integer)
    aside <- if (length(codes) > 1) codes[[2]] - 1 else 0
    replace(codes[[1]], aside > 0, side$on_scale + aside[aside > 0]) %in% side$codes
  })
  as.numeric(Reduce(`&`, holds))
}

build_rows <- function(model) {
  order <- unlist(model$response_order)
  y <- evaluate(model$response, model$columns, is.character(model$event) || !is.null(order))
  if (!is.null(model$event)) {
    y <- as.numeric(y == model$event)
  } else if (!is.null(order)) {
    y <- match(y, order)
  }
  blocks <- if (model$intercept) list(rep(1, length(y)))
  if (length(model$terms)) {
    data <- lapply(model$variables, predictor, model$columns)
    data <- lapply(data, function(x) {
      suffixes <- paste0("_", seq_len(NCOL(x)))
      if (is.matrix(x)) matrix(x, nrow(x), dimnames = list(NULL, suffixes)) else x
    })
    names(data) <- paste0("v", seq_along(data))
    data <- structure(data, class = "data.frame", row.names = seq_along(y))
    blocks <- c(blocks, Map(reshape_block, term_blocks(model, data), model$terms))
    blocks <- c(blocks, lapply(model$corners, corner_column, data))
  }
  weights <- if (is.null(model$weights)) rep(1, length(y)) else model$weights
  offset <- Reduce(`+`, lapply(model$offsets, evaluate, model$columns), numeric(length(y)))
  if (!is.null(model$exposure)) offset <- offset + log(evaluate(model$exposure, model$columns))
  if (!model$has_link) {
    y <- y - offset
    offset[] <- 0
  }
  trials <- rep(1, length(y))
  if (!is.null(model$trials)) trials <- evaluate(model$trials, model$columns)
  if (!is.null(model$failures)) trials <- y + evaluate(model$failures, model$columns)
  counted <- weights > 0
  x <- unname(do.call(cbind, blocks))
  # Weights of mean 1 keep the peers' absolute tolerances meaningful.
  list(
    x = x[counted, , drop = FALSE], y = (y / trials)[counted], offset = offset[counted],
    trials = trials[counted],
    weights = (weights * trials)[counted] / mean(weights[counted]), total = sum(weights)
  )
}
