"""Each call's options, their values, and which go together. `arguments` spells out the labels."""

from golden.tables import AGE_CUTS

QUANTILE_ERRORS = ["robust", "nid", "iid", "kernel", "bootstrap"]
MEAN_ERRORS = ["classical", "HC0", "HC1", "HC2", "HC3"]
TAUS = [None, 0.25, 0.8, [0.3, 0.7]]

_MODEL = {
    "ordinal": [None, "listed"],
    "bins": [None, "width:20", "quantiles:4"],
    "weights": [None, "sampling", "frequency"],
}
_MERGING = {
    "penalize": [None, "all"],
    "ties": [None, "exact"],
    "monotone": [None, "increasing", "decreasing"],
    "merge_nominal": [None, "town"],
    "seed": [None, 7],
    "select": [None, "ebic", "bic", "aic", "sic", "cv", "predictive"],
}
FUSE = {
    **_MODEL,
    **_MERGING,
    "tau": TAUS,
    "loss": [None, "squared", "logistic"],
    "lam": [None, 0.01],
    "penalty_weights": [None, "uneven"],
    "inference": [None, "split"],
    "share_groups": [None, True],
    "penalty": [None, "lasso", "scad", "subset", "ridge"],
    "se": [None, *QUANTILE_ERRORS, *MEAN_ERRORS],
}
RQ = {
    **_MODEL,
    "tau": TAUS,
    "method": [None, "simplex", "interior"],
    "cluster": [None, "site"],
    "draws": [None, 40],
    "seed": [None, 7],
    "se": [None, *QUANTILE_ERRORS[1:]],
}
OLS = {
    **_MODEL,
    "cluster": [None, "site"],
    "time": [None, "month"],
    "lags": [None, 2],
    "se": [None, *MEAN_ERRORS, "HAC"],
}
COMPARE = {
    **_MODEL,
    **_MERGING,
    "tau": [None, 0.25, [0.3, 0.7]],
    "folds": [None, 3],
    "repeats": [None, 2],
    "contaminate": [None, 0.05],
    "penalty": [None, "lasso", "scad", "subset"],
}
DESIGNS = {
    "weighted": {"weights": "w"},
    "clustered": {"cluster": "site"},
    "stratified": {"weights": "w", "cluster": "site", "strata": "stratum"},
    "finite": {"cluster": "site", "strata": "stratum", "fpc": "sites", "subset": "x > -1"},
    "replicated": {"weights": "w", "replicates": "rep", "replicate_kind": "jk1"},
    "imputed": {"imputation": "copy"},
    "imputed_survey": {"imputation": "copy", "weights": "w", "cluster": "site"},
}
RESPONSES = {"logistic": "event", "poisson": "visits", "gamma": "cost", "trials": "won"}
SAMPLED = {
    "design": [None, *DESIGNS],
    "loss": [None, "squared", *RESPONSES],
    "select": [None, "ebic", "cv", "predictive"],
    "penalty": [None, "subset", "group", "adaptive_group"],
    "penalize": [None, "all"],
    "monotone": [None, "increasing"],
    "merge_nominal": [None, "town"],
    "keep": [None, "high"],
    "min_rows": [None, 70],
    "inference": [None, "split"],
}

_NOT_PREDICTIVE = ("penalty", "penalty_weights", "ties", "inference")


def fuse_takes(options):
    get = options.get
    smooth, penalty = get("loss") is not None, get("penalty")
    return not (
        (smooth and (get("tau") or get("select") == "sic" or get("se") in QUANTILE_ERRORS))
        or (not smooth and (penalty == "ridge" or get("se") in MEAN_ERRORS))
        or (penalty == "ridge" and (get("merge_nominal") or get("inference")))
        or (penalty == "subset" and get("select") in ("sic", "cv"))
        or (penalty == "subset" and (get("lam") or get("penalty_weights")))
        or (get("lam") and get("select"))
        or (get("select") == "predictive" and any(map(get, _NOT_PREDICTIVE)))
    )


def sampled_takes(options):
    get = options.get
    steers = get("merge_nominal") or get("min_rows")
    return fuse_takes(options) and not (
        (get("penalty") in ("group", "adaptive_group") and steers)
        or ("imputed" in get("design", "") and (get("select") == "cv" or get("inference")))
    )


def rq_takes(options):
    se = options.get("se")
    return not (
        ("draws" in options and se != "bootstrap")
        or ("cluster" in options and se in ("nid", "iid", "kernel"))
    )


def ols_takes(options):
    se = options.get("se")
    return not (
        ("lags" in options and se != "HAC")
        or ("cluster" in options and se not in (None, "HC0", "HC1"))
    )


def arguments(call, formula, options):
    """The keyword arguments that `options` stand for, on a table from `tables.py`."""
    spelt = {"repeats": 1, **options} if call == "compare" else dict(options)
    if "dose" in formula:
        spelt["ordinal"] = {"dose": [20, 10, 5] if "ordinal" in options else "sorted"}
    if options.get("bins") == "auto":
        spelt.pop("ordinal", None)
    elif "age" in formula:
        spelt["bins"] = {"age": options.get("bins", AGE_CUTS)}
    elif "bins" in options:
        spelt["bins"] = {"bmi": options["bins"]}
    if options.get("weights") == "sampling":
        spelt["weights"] = "w"
    if options.get("weights") == "frequency":
        spelt |= {"weights": "count", "weight_kind": "frequency"}
    if "monotone" in options:  # grade rises, and age rises before it falls
        spelt["monotone"] = {"grade": "increasing", "age": options["monotone"]}
    if "merge_nominal" in options:
        spelt["merge_nominal"] = [options["merge_nominal"]]
    if "penalty_weights" in options:
        others = 3 if "penalize" in options else 2 if "merge_nominal" in options else 0
        spelt["penalty_weights"] = [(1, 0.5, 3, 1.5)[at % 4] for at in range(9 + others)]
    if "keep" in options:
        spelt["keep"] = {"grade": [options["keep"]]}
    if options.get("loss") == "poisson":
        spelt["exposure"] = "years"
    if options.get("loss") == "trials":
        spelt |= {"loss": "logistic", "trials": "tried"}
    if call == "glm":
        spelt["family"] = spelt.pop("loss").replace("logistic", "binomial")
    return DESIGNS.get(spelt.pop("design", None), {}) | spelt
