\name{trend_tests}
\alias{trend_tests}
\alias{curves}
\title{Trends and Curves}
\description{How the response changes along an ordinal, or along a spline or polynomial.}
\usage{
trend_tests(fit, level = 0.95)
curves(fit, level = 0.95)
}
\arguments{
\item{fit}{Any fit of this package.}
\item{level}{The intervals' level.}
}
\value{
\item{trend_tests}{For each ordinal, the effect of one level up if all its steps were equal, with its
test. After merging, it is that of the model on all levels.}
\item{curves}{Each \code{ns}, \code{bs} or \code{poly} term over its range, against the median of its
number, with an interval at each value. \code{plot(fit, "curves")} draws them.}
}
\examples{
if (ordfuse_available()) withAutoprint({
  fit <- ordfuse_lm(sbp ~ education + splines::ns(age, 3), ordfuse_data("nhefs"))
  trend_tests(fit)
  head(curves(fit))
})
}
