# Tables and options as doubles, bytes, texts and lists: reticulate would turn an integer NA into a
# number and a logical NA into FALSE. ordfuse/r_adapter/incoming.py reads these.

send_table <- function(data) {
  list(
    names = as.list(as_utf8(as.character(names(data)))),
    columns = unname(Map(send_column, data, names(data))),
    rows = send_rows(data)
  )
}

send_rows <- function(data) {
  if (is_numbered(data)) nrow(data) else send_column(attr(data, "row.names"), "row names")
}

# Whether the rows are named 1, 2, 3 and so on, which R stores as their count.
is_numbered <- function(data) anyNA(.row_names_info(data, 0L)[1]) && nrow(data) > 0

send_column <- function(x, name) {
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (!is.atomic(x) || NCOL(x) != 1 || is.complex(x)) {
    fail("Column '", name, "' must hold single numbers or labels.")
  }
  if (is_labelled(x)) {
    return(send_labelled(x, name))
  }
  if (is.logical(x)) x <- factor(x, c(FALSE, TRUE))
  if (is.character(x)) {
    distinct <- unique(x <- as.vector(x))
    text <- as_utf8(distinct)
    levels <- unique(text[!is.na(text)])
    return(send_codes("text", match(text, levels)[match(x, distinct)], levels))
  }
  if (is.factor(x)) {
    levels <- replace(levels(x), is.na(levels(x)), "<NA>") # a level made by addNA()
    return(send_codes(if (is.ordered(x)) "ordered" else "factor", x, levels))
  }
  list(kind = "number", values = as.array(as.double(x)))
}

send_codes <- function(kind, codes, levels) {
  # As a byte, NA becomes 0 with a warning.
  few <- length(levels) < 128
  values <- if (few) suppressWarnings(as.raw(codes)) else as.array(as.double(codes))
  list(kind = kind, values = values, levels = as.list(as_utf8(levels)))
}

send_labelled <- function(x, name) {
  labels <- attr(x, "labels", exact = TRUE)
  labels <- labels[!is.na(labels)]
  column <- send_column(bare_values(x), name)
  if (!length(labels)) {
    return(column)
  }
  column$kind <- "labelled"
  codes <- if (is.character(labels)) as_utf8(unname(labels)) else as.double(labels)
  c(column, list(codes = as.list(codes), labels = as.list(as_utf8(names(labels)))))
}

# In the C locale R takes the bytes of a UTF-8 file for ASCII, and would send them as "<e5>".
as_utf8 <- function(x) {
  if (Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX") && length(x)) {
    Encoding(x)[Encoding(x) == "unknown" & validUTF8(x)] <- "UTF-8"
  }
  x <- enc2utf8(x)
  if (!all(validUTF8(x))) {
    fail("Some text is not valid in its encoding. Read the file again with the right encoding.")
  }
  x
}

# Named vectors become dicts, and NULL leaves an option at its default.
send_options <- function(options) {
  if (length(options) && (is.null(names(options)) || !all(nzchar(names(options))))) {
    fail("Every option needs its name, as in bins = list(age = c(30, 50)).")
  }
  if (anyDuplicated(names(options))) {
    fail("`", names(options)[duplicated(names(options))][1], "` is given twice.")
  }
  options <- Filter(function(value) !is.null(value) && !identical(value, list()), options)
  Map(send_option, options, names(options))
}

send_option <- function(value, name) {
  if (reticulate::is_py_object(value) || (name == "adjust" && is.null(value))) {
    return(value)
  }
  if (is.factor(value)) value <- as.character(value)
  keys <- names(value)
  if (anyDuplicated(keys) || !all(nzchar(keys))) { # a dict would keep one value for each name
    if (is.list(value)) fail("Each entry of `", name, "` needs a name of its own.")
    value <- unname(value)
  }
  if (is.list(value) || !is.null(names(value))) {
    if (!is.null(names(value))) names(value) <- as_utf8(names(value))
    return(lapply(value, send_option, name))
  }
  if (name == "off_scale" && is.atomic(value) && anyNA(value)) { # NULL arrives as None
    return(c(as.list(send_option(value[!is.na(value)], name)), list(NULL)))
  }
  if (!is.atomic(value) || anyNA(value)) {
    fail("`", name, "` must hold numbers or text, without NA.")
  }
  if (is.character(value)) as_utf8(as.vector(value)) else as.vector(value)
}
