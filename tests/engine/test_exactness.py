"""Both solvers against HiGHS, and every fast path against the plain one."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from problems import INTERCEPT, factor, frame_of, random_problem, solve

from ordfuse import OrdfuseError, rq

METHODS = ("simplex", "interior")


def close(expected, problem):
    return pytest.approx(expected, rel=1e-9, abs=1e-13 * (1 + abs(problem.y).mean()))


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32))
@example(3_467)  # more columns than rows, after a small pivot
@example(34_636)  # responses that differ by rounding alone
@example(34_979)  # collinear columns with one-sided costs
@example(47_500)  # a penalised column that is constant on the rows with weight
@example(132_784)  # a response that is constant but for rounding
def test_both_solvers_reach_the_objective_of_highs(seed):
    problem = random_problem(seed)
    least = problem.highs()
    for method in METHODS:
        fit = problem.fit(method)
        assert problem.objective(fit.coef) == close(least, problem)
        assert fit.objective == close(least, problem)
        assert (fit.coef * problem.signs >= 0).all()


@pytest.mark.parametrize("seed", range(8))
def test_preprocessed_fits_reach_the_objective_of_highs(seed):
    problem = random_problem(seed, rows=2_500)
    assert problem.objective(problem.fit().coef) == close(problem.highs(), problem)


def unconstrained(seed, rows=None):
    problem = random_problem(seed, rows)
    return dataclasses.replace(problem, signs=0 * problem.signs)


@pytest.mark.parametrize("seed", range(60))
def test_every_route_ends_at_the_same_vertex(seed):
    problem = unconstrained(seed, rows=[40, 6_000][seed % 2])
    plain = problem.fit("interior", shortcuts=False)
    assert not {"collapsed", "preprocessed", "warm"} & set(plain.route)
    far = np.random.default_rng(seed).normal(size=len(plain.coef))
    others = [problem.fit(method) for method in ("auto", *METHODS)]
    for fit in [*others, problem.fit(start=far), problem.fit(start=plain.coef)]:
        np.testing.assert_allclose(fit.coef, plain.coef, atol=1e-7)


@pytest.mark.parametrize("seed", range(100))
def test_a_fit_is_a_vertex(seed):
    problem = unconstrained(seed)
    fit = problem.fit("interior")
    on_fit = (abs(problem.y - problem.matrix @ fit.coef) < 1e-9) & (problem.shares > 0)
    at_zero = (fit.coef == 0) & ((problem.penalty > 0) | fit.aliased)
    equations = np.vstack([problem.matrix[on_fit], np.eye(len(fit.coef))[at_zero]])
    assert np.linalg.matrix_rank(equations) == len(fit.coef)


def sample(y, *terms):
    return frame_of([INTERCEPT, *terms], y)


@pytest.mark.parametrize("method", METHODS)
def test_of_several_medians_the_lowest_is_given_for_any_row_order(method):
    for y in itertools.permutations([1, 2, 3, 4]):
        assert solve(sample(y), 0.5, method).coef.tolist() == [2.0]


def large_sample(rounded):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, (3, 40_000), dtype=np.uint16)
    y = codes.sum(axis=0) + 2 * rng.normal(size=40_000)
    return sample(y.round() if rounded else y, *[factor(c, 5, True) for c in codes])


@pytest.mark.parametrize(
    ("step", "rounded", "options"),
    [
        ("collapsed", True, {}),
        ("preprocessed", False, {}),
        ("sharpened", False, {}),
        ("warm", False, {"start": np.r_[0.0, np.ones(12)]}),
    ],
)
def test_each_fast_path_is_taken_by_default_and_changes_nothing(step, rounded, options):
    data = large_sample(rounded)
    fast = solve(data, 0.3, **options)
    plain = solve(data, 0.3, shortcuts=False)
    assert step in fast.route
    assert step not in plain.route
    np.testing.assert_allclose(fast.coef, plain.coef, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_the_named_solver_is_the_one_that_runs(method):
    route = solve(large_sample(False), 0.5, method, shortcuts=False).route
    assert route == [method]


def test_a_fit_that_doubles_cannot_hold_is_an_error_and_not_an_answer():
    y = np.r_[1e15, np.random.default_rng(0).normal(size=200)]
    codes = np.r_[0, 1 + np.arange(200) % 2].astype(np.uint16)
    with pytest.raises(OrdfuseError, match="absurd response"):
        rq("y ~ g", {"y": y, "g": codes}, ordinal={"g": "sorted"})
