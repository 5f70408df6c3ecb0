"""What follows from each entry of `ordfuse.losses`."""

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse import _core
from ordfuse.declarations import declared
from ordfuse.losses import LOSSES, Parameters


def test_every_parameter_belongs_to_one_loss():
    owned = [name for loss in LOSSES.values() for name in loss.parameters]
    assert sorted(owned) == sorted(declared(Parameters))


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_a_loss_reports_ratios_if_the_engine_gives_it_a_link(loss):
    link = _core.link(loss.for_engine(Parameters()))
    assert (link == "identity") == (loss.ratio_of is None)


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_merging_nothing_gives_the_plain_regression_of_the_loss(loss):
    random = np.random.default_rng(0)
    response = random.integers(0, 2, 99) if loss.outcome == "yes_no" else random.gamma(2, size=99)
    data = pd.DataFrame({"y": response, "g": pd.Categorical(np.arange(99) % 3, ordered=True)})
    family = {"family": loss.family} if loss.family else {}
    formula = "Surv(y, y < 3) ~ g" if loss.outcome == "survival" else "y ~ g"
    plain = getattr(ordfuse, loss.call)(formula, data, **family)
    fused = ordfuse.fuse(formula, data, loss=loss.name, keep={"g": "all"})
    assert fused.loss == pytest.approx(plain.loss)
