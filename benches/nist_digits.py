"""Correct digits of `ordfuse.ols` and of R's `lm` on NIST's certified linear regressions.

Run `python benches/nist_digits.py`, with Rscript on the PATH.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import ordfuse
from reference_tables import load_workloads

CERTIFIED_DIGITS = 15
LM = """
given <- commandArgs(TRUE)
fit <- lm(as.formula(given[2]), read.csv(given[1]))
cat(sprintf("%.17g", c(coef(fit), suppressWarnings(sqrt(diag(vcov(fit)))))))
"""


def formula(problem: dict) -> str:
    powers = [f"I(x^{power})" for power in range(2, problem["degree"] + 1)]
    no_intercept = [] if problem["intercept"] else ["0"]
    return "y ~ " + " + ".join([*no_intercept, *problem["predictors"], *powers])


def digits(values, certified: list[str]) -> float:
    """Of the worst entry, by relative error, or by absolute error where the truth is 0."""
    truth = np.array(certified, dtype=float)
    error = np.max(np.abs(np.asarray(values) - truth) / np.where(truth == 0, 1, np.abs(truth)))
    return 0.0 if np.isnan(error) else float(-np.log10(np.clip(error, 10.0**-CERTIFIED_DIGITS, 1)))


def compare(folder: Path) -> pd.DataFrame:
    """One row per data set. A fit that drops a term has 0 digits."""
    rows = {}
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        path = folder / problem["file"]
        fit = ordfuse.ols(formula(problem), pd.read_csv(path))
        command = ["Rscript", "-e", LM, str(path), formula(problem)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        lm_coef, lm_se = np.array(printed.replace("NA", "nan").split(), dtype=float).reshape(2, -1)
        rows[name] = {
            "terms": len(fit.coef),
            "coef": digits(fit.coef, problem["coefficients"]),
            "lm_coef": digits(lm_coef, problem["coefficients"]),
            "se": digits(fit.se, problem["standard_errors"]),
            "lm_se": digits(lm_se, problem["standard_errors"]),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    print(compare(load_workloads().DATA / "nist").round(1).to_string())
