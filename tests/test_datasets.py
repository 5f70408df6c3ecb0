import pandas as pd
import pytest

from ordfuse import datasets
from ordfuse.errors import OrdfuseError


def test_nhefs_labels_have_the_counts_of_the_published_codes():
    survey = datasets.load("nhefs")
    assert survey.shape == (1629, 6)
    assert survey["education"].cat.ordered
    assert survey["education"].notna().all()
    incomes = [29, 60, 68, 63, 83, 78, 65, 284, 417, 220, 114, 86]
    assert survey["income"].value_counts(sort=False).tolist() == incomes
    assert (survey["sex"] == "female").sum() == 830
    assert survey["sbp"].mean() == pytest.approx(128.709407)


def test_diamonds_equal_the_reference_copy(workloads):
    pd.testing.assert_frame_equal(datasets.load("diamonds"), workloads.real("diamonds"))


def test_an_unknown_name_lists_the_tables():
    with pytest.raises(OrdfuseError, match="'nhefs' or 'diamonds'"):
        datasets.load("iris")
