\name{compare_models}
\alias{compare_models}
\title{Does Merging Predict Better?}
\description{Cross-validates least squares and median regression, each on the full and on the merged
levels. The merging is redone inside each fold.}
\usage{
compare_models(formula, data = NULL, ..., weights, cluster, strata, fpc, subset,
               design = NULL, na.action = getOption("na.action", "na.omit"))
}
\arguments{
\item{formula, data, weights, cluster, strata, fpc, subset, design, na.action}{As for
\code{\link{ordfuse}}. Each fold holds whole clusters.}
\item{...}{\code{folds}, \code{repeats} and \code{seed}; \code{contaminate}, the share of training
rows to make outliers; \code{tau}, \code{ordinal}, \code{bins} and the options of merging as for
 \code{\link{ordfuse}}.}
}
\value{A list that prints as a summary. Its data frame \code{table} has the rows \code{OLS},
\code{LAD}, \code{TD+OLS}, \code{TD+LAD} and \code{predictive}, which is
\code{select = "predictive"}, and among its columns \code{mae} and \code{mse}. With
several quantiles the names repeat, and stand in the column \code{model}.}
\examples{
if (ordfuse_available()) withAutoprint({
  compare_models(sbp ~ education + income + age, ordfuse_data("nhefs"), repeats = 2)
})
}
