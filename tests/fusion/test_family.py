"""Each loss and penalty against an independent solution of the same problem."""

import itertools
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn.linear_model import Lasso

import ordfuse
import real_tables

ROWS = 400
FORMULA = "y ~ a + b + c"


def draw(seed, size=0.4, binary=False):
    """A table of three five-level ordinals, and its twelve step columns."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 5, (3, ROWS))
    steps = np.hstack([column[:, None] >= np.arange(1, 5) for column in codes]) * 1.0
    signal = (steps - steps.mean(axis=0)) @ (size * rng.choice([0, 0, 0.5, 1, -1], 12))
    y = signal + rng.logistic(size=ROWS) > 0 if binary else signal + rng.normal(size=ROWS)
    ordinals = {name: pd.Categorical(c, ordered=True) for name, c in zip("abc", codes, strict=True)}
    return pd.DataFrame({"y": y * 1.0, **ordinals}), steps


def with_ones(steps):
    return np.c_[np.ones(len(steps)), steps]


def sse(columns, y):
    return ((y - columns @ np.linalg.lstsq(columns, y, rcond=None)[0]) ** 2).sum()


def kept_steps(fit):
    return fit.boundaries().kept.to_numpy()


@pytest.mark.parametrize("lam", [1e-4, 0.005, 0.05])
def test_squared_lasso_reaches_scikit_learn(lam):
    table, steps = draw(1)
    peer = Lasso(lam, tol=1e-14, max_iter=100_000).fit(steps, table.y)
    least = ((table.y - peer.predict(steps)) ** 2).mean() / 2 + lam * abs(peer.coef_).sum()
    ours = ordfuse.fuse(FORMULA, table, loss="squared", penalty="lasso", lam=lam).penalized
    assert ours.objective == pytest.approx(least, rel=1e-10)
    np.testing.assert_allclose(ours.coef.iloc[1:], peer.coef_, atol=1e-8)


@pytest.mark.r("glmnet")
def test_logistic_lasso_reaches_glmnet(tmp_path):
    table, steps = draw(2, size=1.0, binary=True)
    np.savetxt(tmp_path / "table", np.c_[table.y, steps])
    lams = [0.03, 0.005, 0.0005]
    script = """d <- as.matrix(read.table("table")); lams <- as.numeric(commandArgs(TRUE))
    fit <- glmnet::glmnet(d[, -1], d[, 1], "binomial", lambda = lams, standardize = FALSE,
                          thresh = 1e-16)
    write.table(t(as.matrix(coef(fit))), "coef", row.names = FALSE, col.names = FALSE)"""
    subprocess.run(["Rscript", "-e", script, *map(str, lams)], cwd=tmp_path, check=True)
    for lam, coef in zip(lams, np.loadtxt(tmp_path / "coef"), strict=True):
        odds = with_ones(steps) @ coef
        least = (np.logaddexp(0, odds) - table.y * odds).mean() + lam * abs(coef[1:]).sum()
        ours = ordfuse.fuse(FORMULA, table, loss="logistic", penalty="lasso", lam=lam).penalized
        assert ours.objective == pytest.approx(least, rel=1e-8)


def test_ridge_equals_its_closed_form():
    table, steps = draw(3)
    x, lam = with_ones(steps), 0.05
    penalty = 2 * lam * np.diag([0.0] + [1.0] * 12)
    expected = np.linalg.solve(x.T @ x / ROWS + penalty, x.T @ table.y / ROWS)
    fit = ordfuse.fuse(FORMULA, table, loss="squared", penalty="ridge", lam=lam)
    np.testing.assert_allclose(fit.penalized.coef, expected, atol=1e-11)
    np.testing.assert_allclose(fit.predict(table), x @ expected, atol=1e-11)


def test_logistic_ridge_has_no_gradient_left():
    table, steps = draw(3, size=1.0, binary=True)
    x, lam = with_ones(steps), 0.01
    coef = ordfuse.fuse(FORMULA, table, loss="logistic", penalty="ridge", lam=lam).penalized.coef
    gradient = x.T @ (special.expit(x @ coef) - table.y) / ROWS + 2 * lam * np.r_[0, coef.iloc[1:]]
    np.testing.assert_allclose(gradient, 0, atol=1e-10)


# On these draws the default search stops short of the best subset.
@pytest.mark.parametrize(("seed", "select"), [(116, "bic"), (0, "aic"), (18, "ebic"), (7, "aic")])
def test_the_best_subset_equals_brute_force(seed, select):
    table, steps = draw(seed, size=0.25)
    price = {"aic": 2, "bic": np.log(ROWS), "ebic": np.log(ROWS * 12)}[select]

    def score(kept):
        error = sse(with_ones(steps[:, list(kept)]), table.y.to_numpy())
        return ROWS * np.log(error / ROWS) + price * sum(kept)

    best = min(itertools.product([False, True], repeat=12), key=score)
    fit = ordfuse.fuse(FORMULA, table, loss="squared", penalty="subset", select=select)
    assert tuple(kept_steps(fit)) == best


@pytest.mark.parametrize("seed", range(3))
def test_the_best_median_subset_has_the_least_loss_of_its_size(seed):
    table, steps = draw(seed)
    fit = ordfuse.fuse("y ~ a + b", table, penalty="subset", select="aic")
    columns = pd.DataFrame(steps[:, :8]).add_prefix("s").assign(y=table.y)
    choices = itertools.combinations(columns.columns[:8], kept_steps(fit).sum())
    losses = [ordfuse.rq(" + ".join(["y ~ 1", *names]), columns).loss for names in choices]
    assert fit.refit.loss == pytest.approx(min(losses), rel=1e-12)


@pytest.mark.parametrize(("tau", "lam"), [(0.5, 0.0), (0.2, 0.002), (0.9, 0.01)])
def test_monotone_quantile_fits_reach_highs(tau, lam):
    table, steps = draw(4)
    x, slack = with_ones(steps), np.eye(ROWS)
    prices = np.r_[0, np.full(12, lam)]
    rising = [(0, None)] * 5 + [(0, 0)] * 4 + [(0, None)] * 4
    falling = [(0, None)] + [(0, 0)] * 4 + [(0, None)] * 8
    least = optimize.linprog(
        np.r_[prices, prices, np.full(ROWS, tau / ROWS), np.full(ROWS, (1 - tau) / ROWS)],
        A_eq=np.c_[x, -x, slack, -slack],
        b_eq=table.y,
        bounds=rising + falling + [(0, None)] * (2 * ROWS),
    ).fun
    monotone = {"a": "increasing", "b": "decreasing"}
    fit = ordfuse.fuse(FORMULA, table, tau=tau, penalty="lasso", lam=lam, monotone=monotone)
    assert fit.penalized.objective == pytest.approx(least, rel=1e-9)
    effects = fit.effects().groupby("predictor", observed=True).effect
    assert effects.get_group("a").is_monotonic_increasing
    assert effects.get_group("b").is_monotonic_decreasing


@pytest.mark.parametrize("loss", ["quantile", "squared", "logistic"])
def test_scad_leaves_a_large_step_unshrunk_where_the_lasso_does_not(loss):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, 2_000)
    y = 3.0 * (codes >= 2) - 1.5 + rng.logistic(size=2_000)
    table = pd.DataFrame({"a": pd.Categorical(codes, ordered=True), "y": y})
    if loss == "logistic":
        table["y"] = y > 0
    scad, lasso = (
        ordfuse.fuse("y ~ a", table, loss=loss, penalty=penalty, lam=0.02)
        for penalty in ("scad", "lasso")
    )
    assert scad.groups == {"a": [[0, 1], [2, 3]]}
    assert scad.penalized.coef.iloc[2] == pytest.approx(scad.coef.iloc[1], abs=0.01)
    assert lasso.penalized.coef.iloc[2] < scad.coef.iloc[1] - 0.05  # 4 lam for the squared loss


def test_sic_is_the_least_on_a_fine_grid_of_penalised_fits():
    table, _ = draw(8)

    def sic(lam):
        fit = ordfuse.fuse(FORMULA, table, lam=lam).penalized
        steps = fit.coef.iloc[1:] != 0
        loss = ROWS * (fit.objective - lam * (fit.weights * abs(fit.coef)).iloc[1:][steps].sum())
        return ROWS * np.log(loss) + steps.sum() * np.log(ROWS) / 2

    chosen = ordfuse.fuse(FORMULA, table, select="sic").lam
    least = min(map(sic, np.geomspace(1e-5, 0.2, 40)))
    assert sic(chosen) <= least + 0.5 < sic(ordfuse.fuse(FORMULA, table).lam)


def test_on_rent_our_districts_score_at_least_as_well_as_smurfs():
    rent = real_tables.real("rent").astype({"area": "category"})
    published = real_tables.source("rent")["published_clusters"]["clusters"]
    binary = ["warm", "central", "tiles", "bathextra", "kitchen"]
    formula = "rentm ~ " + " + ".join([*published, *binary])
    options = {"loss": "squared", "merge_nominal": ["area"], "penalize": "all", "select": "ebic"}
    fit = ordfuse.fuse(formula, rent, **options)

    merged = rent.copy()
    for name, groups in published.items():
        group_of = {level: f"g{index}" for index, group in enumerate(groups) for level in group}
        merged[name] = rent[name].astype(object).map(group_of)
    theirs = ordfuse.ols(formula + " - bathextra", merged)
    assert theirs.loss == pytest.approx(7737.418, abs=5e-4)

    def score(model, districts):
        rows, steps = len(rent), len(model.coef) - 1
        searched = steps * np.log(57) + 2 * np.log(special.stirling2(25, districts))
        return rows * np.log(model.loss / rows) + steps * np.log(rows) + searched

    ours = score(fit.refit, len(fit.groups["area"]))
    assert fit.glance().score.item() == pytest.approx(ours)
    assert ours <= score(theirs, len(published["area"]))
