"""The linear regressions of NIST's Statistical Reference Datasets, with their true solutions."""

import json
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from real_tables import optional_file


class Problem(NamedTuple):
    formula: str
    table: pd.DataFrame
    coefficients: list
    standard_errors: list


def certified() -> dict[str, Problem]:
    """All eleven, from the optional files."""
    folder, problems = optional_file("nist"), {}
    for name, each in json.loads((folder / "certified.json").read_text()).items():
        problems[name] = Problem(
            _formula(each["predictors"], each["degree"], each["intercept"]),
            pd.read_csv(folder / each["file"]),
            each["coefficients"],
            each["standard_errors"],
        )
    return problems


def rebuilt() -> dict[str, Problem]:
    """The three that NIST defines by a formula, and Longley's, solved in exact arithmetic."""
    from statsmodels.datasets import longley

    x = np.arange(21)
    powers = x[:, None] ** np.arange(6)
    return {
        "NoInt1": _solved({"y": np.arange(130, 141), "x": np.arange(60, 71)}, intercept=False),
        "Longley": _solved(longley.load_pandas().data.rename(columns={"TOTEMP": "y"})),
        "Wampler1": _solved({"y": powers.sum(axis=1), "x": x}, degree=5),
        "Wampler2": _solved({"y": powers @ 10 ** np.arange(5, -1, -1) / 1e5, "x": x}, degree=5),
    }


def _formula(predictors: list[str], degree: int, intercept: bool) -> str:
    powers = [f"I(x^{power})" for power in range(2, degree + 1)]
    return "y ~ " + " + ".join([*([] if intercept else ["0"]), *predictors, *powers])


def _solved(columns, degree: int = 1, intercept: bool = True) -> Problem:
    table = pd.DataFrame(columns)
    exact = table.astype(str).map(Fraction)  # the decimals as printed, not their nearest doubles
    y, predictors = exact.pop("y").to_numpy(), list(exact)
    parts = [exact.to_numpy(), *(exact["x"] ** power for power in range(2, degree + 1))]
    design = np.column_stack([np.full(len(y), Fraction(1))] * intercept + parts)
    inverse = _inverse(design.T @ design)
    coef = inverse @ design.T @ y
    variance = sum((y - design @ coef) ** 2) / (len(y) - len(coef))
    errors = [math.sqrt(variance * each) for each in inverse.diagonal()]
    return Problem(_formula(predictors, degree, intercept), table, list(coef), errors)


def _inverse(gram: np.ndarray) -> np.ndarray:
    size = len(gram)
    rows = np.hstack([gram, np.eye(size, dtype=int).astype(object)])
    for at in range(size):
        pivot = rows[at] / rows[at, at]
        rows = rows - np.outer(rows[:, at], pivot)
        rows[at] = pivot
    return rows[:, size:]
