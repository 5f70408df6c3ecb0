"""`fuse_model`, against `fuse` and against each package's own fit to the true groups."""

import pickle

import lifelines
import numpy as np
import pandas as pd
import pyfixest
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import ordfuse
import realistic
from ordfuse import OrdfuseError, fuse_model

GRADES = ["a]", "b: [T.c]", "noise", "d + e", "高"]
TRUE = {"grade": [GRADES[:2], GRADES[2:]], "noise": [[1, 2, 3, 4]]}


@pytest.fixture(scope="module")
def table():
    """Grade steps up at its third level, and noise has no effect."""
    rng, rows = np.random.default_rng(0), 900
    codes, site = rng.integers(0, 5, rows), rng.integers(0, 30, rows)
    linear = 1.5 * (codes >= 2) + 0.5 * (z := rng.normal(size=rows))
    return pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(codes, GRADES, ordered=True),
            "noise": pd.Categorical(rng.integers(1, 5, rows), ordered=True),
            "upper": 1.0 * (codes >= 2),
            "z": z,
            "site": site,
            "y": linear + rng.normal(size=30)[site] + rng.normal(size=rows),
            "rating": np.digitize(linear + rng.logistic(size=rows), [-0.5, 0.5, 1.5]),
            "ill": 1 * (linear + rng.logistic(size=rows) > 0.5),
            "visits": rng.poisson(np.exp(linear)),
            "days": rng.exponential(np.exp(-linear)),
            "died": 1 * (rng.random(rows) < 0.8),
        },
        index=rng.permutation(rows) + 5000,
    )


def ols(formula, **options):
    return lambda t: smf.ols(formula, t).fit(**options)


def _ordered(x, t, distr="logit"):
    return OrderedModel.from_formula(f"rating ~ {x}", t, distr=distr).fit(method="bfgs", disp=0)


def _survival(kind, x, t, **options):
    return kind().fit(t, "days", "died", formula=x, **options)


# Each with its column of ratios, given the right side and a table.
MODELS = {
    "least squares": (None, lambda x, t: smf.ols(f"y ~ {x}", t).fit()),
    "clusters": (
        None,
        lambda x, t: smf.ols(f"y ~ {x}", t).fit(cov_type="cluster", cov_kwds={"groups": t.site}),
    ),
    "mixed": (None, lambda x, t: smf.mixedlm(f"y ~ {x}", t, groups="site").fit()),
    "quantile": (None, lambda x, t: smf.quantreg(f"y ~ {x}", t).fit()),
    "logit": ("odds_ratio", lambda x, t: smf.logit(f"ill ~ {x}", t).fit(disp=0)),
    "gee": (
        "odds_ratio",
        lambda x, t: smf.gee(f"ill ~ {x}", "site", t, family=sm.families.Binomial()).fit(),
    ),
    "poisson": (
        "rate_ratio",
        lambda x, t: smf.glm(f"visits ~ {x}", t, family=sm.families.Poisson()).fit(),
    ),
    "cloglog": (
        None,
        lambda x, t: smf.glm(
            f"ill ~ {x}", t, family=sm.families.Binomial(sm.families.links.CLogLog())
        ).fit(),
    ),
    "ordinal": ("odds_ratio", _ordered),
    "ordinal probit": (None, lambda x, t: _ordered(x, t, "probit")),
    "phreg": ("hazard_ratio", lambda x, t: smf.phreg(f"days ~ {x}", t, status="died").fit()),
    "cox": ("hazard_ratio", lambda x, t: _survival(lifelines.CoxPHFitter, x, t)),
    "cox, clusters": (
        "hazard_ratio",
        lambda x, t: _survival(lifelines.CoxPHFitter, x, t, cluster_col="site", strata="ill"),
    ),
    "weibull": ("time_ratio", lambda x, t: _survival(lifelines.WeibullAFTFitter, x, t)),
    "feols": (None, lambda x, t: pyfixest.feols(f"y ~ {x} | site", t, vcov={"CRV1": "site"})),
    "fepois": ("rate_ratio", lambda x, t: pyfixest.fepois(f"visits ~ {x} | site", t)),
}


def _of_upper(model):
    """The estimate and the standard error of the true step, as the package reports them."""
    if hasattr(model, "params_"):
        pair = model.params_, model.standard_errors_
        return [x[x.index.get_level_values("covariate") == "upper"].item() for x in pair]
    if hasattr(model, "coef"):
        return model.coef()["upper"], model.se()["upper"]
    at = model.model.exog_names.index("upper")
    return np.asarray(model.params)[at], np.asarray(model.bse)[at]


