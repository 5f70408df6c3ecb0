"""`fuse_model` and its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
import pandas as pd

from ordfuse.api.fusion import Groups
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.table import Table
from ordfuse.model.foreign.matching import Ordinals
from ordfuse.model.foreign.packages import read_fit
from ordfuse.options import checked, takes_options
from ordfuse.results.foreign import ForeignRecord, choose_groups, with_refit
from ordfuse.views import factors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Model = TypeVar("_Model")
_Table = TypeVar("_Table")


class FusedModel(Groups, Generic[_Model]):
    """Groups of levels in another package's model.

    `model` is that package's fit on the groups, which also has the other terms. Its own standard
    errors ignore that the same rows chose the groups; those here allow for it.
    """

    __module__ = "ordfuse"

    def __init__(self, record: ForeignRecord, table: object, model: _Model | None) -> None:
        self._record, self._table, self.model = record, table, model

    @property
    def record(self) -> ForeignRecord:
        return self._record

    def transform(self, new: _Table | None = None, *, unseen: str = "error") -> _Table:
        """A copy of `new`, or of the fitted table, with its groups as `model` knows them."""
        data, names = self._table if new is None else new, self.record.named_references
        merged: _Table = factors.transform(self.record, data, unseen, names)
        return merged

    def plot(
        self, *, predictors: str | Sequence[str] | None = None, level: float | None = None
    ) -> Figure:
        """Each level's effect and interval, under the merged steps, as a matplotlib figure."""
        from ordfuse.views import plots  # slow to import

        return plots.draw(self.record, None, predictors=predictors, level=level)


@takes_options("fuse_model")
def fuse_model(
    fit_function: Callable[[pd.DataFrame], _Model], data: object, **options: object
) -> FusedModel[_Model]:
    """Merge the neighbouring levels that have the same effect in another package's model.

    It takes statsmodels' formula models with one effect for each level, lifelines' Cox and
    accelerated failure time models fitted with `formula=`, and pyfixest's `feols`, `fepois` and
    `feglm` without `lean`. Effects are against the model's own reference level, and are ratios
    under a log or logit link; in an ordinal model, a ratio above 1 means higher outcomes. Counts
    are of rows, whatever their weights.

    Args:
        fit_function: Fits a model with a formula to the pandas table that it is given, and returns
            the fit of statsmodels, lifelines or pyfixest. It gets the ordinals as categoricals,
            first with all their levels and then with their groups.
        data: A pandas, polars or Arrow table.
    """
    if not callable(fit_function):
        raise OrdfuseError(
            "fuse_model needs a function that fits the model to a table, as in "
            f"lambda table: smf.ols('y ~ grade', table).fit(), not {type(fit_function).__name__}."
        )
    columns, table = checked("fuse_model", options)[0], Table(data).to_pandas()
    if not table.index.is_unique:  # the packages name the rows that they kept by their labels
        table = table.reset_index(drop=True)
    while True:
        ordinals = Ordinals.of(table, columns)
        given = Table(table).with_columns(ordinals.columns)
        fit = read_fit(fit_function(given.copy(deep=False)), given, ordinals.names)
        # A level whose rows were all left out has a column of zeros, which spoils the covariance.
        if not (unfitted := ordinals.unfitted(fit)):
            break
        table = table[~np.any([given[name].isin(x) for name, x in unfitted.items()], axis=0)]
    record, model, refit = choose_groups(ordinals.spec(fit), fit), None, None
    merged = factors.transform(record, given, "error", record.named_references)
    try:
        model = fit_function(merged.copy(deep=False))
    except Exception as error:  # some packages cannot fit a model that has no predictor left
        if record.merged_spec.columns:
            groups = {name: list(merged[name].cat.categories) for name in record.spec.factors}
            raise OrdfuseError(f"The function failed on the groups {groups}: {error}") from error
        record = replace(record, has_refit=False)
    if record.merged_spec.columns:
        refit = read_fit(model, merged, fit.contrasts)
    return FusedModel(with_refit(record, fit, refit), table, model)
