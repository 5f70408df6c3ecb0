"""The unpenalised logistic fit against statsmodels, and under separation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import linprog

from ordfuse import OrdfuseError, Regression, _core, load
from ordfuse.api.settings import prepare
from ordfuse.results import wording
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.steering import for_engine

FORMULA = "y ~ g + x"


def draw(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=rows), rng.integers(0, 4, rows)
    y = rng.random(rows) < 1 / (1 + np.exp(1 - x - 0.5 * g))
    columns = {"y": y * 1.0, "x": x, "g": np.array(list("abcd"))[g], "w": rng.integers(0, 4, rows)}
    return pd.DataFrame(columns)


SEARCH = ["choose_lambda", "polish", "join_separated", "design_test", "add_steps"]


def logistic(data, formula=FORMULA, allow_separation=False, **options):
    """The unmerged model behind a logistic `fuse`, with no search before it."""
    frame, (settings,), _ = prepare(
        "fuse", formula, data, options | {"loss": "logistic", "penalize": "all"}
    )
    with wording.explained(frame.spec):
        request = for_engine(frame.spec, settings)
        (fused,) = _core.fuse(frame.engine, None, [request | {"tuning": {"skip": SEARCH}}])
        engine = fused.unmerged()
    record = RegressionRecord.of(engine, frame, settings, "unmerged")
    if record.estimate.separation and not allow_separation:
        raise wording.refusal(record.estimate.separation, frame.spec)
    return Regression(record)


def glm(data, fit_options=None, **options):
    model = smf.glm(FORMULA, data, family=sm.families.Binomial(), **options)
    return model.fit(tol=1e-13, **(fit_options or {}))


def test_agrees_with_statsmodels():
    data = draw()
    fit, peer = logistic(data), glm(data)
    expected = np.column_stack([peer.params, peer.bse, peer.tvalues, peer.pvalues, peer.conf_int()])
    assert_allclose(fit.tidy().drop(columns="term"), expected, rtol=1e-7)
    figures = fit.glance().loc[0, ["deviance", "null_deviance", "aic", "bic"]]
    assert_allclose(figures, [peer.deviance, peer.null_deviance, peer.aic, peer.bic_llf])
    bounds = peer.get_prediction(data).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]]
    assert_allclose(fit.predict(data, "mean")[["fit", "lower", "upper"]], bounds, rtol=1e-7)
    rows, influence = fit.diagnostics().rows, peer.get_influence()
    assert_allclose(rows["leverage"], influence.hat_matrix_diag, rtol=1e-7)
    assert_allclose(rows["cooks_distance"], influence.cooks_distance[0], rtol=1e-6)
    with pytest.raises(OrdfuseError, match="interval='mean'"):
        fit.predict(data, "observation")


def test_frequency_weights_are_repeated_rows():
    data = draw()
    fit = logistic(data, weights="w", weight_kind="frequency")
    repeated = logistic(data.loc[data.index.repeat(data["w"])])
    assert_frame_equal(fit.tidy(), repeated.tidy(), rtol=1e-8)
    assert_frame_equal(fit.glance(), repeated.glance(), rtol=1e-8)
    assert_frame_equal(fit.diagnostics().tests, repeated.diagnostics().tests, rtol=1e-8)
    cooks = repeated.diagnostics().rows["cooks_distance"]
    assert_allclose(fit.diagnostics().rows["cooks_distance"].loc[cooks.index], cooks)


def test_sampling_weights_get_a_sandwich_whatever_their_scale():
    data = draw()
    counted = data[data["w"] > 0]
    peer = glm(counted, {"cov_type": "HC0"}, var_weights=counted["w"])
    fit = logistic(data.assign(w=data["w"] * 1e6), weights="w")
    assert_allclose(fit.se, peer.bse * np.sqrt(len(counted) / (len(counted) - 5)), rtol=1e-7)


@pytest.mark.parametrize("ordinal", [None, {"g": list("abcd")}])
@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_with_one_outcome_is_named(level, ordinal, tmp_path):
    data = draw()
    data.loc[data["g"] == level, "y"] = 0
    with pytest.raises(OrdfuseError, match=f"only one outcome where g = '{level}',"):
        logistic(data, ordinal=ordinal)

    limit = logistic(data, ordinal=ordinal, allow_separation=True)
    rest = logistic(data[data["g"] != level], ordinal=ordinal)
    assert_allclose(limit.tidy().iloc[-1, 1:].astype(float), rest.tidy().iloc[-1, 1:].astype(float))
    assert limit.coef.isna().equals(limit.se.isna())
    limit.save(tmp_path / "model.json")
    saved = load(tmp_path / "model.json")
    for fit in (limit, saved, pickle.loads(pickle.dumps(limit))):
        found = fit.predict(data, "mean")
        assert found["fit"].isna().equals(data["g"] == level)
        assert_allclose(found["upper"].dropna(), rest.predict(interval="mean")["upper"])
        assert f"g = '{level}'" in fit.summary()


def test_separation_by_a_number_and_a_constant_response():
    data = draw()
    with pytest.raises(OrdfuseError, match="without fail in 400 rows"):
        logistic(data.assign(y=data["x"] > 0.2), allow_separation=True)
    with pytest.raises(OrdfuseError, match="y has only one outcome, so"):
        logistic(data.assign(w=data["y"]), weights="w")


def test_a_far_out_row_is_not_separation():
    data = draw()
    expected = logistic(data.drop(0)).coef
    data.loc[0, ["x", "y"]] = [1e7, 1]
    assert_allclose(logistic(data).coef, expected, rtol=1e-6)


def test_separation_is_found_exactly_where_a_linear_program_finds_it():
    verdicts = []
    for seed in range(150):
        data = draw(rows=10 + seed % 30, seed=seed)
        design = np.column_stack([pd.get_dummies(data["g"], dtype=float), data["x"]])
        signed = design * (2 * data[["y"]].to_numpy() - 1)
        best = linprog(-signed.sum(axis=0), -signed, np.zeros(len(data)), bounds=(-1, 1))
        verdicts.append(-best.fun > 1e-7)
        if verdicts[-1]:
            with pytest.raises(OrdfuseError, match="infinite"):
                logistic(data)
        else:
            assert_allclose(design.T @ logistic(data).residuals, 0, atol=1e-9)
    assert 30 < sum(verdicts) < 120


def test_a_flat_likelihood_is_an_error_and_never_passes_as_aliasing():
    """Level b's log odds lie anywhere between its two rows, 400 apart on that scale."""
    data = draw().assign(g="a")
    data.loc[:1, ["g", "x", "y"]] = [["b", -150, 0], ["b", 250, 1]]
    with pytest.raises(OrdfuseError, match="did not converge"):
        logistic(data.assign(g=data["g"].map({"a": "b", "b": "a"})))
