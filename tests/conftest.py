"""What some tests need beyond the checkout: the reference data in ../shared, and R.

Without them those tests are skipped with a reason. Under CI they fail instead.
"""

import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("ORDFUSE_SHARED", Path(__file__).parents[2] / "shared"))


def _unavailable(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (CI must run every test)", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def unavailable():
    """Call with a reason when something that the test needs is not installed."""
    return _unavailable


@pytest.fixture(scope="session")
def shared():
    """The folder with data/, reference/ and workloads.py."""
    if not (SHARED / "workloads.py").is_file():
        _unavailable("needs the reference data in ../shared, or in the folder ORDFUSE_SHARED")
    return SHARED


@pytest.fixture(scope="session")
def data_dir(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def workloads(shared):
    """The module with `real(name)`, `speed(name)` and `study(name, seed)`."""
    spec = importlib.util.spec_from_file_location("workloads", shared / "workloads.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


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
