"""What the plots draw, and that their labels stay legible text."""

import io
import subprocess
import sys
from itertools import pairwise

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from scipy import stats

import ordfuse
from ordfuse import OrdfuseError

pytestmark = pytest.mark.filterwarnings(
    "error:Glyph", "error:constrained_layout", "error::RuntimeWarning"
)
FORMULA = "y ~ grade + x"


def table(labels="abcdef", rows=900):
    random = np.random.default_rng(0)
    codes, x = random.integers(len(labels), size=rows), random.normal(size=rows)
    y = 3 * (codes >= len(labels) / 2) + x + random.normal(size=rows)
    grade = pd.Categorical.from_codes(codes, list(labels), ordered=True)
    return pd.DataFrame({"y": y, "grade": grade, "x": x, "w": random.integers(0, 4, rows)})


@pytest.fixture(scope="module")
def fit():
    return ordfuse.fuse(FORMULA, table())


def drawn(axes, gid):
    (artist,) = axes.findobj(lambda each: each.get_gid() == gid)
    return artist


def intervals(axes):
    """The ends of the first set of lines; those without a value are left out."""
    return np.array([ends for ends in axes.collections[0].get_segments() if len(ends)])


def label_boxes(figure):
    FigureCanvasAgg(figure).draw()
    return [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]


def test_the_staircase_shows_the_effects(fit):
    (axes,), effects = fit.plot(level=0.8).axes, fit.effects(0.8)
    np.testing.assert_array_equal(drawn(axes, "unmerged").get_xdata(), effects["unmerged"])
    np.testing.assert_array_equal(intervals(axes)[:, :, 0], effects[["conf_low", "conf_high"]])
    step = effects["effect"].iloc[-1]
    treads = [[[0, -0.5], [0, 2.5]], [[step, 2.5], [step, 5.5]]]
    np.testing.assert_array_equal(drawn(axes, "merged").get_segments(), treads)
    names = [f"{row.level}  ({row.n})" for row in effects.itertuples()]
    assert [label.get_text() for label in axes.get_yticklabels()] == names


def test_a_regression_has_the_staircase_of_its_dummies():
    (axes,) = ordfuse.ols(FORMULA, table()).plot("staircase").axes
    dummies = ordfuse.ols("y ~ C(grade) + x", table()).tidy()[1:6]
    np.testing.assert_allclose(intervals(axes)[1:, :, 0], dummies[["conf_low", "conf_high"]])


def test_no_interval_that_ignores_the_selection_is_drawn(fit):
    assert not len(intervals(fit.refit.plot("staircase").axes[0]))


def test_the_staircase_has_a_band_for_the_interval_of_each_merged_effect(fit):
    reference, band = fit.plot(level=0.8).axes[0].patches
    box = reference.get_path().get_extents(reference.get_patch_transform())
    assert (reference.get_gid(), box.y0, box.y1) == ("reference", -0.5, 2.5)
    (low, top), (high, bottom) = band.get_bbox().get_points()
    np.testing.assert_allclose(
        [low, high], fit.group_effects(0.8).loc[1, ["conf_low", "conf_high"]].tolist()
    )
    assert (top, bottom) == (2.5, 5.5)


def test_no_effect_is_squashed_by_another_panel_or_by_a_thin_level():
    data = table()
    data["big"] = pd.Categorical(data["w"], ordered=True)
    data["y"] += 1000 * data["w"]
    grade, big = ordfuse.fuse(FORMULA + " + big", data).plot().axes
    assert grade.get_xlim()[1] < 5 < 3000 < big.get_xlim()[1]
    data = table(rows=9000)
    data = pd.concat([data[data["grade"] != "f"], data[data["grade"] == "f"].head(2)])
    model = ordfuse.ols("x ~ grade", data)
    (axes,) = model.plot("staircase").axes
    assert np.ptp(axes.get_xlim()) < np.ptp(intervals(axes)[5, :, 0]) / 2
    assert axes.findobj(lambda each: each.get_gid() == "beyond")


