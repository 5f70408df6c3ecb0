import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def in_r(tmp_path):
    """Evaluates R code with the table as `d`, and the functions of reference.R."""

    def evaluate(code, table):
        table.to_csv(tmp_path / "table.csv", index=False)
        command = ["Rscript", Path(__file__).with_name("reference.R"), tmp_path / "table.csv", code]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return evaluate


@pytest.fixture
def policies():
    """The rate, the cost and the odds step up after band b and with x. `zone` does nothing."""
    rng, rows = np.random.default_rng(1), 3000
    band, x, years = rng.integers(0, 4, rows), rng.normal(size=rows), rng.uniform(0.2, 3, rows)
    linear, tried = 0.7 * (band > 1) + 0.2 * x, rng.integers(1, 9, rows)
    table = pd.DataFrame(
        {
            "band": pd.Categorical.from_codes(band, list("abcd"), ordered=True),
            "zone": pd.Categorical.from_codes(rng.integers(0, 3, rows), list("pqr"), ordered=True),
            "fuel": rng.choice(["diesel", "petrol"], rows),
            "x": x,
            "age": rng.integers(18, 80, rows),
            "years": years,
            "claims": rng.poisson(years * np.exp(linear) * rng.gamma(2, 0.5, rows)),
            "cost": rng.gamma(2, 50 * np.exp(linear)),
            "tried": tried,
            "won": rng.binomial(tried, 1 / (1 + np.exp(-linear))),
            "y": linear + rng.normal(size=rows),
            "w": rng.integers(1, 4, rows),
            "psu": rng.integers(0, 40, rows),
        }
    )
    # A Poisson number of gamma amounts, of mean 100 * years * exp(linear) and Tweedie's power 1.5.
    root = np.sqrt(100 * years * np.exp(linear))
    return table.assign(paid=rng.gamma(rng.poisson(root / 4), 4 * root))
