\name{validate}
\alias{validate}
\alias{plot.ordfuse_validation}
\title{Validate a Fit on New Rows}
\description{How well a fit predicts rows that it has not seen: its loss, actual over expected in all
and by level, lift and calibration, and Gini or AUC. For a quantile, the share of rows below it.}
\usage{
validate(fit, newdata)
\method{plot}{ordfuse_validation}(x, kind = NULL, ..., file = NULL)
}
\arguments{
\item{fit}{A fit.}
\item{newdata}{A data frame with the response, the predictors, and any exposure or trials. Its rows
are weighted if it has the columns of the fit's weights.}
\item{x}{A result of \code{validate}.}
\item{kind}{\code{"lift"}, the default, or \code{"levels"}.}
\item{...}{The \code{predictors} to show in \code{"levels"}.}
\item{file}{Where to write the plot, in place of drawing it.}
}
\value{A list that prints as a summary, with the list \code{figures}, the data frames \code{lift} and
\code{by.level}, and \code{notes} on the rows that were left out. \code{\link{write_report}} takes it.}
\examples{
if (ordfuse_available()) withAutoprint({
  survey <- ordfuse_data("nhefs")
  fit <- ordfuse(sbp ~ education + age, survey[c(TRUE, FALSE), ])
  validate(fit, survey[c(FALSE, TRUE), ])
})
}
