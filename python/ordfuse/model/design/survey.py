"""A survey's design, from the whole table: rows that are left out still count in their strata."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing, raise_together
from ordfuse.model.data.columns import Codes, Flags, Floats, as_numbers, read_column
from ordfuse.model.data.imputations import require_same
from ordfuse.model.data.table import Table
from ordfuse.model.row_roles import cluster_codes
from ordfuse.options import Survey
from ordfuse.presentation.formats import counted

# Replicates whose total is this many times the weights', or as much less, are on another scale.
_OTHER_SCALE = 2.5
_BLOCK = 50_000  # rows


@dataclass(frozen=True)
class Tally:
    """Of the rows that count. `df` is the design's."""

    strata: int | None
    clusters: int | None
    df: int
    population: float | None

    def in_words(self, survey: Survey) -> str:
        parts = [
            self.strata and counted(self.strata, "stratum", "strata"),
            self.clusters and counted(self.clusters, "cluster"),
            survey.replicates and f"{len(survey.replicates)} {survey.replicate_kind} replicates",
            survey.fpc and "fpc",
            f"{counted(self.df, 'degree')} of freedom",
            self.population and f"a weighted population of {self.population:,.0f}",
        ]
        return f"Design: {', '.join(str(part) for part in parts if part)}."


def sample_notes(
    survey: Survey, imputations: int, sizes: tuple[int, int] | None = None
) -> list[str]:
    notes = []
    if survey.subset is not None:
        is_column = re.fullmatch("`[^`]*`", survey.subset)
        notes.append(f"Subpopulation: {survey.subset[1:-1] if is_column else survey.subset}.")
    if imputations > 1:
        counts = "Counts are those of one table."
        if sizes is not None:
            counts = (
                f"Each has its own subpopulation, of {sizes[0]:,} to {sizes[1]:,} rows. Counts are "
                "means over the tables."
            )
        notes.append(f"Pooled over {imputations:,} imputed tables. {counts}")
    return notes


def resolved(survey: Survey, table: Table, weights: str | None) -> Survey:
    """With the replicates' names in place of their prefix, if the options go together."""
    raise_together(OrdfuseError(first, *rest) for first, rest in _conflicts(survey, weights))
    if survey.replicates is None:
        return survey
    names = replicate_names(survey.replicates, table.names, weights)
    table.require(*names, *filter(None, [weights]))
    if weights is not None:
        names = _without_full_weight(names, weights, table)
    if (scales := survey.replicate_scales) is not None and len(scales) != len(names):
        fault = f" has {len(scales)} values for {len(names)} replicates."
        raise OrdfuseError(Mention("replicate_scales"), fault)
    return replace(survey, replicates=names)


def replicate_names(
    given: Sequence[str], columns: Sequence[str], weights: str | None
) -> tuple[str, ...]:
    """One name on its own is a prefix."""
    names = [name for name in given if name != weights]
    if len(given) == 1:
        found = (x for x in columns if x != weights and has_prefix(x, given[0]))
        names = sorted(found, key=lambda x: int(x[len(given[0]) :].lstrip("_.")))
    if len(set(names)) < max(len(names), 2):
        fault = (
            f"needs two or more different columns, and {listing(given)} gives {len(set(names))}."
        )
        hint = " A prefix must be followed by a number." * (len(given) == 1)
        raise OrdfuseError(Mention("replicates"), f" {fault}{hint}")
    return tuple(names)


def _without_full_weight(names: tuple[str, ...], weights: str, table: Table) -> tuple[str, ...]:
    """One that is numbered 0 may be a copy of the weights, as the CPS's PWWGT0 is."""
    others = tuple(name for name in names if not re.fullmatch(r".*\D0+", name))
    if len(others) != len(names) - 1 or len(others) < 2:
        return names
    zeroth, other, full = (
        as_numbers(x, read_column(x, table.series(x)))
        for x in (*set(names).difference(others), others[0], weights)
    )
    # A copy may differ by rounding, but by far less than a replicate does.
    is_copy = np.nansum(np.abs(zeroth - full)) <= np.nansum(np.abs(other - full)) / 20
    return others if is_copy else names


def has_prefix(name: str, prefix: str) -> bool:
    """Only a number may follow, so that wt_flag is no replicate of wt."""
    return name.startswith(prefix) and name[len(prefix) :].lstrip("_.").isdecimal()


