"""Levels, bins, missing rows and weights, from the table to the codes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ordfuse import OrdfuseError
from ordfuse.model import apply, learn
from ordfuse.options import Columns


def build(x, formula="y ~ x", **options):
    return learn(formula, pd.DataFrame({"y": np.arange(len(x)), "x": x}), Columns(**options))


def codes(spec, x):
    design = apply(spec, pd.DataFrame({"x": x})).design
    return design.times(np.r_[0.0, np.ones(spec.columns - 1)]).tolist()


def test_text_is_nominal_until_it_is_given_an_order():
    text = ["low", "high", "mid"]
    assert build(text).spec.terms[1].kind == "nominal"
    spec = build(text, ordinal={"x": ["low", "mid", "high"]}).spec
    assert spec.terms[1].kind == "ordinal"
    assert codes(spec, text) == [0, 2, 1]
    with pytest.raises(OrdfuseError, match=r"numeric value.*'low'"):
        build(text, ordinal={"x": "sorted"})


def test_sorted_means_by_number_also_for_text():
    assert build(["10", "2", "1", "11"], ordinal=["x"]).spec.variables["x"].levels == [
        "1", "2", "10", "11",
    ]  # fmt: skip
    assert build([3.0, np.nan, 1.0], ordinal={"x": "sorted"}).spec.variables["x"].labels == [
        "1",
        "3",
    ]


def test_an_order_given_as_text_matches_numbers():
    assert codes(build([1, 2, 3], ordinal={"x": ["3", "2", "1"]}).spec, [1.0, 3.0]) == [2, 0]


def test_labels_stay_as_they_are():
    labels = ["a, b", "$5 [x]", "<b>", 'say "é"', "高中", "None", "NA"]
    frame = build(labels, ordinal={"x": labels})
    assert frame.spec.variables["x"].levels == labels
    assert frame.spec.dropped == {}


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (["a", "Refused"], {"ordinal": {"x": ["a", "b"]}}, "'x'.*lacks: 'Refused'"),
        (["a", "b"], {"ordinal": {"x": ["a", "b", "a"]}}, "repeats 'a'"),
        (["a", "b"], {"ordinal": {"x": {"a", "b"}}}, "must be a list"),
        (["a", "b"], {"ordinal": {"xx": ["a", "b"]}}, "Did you mean 'x'"),
        ([1.0, np.inf], {}, "'x' is infinite in 1 row"),
        ([1.0, np.inf], {"bins": {"x": [2]}}, "'x' is infinite"),
        ([1.0, 0.0], {"formula": "y ~ log(x)"}, r"log\(x\).*'x'"),
        ([1.0, -1.0], {"formula": "log(x) ~ y"}, r"log\(x\).*'x'"),
        ([1.0, 2.0], {"formula": "y ~ log(x)", "bins": {"x": [2]}}, "only inside"),
        ([1.0, -1.0], {"formula": "y ~ I(log(x) > 0)"}, "undefined in 1 row"),
        ([1.0, np.inf], {"formula": "y ~ I(1 / x)"}, "'x' is infinite"),
        ([2**60, 2**60 + 1], {"formula": "y ~ C(x)"}, "as text"),
        (["a", "b"], {"formula": "x ~ y"}, "response 'x' must be numeric"),
        ([np.nan, np.nan], {}, "no complete rows.*'x' in 2"),
        ([], {}, "no rows"),
        ([1.0, -1.0], {"formula": "y ~ 1", "weights": "x"}, "'x' are negative"),
        ([0.0, 0.0], {"formula": "y ~ 1", "weights": "x"}, "0 in every"),
        ([1.5, 1.0], {"weights": "x", "weight_kind": "frequency"}, "whole counts"),
        ([1.5, 2.5, "n/a", 3.5], {}, "also the text 'n/a'"),
        (["1.5", "2.5"], {}, "stored as text"),
        ([[1], [2]], {}, "single numbers or labels"),
        (pd.to_datetime(["2020-01-01", "2021-01-01"]), {}, "dates"),
        (["Jan", "Feb"], {"formula": "y ~ 1", "time": "x"}, "time column 'x'"),
        ([f"id{row}" for row in range(1001)], {}, "1,001 levels, and the limit is 1,000"),
        ([1.0, 2.0], {"bins": {"x": [2, 1]}}, "must increase"),
        ([1.0, 2.0], {"bins": {"x": 4}}, "list of cut points"),
        ([1.0, 2.0], {"bins": {"x": {"width": 1e-300}}}, "more than 1,000 bins"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(OrdfuseError, match=message):
        build(x, **options)


def test_a_stray_cell_in_an_incomplete_row_still_makes_no_factor():
    with pytest.raises(OrdfuseError, match="also the text '-'"):
        learn("y ~ x", {"y": [1, 2, 3, None], "x": ["1", "2", "3", "-"]})


def test_a_column_may_be_called_intercept():
    spec = learn("y ~ .", {"y": [1, 2], "Intercept": [3, 5]}).spec
    assert spec.column_names == ["(Intercept)", "Intercept"]


@pytest.mark.parametrize("x", [[], [None], [np.nan, np.nan]], ids=str)
def test_new_rows_may_all_be_incomplete(x):
    rows = apply(build(["a", "b"]).spec, {"x": x})
    assert np.isnan(rows.expand(rows.design.times(np.ones(2)))).tolist() == [True] * len(x)


def test_a_huge_interaction_is_refused():
    rows = np.arange(900)
    table = pd.DataFrame({"y": rows, "a": rows, "b": rows, "c": rows})
    with pytest.raises(OrdfuseError, match=r"limit.*a:b:c"):
        learn("y ~ C(a)*C(b)*C(c)", table)


def test_two_columns_with_one_name_matter_only_if_used():
    table = pd.DataFrame([[1.0, 2.0, 3.0, 4.0]], columns=["y", "x", "z", "z"])
    assert learn("y ~ x", table).rows == 1
    with pytest.raises(OrdfuseError, match="more than one column named 'z'"):
        learn("y ~ z", table)


@pytest.mark.parametrize(
    ("rule", "labels", "counts"),
    [
        ([20, 30], ["<20", "20 to <30", "30+"], [10, 10, 20]),
        ([-np.inf, 20.5, np.inf], ["<20.5", "20.5+"], [11, 29]),
        ({"width": 20}, ["<20", "20 to <40", "40+"], [10, 20, 10]),
        ("quantiles:4", ["<20", "20 to <30", "30 to <40", "40+"], [10] * 4),
    ],
)
def test_bins_are_closed_on_the_left_and_open_at_the_ends(rule, labels, counts):
    spec = build(np.arange(10, 50), bins={"x": rule}).spec
    assert (spec.variables["x"].labels, list(spec.variables["x"].counts)) == (labels, counts)
    assert codes(spec, [-1e9, 1e9]) == [0, len(labels) - 1]
    assert apply(spec, {"x": [9, 10, 49, 50]}).outside.tolist() == [True, False, False, True]


def test_who_classes():
    spec = build([18.4, 18.5, 25, 30, 35, 40], bins={"x": "who"}).spec
    assert spec.variables["x"].counts == (1,) * 6
    assert spec.variables["x"].labels[1] == "normal (18.5 to <25)"


def test_cut_points_are_round():
    assert build([0.05, 0.35], bins={"x": "width:0.1"}).spec.variables["x"].cuts == (0.1, 0.2, 0.3)
    halves = build([1.111, 2.222, 3.333, 4.444], bins={"x": {"quantiles": 2}})
    assert halves.spec.variables["x"].cuts == (3.0,)


def test_quantile_bins_count_frequency_weights_as_rows():
    table = pd.DataFrame({"y": 0.0, "x": np.arange(8.0), "w": [9, 1, 0, 3, 1, 1, 2, 7]})
    bins = {"x": {"quantiles": 3}}
    weighted = learn("y ~ x", table, Columns(bins=bins, weights="w", weight_kind="frequency"))
    repeated = learn("y ~ x", table.loc[table.index.repeat(table.w)], Columns(bins=bins))
    assert weighted.spec.variables == repeated.spec.variables
    assert weighted.nobs == repeated.nobs == 24


def test_an_empty_level_belongs_to_a_group_only_from_inside():
    spec = build(list("bdf"), ordinal={"x": list("abcdefg")}).spec
    assert spec.variables["x"].empty == list("aceg")
    assert spec.column_names == ["Intercept", "x[d vs b]", "x[f vs d]"]
    merged = spec.merged([[0, 1], [0, 0, 1]])
    assert merged.column_names == ["Intercept", "x[f vs b to d]"]
    assert codes(merged, list("bcdf")) == [0, 0, 0, 1]
    for model, level in [(spec, "c"), (merged, "a"), (merged, "e"), (merged, "g")]:
        with pytest.raises(OrdfuseError, match=f"no rows with 'x' at '{level}'"):
            codes(model, [level])


def test_new_levels_are_matched_by_label():
    spec = build(pd.Categorical(list("abc"), ordered=True)).spec
    assert codes(spec, pd.Categorical(["c", "a"], ["unused", "c", "a"], ordered=True)) == [2, 0]
    with pytest.raises(OrdfuseError, match="never saw: 'd'"):
        codes(spec, ["a", "d"])


def test_an_unseen_combination_is_an_error():
    table = pd.DataFrame({"y": [1, 2, 3], "a": list("ppq"), "b": list("uvu")})
    with pytest.raises(OrdfuseError, match="a = 'q' and b = 'v'"):
        apply(learn("y ~ a*b", table).spec, {"a": ["q"], "b": ["v"]})


def test_missing_rows_go_together_and_are_counted_by_column():
    table = pd.DataFrame(
        {
            "y": [None, 2, 3, 4, 5, 6, 7],
            "x": pd.array([None, None, 1, 2, 3, 4, 5], dtype="Int64"),
            "w": [1, 1, None, 1, 1, 1, 1],
            "g": ["a", "a", "a", None, "z", "c", "z"],
            "other": np.nan,
        },
        index=list("aabbccd"),
    )
    frame = learn("y ~ x", table, Columns(weights="w", cluster="g"))
    assert frame.spec.dropped == {"y": 1, "x": 2, "w": 1, "g": 1}
    assert (frame.spec.dropped_rows, list(frame.index)) == (4, list("ccd"))
    assert frame.clusters.tolist() == [1, 0, 1]
    new = apply(frame.spec, table)
    np.testing.assert_array_equal(
        new.expand(new.design.times(np.array([0.0, 1.0]))), table.x.astype(float)
    )


def test_a_level_with_only_weightless_rows_is_empty():
    table = pd.DataFrame({"y": [1, 2, 3, 4], "x": list("aabc"), "w": [1, 0, 0, 2.5]})
    frame = learn("y ~ x", table, Columns(weights="w"))
    assert frame.spec.variables["x"].empty == ["b"]
    assert (list(frame.index), frame.nobs) == ([0, 1, 3], 2)


def test_the_frame_and_the_table_are_independent():
    table = pd.DataFrame(
        {"y": [1.0, 2.0], "x": [3.0, 4.0], "w": [1.0, 2.0], "o": pd.Categorical(["a", "b"])}
    )
    before = table.copy()
    frame = learn("y ~ x + o", table, Columns(weights="w"))
    pd.testing.assert_frame_equal(table, before)
    table.iloc[0] = [9.0, 9.0, 9.0, "b"]
    for kept in (frame, pickle.loads(pickle.dumps(frame))):
        assert kept.table().to_dict("list") == before[["y", "x", "o"]].to_dict("list")
        assert kept.raw_table().to_dict("list") == before[["y", "x", "o"]].to_dict("list")
        assert kept.weights.tolist() == [1.0, 2.0]
        assert kept.design.times(np.array([0.0, 1.0, 10.0])).tolist() == [3.0, 14.0]


def test_polars_and_arrow_match_pandas():
    plain = {
        "y": [1, 2, None, 4, 5],
        "t": ["b", "a", "a", None, "a"],
        "f": [True, False] * 2 + [None],
    }
    order, values = ["lo", "mid", "hi"], ["hi", "lo", "mid", None, "lo"]
    table = pd.DataFrame(plain).assign(o=pd.Categorical(values, order, ordered=True))
    polars = pl.DataFrame(plain).with_columns(o=pl.Series(values, dtype=pl.Enum(order)))
    expected = learn("y ~ .", table)
    assert expected.spec.variables["o"].ordered
    for other in (polars, polars.lazy(), pa.Table.from_pandas(table)):
        frame = learn("y ~ .", other)
        assert frame.spec == expected.spec
        pd.testing.assert_frame_equal(frame.table(), expected.table())
    unordered = polars.with_columns(pl.col("t").cast(pl.Categorical))
    assert not learn("y ~ t", unordered).spec.variables["t"].ordered
