# One R peer of speed.py: Rscript speed_worker.R FOLDER NAME TAU. See speed_timing.py for the
# exchange on stdin and stdout. Whatever a peer needs is built before it is timed.

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
name <- arguments[2]
tau <- as.numeric(arguments[3])
draws <- 500

first_word <- sub(" .*", "", name)
package <- switch(first_word, lm.fit = "stats", boot.rq = "quantreg", first_word)
if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) {
  cat("@absent\n")
  quit()
}

read_doubles <- function(file) {
  path <- file.path(folder, file)
  readBin(path, "double", file.size(path) / 8)
}
y <- read_doubles("y")
x <- read_doubles("x")
dim(x) <- c(length(y), length(x) / length(y))
is_step <- read_doubles("is_step")
if (package %in% c("conquer", "rqPen")) slopes <- x[, -1] # these add the intercept themselves
if (endsWith(name, "sfn")) sparse <- SparseM::as.matrix.csr(x)

by_bic <- function(path) coef(qic.select(path, method = "BIC"))

# rqPen's adaptive lasso is approximate only, so the exact one takes its weights from a pilot.
exact_path <- function(algorithm) {
  pilot <- quantreg::rq.fit.fnb(x, y, tau)$coefficients[-1]
  weights <- is_step / pmax(abs(pilot), 0.01 * sd(pilot))
  by_bic(rq.pen(slopes, y, tau, penalty.factor = weights, alg = algorithm, scalex = FALSE))
}

centre <- function() rq.fit.fnb(x, y, tau)$coefficients

run <- switch(name,
  "quantreg br" = function() rq.fit.br(x, y, tau)$coefficients,
  "quantreg fn" = function() rq.fit.fnb(x, y, tau)$coefficients,
  "quantreg pfn" = function() rq.fit.pfn(x, y, tau)$coefficients,
  "quantreg pfnb" = function() rq.fit.pfnb(x, y, tau)$coefficients,
  "quantreg sfn" = function() {
    # The default work space is too small for hundreds of columns.
    room <- max(ncol(x)^2, 6 * ncol(x))
    rq.fit.sfn(sparse, y, tau, control = list(tmpmax = room))$coefficients
  },
  "conquer" = function() conquer(slopes, y, tau)$coeff,
  "lm.fit" = function() lm.fit(x, y)$coefficients,
  "rqPen huber" = function() {
    by_bic(rq.pen(slopes, y, tau, penalty = "aLASSO", penalty.factor = is_step))
  },
  "rqPen br" = function() exact_path("br"),
  "rqPen fn" = function() exact_path("fn"),
  # boot.rq(bsmethod = "pwxy") does not pass R on, and would make only 200 draws.
  "boot.rq pwxy" = function() boot.rq.pwxy(x, y, tau, centre(), R = draws)$B,
  "boot.rq pxy" = function() boot.rq(x, y, tau, draws, "pxy", coef = centre())$B,
  "boot.rq pwy sfn" = function() boot.rq(sparse, y, tau, draws, "pwy")$B,
  "boot.rq pwy" = function() boot.rq(x, y, tau, draws, "pwy")$B,
  "boot.rq wxy" = function() boot.rq(x, y, tau, draws, "wxy")$B,
  "boot.rq xy" = function() boot.rq(x, y, tau, draws, "xy")$B
)

set.seed(1)
requests <- file("stdin", "r")
invisible(gc())
cat("@ready", as.character(packageVersion(package)), "\n")
while (identical(readLines(requests, 1), "run")) {
  start <- Sys.time()
  result <- suppressWarnings(run())
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  answer <- if (startsWith(name, "boot.rq")) apply(result, 2, sd) else x %*% as.numeric(result)
  writeBin(as.numeric(answer), file.path(folder, "answer"))
  invisible(gc())
  cat("@seconds", seconds, "\n")
}
