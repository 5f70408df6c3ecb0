"""The defaults find the true groups about as often as they always have."""

import pytest
from scipy.stats import binom

from recovery import recovery

SEEDS = range(50_000, 50_150)
# Each study's percent of draws with the true groups. No script writes these, so that a change which
# lowers one fails here. Lower one by hand only for a gain elsewhere, and say so in the commit.
FLOORS = {
    "normal": 97,
    "heavy": 96,
    "outliers": 98,
    "rounded": 97,
    "zeros": 99,
    "stray": 97,
    "cauchy": 90,
    "uneven": 95,
    "small": 75,
    "correlated": 96,
}
# The chance that a change which keeps a study's rate fails its test. So 150 draws catch a fall from
# 97 to about 92 percent, from 90 to 82, or from 75 to 63.
FALSE_ALARM = 0.001


@pytest.mark.parametrize(("study", "floor"), FLOORS.items())
def test_the_rate_is_not_clearly_below_its_floor(study, floor):
    percent = recovery(study, SEEDS)[0]
    right = round(percent * len(SEEDS) / 100)
    assert binom.cdf(right, len(SEEDS), floor / 100) > FALSE_ALARM, f"{percent:.1f}%"
