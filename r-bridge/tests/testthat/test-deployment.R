cars <- transform(mtcars, heavy = wt > 3, shape = c("a", "it's")[vs + 1])

# The query's values, from the SQLite that comes with Python.
in_sqlite <- function(sql, data) {
  database <- reticulate::import("sqlite3")$connect(":memory:")
  on.exit(database$close())
  query <- sprintf("SELECT %s FROM (SELECT %s)", sql, toString(sprintf("? AS `%s`", names(data))))
  value <- function(row) database$execute(query, unname(as.list(data[row, ])))$fetchone()[[1]]
  vapply(seq_len(nrow(data)), value, 0)
}

test_that("the SQL computes R's columns from the raw ones", {
  fits <- list(
    ordfuse(mpg ~ ordered(cyl) + hp + shape, cars, bins = list(hp = c(110, 175))),
    ordfuse_lm(mpg ~ factor(gear) * log(wt) + heavy + I(hp > 110) + scale(qsec), cars),
    ordfuse_lm(mpg ~ splines::ns(log(disp), 3) + poly(hp, 2) + offset(wt / 2), cars),
    ordfuse_glm(carb ~ shape + I(wt^2), cars, poisson, exposure = hp / 100)
  )
  for (fit in fits) {
    expect_equal(in_sqlite(to_sql(fit), cars), unname(predict(fit, cars)), tolerance = 1e-10)
  }
})

test_that("what only R can compute is refused by name", {
  limit <- 110
  dated <- transform(cars, day = as.Date("2020-01-01") + hp)
  expect_refused(to_sql(ordfuse_lm(mpg ~ cut(hp, 3), cars)), "cut(hp, 3)")
  expect_refused(to_sql(ordfuse_lm(mpg ~ I(hp > limit), cars)), "no column")
  expect_refused(to_sql(ordfuse_lm(mpg ~ cbind(hp, wt), cars)), "several columns")
  expect_refused(to_sql(ordfuse_lm(mpg ~ day, dated)), "day cannot be written")
})

test_that("the scorecard lists each group's levels", {
  card <- scorecard(ordfuse_glm(am ~ shape + hp, cars, bins = list(hp = 110)))
  peer <- coef(glm(am ~ shape + I(hp >= 110), binomial, cars))
  is_level <- vapply(card$levels, identical, TRUE, "it's")
  rows <- c(1, which(is_level), which(card$low == 110 & card$high == Inf))
  expect_equal(card$effect[rows], unname(peer), tolerance = 1e-6)
  expect_identical(card$levels[card$group == "missing"], list(NA_character_, NA_character_))
})
