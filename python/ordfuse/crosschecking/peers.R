# Solves one problem with each peer that can. A problem has the rows from design.R, a loss, and per
# column a penalty on the scale of the mean loss and a sign. Each solver returns coefficients.

largest_for_simplex <- 20000 # beyond this many rows, quantreg's simplex takes minutes

losses <- list(
  quantile = function(p, linear) (p$y - linear) * (p$tau - (p$y < linear)),
  squared = function(p, linear) (p$y - linear)^2 / 2,
  logistic = function(p, linear) {
    log_ratio <- function(y, linear) ifelse(y > 0, y * (log(y) - plogis(linear, log.p = TRUE)), 0)
    log_ratio(p$y, linear) + log_ratio(1 - p$y, -linear)
  },
  poisson = function(p, linear) poisson()$dev.resids(p$y, exp(linear), 1) / 2,
  gamma = function(p, linear) Gamma()$dev.resids(p$y, exp(linear), 1) / 2,
  tweedie = function(p, linear) family_of(p)$dev.resids(p$y, exp(linear), 1) / 2
)

family_of <- function(p) {
  switch(p$loss,
    squared = gaussian(), logistic = quasibinomial(), poisson = quasipoisson(),
    gamma = Gamma("log"), tweedie = mgcv::Tweedie(p$power, "log")
  )
}

objective <- function(p, coef) {
  if (any(p$signs * coef < 0)) {
    return(Inf)
  }
  penalties <- p$penalty * abs(coef)^p$exponent
  mean(p$weights * losses[[p$loss]](p, drop(p$x %*% coef) + p$offset)) + sum(penalties[coef != 0])
}

# quantreg's interior point can find its system singular just short of a tight tolerance.
tightly <- function(fit_with) {
  default <- function(condition) fit_with(1e-6)
  tryCatch(fit_with(1e-9), error = default, warning = default)
}

# A penalty is a pair of rows with response 0, whose check losses add up to an absolute value.
by_rq <- function(p) {
  penalties <- diag(p$penalty * length(p$y), ncol(p$x))[p$penalty > 0, , drop = FALSE]
  x <- rbind(p$x, penalties, -penalties)
  y <- c(p$y, numeric(2 * nrow(penalties)))
  weights <- c(p$weights, rep(1, 2 * nrow(penalties)))
  fit <- if (any(p$signs != 0)) {
    held <- diag(p$signs, ncol(x))[p$signs != 0, , drop = FALSE]
    zero <- numeric(nrow(held))
    tightly(function(eps) {
      quantreg::rq.fit.fnc(x * weights, y * weights, held, zero, p$tau, eps = eps)
    })
  } else if (nrow(x) <= largest_for_simplex) {
    quantreg::rq(y ~ x + 0, p$tau, weights = weights, method = "br")
  } else {
    tightly(function(eps) quantreg::rq.wfit(x, y, p$tau, weights, method = "fn", eps = eps))
  }
  fit$coefficients
}

# rq.fit.lasso adds half its lambda to the summed loss, and takes no weights.
by_lasso <- function(p) {
  lambda <- 2 * length(p$y) * p$penalty
  tightly(function(eps) {
    quantreg::rq.fit.lasso(p$x * p$weights, p$y * p$weights, p$tau, lambda, eps = eps)$coefficients
  })
}

by_rqpen <- function(p) {
  fit <- rqPen::rq.pen(p$x[, -1], p$y, p$tau,
    lambda = 1, penalty.factor = p$penalty[-1], weights = p$weights, scalex = FALSE,
    alg = if (nrow(p$x) <= largest_for_simplex) "br" else "fn",
    coef.cutoff = 0, lambda.discard = FALSE
  )
  fit$models[[1]]$coefficients
}

by_lm <- function(p) lm(p$y ~ p$x + 0, weights = p$weights, tol = 1e-11)$coefficients

by_glm <- function(p) {
  glm(p$y ~ p$x + 0, family_of(p),
    weights = p$weights, offset = p$offset, epsilon = 1e-12, maxit = 100
  )$coefficients
}

# Each coefficient is a positive part less a negative one, which makes an L1 penalty smooth.
by_optim <- function(p) {
  share <- p$weights / length(p$y)
  coef_of <- function(parts) drop(matrix(parts, ncol = 2) %*% c(1, -1))
  value <- function(parts) {
    linear <- drop(p$x %*% coef_of(parts)) + p$offset
    sum(share * losses[[p$loss]](p, linear)) + sum(p$penalty * parts^p$exponent)
  }
  gradient <- function(parts) {
    linear <- drop(p$x %*% coef_of(parts)) + p$offset
    expected <- family_of(p)$linkinv(linear)
    excess <- (expected - p$y) / expected^switch(p$loss, gamma = 1, tweedie = p$power - 1, 0)
    slope <- drop(crossprod(p$x, share * excess))
    c(slope, -slope) + p$penalty * p$exponent * parts^(p$exponent - 1)
  }
  scale <- 1 / sqrt(colSums(share * p$x^2))
  fit <- optim(numeric(2 * ncol(p$x)), value, gradient,
    method = "L-BFGS-B", lower = 0, upper = ifelse(c(p$signs, -p$signs) < 0, 0, Inf),
    control = list(parscale = c(scale, scale), factr = 0, maxit = 10000, lmm = 50)
  )
  coef_of(fit$par)
}

