"""The calls that the golden master records."""

from dataclasses import dataclass, field

import ordfuse
from golden import grids, tables
from golden.pairs import covering

TERMS = "grade + dose + age + town + x"


@dataclass(frozen=True)
class Case:
    call: str
    table: str
    options: dict = field(default_factory=dict)  # labels, as in grids.py
    terms: str = TERMS
    rows: int = 300

    @property
    def formula(self):
        return f"{grids.RESPONSES.get(self.options.get('loss'), 'y')} ~ {self.terms}"

    @property
    def name(self):
        options = [f"{name}={value}" for name, value in sorted(self.options.items())]
        terms = [] if self.terms == TERMS else [f"~{self.terms}"]
        return "-".join(part.replace(" ", "") for part in [self.call, self.table, *terms, *options])

    @property
    def data(self):
        table = tables.table(self.table, self.rows)
        return tables.imputed(table) if "imputed" in self.options.get("design", "") else table

    def run(self):
        arguments = grids.arguments(self.call, self.formula, self.options)
        if self.call == "table_one":
            columns = ["y", "grade", "dose", "age"]
            return ordfuse.table_one(self.data, "town", columns=columns, **arguments)
        return getattr(ordfuse, self.call)(self.formula, self.data, **arguments)


def _pairs():
    def apart(valid):
        """Weighted quantile bins are in `_corners`, so that no other pair rests on their cuts."""
        return lambda x: valid(x) and not (x.get("bins") == "quantiles:4" and "weights" in x)

    quantile_only = grids.FUSE | {"loss": [None], "se": [None, *grids.QUANTILE_ERRORS[1:]]}
    plans = [
        ("fuse", "continuous", grids.FUSE, grids.fuse_takes),
        ("fuse", "tied", quantile_only, grids.fuse_takes),
        ("fuse", "point_mass", quantile_only | {"se": [None]}, grids.fuse_takes),
        ("rq", "continuous", grids.RQ, grids.rq_takes),
        ("rq", "tied", grids.RQ, grids.rq_takes),
        ("ols", "continuous", grids.OLS, grids.ols_takes),
        ("compare", "tied", grids.COMPARE, grids.fuse_takes),
        ("fuse", "sampled", grids.SAMPLED, grids.sampled_takes),
    ]
    for seed, (call, table, choices, valid) in enumerate(plans):
        for options in covering(choices, apart(valid), seed):
            yield Case(call, table, options)


def _single_options():
    """One option at a time, so that a failure among the pairs can be traced."""
    for name, values in grids.FUSE.items():
        for options in ({name: value} for value in values[1:]):
            if name != "se" and grids.fuse_takes(options):
                yield Case("fuse", "continuous", options)
    for loss in ("squared", "logistic"):
        for options in (
            {"penalty": "ridge"},
            {"monotone": "increasing"},
            {"monotone": "increasing", "inference": "split"},
            {"select": "cv"},
        ):
            yield Case("fuse", "continuous", {"loss": loss, **options})


_WIDE = " + ".join(f"q{j}" for j in range(10))
_SHAPES = [
    *((table, TERMS) for table in ("continuous", "tied", "point_mass", "thin", "gaps")),
    ("aliased", "grade + copy + x + twice"),
    ("nearly_collinear", "grade + x + near"),
    ("misfit", "grade + x + bmi"),
    ("continuous", "grade + dose * town + x:town"),
    ("continuous", "0 + town + grade + x + I(x^2)"),
    ("wide", _WIDE),
    ("tiny", "grade"),
    ("exact", "grade + x"),
]


def _shapes():
    for table, terms in _SHAPES:
        for call in ("fuse", "rq", "ols"):
            yield Case(call, table, {}, terms)
        if table != "exact":  # its squared error is rounding noise
            yield Case("fuse", table, {"loss": "squared"}, terms)
        if table in ("thin", "aliased", "wide", "continuous"):
            yield Case("fuse", table, {"loss": "logistic"}, terms)
            yield Case("fuse", table, {"inference": "split"}, terms)
            yield Case("fuse", table, {"select": "cv", "weights": "sampling"}, terms)
            yield Case("compare", table, {}, terms)


