"""How the rows were drawn: weights, clusters, strata, replicates and subpopulations."""
