\name{table_one}
\alias{table_one}
\title{Describe a Sample}
\description{Counts and percents per level; mean, SD, quartiles and range per number; missing values.}
\usage{
table_one(data = NULL, by = NULL, ..., weights, cluster, strata, fpc, subset, design = NULL,
          file = NULL)
}
\arguments{
\item{data, weights, cluster, strata, fpc, subset, design}{As for \code{\link{ordfuse}}. Percents,
means and quartiles are weighted, and a design gives them standard errors.}
\item{by}{The name of a column whose levels are described apart. Each variable then has its
standardised mean difference.}
\item{file}{Also write the table, as for \code{\link{ordfuse_table}}.}
\item{...}{\code{columns}, the names to describe; \code{ordinal} and \code{bins} as for
\code{\link{ordfuse}}; \code{labels}, such as \code{c(bmi = "Body mass index")}; \code{title}; and
\code{p_values = TRUE}, for tests that allow for weights, a design and imputed tables.}
}
\value{A list that prints as the table, with the figures in the data frame \code{table}.}
\examples{
if (ordfuse_available()) withAutoprint({
  table_one(ordfuse_data("nhefs"), by = "sex", bins = list(bmi = "who"))
})
}
