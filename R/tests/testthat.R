library(testthat)
library(transnet)

test_check("transnet")
