"""What some tests need beyond the checkout: R, and the optional tables in ../shared.

Without them those tests are skipped with a reason. Under CI they fail instead, unless the whole
folder of optional tables is absent: it is no part of a clone.
"""

import functools
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

BENCHES = Path(__file__).parents[1] / "benches"
# The tests share the benches' tables. Last on the path, since coverage.py is also a package's name.
sys.path.append(str(BENCHES))


def _unavailable(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (CI must run every test)", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def unavailable():
    """Call with a reason when something that the test needs is not installed."""
    return _unavailable


@pytest.fixture(scope="session")
def workloads():
    """The module with `real(name)`, `speed(name)` and `study(name, seed)`."""
    return importlib.import_module("workloads")


@pytest.fixture(params=["affairs", "rent", "icf_cwp"])
def rqpen_case(request):
    """A table's name, formula and penalty weights, and the nine fits that rqPen gave for them."""
    cases = json.loads((BENCHES / "rqpen.json").read_text())["cases"]
    (case,) = (case for case in cases if case["table"] == request.param)
    return case


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    from real_tables import SHARED, MissingTableError

    try:
        return (yield)
    except MissingTableError as error:
        (_unavailable if SHARED.exists() else pytest.skip)(str(error))


@functools.cache
def _r_packages():
    listing = ["Rscript", "-e", "cat(.packages(all.available = TRUE))"]
    return set(subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split())


def pytest_runtest_setup(item):
    for marker in item.iter_markers("r"):
        if shutil.which("Rscript") is None:
            _unavailable("needs R: install micromamba, mamba or conda and run `make test`")
        if missing := sorted(set(marker.args) - _r_packages()):
            _unavailable(f"needs the R packages {', '.join(missing)}")


@pytest.fixture(scope="session")
def policies():
    """Claims that rise at age 50, and double for the young in strong cars. Some lack an age."""
    random, rows = np.random.default_rng(7), 20_000
    age, power = random.uniform(18, 80, rows).round(1), random.integers(4, 13, rows)
    area, lacks_age = random.integers(0, 60, rows), random.random(rows) < 0.05
    by_age = np.where(lacks_age, -0.5, 0.5 * (age >= 50) + 0.7 * ((age < 30) & (power >= 9)))
    linear = by_age + random.normal(0, 0.2, 60)[area]
    return pd.DataFrame(
        {
            "claims": random.poisson(np.exp(linear)),
            "y": linear + random.normal(0, 0.5, rows),
            "age": np.where(lacks_age, np.nan, age),
            "power": power,
            "area": [f"area {each}" for each in area],
        }
    )
