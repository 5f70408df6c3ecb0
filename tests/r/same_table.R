# Fits the table of test_r_package.py, read as an R user would read it.
d <- read.csv("table.csv", na.strings = "", check.names = FALSE)
d[[1]] <- ordered(d[[1]], c("文盲", "小学", "未用", "初中", "高中", "大学"))
d$town <- factor(d$town, c("南", "东", "北"))
d$smoker <- as.logical(d$smoker)
stopifnot(is.integer(d$rooms), is.integer(d$visits), vapply(d, anyNA, TRUE))

fit <- ordfuse::ordfuse(y ~ ., d, ordinal = "rooms")
result <- list(groups = fit$groups, coef = unname(coef(fit)), nobs = nobs(fit))
writeLines(jsonlite::toJSON(result, digits = NA), useBytes = TRUE)
