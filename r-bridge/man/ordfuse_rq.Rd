\name{ordfuse_rq}
\alias{ordfuse_rq}
\alias{ordfuse_lm}
\alias{ordfuse_glm}
\alias{ordfuse_cox}
\title{Quantile, Least-Squares, Generalised Linear and Cox Regression}
\description{Regressions that merge nothing. Their summaries check the fit and say what matters.}
\usage{
ordfuse_rq(formula, data = NULL, tau = 0.5, ..., weights, cluster, strata, fpc, subset,
           design = NULL, na.action = getOption("na.action", "na.omit"))
ordfuse_lm(formula, data = NULL, ..., weights, cluster, strata, fpc, time, subset,
           design = NULL, na.action = getOption("na.action", "na.omit"))
ordfuse_glm(formula, data = NULL, family = "binomial", ..., weights, exposure, trials,
            cluster, strata, fpc, subset, design = NULL,
            na.action = getOption("na.action", "na.omit"))
ordfuse_cox(formula, data = NULL, ..., weights, cluster, strata, fpc, subset,
            design = NULL, na.action = getOption("na.action", "na.omit"))
}
\arguments{
\item{formula, data, tau, weights, exposure, trials, cluster, strata, fpc, subset, design, na.action}{As for \code{\link{ordfuse}}.}
\item{...}{\code{ordinal}, \code{bins}, \code{reference}, \code{off_scale}, \code{weight_kind} and those of a
design as for \code{\link{ordfuse}}, and the
options below.}
\item{family}{\code{"binomial"}, \code{"poisson"}, \code{"gamma"} or \code{"tweedie"}, or as for
\code{\link{glm}}: \code{binomial}, \code{poisson}, \code{Gamma("log")}, \code{mgcv::Tweedie(1.5)},
\code{quasibinomial} or \code{quasipoisson}.}
\item{time}{The rows' order in time, given like \code{cluster}, for \code{se = "HAC"} and the checks for
serial dependence.}
}
\section{Options of ordfuse_rq}{
\describe{
\item{\code{se}}{\code{"robust"}; \pkg{quantreg}'s \code{"nid"}, \code{"iid"} or \code{"kernel"}; or
\code{"bootstrap"}, with \code{draws} and \code{seed}.}
\item{\code{method}}{\code{"auto"}, \code{"simplex"} or \code{"interior"}. All are exact.}
}
}
\section{Options of ordfuse_lm}{
\describe{
\item{\code{se}}{\code{"classical"}, \code{"HC0"} to \code{"HC3"}, or \code{"HAC"} with \code{lags}.
The default is classical, but \code{"HC1"} with sampling weights or clusters. A weighted fit has the
standard errors of \code{\link{lm}} with \code{se = "classical"}.}
}
}
\section{Options of ordfuse_glm}{
\describe{
\item{\code{se}}{\code{"classical"}, as \code{\link{glm}} gives; \code{"quasi"}, as its quasi families
give; or \code{"HC0"} to \code{"HC3"}. For counts, amounts and trials the default allows for
overdispersion: \code{"HC3"}, or \code{"quasi"} with fewer than ten rows for each coefficient.}
\item{\code{power}}{Tweedie's variance is proportional to this power of the mean, between 1 and 2.
The default is 1.5.}
}
}
\section{Cox's model}{
The left of the formula is \code{Surv(time, event)}, \code{Surv(entry, exit, event)} or a \code{Surv}
object, here and in \code{\link{ordfuse}}. On the right, \code{strata(x)} gives each level its own
baseline; the argument \code{strata} is a survey's. Ties follow Efron's rule. \code{se} is
\code{"classical"}, or \code{"HC0"}, the default with sampling weights.
}
\value{A plain list; see \link{ordfuse_fit} for its methods. With several quantiles,
\code{coefficients} has a column for each, and \code{fits} a fit for each.}
\examples{
if (ordfuse_available()) withAutoprint({
  ordfuse_lm(stack.loss ~ ., stackloss, se = "HC3")
  coef(ordfuse_rq(dist ~ speed, cars, tau = c(0.25, 0.5, 0.75)))
  ordfuse_glm(breaks ~ wool + tension, warpbreaks, poisson)
  ordfuse_cox(Surv(conc, uptake > 20) ~ Type, CO2)
})
}
