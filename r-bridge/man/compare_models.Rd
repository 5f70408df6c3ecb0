\name{compare_models}
\alias{compare_models}
\title{Does Merging Predict Better?}
\description{Cross-validates a model on all levels and on the merged ones, under any
loss. The merging is redone inside each fold.}
\usage{
compare_models(formula, data = NULL, ..., weights, exposure, trials, cluster, strata,
               fpc, subset, design = NULL,
               na.action = getOption("na.action", "na.omit"))
}
\arguments{
\item{formula, data, weights, exposure, trials, cluster, strata, fpc, subset, design, na.action}{As for
\code{\link{ordfuse}}. Each fold holds whole clusters.}
\item{...}{\code{folds}, \code{repeats} and \code{seed}; \code{contaminate}, the share of training
rows to make outliers; \code{loss}, \code{tau}, \code{power}, \code{ordinal}, \code{bins} and the options of merging as for
 \code{\link{ordfuse}}.}
}
\value{A list that prints as a summary. Its data frame \code{table} has the rows \code{unmerged},
\code{merged} and \code{predictive}, which is \code{select = "predictive"}, and among its columns the
mean \code{deviance}, or \code{mse} for the squared loss. A model that cannot be fitted to some
training set has no score.

For a quantile the rows are \code{OLS}, \code{LAD}, \code{TD+OLS}, \code{TD+LAD} and
\code{predictive}, with \code{mae}, \code{mse} and \code{check.loss}. With several quantiles the
names repeat, and stand in the column \code{model}.}
\examples{
if (ordfuse_available()) withAutoprint({
  compare_models(sbp ~ education + income + age, ordfuse_data("nhefs"), repeats = 2)
})
}
