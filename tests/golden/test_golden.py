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
    is_cone = options.get("penalty", "").endswith("group") and "loss" not in options
    # A cone program has no vertex, so where its optimum is not unique, rounding picks the point.
    ignored = ("penalized.coef", "path_coef") if is_cone else ()
    if lines := differences(recorded[name], record.observe(CASES[name]), ignored):
        pytest.fail("\n".join([name, *lines]), pytrace=False)


def test_no_recorded_case_has_been_dropped(recorded):
    assert list(recorded) == list(CASES)


@pytest.mark.parametrize("now", [[1.000001, 0.0], [1.0, 1e-8], [1.0, math.nan], [1.0], "<refused>"])
def test_a_small_change_is_noticed(now):
    before = {"member": [1.0, 0.0]}
    assert len(differences(before, {"member": now})) == 1
    assert differences(before, {"member": [1.00000001, 1e-12], "new": 1}) == []