peers_for <- function(p) {
  penalised <- any(p$penalty > 0)
  signed <- any(p$signs != 0)
  if (p$loss != "quantile" && (penalised || signed)) {
    return(list("stats::optim" = by_optim))
  }
  # rq.pen adds an intercept of its own, and wants two columns beside it.
  suits_rqpen <- ncol(p$x) > 2 && all(p$x[, 1] == 1) && p$penalty[1] == 0
  switch(p$loss,
    squared = list("stats::lm" = by_lm),
    quantile = c(
      if (signed) list("quantreg::rq.fit.fnc" = by_rq) else list("quantreg::rq" = by_rq),
      if (penalised && !signed && ncol(p$x) > 1) list("quantreg::rq.fit.lasso" = by_lasso),
      if (penalised && !signed && suits_rqpen) list("rqPen::rq.pen" = by_rqpen)
    ),
    list("stats::glm" = by_glm)
  )
}

# Leaves out the columns that are held at zero, and the free ones that earlier ones span.
solvable_columns <- function(p) {
  free <- which(p$penalty == 0 & p$signs == 0)
  decomposition <- qr(p$x[, free, drop = FALSE], tol = 1e-11)
  aliased <- free[decomposition$pivot[seq_along(free) > decomposition$rank]]
  setdiff(which(is.finite(p$penalty)), aliased)
}

# The peers' tolerances are absolute, so they get a response near 0 with a spread near 1.
solve_in_units <- function(solver, p) {
  if (!p$loss %in% c("quantile", "squared")) {
    return(solver(p))
  }
  is_intercept <- seq_len(ncol(p$x)) == 1 & all(p$x[, 1] == 1) & p$penalty == 0
  centre <- if (any(is_intercept)) median(p$y) else 0
  distances <- abs(p$y - centre)
  unit <- if (any(distances > 0)) median(distances[distances > 0]) else 1
  p$y <- (p$y - centre) / unit
  if (p$loss == "squared" && p$exponent == 1) p$penalty <- p$penalty / unit
  as.vector(solver(p)) * unit + centre * is_intercept
}

# The peer's version with its `figures`, which are evaluated only here, or with why they failed.
answer_of <- function(peer, figures) {
  package <- sub("::.*", "", peer)
  if (!requireNamespace(package, quietly = TRUE)) {
    return(list(peer = peer))
  }
  failure <- function(error) list(failure = conditionMessage(error))
  version <- as.character(packageVersion(package))
  c(list(peer = peer, version = version), tryCatch(suppressWarnings(figures), error = failure))
}

# How a peer's coefficients, for the columns `kept`, compare with the fit's.
compare_solution <- function(p, kept, solution) {
  coef <- numeric(ncol(p$x))
  coef[kept] <- solution
  coef[is.na(coef) | p$signs * coef < 0] <- 0 # an interior point may end a hair outside
  list(
    objective = objective(p, coef),
    difference = max(abs(coef - p$coef)),
    shift = max(abs(coef - p$coef) * apply(abs(p$x), 2, max))
  )
}

solve_problem <- function(problem) {
  if (!problem$loss %in% names(losses)) {
    stop("no R function is known that fits the ", problem$loss, " loss.", call. = FALSE)
  }
  p <- c(build_rows(problem$model), problem[names(problem) != "model"])
  if (ncol(p$x) != length(p$coef)) {
    stop("R's design has ", ncol(p$x), " columns, and the fit has ", length(p$coef), ".")
  }
  kept <- solvable_columns(p)
  reduced <- p
  reduced$x <- p$x[, kept, drop = FALSE]
  reduced[c("penalty", "signs")] <- list(p$penalty[kept], p$signs[kept])
  peers <- peers_for(reduced)
  answers <- lapply(names(peers), function(peer) {
    answer_of(peer, compare_solution(p, kept, solve_in_units(peers[[peer]], reduced)))
  })
  reply <- list(ours = objective(p, p$coef), total = p$total, answers = answers)
  if (!is.null(p$design)) {
    reply$survey <- answer_of(
      "survey::svyglm", list(difference = max(abs(p$errors[kept] / survey_errors(reduced) - 1)))
    )
  }
  reply
}