def _conflicts(survey: Survey, weights: str | None) -> Iterator[tuple[Mention, list[Any]]]:
    replicates, kind = Mention("replicates"), Mention("replicate_kind")
    if survey.lonely_psu != "error" and survey.strata is None:
        yield Mention("lonely_psu"), [" needs ", Mention("strata"), "."]
    if survey.fay != Survey.fay and survey.replicate_kind != "fay":
        yield Mention("fay"), [" belongs to ", Mention("replicate_kind", "fay"), "."]
    if survey.replicates is None:
        for name in ("replicate_kind", "replicate_scales", "replicate_centre", "replicate_df"):
            if getattr(survey, name) is not None:
                yield Mention(name), [" needs ", replicates, "."]
        return
    for name in (name for name in ("strata", "fpc") if getattr(survey, name) is not None):
        yield Mention(name), [" does not go with ", replicates, ", which hold the whole design."]
    if weights is None:
        yield replicates, [" need ", Mention("weights"), ", the full sample's."]
    if survey.replicate_kind is None:
        yield replicates, [" need ", kind, ", which the survey's documentation gives."]
    if survey.replicate_kind in ("jkn", "other") and survey.replicate_scales is None:
        advice = ". For jkn, a replicate's is (n - 1) / n, where its stratum has n clusters."
        yield (
            Mention("replicate_kind", survey.replicate_kind),
            [" needs ", Mention("replicate_scales"), advice],
        )


def replicated(survey: Survey, table: Table, rows: Flags, weights: Floats) -> dict[str, Any]:
    """The engine's design from the replicate weights of these rows."""
    columns, count = [], len(survey.replicates or ())
    for name in survey.replicates or ():
        column = read_column(name, table.series(name))
        values = as_numbers(name, column if rows.all() else column[rows])
        if not np.isfinite(values.sum()):
            gaps = counted(int((~np.isfinite(values)).sum()), "row")
            raise OrdfuseError(f"The replicate weight {name!r} is missing or infinite in {gaps}.")
        if weights.min() == 0 and values[weights == 0].any():
            raise OrdfuseError(f"The replicate weight {name!r} is not 0 where the weight is.")
        columns.append(values if rows.all() else _core.shared_copy(values))
    ratio = sum(column.sum() for column in columns) / count / weights.sum()
    if not 1 / _OTHER_SCALE < ratio < _OTHER_SCALE:
        raise OrdfuseError(
            f"The replicate weights are {ratio:.3g} times the weights on average. If they are "
            "factors, multiply each by the weight."
        )
    kind = survey.replicate_kind
    if kind in ("jk2", "jk2_full") and survey.replicate_scales is None:
        _check_zones(kind, columns, weights)
    scale = {
        "brr": 1 / count,
        "fay": 1 / (count * (1 - survey.fay) ** 2),
        "jk1": (count - 1) / count,
        "jk2_full": 1 / 2,
        "bootstrap": 1 / (count - 1),
        "sdr": 4 / count,
    }.get(kind or "", 1.0)
    centre = survey.replicate_centre or ("estimate" if kind in ("sdr", "jk2_full") else "mean")
    return {
        "replicates": columns,
        "scales": list(survey.replicate_scales or [scale] * count),
        "about_estimate": centre == "estimate",
        "df": float(survey.replicate_df or _rank(columns) - 1),
    }


def _check_zones(kind: str, columns: Sequence[Floats], weights: Floats) -> None:
    """A zone's one replicate doubles or drops each of its rows. Two do both, which cancels."""
    counting = weights > 0
    deviations = (column[counting] / weights[counting] - 1 for column in columns)
    net, moved = np.zeros(counting.sum()), np.zeros(counting.sum())
    for each in deviations:
        net, moved = net + each, moved + np.abs(each)
    option = Mention("replicate_kind", kind)
    if kind == "jk2" and np.abs(net).max() < 1 / 4 < moved.max():
        raise OrdfuseError(
            option,
            " is for one replicate per zone, but these cancel out, as two per zone do. Its errors "
            "would be too large. For two per zone, as TIMSS and PIRLS have, use ",
            Mention("replicate_kind", "jk2_full"),
            ".",
        )
    if kind == "jk2_full" and np.median(np.abs(net)) > 1 / 2:
        raise OrdfuseError(
            option,
            " is for two replicates per zone, which cancel out, and these do not. For one per "
            "zone, use ",
            Mention("replicate_kind", "jk2"),
            ".",
        )


