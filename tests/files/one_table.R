# Fits the tables of test_one_table.py, held in R's own types.
cases <- jsonlite::read_json("cases.json", simplifyVector = TRUE, simplifyDataFrame = FALSE)
cuts <- list(dose = c(5.7, 6.5))
fits <- lapply(cases, function(case) {
  d <- as.data.frame(case$columns)
  d$id <- bit64::as.integer64(d$id)
  d$grade <- ordered(d$grade, case$grade)
  d$rooms <- ordered(d$rooms, case$rooms)
  fit <- ordfuse::ordfuse_lm(y ~ x + dose + g + grade + rooms, d, bins = cuts, cluster = id)
  unname(cbind(coef(fit), sqrt(diag(vcov(fit)))))
})
jsonlite::write_json(fits, "fits.json", digits = NA)
