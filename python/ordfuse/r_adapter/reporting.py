"""What the R package asks of a finished fit: its numbers, tests, tables and plots."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

import ordfuse
from ordfuse import _core
from ordfuse.api.base import ByQuantile, Model, Result
from ordfuse.api.fusion import FusedFit, FusedQuantiles
from ordfuse.api.regression import Quantiles, Regression
from ordfuse.api.tables import Table
from ordfuse.errors import OrdfuseError
from ordfuse.files.paper import Publishable
from ordfuse.files.writing.atomic import write_atomically
from ordfuse.losses import LOSSES, SQUARED
from ordfuse.model.data.columns import Floats
from ordfuse.r_adapter.incoming import read_options
from ordfuse.results.fitted import Fitted, family_of
from ordfuse.results.fusion import ModelRecord
from ordfuse.statistics.across_quantiles import jointly

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Options: TypeAlias = Mapping[str, Any] | None  # as R sent them


def get(owner: Any, path: Sequence[str | float], options: Options = None) -> object:
    """Follow attributes and quantiles from `owner`, calling each method with `options`."""
    for step in path:
        owner = getattr(owner, step) if isinstance(step, str) else owner.fits[step]
        if callable(owner):
            owner = owner(**read_options(options, owner)) if options else owner()
    return owner


def snapshot(fit: Regression | FusedFit | Quantiles | FusedQuantiles, rows: int) -> object:
    """The part of a fit that R keeps. It has the names of the `rows` unless it used them all."""
    if isinstance(fit, ByQuantile):
        return {"taus": fit.taus, "nobs": fit.nobs}
    fitted = fit.fitted
    is_as_sent = len(fitted) == rows and fit.spec.imputations == 1
    is_plain = fit.spec.outcome == "number" and fit.spec.response not in fit.spec.orders
    kept = {
        "coefficients": fit.coef,
        "fitted": fitted.to_numpy(),
        "response": None if is_plain else np.array(fit.record.frame.response),
        "rows": None if is_as_sent else pd.DataFrame(index=fitted.index),
        "nobs": fit.nobs,
        "tau": fit.tau,
    }
    if not isinstance(fit, FusedFit):
        return kept
    groups = {name: [list(map(str, x)) for x in levels] for name, levels in fit.groups.items()}
    kept |= {"groups": groups, "lam": fit.lam, "lack_of_fit": fit.lack_of_fit}
    return {**kept, "inference": fit.record.settings.inference}


def facts(fit: Model[ModelRecord]) -> dict[str, object]:
    """What other packages need to know of how the rows were drawn and the model was fitted."""
    spec, settings = fit.spec, fit.record.settings
    loss, quasi = LOSSES[settings.loss], "quasi" if settings.se == "quasi" else ""
    return {
        "family": loss.r_family.format(quasi=quasi, **loss.values_in(settings)),
        "is_least_squares": loss is SQUARED,
        "se": settings.se or "default",
        "is_pooled": spec.imputations > 1,
        "is_dependent": spec.tally is not None,
        "has_design": spec.survey.has_design,
        "has_sampling_weights": spec.weights is not None and spec.weight_kind == "sampling",
        "has_pairs": bool(spec.pairs or settings.pairs),
        "corners": [x.predictors for x in fit.record.coef_spec.terms if x.sides and x.width],
        "has_chosen_groups": getattr(fit.record, "origin", "refit") == "refit",
    }


def freedom(fit: Model[Any], combinations: Floats | None = None) -> float:
    """The fewest degrees of freedom among these combinations, or among the coefficients."""
    is_joint = isinstance(fit, ByQuantile) and fit.spec.imputations > 1
    estimates = jointly(fit.records) if is_joint else fit.record.estimates
    return float(np.min(estimates.df(combinations)))


@np.errstate(invalid="ignore")  # R's NA is a signalling NaN
def std_errors(fit: Model[ModelRecord], x: Floats, offset: Floats, is_link: bool) -> pd.DataFrame:
    """The errors of predictions. The delta method takes them to the scale of the response."""
    estimates = fit.record.estimates
    errors = estimates.std_errors(x)
    if not is_link:
        errors *= _core.response_slope(estimates.values(x) + offset, family_of(fit.record.settings))
    return pd.DataFrame({"se": errors})


def f_test(fit: Model[ModelRecord], combinations: Floats, values: Floats) -> dict[str, float]:
    """A fit's own test that these combinations of its coefficients have these values."""
    return fit.record.estimates.joint_test(combinations, "the hypothesis", values)._asdict()


def paper_table(fits: Sequence[object], names: Sequence[str] | None, options: Options) -> Table:
    headed = dict(zip(names, fits, strict=True)) if names else list(fits)
    return ordfuse.table(headed, **read_options(options, ordfuse.table))


def draw(fit: Result[Fitted], options: Options, inches: Sequence[float], dpi: float) -> Floats:
    """The pixels of a plot, from 0 to 1, for R's graphics device."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure = _figure(fit, options)
    figure.set_dpi(dpi * min(np.array(inches) / figure.get_size_inches()))
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba(), dtype=np.float64) / 255


def save_plot(fit: Result[Fitted], options: Options, path: str) -> None:
    """In the format that the path's ending names."""
    figure, content = _figure(fit, options), io.BytesIO()
    try:
        figure.savefig(content, format=Path(path).suffix[1:].lower(), dpi=300)
    except ValueError as error:
        raise OrdfuseError(f"The plot cannot be written to {path}: {error}") from error
    write_atomically(path, content.getvalue())


def save_report(fit: Result[Fitted], options: Options, path: str) -> None:
    """One HTML file."""
    fit.report(path, **read_options(options, fit.report))


def save(result: Publishable, path: str) -> None:
    result.save(path)


def _figure(fit: Result[Fitted], options: Options) -> Figure:
    return fit.plot(**read_options(options, fit.plot))
