\name{subgroups}
\alias{averages}
\alias{subgroups}
\alias{plot.ordfuse_subgroups}
\title{Standardised Risks, and Effects by Subgroup}
\description{\code{averages} gives each group's mean prediction over the sample, with every row set to
that group: a standardised risk, rate or mean. For a quantile it is an average of conditional
quantiles. \code{subgroups} keeps the whole sample's groups, lets their effects differ by subgroup,
and tests each predictor for interaction. The intervals of both allow for the design and for any
merging.}
\usage{
averages(fit, predictor, level = 0.95, time = NULL)
subgroups(fit, column, level = 0.95, data = NULL)
\method{plot}{ordfuse_subgroups}(x, ..., file = NULL)
}
\arguments{
\item{fit}{A fit.}
\item{predictor}{The name of a predictor with levels, or with two values.}
\item{column}{The name of the column that defines the subgroups. A merged predictor's subgroups are
its groups.}
\item{level}{Of the intervals.}
\item{time}{For Cox's model, the averages are the risks of an event by this time.}
\item{data}{The fitted table, if the column is not in the formula. Rows are matched by their names.}
\item{x}{A result of \code{subgroups}, which is drawn as a forest plot.}
\item{...}{The \code{predictors} to show.}
\item{file}{Where to write the plot, in place of drawing it.}
}
\value{\code{averages} gives a data frame with each group's \code{average} and its \code{difference}
from the reference group, both with intervals. \code{subgroups} gives a list that prints as a summary,
with the data frames \code{effects} and \code{tests}. \code{\link{ordfuse_table}} takes it.}
\examples{
if (ordfuse_available()) withAutoprint({
  survey <- ordfuse_data("nhefs")
  fit <- ordfuse(I(sbp >= 140) ~ age + sex, survey, bins = list(age = c(30, 40, 50, 60)))
  averages(fit, "age")
  subgroups(fit, "sex")
})
}