def test_off_scale_levels_stand_apart_and_the_reference_need_not_be_first():
    data = table(["a", "b", "c", "d", "e", "Refused"])
    fused = ordfuse.fuse(FORMULA, data, off_scale={"grade": "Refused"}, reference={"grade": "e"})
    (axes,), (low, high, aside) = fused.plot().axes, fused.group_effects()["effect"]
    assert low < high == 0
    treads = np.array(drawn(axes, "merged").get_segments())
    np.testing.assert_array_equal(treads[:, 0], [[low, -0.5], [0, 2.5], [aside, 4.5]])
    np.testing.assert_array_equal(drawn(axes, "risers").get_segments(), [[[low, 2.5], [0, 2.5]]])
    assert drawn(axes, "apart").get_ydata()[0] == 4.5
    medians = np.array(drawn(fused.plot("density").axes[0], "median").get_segments())[:, 0, 0]
    np.testing.assert_allclose(medians, data.groupby("grade")["y"].median(), atol=0.05)


def test_a_logged_response_is_drawn_in_percent():
    data = table().assign(price=lambda rows: np.exp(rows["y"] / 10))
    fits = ordfuse.rq("log(price) ~ grade + x", data, tau=[0.25, 0.75])
    percent = fits.effects().set_index(["level", "tau"])["percent"]
    (axes,) = fits.plot("staircase", tau=0.25).axes
    np.testing.assert_allclose(drawn(axes, "unmerged").get_xdata(), percent[:, 0.25])
    across = fits.plot().axes[0]
    np.testing.assert_allclose(across.lines[-1].get_ydata(), percent["f"])
    assert axes.xaxis.get_major_formatter()(20) == across.yaxis.get_major_formatter()(20) == "20%"


@pytest.mark.parametrize(("log", "base"), [("log", np.e), ("log2", 2)])
def test_interactions_and_numbers_are_in_percent_across_quantiles_too(log, base):
    data = table().assign(price=lambda rows: np.exp(rows["y"] / 10))
    data = data.assign(high=data["grade"] > "c", odd=data.index % 2 == 1, size=1 + data.index)
    fits = ordfuse.rq(f"{log}(price) ~ high*odd + x + log(size)", data, tau=[0.25, 0.75])
    coef = fits.tidy().pivot(index="term", columns="tau", values="estimate")
    panels = {axes.get_title("left").replace(": ", ":"): axes for axes in fits.plot().axes}
    elasticity = panels.pop("log(size)")
    assert elasticity.get_ylabel() == f"Coefficient of {log}(price)"
    np.testing.assert_allclose(elasticity.lines[-1].get_ydata(), coef.loc["log(size)"])
    assert len(panels) == 4
    for name, axes in panels.items():
        np.testing.assert_allclose(axes.lines[-1].get_ydata(), 100 * (base ** coef.loc[name] - 1))
        assert axes.yaxis.get_major_formatter()(20) == "20%"


def test_a_curve_names_the_value_that_it_is_measured_against():
    (axes,) = ordfuse.ols("y ~ ns(x, 3)", table(), reference={"x": 0.5}).plot("curves").axes
    assert axes.get_xlabel() == "x, against 0.5"
    assert np.interp(0.5, *drawn(axes, "curve").get_data()) == 0


def test_an_estimate_without_an_interval_does_not_look_exact():
    data = table()
    data = pd.concat([data[data["grade"] != "f"], data[data["grade"] == "f"].head(1)])
    (axes,) = ordfuse.fuse(FORMULA, data).plot().axes
    assert list(drawn(axes, "no interval").get_ydata()) == [5]


def test_a_logistic_staircase_is_in_odds_ratios():
    logistic = ordfuse.fuse("I(y > 1.5) ~ grade", table(), loss="logistic")
    (axes,) = logistic.plot().axes
    expected = np.exp(logistic.effects()["unmerged"])
    np.testing.assert_allclose(drawn(axes, "unmerged").get_xdata(), expected)
    assert axes.get_xscale() == "log"
    titles = [axes.get_title("left") for axes in logistic.plot("residuals").axes]
    assert titles == ["Residuals against fitted", "Leverage"]


