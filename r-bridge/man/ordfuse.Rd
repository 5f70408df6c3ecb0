\name{ordfuse}
\alias{ordfuse}
\alias{ordfuse-package}
\title{Merge the Levels That Have the Same Effect}
\description{
Finds which neighbouring levels of ordered factors have the same effect on the median, or on another
quantile, merges them, and refits on the groups.
}
\usage{
ordfuse(formula, data = NULL, tau = 0.5, ..., weights, exposure, trials, cluster,
        strata, fpc, subset, design = NULL,
        na.action = getOption("na.action", "na.omit"))
}
\arguments{
\item{formula}{A model formula, by R's rules. Its ordered factors are the ordinals. An ordered
response is fitted on its levels' numbers. The bars of \pkg{fixest} and \pkg{lme4} are an error.
Or another package's fitted model: see below.}
\item{data}{A data frame or tibble. A \code{mids} from \pkg{mice}, or a list of imputed tables,
gives one pooled result; so does a long table with \code{imputation = ".imp"}.}
\item{tau}{The quantile, or several.}
\item{...}{The options below, by name.}
\item{weights}{Case weights: an expression, as for \code{\link{lm}}, or a column's name in quotes.
They are sampling weights unless \code{weight_kind = "frequency"}.}
\item{exposure, trials}{The time at risk behind a count, and the trials of which the response counts
the successes, given like \code{weights}. \code{offset()} and \code{cbind(successes, failures)} work
as in \code{\link{glm}}.}
\item{cluster, strata, fpc}{A survey's PSUs, its strata, and each stratum's number of PSUs in the
population or the fraction sampled: an expression, a column's name in quotes, or \code{~column}.
Each takes one column, so \code{id + year} is an error.}
\item{design}{In place of \code{data} and those, a design from \pkg{survey}'s \code{svydesign} or
\code{svrepdesign}, or a subset of one. Calibration without replicates, \code{pps} and an fpc at
several stages are refused.}
\item{subset, na.action}{As for \code{\link{lm}}. The rows that they leave out still count in a
design. Each imputed table has its own subset.}
}
\section{Options}{
\describe{
\item{\code{ordinal}}{Further ordinals with their levels, lowest first, as in
\code{list(grade = c("low", "high"), rooms = "sorted")}. Names alone mean \code{"sorted"}: by value,
or for a labelled column by code. \code{"auto"} orders each column of text, or unordered factor, whose
labels are all bands of numbers or all on one common English answer scale, and the summary says so.}
\item{\code{bins}}{Numbers to cut, as in
\code{list(age = c(30, 50), bmi = "who", pay = c(quantiles = 4), year = c(width = 10))}. Bins are
closed on the left. \code{list(age = "auto")} finds the cuts from the data, and makes a level of the
missing values. \code{"auto"} alone takes the table as it comes: see below.}
\item{\code{pairs}}{Predictors in which to look for interactions, as in \code{"age:power"} or
\code{list(c("age", "power"))}; \code{"auto"} tries all pairs. So does \code{age * power} in the
formula for its own pair. Each interaction that is found is a corner with one coefficient, such as
"age under 26 and power 9 or more". \code{"none"} gives the formula's interactions a coefficient
for each cell, and leaves their predictors unmerged.}
\item{\code{reference}}{The levels to compare with, as in \code{c(town = "north", pay = "largest")};
\code{"largest"} is the fullest. For a spline or polynomial, a value of its number.}
\item{\code{off_scale}}{Levels outside an ordinal's order, each with its own coefficient and never
merged, as in \code{list(income = c("Refused", NA))}. \code{NA} makes a level of the missing values,
whose rows \code{na.action} then keeps.}
\item{\code{replicates}, \code{replicate_kind}}{Replicate weights, as a matrix or as the names or
the prefix of columns; and \code{"brr"}, \code{"fay"} (with \code{fay}), \code{"jk1"}, \code{"jk2"}
(one replicate for each zone), \code{"jk2_full"} (two for each),
\code{"jkn"} (with \code{replicate_scales}), \code{"bootstrap"} or \code{"sdr"}.}
\item{\code{lonely_psu}}{For a stratum with one PSU: \code{"error"}, \code{"centre"} or
\code{"certainty"}. With a \code{design} it follows the option \code{survey.lonely.psu}.}
\item{\code{keep}}{Boundaries that always stay, each named by the level above it, as in
\code{list(education = "all", age = "60+")}.}
\item{\code{min_rows}}{No group has fewer rows.}
\item{\code{loss}}{\code{"quantile"}, \code{"squared"}, \code{"logistic"}, \code{"poisson"},
\code{"gamma"} or \code{"tweedie"}, whose \code{power} is 1.5 unless given. The default, \code{"auto"}, is Poisson with an exposure, logistic with trials or for
a response with two values, and otherwise quantile.}
\item{\code{penalty}}{\code{"adaptive"}, \code{"lasso"}, \code{"scad"}, \code{"subset"} or
\code{"ridge"}. \code{"group"} and \code{"adaptive_group"} keep or drop each predictor whole.}
\item{\code{select}}{\code{"auto"} adds boundaries to those of \code{"ebic"} until the data accept
the model. \code{"predictive"} shrinks and then merges, for prediction, and takes unordered
factors of up to 20,000 levels. The others are
\code{"bic"}, \code{"aic"}, \code{"sic"} and \code{"cv"}.}
\item{\code{lam}, \code{penalty_weights}}{The penalty's size, in place of a selection, and one weight
per step.}
\item{\code{penalize}}{\code{"steps"}, or \code{"all"} to select the other main effects too.}
\item{\code{ties}}{\code{"spread"} selects on a response whose ties are spread out; \code{"exact"}
does not.}
\item{\code{inference}}{\code{"split"} chooses the groups on half of the rows, and estimates the
effects on the others.}
\item{\code{monotone}}{Constrained ordinals, as in \code{c(age = "increasing")}.
\code{"auto"} is the direction of its trend.}
\item{\code{merge_nominal}}{Unordered factors whose levels may merge in any way.}
\item{\code{share_groups}}{With several quantiles, keep every boundary that any of them needs.}
\item{\code{se}}{The kind of standard error, as in \code{\link{ordfuse_rq}}.}
\item{\code{seed}}{Fixes the split and the folds. \code{set.seed} has no effect.}
}
}
\section{Another package's model}{
In place of a formula, give a model from \code{lm}, \code{glm}, \code{MASS::polr},
\code{ordinal::clm} or \code{clmm}, \code{survey::svyolr} or \code{svyglm}, \code{survival::coxph},
\pkg{lme4} or \pkg{fixest}. This needs \pkg{insight}. The groups are chosen from the model's estimates and
their covariance, and the model is then fitted again on them. Its ordered factors are the ordinals, under
any contrasts. The only options are \code{ordinal} and \code{off_scale}, for predictors that the model
has as factors, and \code{data}, where the model's own data frame is not to be found.

The result has \code{groups}, and the refit as \code{model}. It works with \code{print}, \code{plot},
\code{\link{group_effects}}, \code{\link{shapes}}, \code{\link{boundaries}} and
\code{\link{merge_levels}}, whose intervals allow for the selection. The refit's own do not.
}
\details{
An ordinal's coefficients are the steps from each level to the next, and an unordered factor's are
differences from its reference level. Other contrasts, on a factor or in \code{options}, are an error.
Each column of a matrix, other than a spline or polynomial, is a term of its own.

With \code{bins = "auto"}, every plain number is cut, and a predictor's missing values are a level, so
\code{na.action} does not see them. It still gets those of the response, of a computed number such as
\code{log(x)}, and those that all have one outcome, unless \code{select = "predictive"}. A dot in the
formula then leaves out identifiers, dates, empty columns, and the columns of \code{weights},
\code{exposure} and their like.

A labelled column from \pkg{haven} is an unordered factor, in the order of its codes, if all its
values have labels, and otherwise a number. As the response, in \code{bins} or inside a function it
is its codes. Codes that the file declares missing are missing. Another code that means no answer, such
as 99 for "Refused", is an error wherever it would count as a number or be ranked: set it to \code{NA},
or name it in \code{off_scale}.
}
\value{
A plain list that \code{\link{saveRDS}} can keep; see \link{ordfuse_fit} for its methods.
\item{groups}{For each ordinal, a list with the level names of each group.}
\item{coefficients, fitted.values, residuals}{Of the merged model.}
\item{lack_of_fit}{The p-value of the merged model against the unmerged one. Where the groups were
changed until it passed, it is only the figure at which that stopped, and nothing prints it.}
\item{refit}{The regression on the merged levels. Its tests and intervals ignore that the data chose
the groups.}
\item{fits}{With several quantiles, one fit for each, as in \code{fit$fits[["0.9"]]}.
\code{groups} and \code{coefficients} are then lists by quantile.}
}
\seealso{\code{\link{group_effects}}, \code{\link{merge_levels}}, \code{\link{boundaries}}, \code{\link{install_ordfuse}}}
\examples{
if (ordfuse_available()) withAutoprint({
  survey <- ordfuse_data("nhefs")
  fit <- ordfuse(sbp ~ education + income + age + bmi + sex, survey,
                 bins = list(age = c(30, 40, 50, 60), bmi = "who"))
  fit
  fit$groups$age
})
}
