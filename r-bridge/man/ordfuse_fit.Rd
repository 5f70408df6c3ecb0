\name{ordfuse_fit}
\alias{ordfuse_fit}
\alias{anova.ordfuse_fit}
\alias{augment.ordfuse_fit}
\alias{coef.ordfuse_fit}
\alias{fitted.ordfuse_fit}
\alias{residuals.ordfuse_fit}
\alias{confint.ordfuse_fit}
\alias{df.residual.ordfuse_fit}
\alias{deviance.ordfuse_fit}
\alias{family.ordfuse_fit}
\alias{formula.ordfuse_fit}
\alias{glance.ordfuse_fit}
\alias{logLik.ordfuse_fit}
\alias{sigma.ordfuse_fit}
\alias{model.matrix.ordfuse_fit}
\alias{nobs.ordfuse_fit}
\alias{plot.ordfuse_fit}
\alias{predict.ordfuse_fit}
\alias{print.ordfuse_fit}
\alias{summary.ordfuse_fit}
\alias{tidy.ordfuse_fit}
\alias{vcov.ordfuse_fit}
\alias{weights.ordfuse_fit}
\alias{tidy}
\alias{glance}
\alias{augment}
\title{Methods for Fits}
\description{
The fits from \code{\link{ordfuse}}, \code{\link{ordfuse_rq}}, \code{ordfuse_lm} and
\code{ordfuse_glm} have these
methods, and also \code{print}, \code{summary}, \code{coef}, \code{fitted}, \code{residuals},
\code{nobs}, \code{weights}, \code{family}, \code{df.residual}, \code{formula}, \code{model.frame}
and \code{update}. All but quantile fits have \code{sigma} and \code{deviance}. A regression has
\code{logLik}, and so \code{AIC} and \code{BIC}, unless it has clusters, a design, imputed tables or
errors that are \code{"quasi"} or \code{"HAC"}, or sampling weights without classical errors. For
imputed tables, \code{df.residual} is the fewest of any coefficient. An argument that
a method cannot obey is an error.
}
\usage{
\method{predict}{ordfuse_fit}(object, newdata = NULL, interval = "none", level = 0.95,
        type = "response", unseen = NULL, scale = "model", se.fit = FALSE, time = NULL, ...)
\method{model.matrix}{ordfuse_fit}(object, data = NULL, ...)
\method{vcov}{ordfuse_fit}(object, complete = TRUE, ...)
\method{confint}{ordfuse_fit}(object, parm = NULL, level = 0.95, ...)
\method{anova}{ordfuse_fit}(object, other = NULL, ...)
\method{plot}{ordfuse_fit}(x, kind = NULL, ..., file = NULL)
\method{tidy}{ordfuse_fit}(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE,
        effects = "fixed", ...)
\method{glance}{ordfuse_fit}(x, ...)
\method{augment}{ordfuse_fit}(x, data = NULL, newdata = NULL, interval = "none",
        conf.level = 0.95, type.predict = "response", ...)
}
\arguments{
\item{object, x}{A fit.}
\item{newdata}{Rows to predict for. Levels are matched by name.}
\item{unseen}{What a level that the fit has not seen gives: an \code{"error"}, \code{NA}
(\code{"nan"}), or the \code{"nearest"} level's prediction if it is ordered and otherwise \code{NA}.
The default is an error. But a predictive fit takes the nearest level, or else the predictor's average
effect, with a warning and without a standard error.}
\item{time}{For Cox's model, gives the risk of an event by this time. Without it the prediction is the
hazard relative to a row with every factor at its reference and every number at 0.}
\item{scale}{\code{"response"} undoes a transformed response, such as \code{log(price)}.
\code{"rate"} gives a count per unit of exposure, which new rows then need not have.}
\item{interval}{\code{"confidence"} (or \code{"mean"}) for the fitted mean or quantile;
\code{"prediction"} (or \code{"observation"}) for a new observation.}
\item{level, conf.level}{The intervals' level.}
\item{type}{\code{"response"}, on which a logistic fit predicts probabilities, or \code{"link"}.}
\item{type.predict}{Only \code{"response"}. Residuals are on that scale too.}
\item{se.fit}{Whether to return a list of \code{fit}, \code{se.fit} and \code{df}, as for \code{lm}.}
\item{complete}{Whether to keep the aliased coefficients.}
\item{effects}{Only \code{"fixed"}.}
\item{parm}{Which coefficients, by name or number.}
\item{other}{A nested fit to test against. Without it each term is tested, given the others.}
\item{kind}{\code{"staircase"}, \code{"density"}, \code{"path"}, \code{"stability"},
\code{"residuals"} or \code{"quantiles"}; by default the one that suits the fit.}
\item{file}{Write the plot to this PDF, SVG or PNG file. On a graphics device it is a bitmap.}
\item{conf.int}{Whether to keep the intervals.}
\item{exponentiate}{Whether to turn a logistic fit's estimates and intervals into odds ratios.}
\item{data}{The table that was fitted, to add the columns to; by default the model frame. For
\code{model.matrix}, any rows.}
\item{...}{For \code{plot}: the \code{predictors} to show, the intervals' \code{level}, one \code{tau}
of several, and the \code{draws} and \code{seed} of the stability plot.}
}
\section{Intervals after merging}{
For a fit from \code{\link{ordfuse}}, \code{vcov} describes \code{coef(fit)} and allows for the choice
of the groups. Every interval and p-value follows from it, in the summary and in other packages. A
predictive fit shows no p-values. \code{anova} tests the terms of \code{\link{unmerged}(fit)}, and says so;
with \code{inference = "split"} it tests the merged model's.
}
\section{Tied responses}{
A fit from \code{ordfuse_rq} to a tied response is tested at its interpolated estimates. \code{tidy},
\code{confint}, \code{anova}, \code{lmtest::coeftest} and \code{lmtest::coefci} do so.
\code{vcov} is widened to hold those intervals, so a test that is built from it is cautious.
}
\section{Other packages}{
Fits work with \pkg{marginaleffects}, \pkg{emmeans}, \pkg{modelsummary}, \code{mice::pool},
\pkg{car}, \pkg{lmtest} and \code{ggplot2::geom_smooth}. To the first two, a number that the model
takes in levels, by \code{bins} or \code{ordinal}, is a factor. Where the cuts came from the data, its
levels are the ranges between them. What cannot be right is refused, such
as pooling merged fits, or a bootstrap of single rows under clusters.
}
\section{Saving}{
A fit holds the rows that it was fitted to, and the model in a format that later releases open.
After \code{\link{readRDS}}, nothing is fitted again unless it was saved in format 1.
}
\value{
\code{predict} gives a vector; with an interval, a data frame of \code{fit}, \code{lwr}, \code{upr}
and \code{extrapolated}; with several quantiles, a matrix whose rows never cross. \code{tidy},
\code{glance} and \code{augment} give data frames with \pkg{broom}'s column names.

Bad input raises a condition of class \code{ordfuse_error}.
}
\examples{
if (ordfuse_available()) withAutoprint({
  fit <- ordfuse_lm(dist ~ speed, cars)
  tidy(fit)
  predict(fit, data.frame(speed = c(10, 40)), interval = "prediction")
  anova(fit, update(fit, . ~ . + I(speed^2)))
  plot(fit)
})
}
