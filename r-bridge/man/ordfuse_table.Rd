\name{ordfuse_table}
\alias{ordfuse_table}
\title{Models Side by Side, for a Paper}
\description{
Each level under its predictor, with its rows, cases and time at risk, its effect and its interval. An
ordinal has a row for its trend, and a footnote names the adjustments, the method and the design.
}
\usage{
ordfuse_table(fits, file = NULL, ...)
}
\arguments{
\item{fits}{A fit, or a list of them, whose names are the headings. Several quantiles get a column
each.}
\item{file}{Write the table to this \code{.docx}, \code{.tex}, \code{.html} or \code{.xlsx} file.}
\item{...}{\code{title}; the \code{predictors} to show; \code{labels}, such as
\code{c(bmi = "Body mass index")}; whether to show the \code{intercept} and the \code{p_values}; the
intervals' \code{level}; and the \code{digits} after the decimal point.
\code{adjust = list(Crude = NULL, "Model 2" = c("age", "sex"))} adds less adjusted models on a fit's
rows and groups, and \code{averages = TRUE} its standardised risks, rates or means.
\code{layout = "economics"} has coefficients with stars, and standard errors in brackets.}
}
\value{A list that prints as the table, with each \code{\link{scorecard}} in the data frame \code{rating}.}
\examples{
if (ordfuse_available()) withAutoprint({
  ordfuse_table(list(Mean = ordfuse_lm(dist ~ speed, cars), Median = ordfuse_rq(dist ~ speed, cars)))
})
}
