"""The HTML report, as a real browser shows and prints it."""

import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import ordfuse

SCRIPT = "<script>document.title = 'ran'</script>"
IMAGE = "<img src=x onerror=\"document.title='ran'\">"
LEVELS = [SCRIPT, "=1+1", "$5 to $10 & 大学", IMAGE]
NAME = "<b>pay</b> {{ 7 * 7 }}"
FORMULA = f"y ~ `{NAME}` + x"
ORDINAL = {"ordinal": {NAME: LEVELS}}


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    codes, x = random.integers(4, size=400), random.normal(size=400)
    x[5] = 60  # so that the checks have a row to name
    columns = {
        "y": 3 * (codes >= 2) + x + random.normal(size=400),
        NAME: np.array(LEVELS)[codes],
        "x": x,
        "w": random.integers(1, 4, 400),
        "age": random.uniform(20, 60, 400),
    }
    return pd.DataFrame(columns, index=[f"patient {at}" for at in range(400)])


@pytest.fixture(scope="module")
def browser(unavailable):
    paths = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    if not any(paths):
        unavailable("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, paths)))


@pytest.fixture
def report(browser, tmp_path):
    """Opens a result's report offline, and without the page's own ban on scripts and requests."""
    context = browser.new_context(offline=True, bypass_csp=True)

    def report(result, **options):
        address, page, requests = (
            result.report(tmp_path / "report.html", **options).as_uri(),
            context.new_page(),
            [],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert [each for each in requests if not each.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("script, b, :not(figure) > img").count() == 0
        assert page.title() == page.inner_text("h1")
        return page

    yield report
    context.close()


def headings(page):
    return page.locator("section > h2").all_inner_texts()


def repeated(page, data):
    namespace = {"data": data}
    exec(page.inner_text("pre"), namespace)
    return namespace["result"]


def test_the_report_of_a_merged_fit(report, data):
    fit = ordfuse.fuse(FORMULA, data, **ORDINAL)
    page = report(fit, draws=5)
    assert headings(page) == [
        *("In short", "Groups", "Plots", "Level by level", "Tests"),
        *("Table one", "Diagnostics", "Methods", "Settings"),
    ]
    *merged, other = page.locator("#answer li").all_inner_texts()
    assert merged == fit.headline()
    assert other.startswith("x: for each unit more")
    assert page.inner_text("#section-7 p") == fit.methods().split("\n")[0]
    assert page.inner_text("body").count("association, not cause") == 1
    kinds = [image.get_attribute("alt").split()[1] for image in page.locator("img").all()]
    assert kinds == ["staircase", "density", "path", "stability", "residuals"]
    cells = page.locator("#section-5 td").all_inner_texts()
    assert {*LEVELS, NAME} <= set(cells)
    assert cells[cells.index("=1+1") + 1].startswith(f"{(data[NAME] == '=1+1').sum()} (")

    staircase = base64.b64decode(page.locator("img").first.get_attribute("src").partition(",")[2])
    texts = [each.text for each in ElementTree.fromstring(staircase).iterfind(".//{*}text")]
    assert all(any(text.startswith(level) for text in texts) for level in LEVELS)

    assert "patient 5" in fit.summary()
    assert "High leverage" in page.inner_text("body")
    assert "patient" not in page.content()

    for media, width in [("screen", 375), ("print", 670)]:  # a phone, and A4 within its margins
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not page.locator("nav").is_visible()
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 7


@pytest.mark.parametrize(
    ("call", "formula", "options", "answer"),
    [
        (
            ordfuse.fuse,
            FORMULA + " + age",
            {"tau": [0.25, 0.75], "bins": {"age": "quantiles:3"}, "weights": "w", "select": "bic"},
            "the 0.75 quantile of y is",
        ),
        (
            ordfuse.fuse,
            f"I(y > 1.5) ~ `{NAME}`",
            {
                "loss": "logistic",
                "inference": "split",
                "penalty_weights": [np.inf, 1, 1],
                "seed": 2,
            },
            "times as high",
        ),
        (
            ordfuse.rq,
            FORMULA,
            {"se": "bootstrap", "draws": 20, "seed": 4},
            "the median of y differs",
        ),
        (ordfuse.fuse, "y ~ x + age", {"penalize": "all"}, "effect on the median of y: x."),
        (ordfuse.rq, FORMULA, {"tau": [0.2, 0.8]}, "x: for each unit more, the 0.2 quantile"),
        (ordfuse.ols, FORMULA, {"se": "HC3", "weights": "w", "weight_kind": "frequency"}, IMAGE),
        (ordfuse.compare, FORMULA, {"repeats": 1, "contaminate": 0.1, "seed": 3}, "parameters"),
    ],
)
def test_each_report_opens_with_its_answer_and_can_be_repeated(
    report, data, call, formula, options, answer
):
    result = call(formula, data, **ORDINAL, **options)
    page = report(result, draws=0)
    assert answer in page.inner_text("#answer")
    assert page.locator("img").count() > 0
    assert "patient" not in page.content()
    assert str(repeated(page, data)) == str(result)


def test_the_answer_of_a_regression_has_its_numbers(report, data):
    fit = ordfuse.ols("y ~ x + age + I(age^2)", data)
    row = fit.tidy().set_index("term").loc["x"]
    first, second = report(fit).locator("#answer li").all_inner_texts()
    numbers = [float(each) for each in re.findall(r"\d+\.\d+", first)]
    np.testing.assert_allclose(numbers, list(row[["estimate", "conf_low", "conf_high"]]), atol=5e-3)
    assert second == "See the coefficients for age, I(age^2)."


def test_each_merged_effect_has_its_interval_and_p_value(report, data):
    data = data.assign(y=data["y"] - 2.4 * data[NAME].isin(LEVELS[2:]))
    fit = ordfuse.fuse(FORMULA, data, **ORDINAL, reference={NAME: IMAGE}, loss="squared")
    rows = report(fit, draws=0).locator("#section-3 tbody tr").all()
    cells = [row.locator("td").all_inner_texts()[3:6] for row in rows]
    assert [row[0] for row in cells[1:]] == ["as above", "reference", "reference"]
    shown = [float(each) for each in re.findall(r"-?\d+\.\d+", " ".join(cells[0]))]
    expected = fit.group_effects().loc[0, ["effect", "conf_low", "conf_high", "p_value"]]
    np.testing.assert_allclose(shown, expected.tolist(), atol=1e-3, rtol=5e-3)


def test_the_answer_says_whether_the_data_reject_the_merged_model(report, data):
    fit = ordfuse.fuse(FORMULA, data, **ORDINAL)
    answer = report(fit, draws=0).inner_text("#answer")
    assert f"do not reject the merged model (lack of fit: p {fit.lack_of_fit:.3f})" in answer
    flat = ordfuse.fuse(FORMULA, data, **ORDINAL, lam=100)
    assert "The data reject the merged model" in report(flat, draws=0).inner_text("#answer")


@pytest.mark.parametrize("options", [{}, {"weights": "w", "cluster": "psu"}, {"loss": "squared"}])
def test_a_trend_has_one_p_value(report, data, options):
    data = data.assign(psu=np.arange(400) % 25)
    bins = {"age": "quantiles:5", "x": "quantiles:2"}
    data = data.assign(y=data["y"] - data["x"])
    fit = ordfuse.fuse(FORMULA + " + age", data, **ORDINAL, bins=bins, **options)
    assert fit.dropped_out == ["x", "age"]
    page = report(fit, draws=0)
    expected = f"{fit.trend_tests().set_index('term').loc['age', 'p_value']:.3f}"
    assert set(re.findall(r"trend p ([\d.]+)", page.inner_text("body"))) == {expected}
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#section-4 tr").all()]
    assert {row[0]: row[-1] for row in rows[1:]} == {NAME: "<0.001", "age": expected}


def test_a_predictive_fit_says_so_and_has_no_path(report, data):
    page = report(ordfuse.fuse(FORMULA, data, **ORDINAL, select="predictive"), draws=0)
    assert "shrunk" in page.inner_text("#answer")
    assert "path plot" not in page.content()
    assert not re.search(r"\bp [<\d]", page.inner_text("#answer"))
    assert "Tests" not in headings(page)
    assert "p" not in page.locator("#section-1 th, #section-3 th").all_inner_texts()
    assert "95% interval" in page.locator("#section-3 th").all_inner_texts()


def test_an_elasticity_is_not_told_as_a_change_in_percent(report, data):
    fit = ordfuse.ols("log(w) ~ x + log(age)", data)
    first, second = report(fit).locator("#answer li").all_inner_texts()
    percent = float(re.search(r"differs by (\S+)%", first)[1])
    assert percent == pytest.approx(100 * np.expm1(fit.coef["x"]), rel=0.01)
    assert second == "See the coefficients for log(age)."


def test_a_saved_model_reports_what_needs_no_rows(report, data, tmp_path):
    ordfuse.fuse(FORMULA, data, **ORDINAL).save(tmp_path / "model.json")
    page = report(ordfuse.load(tmp_path / "model.json"), title=SCRIPT)
    assert page.title() == SCRIPT
    assert "Table one" not in headings(page)
    assert page.locator("img").count() == 2


def test_the_same_result_gives_the_same_file(data, tmp_path):
    first, second = (ordfuse.ols("y ~ x", data).report(tmp_path / name) for name in "ab")
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("call", [ordfuse.fuse, ordfuse.rq, ordfuse.ols, ordfuse.compare])
def test_a_notebook_gets_tables_of_text(browser, data, call):
    page = browser.new_page()
    page.set_content(call(FORMULA, data, **ORDINAL)._repr_html_())
    assert page.locator("table").count() > 0
    assert page.locator("script, b, img").count() == 0
    assert NAME in page.inner_text("body")
    page.close()


@pytest.fixture(scope="module")
def crowd():
    """Twelve scales with a step each, and 300 towns of which one stands out."""
    random, rows = np.random.default_rng(1), 9000
    scales = pd.DataFrame(random.integers(4, size=(rows, 12))).add_prefix("q")
    town = np.r_[[299] * 2, random.integers(299, size=rows - 2)]
    y = 0.2 * (scales >= 2).sum(axis=1) + 4 * (town == 123) + random.normal(size=rows)
    y[:2] += 4.8  # the largest estimate, from two rows
    ordered = scales.astype(pd.CategoricalDtype(range(4), ordered=True))
    return ordered.assign(y=y, town=[f"T{each:03}" for each in town])


@pytest.mark.parametrize("call", [ordfuse.ols, ordfuse.fuse])
def test_hundreds_of_levels_get_a_short_answer_and_lose_none(report, crowd, call):
    options = {"loss": "squared"} if call is ordfuse.fuse else {}
    page = report(call("y ~ .", crowd, **options), draws=0)
    answer = page.locator("#answer li").all_inner_texts()
    assert len(answer) == 7
    assert any(line.startswith("town: ") and "T123" in line for line in answer)
    cells = " ".join(page.locator("#section-1 td, #section-3 td").all_inner_texts())
    assert len(set(re.findall(r"T\d{3}", cells)) - {"T000"}) == 299


@pytest.mark.parametrize("call", [ordfuse.ols, ordfuse.rq])
def test_a_summary_cuts_short_only_a_term_with_very_many_levels(crowd, call):
    text = str(call("y ~ q0 + q1 + town", crowd).summary())
    assert len(text.splitlines()) <= 60
    assert len(re.findall(r"^q\d\[", text, re.MULTILINE)) == 6
    shown = re.findall(r"^town\[(T\d+)\]", text, re.MULTILINE)
    assert "T123" in shown
    assert f"leaves out {299 - len(shown)} less clear effects of 'town'" in text
    assert "leaves out" not in call("y ~ .", crowd.drop(columns="town")).summary()


def test_a_repaired_fit_has_no_p_value_of_fit(report):
    survey, bins = ordfuse.datasets.load("nhefs"), {"age": [30, 40, 50, 60], "bmi": "who"}
    fit = ordfuse.fuse("sbp ~ education + income + age + bmi + sex", survey, bins=bins)
    for text in (report(fit, draws=0).inner_text("#answer"), str(ordfuse.table({"m": fit}))):
        assert "did not fit the data" in " ".join(text.split())
        assert not re.search("lack of fit|Test of fit", text)


@pytest.mark.parametrize("select", ["auto", "predictive"])
def test_a_raw_table_is_reported_by_groups_with_its_pairs(report, policies, select):
    options = {"bins": "auto", "pairs": "auto", "loss": "poisson", "select": select}
    fit = ordfuse.fuse("claims ~ age + power + area", policies, **options)
    page = report(fit, draws=0)
    text = page.inner_text("body")
    assert page.locator("img[alt='The pairs plot']").count() == 1
    assert "age under 30 and power 9 or more: ×" in text
    groups = set(fit.group_effects()["group"])
    prose = text.partition("import ordfuse")[0]  # the code after it names each reference by its bin
    assert groups >= set(re.findall(r"[\d.]+ to <[\d.]+", prose))
    assert all(group in text for group in groups - {"all levels"})
    assert ("Diagnostics" in text) == (select == "auto")
