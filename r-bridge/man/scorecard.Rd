\name{scorecard}
\alias{scorecard}
\alias{to_sql}
\title{A Model as a Table or as SQL}
\description{The whole model in a form that a spreadsheet or a database can score.}
\usage{
scorecard(fit, level = 0.95)
to_sql(fit, dialect = "standard")
}
\arguments{
\item{fit}{A fit from \code{\link{ordfuse}} or one of the regressions. \code{to_sql} takes one quantile.}
\item{level}{The intervals' level.}
\item{dialect}{\code{"standard"}, or a database that the Python package sqlglot knows, such as
\code{"duckdb"}, \code{"sqlite"} or \code{"postgres"}. Install that package with
\code{reticulate::virtualenv_install("r-ordfuse", "sqlglot")}.}
}
\value{
\item{scorecard}{A data frame with a baseline and a row for each group, corner or slope, whose
\code{effect}s add up to the linear predictor. A value belongs to the row whose \code{levels} list it,
with \code{NA} for missing; otherwise to the one with \code{low <= x < high}; otherwise to "all other
levels". A yes or no also has \code{points}.}
\item{to_sql}{One expression, to follow \code{SELECT}, that gives the value of \code{predict} from the
raw columns. An unseen level gets the effect of the nearest one, or if it has none, the average
effect. A term that only R can compute, such as \code{cut(age, 3)}, is an error.}
}
\examples{
if (ordfuse_available()) withAutoprint({
  fit <- ordfuse(dist ~ speed, cars, bins = list(speed = c(10, 15, 20)))
  scorecard(fit)[1:6]
  try(cat(to_sql(fit)))
})
}
