\name{install_ordfuse}
\alias{install_ordfuse}
\alias{ordfuse_available}
\title{Install the Python Package}
\description{Installs the Python package that does the computing into a virtual environment.
\pkg{reticulate} finds the default environment by itself, unless \env{RETICULATE_PYTHON} or an active
environment names another Python. Without any of these, the Python on \env{PATH} is used.}
\usage{
install_ordfuse(source, envname = "r-ordfuse")
ordfuse_available()
}
\arguments{
\item{source}{A wheel file, or the folder of a checkout or a git URL, which both need Rust to build.
A bare name is refused: ordfuse is not on PyPI.}
\item{envname}{The environment's name or path. It is made if need be, from Python 3.10 or later.}
}
\value{\code{install_ordfuse} gives the path of the environment's Python, invisibly.
\code{ordfuse_available} starts Python and says whether the package could be loaded.}
\examples{
ordfuse_available()
\dontrun{
install_ordfuse("~/ordfuse")
}
}
