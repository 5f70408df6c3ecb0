library(testthat)
library(ordfuse)

test_check("ordfuse")
