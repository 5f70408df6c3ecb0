"""`fuse`, `rq`, `ols`, `glm`, `cox` and `compare`, with the options of `ordfuse.options`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import overload

from ordfuse import _core
from ordfuse.api.comparison import Comparison
from ordfuse.api.exploring import explored
from ordfuse.api.fusion import FusedFit, FusedQuantiles
from ordfuse.api.regression import Quantiles, Regression
from ordfuse.api.settings import prepare
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame
from ordfuse.model.data.columns import Floats
from ordfuse.model.learning import require_size
from ordfuse.options import Settings, takes_options
from ordfuse.presentation import formats, progress
from ordfuse.results import wording
from ordfuse.results.comparison import ComparisonRecord, Score, models_of
from ordfuse.results.fields import field_of
from ordfuse.results.fusion import FusedRecord, Selection, halves
from ordfuse.results.regression import Origin, RegressionRecord
from ordfuse.results.steering import for_engine, for_exploring


@overload
def fuse(formula: str, data: object, *, tau: float = ..., **options: object) -> FusedFit: ...
@overload
def fuse(
    formula: str, data: object, *, tau: Sequence[float], **options: object
) -> FusedQuantiles: ...
@takes_options("fuse")
def fuse(formula: str, data: object, **options: object) -> FusedFit | FusedQuantiles:
    """Merge the neighbouring levels that have the same effect, and refit on the groups.

    The names in the literature are these. TD-ADLASSO is loss="squared", and LAD-TD-LASSO and
    TD-LASSO add penalty="lasso". TD-BIC and LTD-BIC are penalty="subset" with select="bic", under
    the squared and the logistic loss. Wang, Li and Jiang's LAD-LASSO is penalize="all". A ridge's
    size has the least small-sample AIC, unless `select` is "bic" or "cv".

    `off_scale` is refused for a predictor that is also in a term other than a pair. `min_rows`
    spares the levels off the scale, and does not go with a ridge or `share_groups`.

    Args:
        formula: Such as "sbp ~ education + age + sex".
        data: A pandas, polars or Arrow table, or a list of imputed ones.
    """
    return fuse_prepared(*prepare("fuse", formula, data, options))


def fuse_prepared(
    frame: ModelFrame,
    quantiles: Sequence[Settings],
    several: bool,
    draw_half: Callable[[ModelFrame, int], Floats] = ModelFrame.half,
) -> FusedFit | FusedQuantiles:
    """`fuse`, from what `prepare` gives."""
    half = draw_half(frame, quantiles[0].seed) if quantiles[0].inference == "split" else None
    with wording.explained(frame.spec):
        frame = explored(frame, frame if half is None else frame.part(half), quantiles)
        estimating = frame if half is None else frame.part(half, others=True)
        requests = [for_engine(frame.spec, settings) for settings in quantiles]
        fits = _core.fuse(frame.engine, halves(frame, half), requests)
    records = []
    for settings, engine in zip(quantiles, fits, strict=True):
        merged = estimating.merged(engine.groups())
        record = FusedRecord(
            spec=frame.spec,
            settings=settings,
            rows=frame,
            half=half,
            selection=Selection(**engine.selection()),
            refit=_finite(RegressionRecord.of(engine.refit(), merged, settings, "refit")),
        )
        vars(record)["engine"] = engine  # a cache and no field, so that `replace` drops it
        if engine.has_unmerged():
            _ = record.unmerged  # so that a pickle holds it, and need not fit it again
        records.append(record)
    return FusedQuantiles(*records) if several else FusedFit(*records)


@overload
def rq(formula: str, data: object, *, tau: float = ..., **options: object) -> Regression: ...
@overload
def rq(formula: str, data: object, *, tau: Sequence[float], **options: object) -> Quantiles: ...
@takes_options("rq")
def rq(formula: str, data: object, **options: object) -> Regression | Quantiles:
    """Fit a conditional quantile, exactly.

    Its "nid", "iid" and "kernel" errors are those of quantreg's `summary.rq`, with three
    exceptions. Rows of weight 0 are left out. Of several optima it may take another, which moved
    "iid" by up to 26% and "kernel" by 4% in trials. And where many tied rows lie on the fit, the
    ties are spread. The AIC uses the weighted loss, where quantreg's does not.

    A column counts as aliased if the earlier ones leave less than a millionth of its length, so a
    high polynomial can lose a term that `ols` keeps. A response some 10¹⁰ times the usual size that
    is the quantile of its own level is an error.

    Args:
        formula: Such as "sbp ~ age + sex".
        data: A pandas, polars or Arrow table, or a list of imputed ones.
    """
    return regression_prepared("rq", *prepare("rq", formula, data, options))


@takes_options("ols")
def ols(formula: str, data: object, **options: object) -> Regression:
    """Fit a linear model by least squares.

    With sampling weights, `sigma` is R's and grows with their scale, while `residual_sd` is that of
    a row of average weight. Rows of weight 0 count nowhere, where R's sandwich counts them in one
    factor. Under HC0 to HC3, a row of leverage 1 is given the whole fit's residual variance, since
    its own residual is 0. "HAC" pools the rows that share a time, takes the T times as evenly
    spaced, and by default has 4·(T/100)^(2/9) lags; without `time` it follows the table's order. R²
    is uncentred without an intercept.

    Args:
        formula: Such as "sbp ~ age + sex".
        data: A pandas, polars or Arrow table, or a list of imputed ones.
    """
    frame, settings, _ = prepare("ols", formula, data, options)
    return Regression(*_regressions("ols", frame, settings))


@takes_options("glm")
def glm(formula: str, data: object, **options: object) -> Regression:
    """Fit a logistic regression, or a Poisson, gamma or Tweedie one on the log scale.

    Args:
        formula: Such as "diabetes ~ age + sex", or "cbind(ill, well) ~ age" for trials.
        data: A pandas, polars or Arrow table, or a list of imputed ones.
    """
    frame, settings, _ = prepare("glm", formula, data, options)
    return Regression(*map(_finite, _regressions("glm", frame, settings)))


@takes_options("cox")
def cox(formula: str, data: object, **options: object) -> Regression:
    """Fit Cox's model of proportional hazards, with Efron's rule for tied times.

    Args:
        formula: Such as "Surv(days, died) ~ age + sex", or with late entry and a baseline for
            each centre, "Surv(entry, exit, died) ~ sex + strata(centre)".
        data: A pandas, polars or Arrow table, or a list of imputed ones.
    """
    frame, settings, _ = prepare("cox", formula, data, options)
    return Regression(*map(_finite, _regressions("cox", frame, settings)))


def regression_prepared(
    call: Origin, frame: ModelFrame, quantiles: Sequence[Settings], several: bool
) -> Regression | Quantiles:
    """`rq` or `ols`, from what `prepare` gives."""
    records = _regressions(call, frame, quantiles)
    return Quantiles(*records) if several else Regression(*records)


def _finite(record: RegressionRecord) -> RegressionRecord:
    if record.estimate.separation is not None:
        raise wording.refusal(record.estimate.separation, record.spec)
    return record


def _regressions(
    call: Origin, frame: ModelFrame, quantiles: Sequence[Settings]
) -> list[RegressionRecord]:
    with wording.explained(frame.spec):
        requests = [for_engine(frame.spec, settings) for settings in quantiles]
        fits = zip(_core.fit(frame.engine, requests), quantiles, strict=True)
        return [RegressionRecord.of(engine, frame, settings, call) for engine, settings in fits]


@takes_options("compare")
def compare(formula: str, data: object, **options: object) -> Comparison:
    """Cross-validate a model on all levels and on merged ones, under any loss of `fuse`.

    "unmerged" has all levels, "merged" the groups that `fuse` finds in each training set, and
    "predictive" is `fuse` with that `select`. For a quantile the first two are "LAD" and "TD+LAD",
    and "OLS" and "TD+OLS" are least squares on the same levels.

    Training sets overlap, so the standard errors have Nadeau and Bengio's correction. Weights count
    in the fits and in the scores, and whole clusters go into each fold. Away from the median, the
    least-squares models predict their mean plus that quantile of their residuals. A test row whose
    level its training set could not fit is left out of all scores. `contaminate` adds two standard
    deviations to the rows that lie highest above a least-squares fit.

    Args:
        formula: Such as "sbp ~ education + age + sex".
        data: A pandas, polars or Arrow table.
    """
    frame, quantiles, _ = prepare("compare", formula, data, options)
    settings, taus = quantiles[0], [each.tau for each in quantiles]
    folds = settings.folds
    require_size(frame.spec)  # since it also fits all the levels without shrinking
    if folds > frame.nobs:
        rows = formats.counted(frame.nobs, "row")
        raise OrdfuseError(f"{folds:,} folds need as many rows, and the table has {rows}.")
    if (clusters := frame.engine.clusters()) is not None and folds > clusters.max() + 1:
        count = formats.counted(clusters.max() + 1, "cluster")
        raise OrdfuseError(f"{folds:,} folds need as many clusters, and there are {count}.")
    engine = _core.Comparison(frame.engine)
    requests = [for_exploring(frame.spec, each) for each in quantiles]
    scores, lacking, refusal = [], Counter[str](), None
    rounds = settings.repeats * folds
    with progress("Cross-validation", rounds) as advance, wording.explained(frame.spec):
        for repeat, fold in (divmod(place, folds) for place in range(rounds)):
            scored = engine.score(repeat, fold, folds, requests)
            for term, count in zip(frame.spec.terms, scored["unscored"], strict=True):
                lacking[term.name] += int(count)
            for tau, by_model in zip(taus, scored["scores"], strict=False):  # a fold may have none
                for model, x in zip(models_of(settings), by_model, strict=True):
                    figures = {} if x is None else x["errors"] | {"parameters": x["parameters"]}
                    scores.append(Score(repeat, fold, tau, model, scored["weight"], **figures))
            refusal = refusal or field_of(scored["refusal"])
            advance(1)
    record = ComparisonRecord(
        spec=frame.spec,
        settings=settings,
        rows=frame,
        taus=taus,
        scores=scores,
        unscored=lacking.total(),
        unscored_terms=list(+lacking),
        refusal=refusal,
    )
    if not scores:
        raise OrdfuseError(
            f"No row can be scored: all test rows had {record.why_unscored}. Leave out an "
            "identifier, or join rare levels."
        )
    if refusal is not None and all(map(record.failures, record.models)):
        raise wording.refusal(refusal, frame.spec, "No model can be fitted to every training set")
    return Comparison(record)
