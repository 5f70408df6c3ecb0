"""`keep` and `min_rows`."""

import itertools

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse import OrdfuseError

FORMULA = "y ~ school + income + age + sex + z"
BINS = {"age": [30, 40, 50, 60]}
WAYS = [
    {},
    {"select": "cv"},
    {"select": "predictive"},
    {"select": "sic"},
    {"lam": 0.002},
    {"loss": "squared", "penalty": "subset"},
    {"inference": "split"},
    {"penalize": "all", "monotone": {"school": "increasing"}},
]


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_kept_boundaries_stay(survey, options):
    keep = {"income": "all", "age": [30, "60+"], "school": "primary"}
    kept = ordfuse.fuse(FORMULA, survey, bins=BINS, keep=keep, **options).boundaries()
    kept = set(kept.upper[kept.kept])
    assert kept >= {2, 3, 10, "30 to <40", "60+", "primary", "secondary", "50 to <60"}


def test_a_whole_predictor_is_fitted_as_if_it_had_no_order(survey):
    fit = ordfuse.fuse(FORMULA, survey, bins=BINS, keep={"income": "all"})
    plain = ordfuse.fuse(FORMULA, survey.astype({"income": str}), bins=BINS)
    assert fit.loss == pytest.approx(plain.loss)
    assert "income is kept whole" in fit.summary()


def test_a_confounder_that_is_kept_does_not_drop_out(survey):
    table = survey.assign(noise=np.random.default_rng(1).normal(size=len(survey)))
    fit = ordfuse.fuse("y ~ school + noise", table, penalize="all", keep={"noise": "all"})
    assert fit.dropped_out == []


def test_a_boundary_below_an_empty_level_is_the_one_across_it(survey):
    order = {"income": [1, 2, 2.5, 3, 10]}
    fit = ordfuse.fuse("y ~ income", survey, ordinal=order, keep={"income": [2.5]})
    assert fit.groups["income"] == [[1, 2], [3, 10]]


def uneven(seed, rows=900):
    rng = np.random.default_rng(seed)
    codes = rng.choice(8, rows, p=rng.dirichlet(np.full(8, 3.0)))
    y = rng.normal(size=8)[codes] + rng.normal(size=rows)
    return pd.DataFrame({"y": y, "school": pd.Categorical(codes, ordered=True)})


@pytest.mark.parametrize("options", [*WAYS, {"merge_nominal": ["school"]}], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_no_group_is_smaller_than_asked(seed, options):
    table = uneven(seed)
    fit = ordfuse.fuse("y ~ school", table, min_rows=150, **options)
    assert fit.group_effects().n.min() >= 150
    assert fit.transform(table).school.value_counts().min() >= 150


@pytest.mark.parametrize("seed", range(6))
def test_the_best_subset_is_the_best_of_those_that_are_large_enough(seed):
    table = uneven(seed)
    codes, rows = table.school.cat.codes, len(table)
    steps = int(codes.max())

    def score(kept):
        groups = table.y.groupby(np.r_[0, np.cumsum(kept)][codes])
        squares = ((table.y - groups.transform("mean")) ** 2).sum()
        is_allowed = groups.size().min() >= 150
        return rows * np.log(squares) + sum(kept) * np.log(rows * steps) if is_allowed else np.inf

    fit = ordfuse.fuse("y ~ school", table, loss="squared", penalty="subset", min_rows=150)
    assert tuple(fit.boundaries().kept) == min(itertools.product([0, 1], repeat=steps), key=score)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["school"]}, "must be a dict"),
        ({"keep": {"shool": "all"}}, "Did you mean 'school'"),
        ({"keep": {"school": ["colege"]}}, "no level 'colege'.*'college'"),
        ({"keep": {"school": ["none"]}}, "no boundary.*level above it"),
        ({"keep": {"sex": ["m"]}}, "no order"),
        ({"keep": {"sex": "all"}, "merge_nominal": ["sex"]}, "keep and merge_nominal"),
        ({"keep": {"school": "all"}, "min_rows": 400}, "min_rows=400 cannot be met.*'none'"),
        ({"min_rows": 2000}, "cannot be met: 'school' has 1,500 rows"),
        ({"min_rows": -1}, "whole number"),
        ({"min_rows": 9, "loss": "squared", "penalty": "ridge"}, "does not go with min_rows"),
        ({"min_rows": 9, "tau": [0.3, 0.6], "share_groups": True}, "share_groups"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(survey, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.fuse(FORMULA, survey, bins=BINS, **options)
