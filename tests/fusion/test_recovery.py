"""The defaults find the true groups as often as docs/measurements.md says."""

import re
from pathlib import Path

import pytest
from scipy.stats import fisher_exact

from recovery import TARGETS, recovery

PAGE = Path(__file__).parents[2] / "docs" / "measurements.md"
DOCUMENTED_DRAWS = 1_000
SEEDS = range(50_000, 50_150)  # other draws than the page's
# The chance that a change which keeps a study's rate fails its test. Both rates are estimates, so
# 150 draws catch a fall from 98 to about 92 percent, from 91 to 81, or from 77 to 64.
FALSE_ALARM = 0.001


def documented():
    table = PAGE.read_text("utf-8").partition("<!-- python benches/recovery.py default")[2]
    rows = re.findall(r"^\| (\w+) \| ([\d.]+) \|", table.partition("<!-- end")[0], re.M)
    return {study: float(percent) for study, percent in rows}


def counts(percent, draws):
    right = round(percent * draws / 100)
    return [right, draws - right]


@pytest.mark.parametrize("study", TARGETS)
def test_the_rate_is_not_clearly_below_the_documented_one(study):
    found, promised = recovery(study, SEEDS)[0], documented()[study]
    table = [counts(found, len(SEEDS)), counts(promised, DOCUMENTED_DRAWS)]
    assert fisher_exact(table, "less").pvalue > FALSE_ALARM, f"{found:.1f}%, against {promised}%"
