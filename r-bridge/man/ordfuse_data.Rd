\name{ordfuse_data}
\alias{ordfuse_data}
\title{Example Tables}
\description{The tables that come with the Python package, which holds their credits and licences.}
\usage{
ordfuse_data(name = "nhefs")
}
\arguments{
\item{name}{\code{"nhefs"}: the systolic blood pressure of 1,629 US adults, with their education,
income, age, BMI and sex. \code{"diamonds"}: the prices of 53,940 diamonds.}
}
\value{A data frame whose ordinals are ordered factors.}
\examples{
if (ordfuse_available()) str(ordfuse_data("nhefs"))
}
