"""Whatever the options, all that a fit hands out describes one model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ordfuse
from golden import grids
from golden.cases import Case
from golden.pairs import covering


def takes(options):
    clashes = {"penalty", "lam", "penalty_weights", "ties", "inference"} & options.keys()
    return grids.fuse_takes(options) and not (options.get("select") == "predictive" and clashes)


MORE = {"table": [None, "tied"], "select": [*grids.FUSE["select"], "auto", "predictive"]}
PAIRS = covering(grids.FUSE | MORE, takes, seed=100)
# A sign constraint that binds in the refit, which the pairs reach only by luck.
BINDING = [
    {"loss": loss, "monotone": "increasing", "inference": "split", "lam": 0.0005, "seed": seed}
    for loss, seed in [(None, 1), ("squared", 1), ("logistic", 3)]
]


def as_param(options):
    options = {name: value for name, value in options.items() if value is not None}
    case = Case("fuse", options.pop("table", "continuous"), options)
    return pytest.param(case, id=case.name)


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-9)


def by_hand(fit, data):
    """The linear predictor from `coef` alone, once `effects()` is seen to agree with it."""
    coef, effects, merged = fit.coef, fit.effects(), fit.transform(data)
    linear = coef["Intercept"] + coef.get("x", 0) * data["x"].to_numpy()
    for name in ("grade", "dose", "age", "town"):
        own = coef[coef.index.str.startswith(f"{name}[")].to_numpy()
        if name not in fit.groups:
            linear += sum(coef.get(f"town[{x}]", 0) * (data[name] == x) for x in ("north", "west"))
            continue
        of_group = np.r_[0, own if name == "town" else own.cumsum()]
        sizes = list(map(len, fit.groups[name]))
        effect = effects[effects.predictor == name].set_index("level").effect
        same(effect[[x for group in fit.groups[name] for x in group]], of_group.repeat(sizes))
        linear += of_group[merged[name].cat.codes]
    return linear


def row_losses(case, tau, y, predicted):
    if case.options.get("loss") == "logistic":
        return -np.log(np.where(y, predicted, 1 - predicted))
    if case.options.get("loss") == "squared":
        return (y - predicted) ** 2
    return (y - predicted) * (tau - (y < predicted))


def check(case, tau, fit, reopened):
    data, logistic = case.data, case.options.get("loss") == "logistic"
    linear = by_hand(fit, data)
    predicted = pd.Series(expit(linear) if logistic else linear, data.index)
    y = data["event" if logistic else "y"]

    for model in (fit, *reopened, fit.refit, *(each.refit for each in reopened)):
        assert list(model.coef.index) == list(model.tidy().term) == list(fit.coef.index)
        same(model.coef, fit.coef)
        same(model.tidy().estimate, fit.coef)
        same(model.predict(data), predicted)
        same(model.predict(data, interval="mean").fit, predicted)
    for model in (fit, reopened[0], fit.refit):
        rows = model.diagnostics().rows
        same(model.fitted, predicted[model.fitted.index])
        same(model.residuals, (y - predicted)[model.fitted.index])
        same(rows.fitted, predicted[rows.index])
        same(rows.residual, (y - predicted)[rows.index])
    for other in reopened:
        assert other.groups == fit.groups
        for table in ("effects", "group_effects", "tidy", "glance"):
            found, expected = getattr(other, table)(), getattr(fit, table)()
            if table == "effects" and fit.record.is_shrunken and other.record.rows is None:
                assert found["unmerged"].fillna(0).eq(0).all()  # its file has no unmerged model
                found, expected = (x.loc[:, :"effect"] for x in (found, expected))
            pd.testing.assert_frame_equal(found, expected)
        same(other.loss, fit.loss)

    tidy, groups, keys = fit.tidy(), fit.group_effects(), ["predictor", "group"]
    same(groups.effect, groups[keys].merge(fit.effects().drop_duplicates(keys)).effect)
    assert not (tidy.conf_low > tidy.estimate).any() and not (tidy.conf_high < tidy.estimate).any()
    same(fit.se, tidy.std_error)
    same(np.diag(fit.cov), fit.se**2)
    same(fit.glance().loss, fit.loss)
    same(fit.refit.loss, fit.loss)
    kind = case.options.get("weights")
    if kind != "frequency" or "inference" not in case.options:  # a split divides such weights
        weights = {None: 1, "sampling": data["w"], "frequency": data["count"]}[kind]
        same(fit.loss, (weights * row_losses(case, tau, y, predicted))[rows.index].sum())


@pytest.mark.parametrize("case", [as_param(options) for options in PAIRS + BINDING])
def test_every_view_describes_the_same_model(case, tmp_path):
    fit = case.run()
    pickled = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json")
    taus = case.options.get("tau", 0.5)
    if not isinstance(taus, list):
        return check(case, taus, fit, [pickled, loaded])
    for tau in taus:
        check(case, tau, fit[tau], [pickled[tau], loaded[tau]])
        same(fit.tidy().query("tau == @tau").estimate, fit[tau].coef)
        same(fit.effects().query("tau == @tau").effect, fit[tau].effects().effect)
    each = np.column_stack([fit[tau].predict(case.data) for tau in taus])
    for model in (fit, pickled, loaded):
        same(model.predict(case.data), np.sort(each))