def test_the_density_is_a_weighted_kernel_density_that_one_wild_value_does_not_flatten():
    data = table(rows=3000)
    data.loc[0, ["y", "w"]] = 1e15, 1
    figure = ordfuse.rq(FORMULA, data, weights="w", weight_kind="frequency").plot("density")
    (axes,) = figure.axes
    assert axes.get_xlim()[1] < 20
    assert "1 row beyond the axis" in figure.get_supxlabel()
    values = data.loc[data.index.repeat(data["w"])].query("grade == 'a'")["y"]
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf")
    assert drawn(axes, "median").get_segments()[0][0, 0] == median
    x, top = axes.collections[0].get_paths()[0].vertices.T
    x, height = x[top < 0.4], 0.4 - top[top < 0.4]
    bandwidth = 0.9 * (upper - lower) / 1.349 * len(values) ** -0.2
    exact = stats.norm.pdf(x[:, None], values, bandwidth).mean(axis=1)
    np.testing.assert_allclose(height / height.max(), exact / exact.max(), atol=0.02)


def test_the_path_marks_the_chosen_lambda(fit):
    steps, scores = fit.plot("path").axes
    assert drawn(scores, "chosen").get_xdata()[0] == fit.lam
    np.testing.assert_array_equal(scores.lines[0].get_ydata(), fit.path["score"])
    curves = np.transpose([line.get_ydata() for line in steps.lines[:-1]])
    np.testing.assert_array_equal(curves, fit.path_coef.filter(like="grade"))


def test_stability_bars(fit):
    (axes,) = fit.plot("stability", draws=10, seed=3).axes
    assert [bar.get_width() for bar in axes.patches] == list(fit.stability(10, 3)["share"])


def test_the_normal_plot_has_the_standardised_residuals():
    model = ordfuse.ols(FORMULA, table(rows=100))
    points = drawn(model.plot().axes[1], "order statistics").get_offsets()
    np.testing.assert_allclose(points[:, 0], stats.norm.ppf((np.arange(100) + 0.5) / 100))
    np.testing.assert_allclose(points[:, 1], np.sort(model.diagnostics().rows["standardized"]))


def test_many_rows_are_all_counted_and_an_outlier_shows():
    data = table(rows=20_000)
    data.loc[7, "y"] = 500
    trend, normal, _, _ = ordfuse.rq(FORMULA, data).plot().axes
    counts = trend.findobj(QuadMesh)[0].get_array()
    assert (counts.sum(), counts[-1].sum()) == (20_000, 1)
    points = drawn(normal, "order statistics").get_offsets()
    assert len(points) <= 300
    assert points[:, 1].max() > 400


def test_effects_against_the_quantile():
    fits = ordfuse.rq(FORMULA, table(), tau=[0.1, 0.5, 0.9])
    grade, x = fits.plot().axes
    steps = fits.coef.filter(like="grade", axis=0)
    np.testing.assert_allclose([line.get_ydata() for line in grade.lines[1:]], steps.cumsum())
    expected = fits.tidy().query("term == 'x'")[["conf_low", "conf_high"]]
    np.testing.assert_allclose(intervals(x)[:, :, 1], expected)


def test_across_quantiles_the_effects_are_unmerged_and_have_one_reference():
    fits = ordfuse.fuse(FORMULA, table(["_a", "b", "c", "d"]), tau=[0.25, 0.75])
    (axes,) = fits.plot(predictors="grade").axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["_a", "b", "c", "d"]
    expected = pd.concat(fit.unmerged.contrasts([0, 1, 1, 1, 0]) for fit in fits)
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), expected["estimate"])
    bars = [each.get_segments() for each in axes.collections if hasattr(each, "get_segments")]
    bars = np.array(bars[-1])[:, :, 1]
    np.testing.assert_allclose(bars, expected[["conf_low", "conf_high"]])
    assert drawn(fits.plot("staircase", tau=0.75).axes[0], "merged")


def test_the_differences_of_a_comparison():
    result = ordfuse.compare(FORMULA, table(), repeats=1)
    mae = result.differences.query("measure == 'mae'")
    margin = stats.t.ppf(0.975, 4) * mae["std_error"]
    ends = intervals(result.plot().axes[0])[:, :, 0]
    np.testing.assert_allclose(ends.T, [mae["difference"] - margin, mae["difference"] + margin])


