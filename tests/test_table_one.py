import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import ordfuse
from ordfuse.cli import main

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


@pytest.fixture(scope="module")
def sample():
    rng, rows = np.random.default_rng(2), 300
    arm = rng.integers(0, 3, rows)
    return pd.DataFrame(
        {
            "arm": arm,
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(0.2 * arm, 1 + arm)),
            "kind": np.array(list("abcd"))[(rng.integers(0, 7, rows) + (arm > 0)) // 2],
            "copies": rng.integers(1, 4, rows),
        }
    )


def compared(data, by="arm", **options):
    table = ordfuse.table_one(data, by, p_values=True, **options).table
    return table.groupby("variable")[["smd", "p_value"]].first()


def test_standardised_differences_are_the_largest_of_the_textbooks(sample):
    gaps = []
    for pair in itertools.combinations((x for _, x in sample.groupby("arm")), 2):
        one, other = (x["x"] for x in pair)
        shares = [x["kind"].value_counts(normalize=True).sort_index().to_numpy()[1:] for x in pair]
        covariance, gap = sum(np.diag(p) - np.outer(p, p) for p in shares) / 2, np.subtract(*shares)
        of_means = (one.mean() - other.mean()) ** 2 / ((one.var() + other.var()) / 2)
        gaps.append([of_means, gap @ np.linalg.solve(covariance, gap)])
    found = compared(sample).loc[["x", "kind"], "smd"]
    np.testing.assert_allclose(found, np.sqrt(np.max(gaps, axis=0)))


def test_plain_p_values_are_welchs_and_pearsons(sample):
    found, known = compared(sample)["p_value"], sample.dropna()
    assert found["x"] == pytest.approx(anova_oneway(known["x"], known["arm"]).pvalue)
    counts = pd.crosstab(sample["kind"], sample["arm"])
    assert found["kind"] == pytest.approx(stats.chi2_contingency(counts).pvalue)
    two = [x for _, x in known.query("arm < 2").groupby("arm")["x"]]
    expected = stats.ttest_ind(*two, equal_var=False).pvalue
    assert compared(sample.query("arm < 2")).loc["x", "p_value"] == pytest.approx(expected)


@pytest.mark.parametrize("tables", [1, 2])
def test_frequency_weights_are_repeated_rows(sample, tables):
    def of(data, **options):
        return compared([data] * tables if tables > 1 else data, columns=["x", "kind"], **options)

    repeated = sample.loc[sample.index.repeat(sample["copies"])].reset_index(drop=True)
    np.testing.assert_allclose(of(sample, weights="copies", weight_kind="frequency"), of(repeated))


def test_a_sparse_table_has_an_exact_test():
    data = pd.DataFrame(
        {"arm": [0] * 4 + [1] * 4, "two": list("aaababbb"), "three": list("aaabbccc")}
    )
    found = compared(data)["p_value"]
    assert found["two"] == pytest.approx(34 / 70)  # Fisher's lady tasting tea
    splits = itertools.combinations(range(8), 4)
    tables = [pd.crosstab(data["three"], data.index.isin(x)) for x in splits]
    sizes = np.array([stats.chi2_contingency(x).statistic for x in tables])
    assert found["three"] == pytest.approx(np.mean(sizes >= sizes[0] - 1e-9), abs=0.01)


def test_nothing_to_compare_gives_no_figure():
    data = pd.DataFrame({"arm": [0, 1] * 40, "same": 0.1, "one": "a", "id": map(str, range(80))})
    data = data.assign(half=np.where(data["arm"], np.nan, data.index), twin=["u", "v"] * 40, w=2)
    for options in ({}, {"weights": "w"}):
        found = compared(data.assign(id="p" + data["id"]), **options)
        assert found.loc[["same", "one", "id", "half"]].isna().all(axis=None)
        assert found.loc["twin", "smd"] == math.inf
    with pytest.raises(ordfuse.OrdfuseError, match="they need by"):
        ordfuse.table_one(data, p_values=True)


def test_labels_and_p_values_reach_the_command_line(sample, tmp_path, capsys):
    sample.to_csv(file := tmp_path / "sample.csv", index=False)
    words = ["describe", str(file), "--by", "arm", "--labels", "3=Kind, by law", "--labels"]
    assert main([*words, "arm=Study arm", "--p-values", "--output", str(tmp_path / "a.html")]) == 0
    labels = {"kind": "Kind, by law", "arm": "Study arm"}
    one = ordfuse.table_one(ordfuse.read(file), "arm", labels=labels, p_values=True)
    assert one.save(tmp_path / "b.html").read_bytes() == (tmp_path / "a.html").read_bytes()
    assert "3. Kind, by law" in capsys.readouterr().out
    assert "Table one, by Study arm" in str(one)
    with pytest.raises(ordfuse.OrdfuseError, match="'knd'"):
        ordfuse.table_one(sample, labels={"knd": "Kind"})
