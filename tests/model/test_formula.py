"""Formulas: R's expansion and coding, and the refusal of everything else."""

import subprocess

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.model import apply, learn
from ordfuse.model.formula.parser import SOURCES, parse_formula
from ordfuse.options import Columns


def dense(frame, design=None):
    design = design or frame.design
    return np.column_stack([design.times(unit) for unit in np.eye(frame.spec.columns)])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    n = 200
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(size=n),
            "a": rng.choice(["p", "q", "r"], n),
            "b": rng.choice(["u", "v"], n),
            "k": rng.integers(1, 4, n),
            "o": pd.Categorical.from_codes(rng.integers(0, 3, n), ["lo", "mid", "hi"], True),
        }
    )


@pytest.mark.parametrize(
    ("right", "terms", "intercept"),
    [
        ("a + b + a", "a b", True),
        ("a:b + c", "c a:b", True),
        ("a*b - a", "b a:b", True),
        ("a:b + b:a", "a:b", True),
        ("(a + b + c)^2", "a b c a:b a:c b:c", True),
        ("a/b", "a a:b", True),
        ("a + b %in% a", "a a:b", True),
        ("a - 1", "a", False),
        ("-1 + a", "a", False),
        ("0 + a", "a", False),
        ("0 + a + 1", "a", True),
        ("1", "", True),
        (". - b", "a c", True),
        ("I(a^2) + I(a ** 2)", "I(a^2)", True),
        ("a + C(a)", "a C(a)", True),
    ],
)
def test_terms_expand_as_in_r(right, terms, intercept):
    formula = parse_formula(f"y ~ {right}", ("y", "a", "b", "c"))
    assert [":".join(term) for term in formula.terms] == terms.split()
    assert formula.has_intercept is intercept


@pytest.mark.parametrize(
    "right",
    ["a + x", "0 + a + b", "0 + x + o", "a*b", "a*x", "a:x", "a/b", "o*x", "o*a", "0 + a:b",
     "a*b*x", "x:z", "a + a:x", "C(k)*b", "0 + o + a", "b:x + a:b:x"],
)  # fmt: skip
def test_the_design_spans_what_patsy_spans(data, right):
    frame = learn(f"y ~ {right}", data)
    ours, theirs = dense(frame), np.asarray(patsy.dmatrix(right, data))
    assert ours.shape == theirs.shape == (len(data), len(set(frame.spec.column_names)))
    rank = np.linalg.matrix_rank
    assert rank(ours) == rank(np.hstack([ours, theirs])) == ours.shape[1]
    np.testing.assert_array_equal(dense(frame, apply(frame.spec, data).design), ours)


@pytest.mark.r
def test_columns_are_those_of_rs_model_matrix(data, tmp_path):
    rights = ["a:b", "a + a:b", "0 + a*b", "0 + x + a:x + b", "x:z + a:x", "b:x + a:b:x",
              "(a + b + x)^2 - a:x", "a/b/x", "0 + x:a + b:a", "b*a*factor(k)"]  # fmt: skip
    data.to_csv(tmp_path / "data.csv")
    script = """d <- read.csv("data.csv"); f <- commandArgs(TRUE)
        for (i in seq_along(f)) write.csv(model.matrix(formula(f[i]), d), i |> paste0(".csv"))"""
    (tmp_path / "script.R").write_text(script)
    subprocess.run(["Rscript", "script.R", *(f"~ {x}" for x in rights)], cwd=tmp_path, check=True)
    for number, right in enumerate(rights, 1):
        expected = pd.read_csv(tmp_path / f"{number}.csv", index_col=0)
        ours = dense(learn(f"y ~ {right}", data))
        np.testing.assert_allclose(ours, expected, rtol=1e-12, err_msg=right)


def test_columns_hold_what_their_names_say(data):
    frame = learn("y ~ o + a*b + a:x", data)
    columns = dict(zip(frame.spec.column_names, dense(frame).T, strict=True))
    np.testing.assert_array_equal(columns["o[mid vs lo]"], data.o >= "mid")
    np.testing.assert_array_equal(columns["a[r]:b[v]"], (data.a == "r") & (data.b == "v"))
    np.testing.assert_array_equal(columns["a[p]:x"], (data.a == "p") * data.x)


