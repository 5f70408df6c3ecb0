import math

import pandas as pd
import polars as pl
import pytest

import ordfuse

DATA = {
    "sex": ["f", "f", "f", "m", "m", None],
    "grade": ["low", "high", "high", None, "low", "low"],
    "age": [20.0, 30.0, 70.0, 40.0, None, 50.0],
}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_figures_equal_those_worked_by_hand(kind):
    result = ordfuse.table_one(kind(DATA), by="sex", ordinal={"grade": ["low", "high"]})
    assert result.sizes == {"all": 6, "f": 3, "m": 2, "sex missing": 1}
    women = result.table.query("group == 'f'")
    assert women["level"].tolist()[:2] == ["low", "high"]
    assert women["percent"].tolist()[:2] == pytest.approx([100 / 3, 200 / 3])
    age = women.iloc[2][["n", "missing", "mean", "sd", "median", "min", "max"]]
    assert age.tolist() == pytest.approx([3, 0, 40, math.sqrt(700), 30, 20, 70])
    men = result.table.query("group == 'm' and level == 'low'").iloc[0]
    assert men[["n", "missing", "percent"]].tolist() == [1, 1, 100]
    assert "2 (66.7%)" in str(result)


def test_bins_are_closed_on_the_left():
    table = ordfuse.table_one(pd.DataFrame(DATA), columns=["age"], bins={"age": [30, 50]}).table
    assert table["n"].tolist() == [1, 2, 2]


def test_identifiers_and_empty_columns_are_only_counted():
    data = pd.DataFrame({"id": [f"p{n}" for n in range(2000)], "gap": math.nan})
    table = ordfuse.table_one(data).table
    assert table[["n", "missing"]].to_numpy().tolist() == [[2000, 0], [0, 2000]]
    with pytest.raises(ordfuse.OrdfuseError, match="room for 30 groups"):
        ordfuse.table_one(data.head(100), by="id")


def test_labels_stay_text():
    html = ordfuse.table_one(pd.DataFrame({"a": ["<b>"], "b": ["<i>"]}), by="b")._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<i>" not in html