def _corners():
    for call in ("fuse", "rq", "ols", "compare"):
        yield Case(call, "continuous", {"bins": "who"}, "grade + bmi + x")
        yield Case(call, "binary")
        for weights in ("sampling", "frequency"):
            yield Case(call, "continuous", {"bins": "quantiles:4", "weights": weights})
    for options in ({"loss": "quantile"}, {"loss": "quantile", "tau": 0.8}, {"loss": "squared"}):
        yield Case("fuse", "binary", options)
    for options in ({}, {"penalty": "ridge"}, {"lam": 0.0}, {"penalty": "lasso", "lam": 0.05}):
        yield Case("fuse", "separated", {"loss": "logistic", **options})
    for select in ("bic", "aic", "sic", "cv"):
        yield Case("fuse", "continuous", {"lam": 0.01, "select": select})
    for options in ({"tau": 0.1}, {"tau": 0.8}, {"se": "nid"}, {"se": "bootstrap", "draws": 40}):
        yield Case("rq", "point_mass", options)
    yield Case("fuse", "point_mass", {"tau": 0.1})
    yield Case("fuse", "tied", {"ties": "exact"})
    yield Case("rq", "continuous", {"tau": 0.99})
    for call in ("rq", "ols"):
        yield Case(call, "continuous", {"cluster": "town"})
    yield Case("ols", "misfit", {"time": "month"}, "grade + x + age")
    yield Case("ols", "misfit", {}, "x + old + I(old + bmi / 50)")
    yield Case("ols", "thin", {"se": "HC3"})


def _designs():
    for design in ({}, *({"design": name} for name in grids.DESIGNS)):
        yield from (Case(call, "sampled", design) for call in ("rq", "ols", "table_one"))
        yield Case("rq", "sampled_tied", design | {"tau": [0.3, 0.5, 0.7]})
        yield Case("ols", "sampled", design, "grade * town + ns(x, 3)")
        for loss in grids.RESPONSES:
            yield from (Case(call, "sampled", design | {"loss": loss}) for call in ("glm", "fuse"))
        for table in ("sampled", "sampled_tied"):
            yield Case("fuse", table, design)
        yield Case("fuse", "sampled", design | {"loss": "squared"}, "grade + dose + ns(x, 3)")
    for design in ("clustered", "stratified", "replicated"):
        yield Case("compare", "sampled", {"design": design})


def _repairs():
    """Tables on which the test of fit has something to mend."""
    for options in (
        {},
        {"loss": "squared"},
        {"tau": 0.25},
        {"select": "predictive"},
        {"monotone": "increasing"},
        {"min_rows": 400},
        {"design": "stratified"},
        {"design": "imputed"},
    ):
        for table in ("gradual", "gradual_tied"):
            yield Case("fuse", table, options | {"bins": "quantiles:10"}, rows=1500)
        yield Case("fuse", "districts", options | {"merge_nominal": "town"}, rows=1500)


def _raw():
    for loss in ("quantile", "squared", *grids.RESPONSES):
        for options in ({}, {"select": "predictive"}, {"select": "predictive", "pairs": "auto"}):
            yield Case("fuse", "cornered", options | {"bins": "auto", "loss": loss}, rows=1500)
    yield Case("fuse", "cornered", {"loss": "squared"}, "grade * age + x", rows=1500)


def _refusals():
    for options in (
        {"penalty": "ridge"},
        {"loss": "squared", "tau": 0.25},
        {"loss": "squared", "select": "sic"},
        {"loss": "squared", "se": "nid"},
        {"se": "HC3"},
        {"loss": "squared", "penalty": "ridge", "inference": "split"},
        {"loss": "squared", "penalty": "ridge", "merge_nominal": "town"},
        {"penalty": "subset", "select": "cv"},
        {"penalty": "subset", "lam": 0.01},
    ):
        yield Case("fuse", "continuous", options)
    yield Case("fuse", "continuous", {}, "town + x")
    yield Case("rq", "continuous", {"se": "nid", "cluster": "site"})
    yield Case("rq", "continuous", {"draws": 40})
    yield Case("ols", "continuous", {"lags": 2})
    yield Case("ols", "continuous", {"se": "HAC", "cluster": "site"})


_KINDS = (_single_options, _shapes, _corners, _designs, _repairs, _raw, _refusals, _pairs)
CASES = {case.name: case for kind in _KINDS for case in kind()}
