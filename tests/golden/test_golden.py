"""Today's answers are the recorded ones."""

import math

import pytest

from golden import record
from golden.cases import CASES
from golden.differences import differences


@pytest.fixture(scope="module")
def recorded():
    return record.recorded()


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_the_recorded_one(recorded, name):
    options = CASES[name].options
    # A kept step can have several optima, and under a group penalty rounding picks among them.
    is_loose = options.get("penalty", "").endswith("group") and "keep" in options
    ignored = ("penalized.coef", "path_coef") if is_loose and "loss" not in options else ()
    if lines := differences(recorded[name], record.observe(CASES[name]), ignored):
        pytest.fail("\n".join([name, *lines]), pytrace=False)


def test_no_recorded_case_has_been_dropped(recorded):
    assert list(recorded) == list(CASES)


@pytest.mark.parametrize("now", [[1.000001, 0.0], [1.0, 1e-8], [1.0, math.nan], [1.0], "<refused>"])
def test_a_small_change_is_noticed(now):
    before = {"member": [1.0, 0.0]}
    assert len(differences(before, {"member": now})) == 1
    assert differences(before, {"member": [1.00000001, 1e-12], "new": 1}) == []
