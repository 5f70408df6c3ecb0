"""Where the docs say that a figure differs from R's, and what it equals instead."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import ordfuse

pytestmark = pytest.mark.r("jsonlite", "lmtest", "quantreg", "sandwich")


def in_r(table, code):
    """The list that `code` makes of the table `d`, whose rows of positive weight are `p`."""
    script = f"""library(quantreg); library(sandwich); d <- read.csv("stdin"); p <- d[d$w > 0, ]
        cat(jsonlite::toJSON({{{code}}}, digits = NA, auto_unbox = TRUE))"""
    text = table.to_csv(index=False)
    done = subprocess.run(["Rscript", "-e", script], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 400
    x = rng.random(rows)
    weights = rng.uniform(1, 3, rows) * (np.arange(rows) % 5 > 0)
    y = x + (1 + x) * rng.normal(size=rows)
    return pd.DataFrame({"y": y, "x": x, "w": weights, "g": np.repeat(list("abcd"), rows // 4)})


def test_with_zero_weights_errors_are_rs_on_the_other_rows(table):
    theirs = in_r(
        table,
        """median <- rq(y ~ x, 0.5, p, weights = w); mean <- lm(y ~ x, p, weights = w)
        se <- function(kind) coef(summary(median, se = kind))[, 2]
        hc <- function(kind, fit = mean) sqrt(diag(vcovHC(fit, kind)))
        list(rq = lapply(c(nid = "nid", iid = "iid", kernel = "ker"), se),
             ols = sapply(paste0("HC", 0:3), hc, simplify = FALSE),
             all_rows = hc("HC0", update(mean, data = d)))""",
    )
    for call in ("rq", "ols"):
        for se, expected in theirs[call].items():
            fit = getattr(ordfuse, call)("y ~ x", table, weights="w", se=se)
            np.testing.assert_allclose(fit.se, expected, rtol=1e-6, err_msg=se)
    np.testing.assert_allclose(theirs["all_rows"], 0.8 * np.array(theirs["ols"]["HC0"]))


def test_errors_follow_the_optimum_where_there_are_several(table):
    fits = [ordfuse.rq("y ~ g", table, se=se) for se in ("iid", "kernel")]
    theirs = in_r(
        table.assign(ours=fits[0].fitted),
        """own <- other <- rq(y ~ g, 0.5, d)
        other$coefficients <- coef(lm(ours ~ g, d)); other$residuals <- d$y - d$ours
        se <- function(kind) coef(summary(other, se = kind))[, 2]
        list(loss = own$rho, se = lapply(c("iid", "ker"), se))""",
    )
    assert fits[0].loss == pytest.approx(theirs["loss"], rel=1e-12)
    np.testing.assert_allclose([fit.se for fit in fits], theirs["se"], rtol=1e-6)


def test_the_weighted_aic_is_quantregs_with_the_weighted_loss(table):
    theirs = in_r(
        table,
        """fit <- rq(y ~ x, 0.5, p, weights = w); loss <- abs(resid(fit)) / 2
        unweighted <- all.equal(fit$rho, sum(loss))
        fit$rho <- nrow(p) * weighted.mean(loss, p$w)
        list(unweighted, c(AIC(fit)), c(AIC(rq(y ~ x, 0.5, d))))""",
    )
    ours = [ordfuse.rq("y ~ x", table, weights=w).glance()["aic"].item() for w in ("w", None)]
    assert theirs[0] is True
    assert ours == pytest.approx(theirs[1:], rel=1e-10)


def test_the_weighted_breusch_pagan_is_n_r_squared(table):
    theirs = in_r(
        table,
        """fit <- lm(y ~ x, p, weights = w)
        test <- function(squares) nrow(p) * summary(lm(squares ~ p$x))$r.squared
        bp <- function(fit) lmtest::bptest(fit)$statistic
        c(test(resid(fit)^2), test(p$w * resid(fit)^2),
          bp(update(fit, weights = 10 * w)) / bp(fit))""",
    )
    for se, expected in zip(("HC1", "classical"), theirs, strict=False):
        tests = ordfuse.ols("y ~ x", table, weights="w", se=se).diagnostics().tests
        ours = tests.loc[tests["test"] == "Breusch-Pagan", "statistic"].item()
        assert ours == pytest.approx(expected, rel=1e-9)
    assert theirs[2] > 2
