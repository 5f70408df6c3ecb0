"""A group of bands is named by its range."""

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse.model.levels.bands import range_name


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["0-4999", "5000-34999", "35000-44999"], "0 to 44,999"),
        (["55000-74999", "75000+"], "55,000+"),
        (["75000-99999", "more 99999"], "75,000+"),
        (["<5", "5-9"], "up to 9"),
        (["under 5", "5 to <10"], "<10"),
        (["45\u201364", "65 and over"], "45+"),
        (["$5,000 to $9,999", "$10,000 to $14,999"], "$5,000 to $14,999"),
        (["$1-2k", "$2-3k"], "$1k to $3k"),
        (["20-29 years", "30-39 years"], "20 to 39 years"),
        (["60-64 years", "65 years and over"], "60+ years"),
        (["(0.5, 10.0]", "(10.0, inf]"], "(0.5, inf]"),
        (["1990-1994", "1995-1999"], "1990 to 1999"),
        (["0", "1-2", "3-5"], "0 to 5"),
        (["30-39", "20-29"], "20 to 39"),
        (["1", "2", "3"], None),
        (["2009-10", "2011-12"], None),
        (["1-5 months", "6-9 years"], None),
        (["0-9", "5-14"], None),
        (["none", "1-2"], None),
    ],
)
def test_names(labels, name):
    assert range_name(labels, labels) == name


def test_a_fit_takes_its_own_names_back():
    bands = ["0-4999", "5000-9999", "10000-44999", "45000-74999", "75000+"]
    codes = np.arange(1000) % 5
    noise = np.random.default_rng(0).normal(size=1000)
    income = pd.Categorical.from_codes(codes, bands, ordered=True)
    data = pd.DataFrame({"income": income, "y": 5.0 * (codes > 2) + noise})
    fit = ordfuse.fuse("y ~ income", data)
    merged = fit.transform(data)
    assert list(merged["income"].cat.categories) == ["0 to 44,999", "45,000+"]
    assert fit.predict(merged).equals(fit.predict(data))
