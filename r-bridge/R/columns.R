# Columns whose stored numbers are not their values: labelled codes, integer64, dates and durations.

is_labelled <- function(x) inherits(x, "haven_labelled")

# A labelled column's codes, with NA for those that SPSS declares missing.
bare_values <- function(x) {
  values <- as.vector(unclass(x))
  range <- attr(x, "na_range", exact = TRUE)
  if (!is.null(range)) values[which(values >= range[1] & values <= range[2])] <- NA
  replace(values, values %in% attr(x, "na_values", exact = TRUE), NA)
}

unlabelled <- function(x) if (is_labelled(x)) bare_values(x) else x

# Unless haven is loaded, taking rows drops value labels.
take_values <- function(x, rows) {
  `attributes<-`(bare_values(x)[rows], attributes(x)[names(attributes(x)) != "names"])
}

# A column as the functions of a formula should see it.
plain_column <- function(x) {
  if (is_labelled(x)) {
    return(take_values(x, seq_along(x)))
  }
  if (!inherits(x, "integer64")) {
    return(x)
  }
  if (!requireNamespace("bit64", quietly = TRUE)) fail("An integer64 column needs bit64.")
  if (all(abs(x) < 2^53, na.rm = TRUE)) as.double(x) else x
}

# On a classed column, anyNA() would first make the whole of is.na().
has_gaps <- function(x) anyNA(unclass(x), TRUE)

# haven and read.csv give "" for text that is missing.
is_blank <- function(x) {
  if (is.factor(x)) x <- levels(x)
  if (!is.character(x)) {
    return(FALSE)
  }
  distinct <- unique(as.vector(unclass(x)))
  blank <- distinct[grepl("(*UCP)^\\s*$", as_utf8(distinct), perl = TRUE)]
  if (length(blank)) unclass(x) %in% blank else FALSE
}

without_blanks <- function(x) {
  if (!any(blank <- is_blank(x))) {
    return(x)
  }
  if (is.factor(x)) {
    return(factor(x, levels(x)[!blank], exclude = NULL))
  }
  `attributes<-`(replace(unclass(x), blank, NA), attributes(x))
}

time_kind <- function(x) {
  kinds <- c(Date = "dates", POSIXt = "date-times", difftime = "durations")
  c(kinds[inherits(x, names(kinds), which = TRUE) > 0], "plain values")[[1]]
}

# All that `as_fitted` needs to know of a column.
time_template <- function(x) if (time_kind(x) == "plain values") logical() else x[0]

# Dates count days, date-times seconds, and durations their own unit. So new columns are brought to
# the unit and time zone of the fitted ones.
as_fitted <- function(columns, fitted) {
  for (name in intersect(names(columns), names(fitted))) {
    x <- columns[[name]]
    like <- fitted[[name]]
    kind <- time_kind(like)
    if (time_kind(x) != kind) {
      if (all(is.na(x))) next
      fail("'", name, "' held ", kind, " in the fit, and now holds ", time_kind(x), ". Convert it.")
    } else if (kind == "date-times") {
      columns[[name]] <- .POSIXct(as.double(as.POSIXct(x)), attr(as.POSIXct(like), "tzone"))
    } else if (kind == "durations" && units(x) != units(like)) {
      columns[[name]] <- as.difftime(as.double(x, units = units(like)), units = units(like))
    }
  }
  columns
}
