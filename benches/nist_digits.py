"""Correct digits of `ordfuse.ols` and of R's `lm` on NIST's certified linear regressions.

Run `python benches/nist_digits.py`, with Rscript on the PATH.
"""

import subprocess

import numpy as np
import pandas as pd

import nist_problems
import ordfuse
from real_tables import if_at_hand
from running import markdown

CERTIFIED_DIGITS = 15
LM = """
given <- commandArgs(TRUE)
fit <- lm(as.formula(given), read.csv("stdin"))
cat(sprintf("%.17g", c(coef(fit), suppressWarnings(sqrt(diag(vcov(fit)))))))
"""


def digits(values, certified: list) -> float:
    """Of the worst entry, by relative error, or by absolute error where the truth is 0."""
    truth = np.array(certified, dtype=float)
    error = np.max(np.abs(np.asarray(values) - truth) / np.where(truth == 0, 1, np.abs(truth)))
    return 0.0 if np.isnan(error) else float(-np.log10(np.clip(error, 10.0**-CERTIFIED_DIGITS, 1)))


def compare(problems: dict[str, nist_problems.Problem]) -> pd.DataFrame:
    """One row per data set. A fit that drops a term has 0 digits."""
    rows = {}
    for name, problem in problems.items():
        fit = ordfuse.ols(problem.formula, problem.table)
        command, text = ["Rscript", "-e", LM, problem.formula], problem.table.to_csv(index=False)
        printed = subprocess.check_output(command, input=text, text=True)
        lm_coef, lm_se = np.array(printed.replace("NA", "nan").split(), dtype=float).reshape(2, -1)
        rows[name] = {
            "terms": len(fit.coef),
            "coef": digits(fit.coef, problem.coefficients),
            "lm_coef": digits(lm_coef, problem.coefficients),
            "se": digits(fit.se, problem.standard_errors),
            "lm_se": digits(lm_se, problem.standard_errors),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    problems = None
    with if_at_hand("Each problem that cannot be rebuilt"):
        problems = nist_problems.certified()
    table = compare(problems or nist_problems.rebuilt()).reset_index()
    table.columns = ["data set", "terms", "coefficients", "by `lm`", "errors", "errors by `lm`"]
    print(markdown(table.to_dict("records")))
