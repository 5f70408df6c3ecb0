# Reads what ordfuse/r_adapter/outgoing.py writes.

from_python <- function(sent) {
  switch(sent$kind,
    table = {
      columns <- stats::setNames(lapply(sent$columns, read_column), unlist(sent$names))
      rows <- read_column(sent$rows)
      structure(list2DF(columns, length(rows)), index = rows)
    },
    named = stats::setNames(read_column(sent$column), r_terms(unlist(sent$names))),
    list = stats::setNames(lapply(sent$items, from_python), unlist(sent$names)),
    "as is" = sent$value
  )
}

read_column <- function(column) {
  if (column$kind == "list") {
    return(lapply(column$items, read_column))
  }
  values <- as.vector(column$values)
  values[is.nan(values)] <- NA
  levels <- as.character(unlist(column$levels))
  switch(column$kind,
    number = values,
    integer = if (all(abs(values) < 2^31, na.rm = TRUE)) as.integer(values) else values,
    logical = as.logical(values),
    text = levels[values],
    factor(values, seq_along(levels), levels, ordered = column$kind == "ordered")
  )
}

r_terms <- function(names) sub("^Intercept$", "(Intercept)", names)

broom_names <- c(
  aic = "AIC", bic = "BIC", log_likelihood = "logLik", leverage = "hat",
  cooks_distance = "cooksd", standardized = "std.resid"
)

# A table with broom's names for its columns: std.error for std_error.
r_table <- function(table) {
  attr(table, "index") <- NULL
  known <- names(table) %in% names(broom_names)
  names(table)[known] <- broom_names[names(table)[known]]
  names(table) <- chartr("_", ".", names(table))
  if ("term" %in% names(table)) table$term <- r_terms(table$term)
  table
}

# A table whose rows are rows of the data, under their names.
by_row <- function(table) {
  structure(table, row.names = attr(table, "index"), index = NULL)
}

# A result that prints as Python's does.
new_result <- function(result, class, ...) {
  structure(list(..., text = member(result, "__repr__")), class = c(class, "ordfuse_result"))
}

print.ordfuse_result <- function(x, ...) {
  refuse_dots(...)
  writeLines(x$text)
  invisible(x)
}
