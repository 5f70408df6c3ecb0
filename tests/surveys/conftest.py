import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def survey():
    """15 strata of 4 PSUs. Grade has one step, after b. Region belongs to the PSU, and is noise."""
    rng, rows = np.random.default_rng(5), 3000
    unit, grade, x = rng.integers(0, 60, rows), rng.integers(0, 4, rows), rng.normal(size=rows)
    region = (rng.permutation(60) % 5)[unit]
    table = {
        "y": 2.0 * (grade > 1) + x + rng.normal(size=60)[unit] + rng.normal(size=rows),
        "grade": pd.Categorical.from_codes(grade, list("abcd"), ordered=True),
        "region": pd.Categorical.from_codes(region, list("vwxyz"), ordered=True),
        "x": x,
        "stratum": unit // 4,
        "psu": unit % 4,
        "unit": unit,
        "w": rng.uniform(50, 150, rows),
    }
    return pd.DataFrame(table)


@pytest.fixture
def imputed(survey):
    """Five tables that differ in a third of their x and a tenth of their grades."""
    rng = np.random.default_rng(4)
    gaps, unknown = rng.random(len(survey)) < 1 / 3, rng.random(len(survey)) < 0.1
    return [
        survey.assign(
            x=survey["x"] + gaps * rng.normal(size=len(survey)),
            grade=survey["grade"].mask(unknown, rng.choice(list("abcd"), len(survey))),
        )
        for _ in range(5)
    ]