@pytest.mark.parametrize("kind", ["staircase", "density", "stability"])
@pytest.mark.parametrize(("levels", "words"), [(30, 1), (30, 30), (200, 1)])
def test_many_or_long_labels_neither_overlap_nor_leave_the_figure(kind, levels, words):
    labels = [f"{'answer ' * words}{number}" for number in range(levels)]
    fused = ordfuse.fuse(FORMULA, table(labels, 2000), loss="squared")
    figure = fused.plot(kind, draws=1 if kind == "stability" else None)
    boxes = label_boxes(figure)
    assert len({label.get_text() for label in figure.axes[0].get_yticklabels()}) == len(boxes) > 28
    assert min(box.x0 for box in boxes) >= 0
    assert all(above.y0 >= below.y1 for above, below in pairwise(boxes))
    assert figure.axes[0].get_position().width > 0.4


def test_of_many_predictors_those_with_an_effect_are_shown():
    random = np.random.default_rng(1)
    noise = {f"n{j}": pd.Categorical(random.integers(6, size=900), ordered=True) for j in range(30)}
    figure = ordfuse.fuse("y ~ . - w", pd.DataFrame(noise).join(table())).plot()
    titles = [axes.get_title("left") for axes in figure.axes]
    assert "grade" in titles
    assert f"Not shown: {31 - len(titles)} more" in figure.get_supxlabel()


@pytest.mark.parametrize("kind", ["staircase", "density", "path", "stability", "quantiles"])
def test_dollar_signs_are_not_mathematics(kind):
    name = r"$\frac$"  # matplotlib cannot parse this, so drawing it as mathematics would raise
    data = table([f"{name} {at}\x1b" for at in range(4)]).rename(columns={"grade": name})
    data[f"{name} y"] = data.pop("y")
    fits = ordfuse.fuse(f"`{name} y` ~ . - w", data, tau=[0.3, 0.5])
    figure = fits.plot() if kind == "quantiles" else fits.plot(kind, tau=0.5)
    content = io.StringIO()
    figure.savefig(content, format="svg")
    assert name in content.getvalue()


def test_an_installed_font_fills_in_for_missing_characters(monkeypatch):
    bundled = font_manager.findfont("STIXGeneral", fallback_to_default=False)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(bundled)])
    script = "\N{MATHEMATICAL SCRIPT CAPITAL A}"  # like Chinese, not in the default font
    figure = ordfuse.fuse(FORMULA, table([script, "b"])).plot()
    assert len(label_boxes(figure)) == 2  # a missing glyph would warn, which is an error here
    assert "STIXGeneral" in figure.axes[0].get_yticklabels()[0].get_fontfamily()


@pytest.mark.parametrize("response", [[2.0] * 12, [0.0] * 11 + [1.0], list(range(12))])
@pytest.mark.parametrize("call", [ordfuse.ols, ordfuse.rq, ordfuse.fuse])
def test_degenerate_fits_can_be_drawn(call, response):
    data = pd.DataFrame({"y": response, "g": pd.Categorical([0] * 6 + [1] * 5 + [2], ordered=True)})
    model = call("y ~ g", data, **({} if call is ordfuse.ols else {"tau": 0.5}))
    assert all(model.plot(kind)._repr_png_() for kind in ("staircase", "density", "residuals"))


def test_a_saved_model_has_the_plots_that_need_no_rows(fit, tmp_path):
    fit.save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json")
    assert loaded.plot()._repr_png_() == fit.plot()._repr_png_()
    with pytest.raises(OrdfuseError, match="saved model"):
        loaded.plot("density")


def test_bad_requests(fit):
    several, plain = ordfuse.rq(FORMULA, table(), tau=[0.2, 0.8]), ordfuse.ols("y ~ x", table())
    for result, kind, options, message in [
        (fit, "pie", {}, "kind='pie' is not known"),
        (fit, "staircase", {"predictors": "grde"}, "Did you mean 'grade'"),
        (fit, "path", {"draws": 5}, "draws does not apply"),
        (fit, "quantiles", {}, "a list as tau"),
        (several, "residuals", {}, "one quantile, which tau picks"),
        (plain, "path", {}, "needs a result of fuse"),
        (plain, "staircase", {}, "predictors with levels"),
    ]:
        with pytest.raises(OrdfuseError, match=message):
            result.plot(kind, **options)


