# A spline or polynomial goes to Python as its number and its knots, so that it is one term there.

basis_makers <- function() list(ns = splines::ns, bs = splines::bs, poly = stats::poly)

# By the variable's name: the number behind it as code, and how its columns were made.
bases_of <- function(frame, terms) {
  codes <- variable_codes(terms)
  used <- used_variables(terms)
  found <- stats::setNames(Map(basis_of, frame[used], codes[used]), names(frame)[used])
  Filter(Negate(is.null), found)
}

basis_of <- function(values, code) {
  name <- class(values)[1]
  made <- attributes(values)
  is_known <- name %in% names(basis_makers()) && is.call(code) &&
    sub("^.*::", "", deparse1(code[[1]])) == name
  if (!is_known || NCOL(values) == 1 || any(grepl(".", colnames(values), fixed = TRUE))) {
    return(NULL) # a polynomial in several numbers has columns such as 1.0
  }
  ends <- made$Boundary.knots
  if (length(ends) && any(made$knots <= ends[1] | made$knots >= ends[2])) {
    return(NULL)
  }
  list(number = match.call(basis_makers()[[name]], code)$x, sent = list(
    name = name, degree = max(made$degree), intercept = isTRUE(made$intercept),
    knots = as.list(sort(as.double(c(made$knots, ends)))), centres = as.list(made$coefs$alpha),
    norms = as.list(sqrt(as.double(made$coefs$norm2[-1])))
  ))
}

along <- function(name) sprintf("(along %s)", name)

# Of ns(log(bmi), 4) Python knows only log(bmi), so a reference for bmi goes the same way.
along_curves <- function(reference, bases, variables, terms) {
  for (number in Filter(is.call, lapply(bases, `[[`, "number"))) {
    name <- intersect(all.vars(number), names(variables))
    if (length(name) != 1 || !name %in% names(reference)) next
    at <- function(x) as.double(eval(number, stats::setNames(list(x), name), environment(terms)))
    own <- variables[[name]]
    if (!isTRUE(all.equal(at(own[which.max(own)]), at(own)[which.max(own)]))) {
      fail("`reference` cannot follow ", name, " into ", deparse1(number), ". Make that a column.")
    }
    reference <- as.list(reference)
    reference[[name]] <- at(suppressWarnings(as.double(reference[[name]])))
  }
  reference
}

# Columns for what the terms' attribute "extras" holds as code: those numbers, and an exposure.
with_extras <- function(frame, terms, data) {
  for (name in names(attr(terms, "extras"))) {
    values <- as_ordfuse_error(eval(attr(terms, "extras")[[name]], data, environment(terms)))
    if (is.function(values) || NROW(values) != nrow(frame)) {
      fail("`", deparse1(attr(terms, "extras")[[name]]), "` must have one value for each row.")
    }
    frame[[name]] <- as.double(unlabelled(values))
  }
  frame
}
