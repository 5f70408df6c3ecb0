# How the rows were sampled or imputed, as columns and options for Python. A *role* is a column
# that describes the rows: a list with its name and its values.

role_names <- c("weights", "cluster", "strata", "fpc", "time", "exposure", "trials")

# `data`, `roles` and `options` from whatever holds the rows. A design also gives `psus`: for each
# row, how many its stratum had before any subset.
sampled_data <- function(data, design) {
  if (is.null(design)) {
    return(imputed_data(data))
  }
  if (!is.null(data)) fail("Give `data` or `design`, not both: a design holds its rows.")
  if (!inherits(design, c("survey.design2", "svyrep.design")) || is.null(design$variables)) {
    fail(
      "`design` must come from survey's svydesign() or svrepdesign() and hold its rows. ",
      "One of class ", class(design)[1], " cannot be used."
    )
  }
  if (!requireNamespace("survey", quietly = TRUE)) fail("A `design` needs the package survey.")
  found <- if (inherits(design, "svyrep.design")) replicated(design) else stratified(design)
  c(list(data = as_data(design$variables)), found)
}

imputed_data <- function(data) {
  if (inherits(data, "mids")) data <- mice::complete(data, "all")
  if (inherits(data, "imputationList")) data <- data$imputations
  is_several <- is.list(data) && !is.data.frame(data) && length(data) &&
    all(vapply(data, is.data.frame, TRUE))
  if (!is_several) {
    return(list(data = as_data(data)))
  }
  tables <- lapply(unname(unclass(data)), as_data)
  for (at in seq_along(tables)) require_alike(tables[[1]], tables[[at]], at)
  numbers <- rep(seq_along(tables), each = nrow(tables[[1]]))
  long <- do.call(rbind, c(tables, make.row.names = FALSE))
  list(data = long, roles = list(imputation = role("(imputation)", numbers)))
}

# Python sees only the model's columns, and so not one such as .imp that numbers imputed tables.
refuse_unpooled <- function(data, frame, used) {
  numbers <- setdiff(intersect(names(data), request("table_numbers")), used)
  if (length(numbers) && is.data.frame(data)) {
    request("require_one_table", send_table(take_rows(data[numbers], row.names(frame))))
  }
}

require_alike <- function(first, other, number) {
  rows <- lapply(list(first, other), row.names)
  share_names <- any(rows[[1]] %in% rows[[2]])
  if (nrow(first) != nrow(other) || (share_names && any(rows[[1]] != rows[[2]]))) {
    fail("The imputed tables 1 and ", number, " differ in their rows, or in the rows' order.")
  }
  orders <- function(table) lapply(table, function(x) if (is.ordered(x)) levels(x))
  if (!identical(orders(first), orders(other))) {
    fail("The imputed tables 1 and ", number, " differ in their columns or their ordered levels.")
  }
}

role <- function(name, values) list(name = name, values = values)

stratified <- function(design) {
  if (!is.null(design$postStrata)) {
    fail(
      "The design is calibrated, raked or post-stratified, which linearised errors here cannot ",
      "allow for. Calibrate the result of as.svrepdesign() instead."
    )
  }
  if (!is.null(design$pps) && !isFALSE(design$pps)) {
    fail("A pps design without replacement cannot be used. Leave out its `pps` and its `fpc`.")
  }
  population <- design$fpc$popsize
  has_stages <- ncol(design$cluster) > 1 && !isTRUE(getOption("survey.ultimate.cluster"))
  if (has_stages && !is.null(population)) {
    fail(
      "The design has several stages and an fpc, and only the first stage is allowed for here. ",
      "Give the design that stage alone, with its weights."
    )
  }
  units <- data.frame(
    strata = as.character(design$strata[[1]]), cluster = as.character(design$cluster[[1]])
  )
  units$fpc <- population[, 1]
  if (!anyDuplicated(units)) units$cluster <- NULL
  roles <- Map(role, sprintf("(%s)", names(units)), units)
  names(roles) <- names(units)
  roles$weights <- role("(weights)", as.vector(1 / design$prob))
  list(roles = roles, psus = design$fpc$sampsize[, 1], options = list(lonely_psu = lonely_rule()))
}

lonely_rule <- function() {
  given <- getOption("survey.lonely.psu", "fail")
  rules <- c(fail = "error", adjust = "centre", certainty = "certainty", remove = "certainty")
  if (!given %in% names(rules) || isTRUE(getOption("survey.adjust.domain.lonely"))) {
    fail(
      "Of survey's options for lonely PSUs, \"average\" and survey.adjust.domain.lonely cannot be ",
      "honoured. Use survey.lonely.psu = \"adjust\"."
    )
  }
  rules[[given]]
}

replicated <- function(design) {
  kinds <- c(
    BRR = "brr", Fay = "fay", JK1 = "jk1", JK2 = "jk2", JKn = "jkn", bootstrap = "bootstrap",
    subbootstrap = "bootstrap", mrbbootstrap = "bootstrap", ACS = "sdr",
    `successive-difference` = "sdr"
  )
  replicates <- stats::weights(design, "analysis")
  weights <- role("(weights)", as.vector(unlist(stats::weights(design, "sampling"))))
  list(
    roles = c(list(weights = weights), replicate_roles(unname(as.matrix(replicates)))),
    options = list(
      replicate_kind = if (design$type %in% names(kinds)) kinds[[design$type]] else "other",
      replicate_scales = rep_len(design$scale * design$rscales, ncol(replicates)),
      replicate_centre = if (isTRUE(design$mse)) "estimate" else "mean",
      replicate_df = survey::degf(design)
    )
  )
}