def test_pyplot_gets_a_figure_only_to_show_it():
    script = """
import sys, ordfuse
figure = ordfuse.ols("sbp ~ age", ordfuse.datasets.load("nhefs")).plot()
assert "matplotlib.pyplot" not in sys.modules
import matplotlib.pyplot as plt
plt.switch_backend("agg")
figure.show()
assert plt.gcf() is figure
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)


def test_a_wish_for_tex_in_the_users_settings_does_not_reach_labels(tmp_path):
    fit = ordfuse.fuse(FORMULA, table(["50%", "a_b", "$1", "#"]))
    with matplotlib.rc_context({"text.usetex": True}):
        figure = fit.plot()
        figure.savefig(tmp_path / "plot.png")
        fit.report(tmp_path / "report.html", draws=0)
    assert not any(text.get_usetex() for text in figure.findobj(matplotlib.text.Text))


@pytest.mark.parametrize("response", ["y", "log(amount)", "count"])
def test_the_staircase_has_the_curve_of_a_gradual_effect(response):
    data = table([*"abcdefghij", "Refused"], rows=20000)
    place, random = data["grade"].cat.codes, np.random.default_rng(1)
    data["y"] = 0.1 * place + random.normal(size=len(data))
    data["amount"], data["count"] = np.exp(data["y"]), random.poisson(np.exp(0.1 * place))
    options = {"off_scale": {"grade": "Refused"}, "reference": {"grade": "e"}}
    loss = "poisson" if response == "count" else "squared"
    fused = ordfuse.fuse(f"{response} ~ grade", data, loss=loss, **options)
    figure, effects = fused.plot(), fused.effects()[:10]
    shown, places = drawn(figure.axes[0], "curve").get_data()
    undo = {"y": np.asarray, "log(amount)": lambda x: np.log1p(x / 100), "count": np.log}
    curve = undo[response](shown)
    np.testing.assert_array_equal(places, range(10))
    np.testing.assert_allclose(np.diff(curve), 0.1, atol=0.01)
    assert np.average(curve - effects["effect"], weights=effects["n"]) == pytest.approx(0, abs=1e-9)
    key = " ".join(text.get_text() for text in figure.legends[0].get_texts())
    assert "gradual" in key
    assert "cut" not in key


def test_the_staircase_has_the_range_of_a_cut():
    data = table("abcdefghijklmnopqrst")
    data["y"] -= 2.6 * (data["grade"] >= "k")
    fused = ordfuse.fuse(FORMULA, data, loss="squared")
    figure, (cut,) = fused.plot(), fused.boundaries().query("kept").itertuples()
    x, y = drawn(figure.axes[0], "range").get_data()
    assert cut.earliest < cut.latest
    assert list(y) == [ord(end) - ord("a") - 0.5 for end in (cut.earliest, cut.latest)]
    np.testing.assert_allclose(x, cut.step / 2)
    assert "cut could" in figure.legends[0].get_texts()[-1].get_text()


def test_many_unordered_levels_are_drawn_by_their_groups():
    data = table([f"town {at}" for at in range(60)], rows=6000)
    data["grade"] = data["grade"].astype(str)
    fused = ordfuse.fuse(FORMULA, data, merge_nominal=["grade"], loss="squared")
    (axes,) = fused.plot().axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert len(labels) == 2
    assert all("and 28 more" in label for label in labels)
    x, rows = drawn(axes, "unmerged").get_data()
    np.testing.assert_array_equal(rows, x > 1.5)


def loaded(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    return ordfuse.load(tmp_path / "fit.json")


@pytest.mark.parametrize("select", ["auto", "predictive"])
def test_the_steps_of_a_found_number_are_its_predictions_on_its_own_axis(
    policies, tmp_path, select
):
    fit = ordfuse.fuse("claims ~ age", policies, bins="auto", loss="poisson", select=select)
    for result in (fit, loaded(fit, tmp_path)):
        (axes,) = result.plot().axes
        treads = np.array(drawn(axes, "merged").get_segments())
        ages = pd.DataFrame({"age": [*treads[:-1, 0, 0], np.nan]})
        predicted = fit.predict(ages).to_numpy()
        usual = policies["age"].agg("min" if select == "auto" else "median")
        reference = fit.predict(pd.DataFrame({"age": [usual]})).iloc[0]
        np.testing.assert_allclose(treads[:, 0, 1], predicted / reference)
        assert treads[0, 0, 0] == policies["age"].min()
        assert treads[-1, 0, 0] == drawn(axes, "apart").get_xdata()[0] >= policies["age"].max()
        gaps = f"{policies['age'].isna().sum():,}"
        assert axes.get_xticklabels()[-1].get_text().split() == ["missing", f"({gaps})"]
        assert (len(drawn(axes, "unmerged").get_xdata()) > 0) == (select == "auto")


def test_the_range_of_a_found_cut_is_in_the_number_s_units(policies):
    fit = ordfuse.fuse("y ~ age", policies[policies["power"] < 9], bins="auto", loss="squared")
    (cut,) = fit.boundaries().query("kept").itertuples()
    assert list(drawn(fit.plot().axes[0], "range").get_xdata()) == [cut.cut_low, cut.cut_high]
    shares = drawn(fit.plot("stability", draws=5).axes[0], "shares").get_segments()
    expected = np.c_[fit.boundaries()["cut"], fit.stability(5)["share"]]
    np.testing.assert_array_equal(np.array(shares)[:, 1], expected)
    labels = [x.get_text().split()[0] for x in fit.plot("density").axes[0].get_yticklabels()]
    assert labels == list(fit.group_effects()["group"])


def test_only_a_skewed_number_gets_a_logarithmic_axis(policies):
    data = policies.assign(size=np.exp(policies["age"] / 8))
    for name, scale in (("age", "linear"), ("size", "asinh")):
        fit = ordfuse.fuse(f"y ~ {name}", data, bins="auto", select="predictive")
        assert fit.plot().axes[0].get_xscale() == scale


def test_a_factor_that_is_only_shrunk_is_drawn_in_the_order_of_its_effects(policies):
    fit = ordfuse.fuse("y ~ age + area", policies, bins="auto", select="predictive", loss="squared")
    treads = drawn(fit.plot(predictors="area").axes[0], "merged").get_segments()
    card = fit.scorecard().query("predictor == 'area' and n > 0")
    np.testing.assert_allclose(np.array(treads)[:, 0, 0], np.sort(card["effect"]), atol=1e-12)


def test_the_heat_map_holds_what_the_corners_add_to_predictions(policies, tmp_path):
    fit = ordfuse.fuse("claims ~ age * power", policies, bins="auto", loss="poisson")
    corners = pd.DataFrame({"age": [20, 20, 40, 40], "power": [12, 4, 12, 4]})
    contrast = np.log(fit.predict(corners)) @ [1, -1, -1, 1]
    for result in (fit, loaded(fit, tmp_path)):
        axes = result.plot("pairs").axes[0]
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("power", "age")
        assert [x.get_text() for x in axes.get_xticklabels()] == ["<9", "9+"]
        assert [x.get_text() for x in axes.get_yticklabels()] == ["<30", "30+", "missing"]
        np.testing.assert_allclose(axes.collections[0].get_array(), [[0, contrast], [0, 0], [0, 0]])
        assert [x.get_text() for x in axes.texts] == [f"× {np.exp(contrast):.2f}"]


def test_a_fit_without_corners_says_why_it_has_no_heat_map(fit, policies):
    with pytest.raises(OrdfuseError, match="pairs='auto'"):
        fit.plot("pairs")
    searched = ordfuse.fuse("y ~ power * area", policies[:2000], bins="auto", loss="squared")
    with pytest.raises(OrdfuseError, match="No interaction was clear enough"):
        searched.plot("pairs")


def test_predictive_quantiles_are_drawn_by_their_groups(policies):
    fits = ordfuse.fuse("y ~ age", policies, bins="auto", select="predictive", tau=[0.25, 0.75])
    (axes,) = fits.plot().axes
    assert axes.get_legend().get_texts()[-1].get_text() == "missing"
    ends = pd.DataFrame({"age": [policies["age"].median(), np.nan]})
    expected = [np.diff(fit.predict(ends))[0] for fit in fits]
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), expected)