def _rank(columns: Sequence[Floats]) -> int:
    """What is below 1e-5 of the rest is the rounding of published weights."""
    gram = np.zeros((len(columns), len(columns)))
    for start in range(0, len(columns[0]), _BLOCK):
        block = np.array([column[start : start + _BLOCK] for column in columns])
        gram += block @ block.T
    return int((np.linalg.eigvalsh(gram) > 1e-10 * gram.diagonal().mean()).sum())


def stratified(
    survey: Survey, table: Table, rows: Flags, used: Flags, clusters: Codes | None
) -> tuple[dict[str, Any], Codes | None]:
    """The engine's design for `rows`, and every row's cluster as a pair of stratum and label.

    `used` are those of all rows that will count.
    """
    strata = np.zeros(len(rows), np.int64)
    if survey.strata is not None:
        strata = cluster_codes(survey.strata, table.series(survey.strata)).codes.astype(np.int64)
        require_present(survey.strata, "stratum", strata[rows] < 0)
        require_same(strata, table.imputations, f"their strata, {survey.strata!r}")
    count, placed = int(strata.max()) + 1, strata >= 0
    if clusters is None:
        units = np.bincount(strata[placed], minlength=count) / table.imputations
    else:
        placed &= clusters >= 0
        labels = int(clusters.max()) + 1
        pairs, numbers = _distinct((strata * labels + clusters)[placed], count * labels)
        units = np.bincount(pairs // labels, minlength=count).astype(np.float64)
        clusters = np.full(len(rows), -1, np.int64)
        clusters[placed] = numbers

    def name_of(stratum: int) -> str:
        if survey.strata is None:
            return "the sample"
        label = table.series(survey.strata).iloc[[int(np.argmax(strata == stratum))]].tolist()
        return f"the stratum {listing(label)} of {survey.strata!r}"

    sampled = np.zeros(count)
    if survey.fpc is not None:
        sampled = _sampled_shares(survey.fpc, table, rows, strata, units, name_of)
    lonely = (units == 1) & (sampled < 1) & (np.bincount(strata[used], minlength=count) > 0)
    if lonely.any() and survey.lonely_psu == "error":
        more = f", as {lonely.sum() - 1:,} more do" if lonely.sum() > 1 else ""
        raise OrdfuseError(
            f"There is only one {'row' if clusters is None else 'PSU'} in "
            f"{name_of(int(lonely.argmax()))}{more}, so its variance cannot be estimated. Join it "
            "to another stratum, or centre it on the overall mean with ",
            Mention("lonely_psu", "centre"),
            ".",
        )
    is_certain = lonely & (survey.lonely_psu == "certainty")
    design = {"strata": strata[rows], "units": units, "sampled": sampled}
    return design | {"unsampled": np.where(is_certain, 0.0, 1 - sampled)}, clusters


def _distinct(codes: Codes, limit: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The codes that occur, and each one's place among them. Counting is faster than sorting."""
    if limit > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


def require_present(name: str, role: str, missing: Flags) -> None:
    if missing.any():
        raise OrdfuseError(
            f"The {role} {name!r} is missing in {counted(int(missing.sum()), 'row')} that the "
            "analysis would use. A design must place every row: fill them in, or leave them out."
        )


def _sampled_shares(
    name: str, table: Table, rows: Flags, strata: Codes, units: Floats, name_of: Any
) -> Floats:
    """By stratum. The column holds population counts if any exceeds 1, and otherwise fractions."""
    values = read_column(name, table.series(name))[rows]
    values, own = as_numbers(name, values), strata[rows]
    require_present(name, "fpc", np.isnan(values))
    by_stratum = np.full(len(units), np.nan)
    by_stratum[own] = values
    if (differs := by_stratum[own] != values).any():
        reason = f" must have one value in a stratum, and {name!r} has several in "
        raise OrdfuseError(Mention("fpc"), f"{reason}{name_of(own[differs.argmax()])}.")
    if values.min() < 0:
        raise OrdfuseError(Mention("fpc"), f" cannot be negative, as {name!r} is.")
    with np.errstate(divide="ignore"):
        shares: Floats = np.nan_to_num(units / by_stratum if values.max() > 1 else by_stratum)
    if (shares > 1).any():
        at = int(shares.argmax())
        raise OrdfuseError(
            Mention("fpc"),
            f" gives {name_of(at)} a population of {by_stratum[at]:g}, below the {units[at]:,.0f} "
            "that were sampled. It counts clusters, or without those, rows.",
        )
    return shares
