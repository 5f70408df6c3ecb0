"""Random formulas and calculations, against what R makes of the same text."""

import json
import random
import subprocess

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.model.data.columns import as_numbers
from ordfuse.model.formula.expression import read_call
from ordfuse.model.formula.parser import parse_formula

COLUMNS = {"a": [1.0, 2, 7, -4, 0], "b": [3.0, 2, -5, 8, 1], "c": [2.0, 6, 1, 3, -2]}


def random_text(rng, size, leaves, signs, prefixes, calls):
    """Mostly without brackets, so that precedence decides."""
    text = rng.choice(leaves)
    if size > 1:
        split = rng.randrange(1, size)
        left, right = (
            random_text(rng, each, leaves, signs, prefixes, calls) for each in (split, size - split)
        )
        sign = rng.choice(signs)
        text = f"({left} + {right}){sign}" if sign[-1].isdigit() else f"{left} {sign} {right}"
        text = f"{rng.choice(calls)}({text})" if rng.random() < 0.25 else text
    return rng.choice(prefixes) + text if rng.random() < 0.12 else text


def in_r(function, texts):
    """What `function` gives for each text, or None where R stops."""
    script = f"""each <- function(text) tryCatch(({function})(text), error = function(e) NULL)
        found <- suppressWarnings(lapply(readLines("stdin"), each))
        cat(jsonlite::toJSON(found, digits = I(17), null = "null", na = "null"))"""
    done = subprocess.run(
        ["Rscript", "-e", script],
        input="\n".join(texts),
        capture_output=True,
        text=True,
        check=True,
    )
    return zip(texts, json.loads(done.stdout), strict=True)


@pytest.mark.r("jsonlite")
def test_a_calculation_gives_rs_values():
    rng = random.Random(0)
    signs = [*"+-*/^&|<>+-*", "**", "%%", "%/%", "%%", "%/%", "==", "!=", ">=", "<="]
    parts = ([*"abcabc23", "10", "TRUE"], signs, "-+!-", ["", "", "abs", "I"])
    texts = ["I(10*a %/% 3)", "I(2*a %% 3)", "I(-a %% 3)", "I(-a^2)", "I(2^-a*b)", "I(!a == b)"]
    texts += [f"I({random_text(rng, rng.randint(2, 6), *parts)})" for _ in range(3000)]
    table = ", ".join(f"{name} = c{tuple(values)}" for name, values in COLUMNS.items())
    columns = {name: np.array(values) for name, values in COLUMNS.items()}
    compared = 0
    for text, theirs in in_r(
        f"function(text) as.double(eval(str2lang(text), list({table})))", texts
    ):
        if theirs is None:
            with pytest.raises(OrdfuseError):
                read_call(text)
        elif len(theirs) > 1:
            ours = as_numbers(text, read_call(text)[0].evaluate(columns))
            expected = np.array(theirs, dtype=float)
            # A fit refuses what is not finite, and in R, TRUE %/% FALSE is NA and not infinite.
            known = np.isfinite(ours) & np.isfinite(expected)
            np.testing.assert_allclose(ours[known], expected[known], 1e-9, 1e-9, err_msg=text)
            compared += known.all()
    assert compared > 1500


@pytest.mark.r("jsonlite")
def test_a_formula_gives_rs_terms_in_rs_order():
    rng = random.Random(0)
    parts = ([*"abcdeabcdeabcde01"], [*"+++-*:/", "%in%", "^2", "^3"], "-+", [""])
    texts = ["y ~ a*b %in% c", "y ~ a %in% b:c", "y ~ a/b %in% c", "y ~ a + b + -b"]
    texts += [f"y ~ {random_text(rng, rng.randint(2, 7), *parts)}" for _ in range(3000)]
    function = """function(text) attributes(terms(formula(text)))[c("term.labels", "intercept")]"""
    compared = 0
    for text, theirs in in_r(function, texts):
        try:
            ours = parse_formula(text)
        except OrdfuseError:
            assert text not in texts[:4]
            continue
        assert [":".join(term) for term in ours.terms] == theirs["term.labels"], text
        assert [ours.has_intercept] == theirs["intercept"], text
        compared += 1
    assert compared > 1500


@pytest.mark.parametrize("items", [40, 1000])
def test_a_long_sum_is_fitted_and_saved(items, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (50, items))).add_prefix("q")
    score = table.iloc[:, :-1].sum(axis=1) - table.iloc[:, -1]
    formula = f"y ~ I({' + '.join(table.columns[:-1])} - {table.columns[-1]})"
    ordfuse.ols(formula, table.assign(y=3 + 2 * score)).save(tmp_path / "model.json")
    np.testing.assert_allclose(ordfuse.load(tmp_path / "model.json").predict(table), 3 + 2 * score)


@pytest.mark.parametrize(
    "right", ["I(a < b < c)", "I(a<-b)", "I(a %in% b)", "I(a:b)", "I(a %o% b)", "-a:b", "!a"]
)
def test_what_would_differ_from_r_is_refused(right):
    with pytest.raises(OrdfuseError):
        parse_formula(f"y ~ {right}")


def test_a_factor_stays_one_inside_i():
    assert parse_formula("y ~ I(factor(a))").predictors[0].as_factor