def test_without_an_intercept_the_first_level_has_its_own_column(data):
    spec = learn("y ~ 0 + o + b", data).spec
    assert spec.column_names == ["o[lo]", "o[mid vs lo]", "o[hi vs mid]", "b[v]"]
    assert not spec.has_intercept


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("log(x)", lambda d: np.log(d.x)),
        ("np.log(x + 1)", lambda d: np.log(d.x + 1)),
        ("log(x, 2)", lambda d: np.log2(d.x)),
        ("I(-x^2)", lambda d: -(d.x**2)),
        ("I(x**2 / z)", lambda d: d.x**2 / d.z),
        ("{x * 1e-3}", lambda d: d.x / 1000),
        ("I(x > 2 & z < 0)", lambda d: (d.x > 2) & (d.z < 0)),
        ("I(a == 'q')", lambda d: d.a == "q"),
        ("I((a != 'q') * x)", lambda d: (d.a != "q") * d.x),
        ("pmax(x - 3, 0)", lambda d: np.maximum(d.x - 3, 0)),
        ("Q('x')", lambda d: d.x),
    ],
)
def test_functions(data, call, expected):
    column = dense(learn(f"y ~ {call}", data))[:, 1]
    np.testing.assert_allclose(column, expected(data), rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "written"),
    [("stack.loss",) * 2, ("class",) * 2, ("年龄",) * 2, ("log",) * 2, ("µg",) * 2,
     ("blood pressure", "`blood pressure`"), ("a+b (%)", "`a+b (%)`"), ("2019", "`2019`")],
)  # fmt: skip
def test_awkward_names(name, written):
    table = pd.DataFrame({"y": [1.0, 2.0, 4.0], name: [1.0, 4.0, 9.0]})
    frame = learn(f"y ~ {written} + sqrt({written})", table)
    assert frame.spec.column_names[1] == name
    np.testing.assert_array_equal(dense(frame)[:, 1:], [[1, 1], [4, 2], [9, 3]])
    assert learn(f"{written} ~ .", table).spec.column_names == ["Intercept", "y"]


def test_the_dot_leaves_out_the_response_and_the_weights(data):
    spec = learn("log(x) ~ .", data[["x", "z", "k", "a"]], Columns(weights="k")).spec
    assert list(spec.variables) == ["z", "a"]
    assert list(parse_formula("log(y) ~ `a b` + I(c * d) + .").mentioned) == ["y", "a b", "c", "d"]


@pytest.mark.parametrize(
    "call",
    ["open('{}', 'w')", "I(open('{}', 'w'))", "{{__import__('os').mkdir('{}')}}", "x.to_csv('{}')",
     "np.save('{}', x)", "I([open('{}', 'w') for _ in x])", "I((lambda: open('{}', 'w'))())",
     "I(f'{{open(\"{}\", \"w\")}}')"],
)  # fmt: skip
def test_a_formula_cannot_run_code(data, tmp_path, call):
    with pytest.raises(OrdfuseError):
        learn("y ~ " + call.format(tmp_path / "made"), data)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + z", "needs a response"),
        ("y ~ x +", "Cannot read"),
        ("y ~ (x]", "Cannot read"),
        ("y ~ x z", "back-quotes"),
        ("y + z ~ x", "left of ~"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ 2*x", "cannot be a term"),
        ("y ~ x | a", "no meaning"),
        ("y ~ y + x", "is the response"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ . - nothing", "no column 'nothing'"),
        ("y ~ log(a)", "'a' must be numeric"),
        ("y ~ 0", "neither an intercept"),
        (None, "must be text"),
    ],
)
def test_errors_name_the_cause(data, formula, message):
    with pytest.raises(OrdfuseError, match=message):
        learn(formula, data)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("*".join(f"x{j}" for j in range(20)), "2,000 terms"),
        ("(" + "+".join(f"x{j}" for j in range(200)) + ")^3", "2,000 terms"),
        ("+".join(f"x{j}" for j in range(2001)), "2,000 terms"),
        (":".join(f"x{j}" for j in range(13)), "at most 12"),
        ("(a + b)^1000000000", "from 1 to 12"),
        ("(" * 1000 + "x" + ")" * 1000, "nested"),
        ("log(" * 40 + "x" + ")" * 40, "nested"),
        ("I(" + "-" * 5000 + "x)", "nested|Cannot read"),
        ("x" * 200_000, "longer"),
    ],
    ids=range(9),
)
def test_limits(right, message):
    with pytest.raises(OrdfuseError, match=message):
        parse_formula("y ~ " + right)


def test_a_long_sum_is_not_nesting():
    assert len(parse_formula("y ~ " + " + ".join(f"x{j}" for j in range(2000))).terms) == 2000


PIECES = [
    *"xzabko.01 +-*/:^~()[]{}`'\",|&<%\\#\n\0",
    "log(",
    "I(",
    "C(",
    "==",
    "1e999",
    "'q'",
    "%in%",
]
soup = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
grammatical = st.recursive(
    st.sampled_from([*"xzabko.01", "'q'", "1e308"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([*"+-*/:^><,", "=="]), inner).map("".join)
        | st.tuples(st.sampled_from(["", "I", "C", "log", "exp", "Q", "pmin"]), inner).map(
            lambda call: f"{call[0]}({call[1]})"
        )
    ),
    max_leaves=6,
)


@settings(max_examples=600, deadline=None, derandomize=True, database=None)
@given(st.just("y") | grammatical, soup | grammatical | st.text(max_size=8))
def test_any_text_gives_a_finite_design_or_our_error(data, left, right):
    try:
        frame = learn(f"{left} ~ {right}", data)
    except OrdfuseError:
        return
    assert np.isfinite(dense(frame)).all()


def test_a_computed_column_keeps_its_sources_in_a_saved_model(data, tmp_path):
    table = data.assign(squared=data.x**2)
    table.attrs[SOURCES] = {"squared": ("x",)}
    ordfuse.ols("y ~ squared + z + I(x * k)", table).save(tmp_path / "model.json")
    variables = ordfuse.load(tmp_path / "model.json").spec.variables.values()
    assert [each.expression.sources for each in variables] == [["x"], ["z"], ["x", "k"]]
