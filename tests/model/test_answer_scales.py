"""ordinal="auto": which labels show an order, and that every call acts as if it were listed."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.sklearn import FusedClassifier, FusedRegressor, LevelMerger

ORDERED = """
Under 18|18-24|25-34|65+
Under 18 years old|18-24 years old|25 to 34 years|65 years or older
Less than $10,000|$10,000 to $14,999|$15,000 - $99,999|$100,000 or more
<£20k|£20-40k|£40k-100k|>£100k
Below ₹10,000|₹10,000 - ₹20,000|Above ₹20,000
0|1|2|3+
None|1-2|3-5|More than 5
0-39g/day|40-79|80-119|120+
Never|Once|2-3 times|4 or more times
Less than an hour|1\u20132 hours|Between 2 and 4 hours|Over 4 hours
0-10%|10-50%|50-100%
(0, 5]|(5, 10]|(10, inf]
Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree
Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree
Disagree strongly|Disagree a little|Neither agree or disagree|Agree a little|Agree strongly
Strongly disagree|Disagree
Disagree|Agree
strongly_disagree|undecided|strongly_agree
Never|Rarely|Sometimes|Often|Always
Never|Seldom|Occasionally|Frequently|Very frequently
Never|Less than once a month|Once a month|Once a week|A few times a week|Every day
Never|Rarely|Monthly|Weekly|Daily
Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied
Not at all satisfied|Slightly satisfied|Moderately satisfied|Very satisfied|Extremely satisfied
Poor|Fair|Good|Very good|Excellent
Very bad|Bad|Average|Good|Very good
Bad|Good|Very good
Very unlikely|Unlikely|Neutral|Likely|Very likely
Very unlikely|Somewhat unlikely
Not important|Slightly important|Moderately important|Important|Very important
Not at all stressed|Not very stressed|Somewhat stressed|Very stressed
Very easy|Easy|Neither easy nor difficult|Difficult|Very difficult
Not at all|A little|Somewhat|Quite a bit|Very much
Not at all|Slightly|Moderately|Very|Extremely
None|A little|Some|A lot|A great deal
Very low|Low|Medium|High|Very high
None|Mild|Moderate|Severe
Small|Medium|Large
XS|S|M|L|XL
Less than high school|High school|Some college|Associate|Bachelor\u2019s degree|Master's|Ph.D.
Primary|Secondary|Tertiary
Not sure|Somewhat sure|Very sure
1 - Never|2 - Rarely|3 - Now and again|4 - Always
1 = Excellent|2 = Good|3 = Poor
1 (Cold)|2|3|4|5 (Hot)
1. Strongly disagree|2. Disagree|10. Strongly agree
"""
UNORDERED = """
18-30|25-40|41+
Under 18|Under 65|65+
1-6 months|7-11 months|12-20 years
Less than 1 year|2-3 weeks
$10-20|£30-40
500-999|1.000-1.999
100-500|1-2 million
2019-20|2020-21
1|2|3
02134|10001|94110
1 - North|2 - South|3 - West
1 - Low|2 - High|3 - Medium
1 - Married|2 - Single
Yes|No
Yes|No|Don't know
Male|Female|Prefer not to say
Married|Unmarried
M|S
Red|Green|Blue
Never|Former|Current
Agree|Satisfied|Often
Low|Medium|High|Purple
Rarely|Seldom|Often
Fair|Below average|Good
Graduate|Postgraduate|High school
Not important|Slightly important|Neutral|Very important
Agree|Don't know
"""
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
AGES = ["Under 18", "18-24", "25-34", "35+"]
OFTEN = ["Never", "Sometimes", "Often"]
LISTED = {"ordinal": {"view": AGREE, "age": AGES}, "off_scale": {"age": ["Prefer not to say"]}}
FORMULA = "y ~ view + age + town"


@pytest.mark.parametrize("line", ORDERED.strip().splitlines())
def test_labels_are_ordered_in_any_case_and_from_any_arrangement(line):
    rng = np.random.default_rng(0)
    for case in (str, str.upper, str.lower, str.title):
        labels = [case(label) for label in line.split("|")]
        scale = find_scale(rng.permutation([*labels, "N/A", "Prefer not to say"]).tolist())
        assert list(scale.order) == labels
        assert scale.off_scale == ("N/A", "Prefer not to say")
        for _ in range(5):  # some of the answers have the same order, or none
            some = [label for label in labels if rng.random() < 0.6]
            scale = find_scale(some[::-1])
            assert scale is None or list(scale.order) == [x for x in some if x in scale.order]


@pytest.mark.parametrize("line", UNORDERED.strip().splitlines())
def test_doubtful_labels_have_no_order(line):
    assert find_scale(line.split("|")) is None


@pytest.fixture
def data():
    rng = np.random.default_rng(3)
    view = rng.integers(5, size=400)
    return pd.DataFrame(
        {
            "y": 3.0 * (view > 2) + rng.normal(size=400),
            "view": np.array(AGREE)[view],
            "age": rng.choice([*AGES, "Prefer not to say"], 400),
            "town": rng.choice(["Ayr", "Bath", "Cork"], 400),
            "often": rng.choice([*OFTEN, "Don't know"], 400),
            "x": rng.integers(1, 9, 400),
        }
    )


@pytest.mark.parametrize("kind", [object, "category"])
@pytest.mark.parametrize("call", [ordfuse.fuse, ordfuse.rq, ordfuse.ols, ordfuse.glm])
def test_a_fit_is_that_of_the_listed_orders_and_says_so(data, call, kind, tmp_path):
    data = data.astype({"view": kind, "age": kind})
    formula = FORMULA.replace("y", "I(y > 0)") if call is ordfuse.glm else FORMULA
    fit = call(formula, data, ordinal="auto")
    pd.testing.assert_series_equal(fit.coef, call(formula, data, **LISTED).coef)
    fit.save(tmp_path / "fit.json")
    for each in (fit, ordfuse.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert "age: ordered as Under 18 < 18-24 < 25-34 < 35+." in each.summary()
        assert "age: 'Prefer not to say' kept apart" in each.summary()
        assert "town: no order was found" in each.summary()
        assert each.spec.nobs == len(data)
        np.testing.assert_allclose(each.predict(data), fit.predict(data))


def test_compare_and_the_estimators_take_it(data):
    tables = [ordfuse.compare(FORMULA, data, repeats=1, **x) for x in ({"ordinal": "auto"}, LISTED)]
    pd.testing.assert_frame_equal(tables[0].table, tables[1].table)
    X = data[["view", "age", "town"]]
    for kind, y in ((FusedRegressor, data.y), (FusedClassifier, data.y > 0), (LevelMerger, data.y)):
        assert kind("auto").fit(X, y).groups_ == kind(**LISTED).fit(X, y).groups_
    with pytest.warns(UserWarning, match="no levels to merge"):
        FusedRegressor("auto").fit(data[["town", "x"]], data.y)
    with pytest.warns(UserWarning, match="ordinal='auto' to order 'view', 'age'"):
        FusedRegressor(bins={}).fit(X, data.y)


def test_read_orders_the_columns_and_a_model_keeps_the_other_answers_apart(data, tmp_path):
    data["children"] = np.resize(["0", "1", "2"] * 9 + ["3+"], len(data))
    data.to_csv(tmp_path / "data.csv", index=False)
    with pytest.warns(UserWarning, match="view: ordered as Strongly disagree < Disagree"):
        table = ordfuse.read(tmp_path / "data.csv", ordinal="auto")
    assert list(table["children"].cat.categories) == ["0", "1", "2", "3+"]
    assert not isinstance(table["town"].dtype, pd.CategoricalDtype)
    listed = ordfuse.fuse(FORMULA, data, **LISTED)
    pd.testing.assert_series_equal(ordfuse.fuse(FORMULA, table).coef, listed.coef)


def test_a_response_a_condition_and_a_subset_get_their_order(data):
    listed = {"ordinal": {"often": OFTEN, "view": AGREE}, "off_scale": {"often": "Don't know"}}
    for formula, subset in [
        ("often ~ view", None),
        ('y ~ I(often >= "Sometimes") + view', None),
        ("y ~ view", 'often >= "Sometimes"'),
    ]:
        fit = ordfuse.ols(formula, data, ordinal="auto", subset=subset)
        expected = ordfuse.ols(formula, data, subset=subset, **listed)
        pd.testing.assert_series_equal(fit.coef, expected.coef)
        assert 'often: "Don\'t know" counted as missing' in fit.summary()
    with pytest.raises(ordfuse.OrdfuseError, match="or give ordinal='auto'"):
        ordfuse.rq("often ~ x", data)


def test_what_the_user_says_of_a_column_wins(data):
    def ordered(formula, table=data, **options):
        factors = ordfuse.fuse(formula, table, **options).spec.factors
        return {name: x.levels for name, x in factors.items() if x.ordered}

    assert ordered("y ~ C(view) + age", ordinal="auto") == {"age": AGES}
    assert ordered(FORMULA, ordinal="auto", merge_nominal=["view"]) == {"age": AGES}
    assert ordered("y ~ view + age * town", ordinal="auto") == {"view": AGREE}
    assert ordered(FORMULA, ordinal={"view": AGREE[::-1], "age": "auto"})["view"] == AGREE[::-1]
    assert ordered("y ~ view + x", ordinal=["auto", "x"]).keys() == {"view", "x"}
    assert ordered("y ~ view", ordinal="auto", off_scale={"view": "Neutral"}) == {
        "view": AGREE[:2] + AGREE[3:]
    }
    numbers, words = (data.rename(columns={name: "auto"}) for name in ("x", "town"))
    assert ordered("y ~ view + auto", numbers, ordinal="auto").keys() == {"auto"}
    assert ordered("y ~ view", numbers, ordinal="auto").keys() == {"view"}
    assert ordered("y ~ view + auto", words, ordinal="auto").keys() == {"view"}
    with pytest.raises(ordfuse.OrdfuseError, match="'town' show no order"):
        ordered(FORMULA, ordinal={"town": "auto"})


@pytest.mark.parametrize("formula", [FORMULA, "y ~ town + x"])
def test_each_option_in_the_message_can_be_pasted(data, formula):
    with pytest.raises(ordfuse.OrdfuseError, match="nothing to merge") as refused:
        ordfuse.fuse(formula, data)
    offered = re.findall(
        r"\w+=(?:'auto'|\{.*?\}|\[.*?\])", str(refused.value).replace("} with", "},")
    )
    if formula == FORMULA:
        offered[1:] = [", ".join(offered[1:])]
    assert len(offered) == (2 if formula == FORMULA else 4)
    for option in offered:
        assert ordfuse.fuse(formula, data, **eval(f"dict({option})")).groups


def test_a_scale_that_was_left_unordered_is_noted(data):
    summary = ordfuse.fuse("y ~ view + town + x", data, bins={"x": [4]}).summary()
    assert "view: like a scale, but left unordered and so unmerged. Add ordinal='auto'." in summary
    assert (
        "Add ordinal={'view': 'auto'}." in ordfuse.fuse("y ~ view + x", data, ordinal="x").summary()
    )
    assert "like a scale" not in ordfuse.fuse("y ~ C(view) + x", data, ordinal="x").summary()


@pytest.mark.parametrize("options", [{}, {"ordinal": "auto"}])
@pytest.mark.parametrize("kind", [object, "category"])
def test_table_one_lists_answers_in_their_order(data, kind, options):
    one = ordfuse.table_one(data.astype({"age": kind}), by="view", **options)
    assert list(one.sizes) == ["all", *AGREE]
    ages = one.table.query("variable == 'age' and group == 'all'")
    assert list(ages["level"]) == [*AGES, "Prefer not to say"]
    assert list(ages["n"]) == [sum(data["age"] == level) for level in ages["level"]]