@pytest.mark.parametrize("name", MODELS)
def test_each_model_gives_its_own_fit_to_the_true_groups(table, name):
    ratio, fit_with = MODELS[name]
    fit = fuse_model(lambda t: fit_with("grade + noise + z", t), table)
    assert fit.groups == TRUE
    estimate, error = _of_upper(own := fit_with("upper + z", table))
    assert type(fit.model) is type(own)
    step = fit.tidy().iloc[0]
    assert step["estimate"] == pytest.approx(estimate, rel=1e-6)
    assert error * (1 - 1e-6) <= step["std_error"] <= 1.05 * error
    effects = fit.group_effects()
    assert [x for x in effects if x.endswith("_ratio")] == [ratio] * bool(ratio)
    assert list(effects["n"]) == [*table["upper"].value_counts().sort_index(), len(table)]
    assert "noise: dropped out" in fit.summary()


@pytest.mark.parametrize("study", ["correlated", "trend", "faint"])
def test_least_squares_gives_the_groups_verdicts_and_intervals_of_fuse(study):
    draw = realistic.study(study, 0)
    ours = ordfuse.fuse(draw.formula, draw.frame, loss="squared")
    theirs = fuse_model(ols(draw.formula), draw.frame)
    assert theirs.groups == ours.groups
    pd.testing.assert_frame_equal(theirs.shapes(), ours.shapes())
    ranges = ["kept", "step", "unmerged", "conf_low", "earliest", "latest"]
    pd.testing.assert_frame_equal(theirs.boundaries()[ranges], ours.boundaries()[ranges])
    pd.testing.assert_frame_equal(theirs.group_effects(), ours.group_effects(), atol=2e-3)
    assert theirs.lack_of_fit == pytest.approx(ours.lack_of_fit)


@pytest.mark.parametrize(
    "term", ["C(grade, Sum)", "C(grade, Poly)", "C(grade, Helmert)", "0 + grade", "Q('grade')"]
)
def test_the_coding_changes_nothing(table, term):
    plain, coded = (fuse_model(ols(f"y ~ {x} + noise + z"), table) for x in ("grade", term))
    pd.testing.assert_frame_equal(coded.effects(), plain.effects())
    pd.testing.assert_frame_equal(coded.group_effects(), plain.group_effects())


@pytest.mark.parametrize(
    "function",
    [
        ols("y ~ C(grade, Treatment('高')) + z"),
        lambda t: pyfixest.feols("y ~ i(grade, ref='高') + z", t),
    ],
)
def test_a_reference_that_the_formula_names_stays(table, function):
    fit = fuse_model(function, table)
    step = smf.ols("y ~ upper + z", table).fit().params["upper"]
    np.testing.assert_allclose(fit.group_effects()["effect"], [-step, 0])
    assert list(fit.transform()["grade"].cat.categories) == ["a] + b: [T.c]", "高"]


def test_text_numbers_and_levels_off_the_scale_get_their_orders(table):
    answers = ["Never", "Rarely", "Sometimes", "Often", "Always"]
    data = table.assign(
        often=np.where(table.index < 5090, "Refused", np.array(answers)[table["grade"].cat.codes]),
        number=table["noise"].astype(int),
    ).set_axis([0] * len(table))
    options = {"ordinal": {"often": "auto", "number": "sorted"}}
    fit = fuse_model(ols(formula := "y ~ often + number + z"), data, **options)
    ours = ordfuse.fuse(formula, data, loss="squared", **options)
    assert fit.groups == ours.groups
    assert fit.groups["often"] == [answers[:2], answers[2:], ["Refused"]]
    pd.testing.assert_frame_equal(fit.group_effects(), ours.group_effects(), atol=1e-3)
    np.testing.assert_allclose(fit.model.predict(fit.transform(data)), ours.fitted)


@pytest.mark.parametrize(
    "function",
    [
        ols("y ~ grade + noise + z"),
        lambda t: pyfixest.feols("y ~ grade + noise + z", t),
        lambda t: _survival(lifelines.CoxPHFitter, "grade + noise + z", t.dropna()),
    ],
)
def test_only_the_rows_that_the_package_keeps_count(table, function):
    data = table.assign(noise=table["noise"].mask(table["site"] == 0))
    data["z"] = data["z"].mask(data["site"] == 1)
    fit, complete = fuse_model(function, data), fuse_model(function, data.dropna())
    pd.testing.assert_frame_equal(fit.effects(), complete.effects())
    assert f"{len(data.dropna())} rows used" in fit.summary()


