\name{write_report}
\alias{write_report}
\title{Write a Report}
\description{One self-contained HTML file with the answer in words, the tables, the plots and the
checks.}
\usage{
write_report(fit, file, ...)
}
\arguments{
\item{fit}{A fit, or a result of \code{\link{validate}}.}
\item{file}{Where to write it.}
\item{...}{\code{title}, and the number of bootstrap \code{draws} for the stability plot.}
}
\value{\code{file}, invisibly.}
\examples{
if (ordfuse_available()) {
  fit <- ordfuse(sbp ~ education + age, ordfuse_data("nhefs"))
  write_report(fit, tempfile(fileext = ".html"))
}
}
