\name{diagnostics}
\alias{diagnostics}
\title{Check a Fit}
\description{Influence per row, collinearity per term, tests of the assumptions, and what matters of
them. Quantile fits get the checks that apply to them.}
\usage{
diagnostics(fit)
}
\arguments{
\item{fit}{A fit at one quantile, or by least squares. A merged fit's refit is checked.}
}
\value{A list that prints as a summary, with \code{findings} (sentences, each with its remedy), the
data frames \code{rows}, \code{tests} and \code{collinearity}, and \code{condition.number}.}
\examples{
if (ordfuse_available()) withAutoprint({
  diagnostics(ordfuse_lm(y3 ~ x3, anscombe))
})
}
