\name{ordfuse_differences}
\alias{ordfuse_differences}
\title{What Differs from lm, and What Other Packages See}
\description{Where a fit of ordfuse behaves unlike one of \code{lm}, \code{glm} or \code{rq}.}
\section{Fitting}{
\itemize{
\item A coefficient is named \code{sex[male]}. An ordered factor's are steps, also in
\code{model.matrix}, where a corner is one column.
\item Weights are sampling weights, with sandwich errors, unless \code{weight_kind} or \code{se} says
otherwise. Give trials by \code{cbind} or \code{trials}.
\item The families are \code{binomial}, \code{poisson}, their quasi forms, \code{Gamma("log")} and
\code{mgcv::Tweedie}. \code{se = "classical"} gives the errors of \code{glm}, and \code{se = "nid"} those
of quantreg.
\item Blank text is missing, as is a row whose \code{subset} is \code{NA}. An ordered response is fitted
on its levels' numbers. Dates are numbers, and new rows must have the same class.
\item \code{cluster = id + year}, \code{y ~ x | id}, \code{(1 | id)} and \code{cluster(id)} are errors. Any
other argument is obeyed or refused by name, in a condition of class \code{ordfuse_error}.
\item \code{options(survey.lonely.psu)} is obeyed, except for \code{"average"}.
\item Random draws are fixed by \code{seed}, and not by \code{set.seed}.
}}
\section{Results}{
\itemize{
\item \code{predict} is on the response's scale, and with an \code{interval} gives a data frame.
\item \code{anova} has type II tests, for a merged fit of the unmerged model.
\item There is no \code{logLik} or \code{AIC} with clusters, a design, imputed tables, quasi or HAC errors,
or sampling weights unless \code{se = "classical"}.
\item Plots are a bitmap on R's device, or a vector file with \code{file}.
\item A saved fit holds its rows, and its intervals are computed from them. One of format 1 is fitted
again on first use, with the defaults that it had.
}}
\section{Other packages}{
\describe{
\item{marginaleffects, emmeans}{A number in \code{bins} or \code{ordinal} is a factor to them. If there are
many found cuts, name the other predictors in emmeans's \code{nuisance}. Of a merged fit at several
quantiles, pick one from \code{fit$fits}. emmeans gives a rate per unit of exposure. For imputed tables,
marginaleffects gets the fewest degrees of freedom of any coefficient. Before R 4.4, one thin level
leaves it without any errors, and \code{linearHypothesis} is refused.}
\item{modelsummary, parameters}{They show the fit's own intervals. \code{standardize} and \code{bootstrap}
are refused. For several quantiles give \code{fit$fits}, or \code{shape = term ~ group}.}
\item{performance}{\code{r2} is that of least squares. In place of \code{model_performance}, use
\code{glance}.}
\item{mice}{\code{pool} takes plain fits at one quantile. For others, give the \code{mids} as \code{data},
so that all tables share their groups.}
\item{car}{Its tests are Wald's, and under a design lack the adjustment that \code{anova} makes. Across
quantiles, a coefficient is named as in \code{age at 0.9}.}
\item{lmtest}{\code{waldtest} refuses merged and pooled fits. \code{bptest} and its like fit the formula
again by least squares, so they are refused where that is another model: use \code{diagnostics}.}
\item{Bootstraps}{Those of other packages draw single rows, so they stop where rows are dependent.}
\item{ggplot2}{\code{geom_smooth} takes \code{method = ordfuse_rq}. It passes weights, so \code{ordfuse_lm}
draws a robust band unless \code{se = "classical"} is among the \code{method.args}.}
}}
\keyword{models}