# From a matrix or a data frame of weights, or from the names or the prefix of columns of `data`.
replicate_roles <- function(replicates, data = NULL, weights = NULL) {
  names <- NULL
  if (is.character(replicates)) {
    names <- unlist(request("replicate_names", as.list(replicates), as.list(names(data)), weights))
    if (!all(names %in% names(data))) {
      fail("The table has no column '", setdiff(names, names(data))[1], "'.")
    }
    replicates <- data[names]
  }
  columns <- lapply(as.data.frame(replicates), as.double)
  keys <- sprintf("replicates%d", seq_along(columns))
  # By its name, Python knows a copy of the full weights among them.
  stats::setNames(Map(role, if (is.null(names)) sprintf("(%s)", keys) else names, columns), keys)
}

# The roles that the call names, and those that came with the design or the imputed tables.
all_roles <- function(call, options, sampled, lookup, rows) {
  given <- intersect(role_names, names(call))
  roles <- Filter(Negate(is.null), Map(row_role, call[given], given, list(lookup), rows))
  if (!is.null(options[["imputation"]])) {
    roles$imputation <- row_role(options[["imputation"]], "imputation", lookup, rows)
  }
  if (!is.null(options[["replicates"]])) {
    roles <- c(roles, replicate_roles(options[["replicates"]], sampled$data, roles$weights$name))
  }
  from_design <- if (!is.null(sampled$options)) c(names(roles), names(options))
  own <- c("weights", "cluster", "strata", "fpc", "replicates", names(sampled$options))
  for (name in c(intersect(from_design, own), intersect(names(roles), names(sampled$roles)))) {
    fail("`", name, "` is given twice: the design or the imputed tables already have it.")
  }
  c(roles, sampled$roles)
}

# A `table` of these columns and those of the roles in `frame`, with each role's column in `roles`.
with_roles <- function(columns, frame, roles) {
  names <- list()
  for (role in names(roles)) {
    values <- frame[[sprintf("(%s)", role)]]
    own <- plain_name(roles[[role]]$name)
    if (own %in% names(columns) && !identical(columns[[own]], values)) own <- sprintf("(%s)", role)
    columns[[own]] <- values
    names[[role]] <- own
  }
  list(table = as_table(columns, frame), roles = names)
}

design_options <- function(options, sampled, roles) {
  is_replicate <- startsWith(as.character(names(roles)), "replicates")
  options[["imputation"]] <- NULL
  options[["replicates"]] <- unname(unlist(roles[is_replicate]))
  send_options(c(options, sampled$options, roles[!is_replicate]))
}

# R takes a subset itself, unless Python has more to do with it: to count the rows where it is
# missing, or to give each imputed table its own subpopulation. Then this is its value in each row.
condition_for_python <- function(subset, whole, roles) {
  is_needed <- is.logical(subset) && (anyNA(subset) || !is.null(roles$imputation))
  if (is_needed && any(subset, na.rm = TRUE)) as.double(rep_len(subset, nrow(whole)))
}

# The rows to send. Those outside such a subset keep their place in the design, but take the values
# of a row inside, since their own may be codes that the subset is there to remove.
with_stand_ins <- function(frame, whole, inside, roles) {
  if (is.null(inside)) {
    return(frame)
  }
  stand_in <- which(inside == 1)[which.max(stats::complete.cases(frame))]
  rows <- ifelse(inside %in% 1, seq_along(inside), stand_in)
  own <- !names(whole) %in% sprintf("(%s)", names(roles))
  whole[own] <- take_rows(whole[own], rows)
  whole
}

# The columns with a subset for Python, if `inside` is given or `sent` is only part of a design.
# PSUs that are left out still count, so each row gets the number in its stratum.
with_design <- function(columns, whole, sent, sampled, call, inside) {
  is_part <- FALSE
  if (any(c("strata", "cluster", "fpc") %in% names(columns$roles))) {
    at <- match(row.names(sent), row.names(whole))
    if (anyNA(at) && any(c("strata", "fpc", "imputation") %in% names(columns$roles))) {
      fail("With a design, `subset` cannot repeat rows.")
    }
    has_lost_psus <- !is.null(sampled$psus) && any(sampled$psus > count_psus(whole))
    is_part <- has_lost_psus || sum(!is.na(at)) < nrow(whole)
  }
  if (is_part) {
    psus <- if (has_lost_psus) sampled$psus else count_psus(whole)
    columns$table[["(PSUs in the stratum)"]] <- psus[at]
  } else if (is.null(inside)) {
    return(columns)
  }
  label <- if (is.null(call[["subset"]])) "part of the design" else deparse1(call[["subset"]])
  if (anyNA(inside)) label <- sprintf("(%s)", label) # the summary puts a count after it
  label <- utils::tail(make.unique(c(names(columns$table), plain_name(label))), 1)
  columns$table[[label]] <- if (is.null(inside)) rep(1, nrow(sent)) else inside
  columns$roles$subset <- sprintf("`%s`", label)
  columns
}

# For each row, the number of PSUs in its stratum. Without clusters, a table's rows are its PSUs.
count_psus <- function(frame) {
  codes <- function(x) if (is.null(x)) integer(nrow(frame)) else match(x, x, incomparables = NA)
  psus <- codes(frame[["(cluster)"]])
  if (is.null(frame[["(cluster)"]])) {
    psus <- stats::ave(psus, codes(frame[["(imputation)"]]), FUN = seq_along)
  }
  stats::ave(psus, codes(frame[["(strata)"]]), FUN = function(x) sum(!is.na(unique(x))))
}
