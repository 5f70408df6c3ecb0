import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordfuse


def test_a_curve_is_one_test_and_one_line(policies):
    fit, without = (ordfuse.ols(f"y ~ band{x}", policies) for x in (" + ns(x, 4)", ""))
    row = fit.term_tests().set_index("term").loc["ns(x, 4)"]
    assert row["df"] == 4
    assert row["statistic"] == pytest.approx(fit.test_against(without)["statistic"].item())
    for each in (fit, ordfuse.fuse("y ~ band + ns(x, 4)", policies)):
        assert sum(line.startswith("ns(x, 4)") for line in str(each).splitlines()) == 1


def test_a_curve_is_the_difference_of_predictions_from_the_median(policies):
    fit = ordfuse.glm("claims ~ band + bs(age, 5)", policies, family="poisson", exposure="years")
    curve, median = fit.curves(), policies["age"].quantile(0.5, "lower")
    rates = fit.predict(pd.DataFrame({"age": [median, *curve["value"]], "band": "a", "years": 1}))
    assert_allclose(curve["rate_ratio"], rates[1:] / rates[0])
    (axes,) = fit.plot("curves").axes
    (line,) = axes.findobj(lambda each: each.get_gid() == "curve")
    assert_allclose(line.get_ydata(), curve["rate_ratio"])
    assert axes.findobj(lambda each: each.get_gid() == "band")


def test_the_band_of_a_parabola_is_that_of_its_powers(policies):
    curve = ordfuse.ols("y ~ poly(x, 2)", policies).curves(0.9)
    x, median = curve["value"], policies["x"].quantile(0.5, "lower")
    weights = np.column_stack([0 * x, x - median, x**2 - median**2])
    expected = ordfuse.ols("y ~ x + I(x^2)", policies).contrasts(weights, 0.9)
    assert_allclose(
        curve[["conf_low", "conf_high"]], expected[["conf_low", "conf_high"]], atol=1e-10
    )


def test_python_may_spell_the_arguments_its_own_way(policies):
    spellings = ["ns(age, knots=[30, 50], boundary_knots=[20, 70], intercept=False)"]
    spellings.append("ns(age, knots = c(50, 30), Boundary.knots = c(20, 7 * 10))")
    assert_allclose(*(ordfuse.ols(f"y ~ {x}", policies).coef for x in spellings))


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("ns(fuel, 3)", "needs a number, and 'fuel' has levels"),
        ("ns(age, dof = 3)", "Did you mean 'df'"),
        ("ns(age, x)", "df must be one constant"),
        ("ns(age, 1e9)", "whole df from 1 to 100"),
        ("bs(age, 2)", "whole df from 3 to 100"),
        ("ns(age, knots = c(30, 500))", "not inside 18 to 79: 500"),
        ("ns(pmax(age, 75), 3)", "all its knots at 75"),
        ("poly(w, 3)", "more than 3 different values"),
        ("poly(age, 2, 3)", "does not take these arguments"),
        ("scale(0 * x)", "a number that varies"),
        ("I(scale(x)^2)", "can only be a term of its own"),
    ],
)
def test_a_bad_basis_is_named(policies, right, message):
    with pytest.raises(ordfuse.OrdfuseError, match=message):
        ordfuse.ols(f"y ~ {right}", policies)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"reference": {"band": "c"}}])
def test_a_trend_of_means_is_the_slope_on_the_numbers_of_the_levels(policies, options):
    table = policies[policies["band"] != "b"].assign(score=policies["band"].cat.codes)
    trend = ordfuse.ols("y ~ band + zone + x", table, **options).trend_tests().iloc[0]
    scored = ordfuse.ols("y ~ score + zone + x", table, weights=options.get("weights"))
    assert trend["estimate"] == pytest.approx(scored.coef["score"])
    assert trend["std_error"] == pytest.approx(scored.se["score"], rel=0.05)


@pytest.mark.parametrize(
    ("call", "response", "options"),
    [
        (ordfuse.rq, "y", {"tau": [0.3, 0.6]}),
        (ordfuse.rq, "y", {"se": "bootstrap", "draws": 100}),
        (ordfuse.fuse, "y", {"cluster": "psu"}),
        (ordfuse.glm, "claims", {"family": "poisson", "exposure": "years"}),
        (ordfuse.fuse, "I(y > 0)", {}),
    ],
)
def test_every_model_tells_a_trend_from_none(policies, call, response, options):
    tests = call(f"{response} ~ band + zone + fuel", policies, **options).trend_tests()
    assert set(tests["term"]) == {"band", "zone"}
    assert ((tests["p_value"] < 1e-4) == (tests["term"] == "band")).all()


def test_a_thin_level_does_not_cost_the_trend(policies):
    table = pd.concat([policies[policies["band"] != "d"], policies[policies["band"] == "d"][:1]])
    assert ordfuse.rq("y ~ band", table).trend_tests()["p_value"].item() < 1e-4
