import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def people():
    """15 strata of 4 PSUs. Grade has one step, after b, which is larger for men."""
    rng, rows = np.random.default_rng(11), 3000
    unit, grade = rng.integers(0, 60, rows), rng.integers(0, 4, rows)
    male, x = rng.random(rows) < 0.5, rng.normal(size=rows) + rng.normal(size=60)[unit] + grade / 3
    linear = (grade > 1) * (0.7 + 0.5 * male) + 0.4 * x + 0.3 * rng.normal(size=60)[unit]
    years, weights = rng.uniform(0.5, 4, rows), rng.uniform(50, 150, rows)
    table = {
        "y": linear + rng.normal(size=rows),
        "ill": 1 * (rng.logistic(size=rows) < linear - 1.5),
        "visits": rng.poisson(years * np.exp(linear - 2)),
        "grade": pd.Categorical.from_codes(grade, list("abcd"), ordered=True),
        "sex": np.where(male, "male", "female"),
        "treated": rng.integers(0, 2, rows),
        "x": x,
        "years": years,
        "stratum": unit // 4,
        "psu": unit,
        "w": weights,
    }
    return pd.DataFrame(table)
