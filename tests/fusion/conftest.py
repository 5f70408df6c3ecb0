import numpy as np
import pandas as pd
import pytest


def _draw(seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    school = rng.integers(0, 5, rows)
    table = pd.DataFrame(
        {
            "school": pd.Categorical.from_codes(
                school, ["none", "primary", "secondary", "college", "doctorate"], ordered=True
            ),
            "income": pd.Categorical.from_codes(rng.integers(0, 4, rows), [1, 2, 3, 10], True),
            "age": rng.uniform(20, 70, rows),
            "sex": rng.choice(["f", "m"], rows),
            "z": rng.normal(size=rows),
        }
    )
    table["signal"] = (
        np.array([0, 0, 2, 2, 3.5])[school] + 1.5 * (table.age >= 50) + (table.sex == "m") + table.z
    )
    return table.assign(y=table.signal + rng.standard_t(4, rows))


@pytest.fixture(scope="session")
def draw():
    """School has three true groups, age one step at 50, and income no effect."""
    return _draw


@pytest.fixture
def survey():
    return _draw()