def test_a_level_whose_rows_are_all_left_out_is_empty(table):
    data = table.assign(z=table["z"].mask(table["grade"] == GRADES[3]))
    fit = fuse_model(ols("y ~ grade + z"), data)
    ours = ordfuse.fuse("y ~ grade + z", data, loss="squared")
    assert fit.groups == ours.groups == {"grade": TRUE["grade"]}
    pd.testing.assert_frame_equal(fit.effects(), ours.effects())


def test_fewer_clusters_than_steps_leave_a_singular_covariance(table):
    data = table.assign(region=table["site"] % 6)
    fit = fuse_model(
        lambda t: pyfixest.feols("y ~ grade + noise + z | site", t, vcov={"CRV1": "region"}), data
    )
    assert fit.groups == TRUE
    assert fit.record.covariance.df == 5


@pytest.mark.parametrize(
    ("function", "has_model"),
    [
        (ols("y ~ noise"), True),
        (lambda t: pyfixest.feols("y ~ noise | site", t), True),
        (lambda t: _survival(lifelines.CoxPHFitter, "noise", t), False),
    ],
)
def test_every_predictor_may_drop_out(table, function, has_model):
    fit = fuse_model(function, table)
    assert fit.dropped_out == ["noise"] and list(fit.shapes()["shape"]) == ["none"]
    assert (fit.model is not None) == has_model == ("there is no `model`" not in fit.summary())
    assert len(fit.plot().axes) == 1


def test_a_predictor_in_an_interaction_stays_whole(table):
    fit = fuse_model(ols("y ~ grade + noise * z"), table)
    assert list(fit.groups) == ["grade"] and len(fit.model.params) == 2 + 7
    assert "noise is not merged, because it is also in an interaction" in fit.summary()


def test_a_result_survives_pickle_and_takes_polars(table):
    import polars

    data = polars.from_pandas(table.drop(columns="noise").astype({"grade": str}))
    fit = fuse_model(ols("y ~ grade + z"), data, ordinal={"grade": GRADES})
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    assert fit.transform(data)["grade"].n_unique() == 2


def _separated(t):
    return smf.glm("I(ill * (site > 0)) ~ grade", t, family=sm.families.Binomial()).fit()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        ("y ~ grade", {}, "needs a function"),
        (lambda t: smf.ols("y ~ grade", t), {}, "must return one fitted model"),
        (lambda t: ordfuse.ols("y ~ grade", t), {}, "statsmodels, lifelines or pyfixest"),
        (lambda t: sm.OLS(t["y"], t["z"]).fit(), {}, "no formula"),
        (lambda t: lifelines.CoxPHFitter().fit(t[["days", "z"]], "days"), {}, "no formula"),
        (lambda t: smf.mnlogit("rating ~ grade", t).fit(disp=0), {}, "several effects"),
        (ols("y ~ z"), {}, "nothing to merge"),
        (ols("y ~ grade * z"), {}, "also in an interaction"),
        (ols("y ~ grade + noise:z"), {"ordinal": "noise"}, "also in an interaction"),
        (ols("y ~ grade + upper"), {}, "estimates 1 of their 4 differences"),
        (ols("y ~ grade.cat.codes"), {}, "estimates 1 of their 4 differences"),
        (lambda t: pyfixest.feols("y ~ grade | upper", t), {}, "estimates 3 of their 4"),
        (lambda t: pyfixest.feols("y ~ grade | noise", t), {"ordinal": "noise"}, "no coefficients"),
        (lambda t: pyfixest.feols("y + z ~ grade", t), {}, "must return one fitted model"),
        (ols("y ~ C(grade, Treatment(4))"), {}, "failed on the groups"),
        (lambda t: ols("y ~ grade")(t[t["grade"].cat.codes + t["z"] > 0]), {}, "Choose its rows"),
        (lambda t: ols("y ~ grade")(t.assign(grade=t["grade"].cat.codes)), {}, "as it comes"),
        (
            lambda t: _survival(lifelines.WeibullAFTFitter, "grade", t, ancillary="grade"),
            {},
            "another part of the model",
        ),
        (
            lambda t: _survival(lifelines.CoxPHFitter, "grade", t[9:].reset_index()),
            {},
            "must keep the others' index",
        ),
        (
            lambda t: _separated(t.assign(site=1 * (t["grade"] != "高"))),
            {},
            r"no finite estimate of 'grade\[高 vs d \+ e\]'",
        ),
    ],
)
def test_a_fit_that_cannot_be_matched_is_refused(table, function, options, cause):
    with pytest.raises(OrdfuseError, match=cause):
        fuse_model(function, table, **options)
