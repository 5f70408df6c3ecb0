"""A survey's design, from the whole table: rows that are left out still count in their strata.

The weights show whether a jackknife has one or two replicates for each zone, and the wrong kind is
refused. Replicate weights may be negative.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing, raise_together
from ordfuse.model.data.columns import Codes, Flags, Floats, renumbered
from ordfuse.model.data.table import Table
from ordfuse.options import Columns, Survey
from ordfuse.presentation.formats import counted

# For rows that are part of a sample, R adds a column with the number of PSUs in each one's stratum.
PSUS = "(PSUs in the stratum)"
# Replicates whose total is this many times the weights', or as much less, are on another scale.
_OTHER_SCALE = 2.5
_BLOCK = 50_000  # rows


class Design(TypedDict, total=False):
    """The first three fields or else the others, as rust/sample/survey.rs describes them."""

    strata: Codes
    units: Floats
    unsampled: Floats
    replicates: list[Floats]
    scales: list[float]
    about_estimate: bool
    df: float


def resolved(survey: Survey, table: Table, options: Columns) -> Survey:
    """The options with the replicates' names for their prefix. Raises if they conflict."""
    raise_together(OrdfuseError(*parts) for parts in _conflicts(survey, options))
    if survey.replicates is None:
        return survey
    weights = options.weights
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
    """The columns that the option `replicates` stands for. One name on its own is a prefix."""
    names = [name for name in given if name != weights]
    if len(given) == 1:
        found = (x for x in columns if x != weights and has_prefix(x, given[0]))
        names = sorted(found, key=lambda x: int(x[len(given[0]) :].lstrip("_.")))
    if len(set(names)) < max(len(names), 2):
        fault = (
            f"needs two or more different columns, and {listing(given)} gives {len(set(names))}."
        )
        hint = " A prefix must be followed by a number." if len(given) == 1 else ""
        raise OrdfuseError(Mention("replicates"), f" {fault}{hint}")
    return tuple(names)


def _without_full_weight(names: tuple[str, ...], weights: str, table: Table) -> tuple[str, ...]:
    """The names without one numbered 0 that is a copy of the weights, as the CPS's PWWGT0 is."""
    others = tuple(name for name in names if not re.fullmatch(r".*\D0+", name))
    if len(others) != len(names) - 1 or len(others) < 2:
        return names
    zeroth, other, full = map(table.numbers, (*set(names).difference(others), others[0], weights))
    # A copy may differ by rounding, but by far less than a replicate does.
    is_copy = np.nansum(np.abs(zeroth - full)) <= np.nansum(np.abs(other - full)) / 20
    return others if is_copy else names


def has_prefix(name: str, prefix: str) -> bool:
    """Whether the name is the prefix and a number. So wt_flag is no replicate of wt."""
    return name.startswith(prefix) and name[len(prefix) :].lstrip("_.").isdecimal()


def _conflicts(survey: Survey, options: Columns) -> Iterator[tuple[Mention | str, ...]]:
    replicates, kind = Mention("replicates"), Mention("replicate_kind")
    frequency = Mention("weight_kind", "frequency")
    if options.weight_kind == "frequency" and options.weights is None:
        yield frequency, " needs ", Mention("weights"), ", a column's name."
    elif options.weight_kind == "frequency" and survey.has_design:
        reason = " cannot stand beside strata, an fpc or replicates, whose rows were sampled."
        yield frequency, reason
    if survey.lonely_psu != "error" and survey.strata is None:
        yield Mention("lonely_psu"), " needs ", Mention("strata"), "."
    if survey.fay != Survey.fay and survey.replicate_kind != "fay":
        yield Mention("fay"), " belongs to ", Mention("replicate_kind", "fay"), "."
    if survey.replicates is None:
        for name in ("replicate_kind", "replicate_scales", "replicate_centre", "replicate_df"):
            if getattr(survey, name) is not None:
                yield Mention(name), " needs ", replicates, "."
        return
    given = {"strata": survey.strata, "fpc": survey.fpc, "cluster": options.cluster}
    for name in (name for name, column in given.items() if column is not None):
        yield Mention(name), " does not go with ", replicates, ", which hold the whole design."
    if options.weights is None:
        yield replicates, " need ", Mention("weights"), ", the full sample's."
    if survey.replicate_kind is None:
        yield replicates, " need ", kind, ", which the survey's documentation gives."
    if survey.replicate_kind in ("jkn", "other") and survey.replicate_scales is None:
        advice = ". For jkn, a replicate's is (n - 1) / n, where its stratum has n clusters."
        kind = Mention("replicate_kind", survey.replicate_kind)
        yield kind, " needs ", Mention("replicate_scales"), advice


def replicated(survey: Survey, table: Table, rows: Flags, weights: Floats) -> Design:
    """The engine's design from the replicate weights of these rows."""
    columns, count = [], len(survey.replicates or ())
    for name in survey.replicates or ():
        values = table.numbers(name, rows)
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
    net, moved = np.zeros(counting.sum()), np.zeros(counting.sum())
    for column in columns:
        deviation = column[counting] / weights[counting] - 1
        net, moved = net + deviation, moved + np.abs(deviation)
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
    """The replicates' rank. What is below 1e-5 of the rest is the rounding of published weights."""
    gram = np.zeros((len(columns), len(columns)))
    for start in range(0, len(columns[0]), _BLOCK):
        block = np.array([column[start : start + _BLOCK] for column in columns])
        gram += block @ block.T
    return int((np.linalg.eigvalsh(gram) > 1e-10 * gram.diagonal().mean()).sum())


def nested(clusters: Codes, strata: Codes) -> Codes:
    """Each row's PSU, which is a cluster's label within a stratum; -1 if either is missing."""
    placed, psus = (strata >= 0) & (clusters >= 0), np.full(len(strata), -1)
    psus[placed] = renumbered((strata * (int(clusters.max()) + 1) + clusters)[placed])
    return psus


def stratified(
    survey: Survey, table: Table, rows: Flags, used: Flags, strata: Codes, psus: Codes | None
) -> tuple[Design, Floats]:
    """The engine's design for `rows`, and the share of each stratum that was sampled.

    `strata` and `psus` cover the whole table, and `used` marks its rows that will count.
    """
    count = int(strata.max()) + 1
    if psus is None:
        units = np.bincount(strata[strata >= 0], minlength=count) / table.imputations
    else:
        stratum_of_psu = np.empty(psus.max() + 1, np.int64)
        stratum_of_psu[psus[psus >= 0]] = strata[psus >= 0]
        units = np.bincount(stratum_of_psu, minlength=count).astype(np.float64)
    if PSUS in table:
        given = table.numbers(PSUS)
        known = (strata >= 0) & ~np.isnan(given)
        units[strata[known]] = given[known]

    def name_of(stratum: int) -> str:
        if survey.strata is None:
            return "the sample"
        label = table.series(survey.strata).iloc[[int(np.argmax(strata == stratum))]].tolist()
        return f"the stratum {listing(label)} of {survey.strata!r}"

    sampled = np.zeros(count)
    if survey.fpc is not None:
        sampled = _sampled_shares(
            survey.fpc, table.numbers(survey.fpc, rows), strata[rows], units, name_of
        )
    lonely = (units == 1) & (sampled < 1) & (np.bincount(strata[used], minlength=count) > 0)
    if lonely.any() and survey.lonely_psu == "error":
        more = f", as {lonely.sum() - 1:,} more do" if lonely.sum() > 1 else ""
        raise OrdfuseError(
            f"There is only one {'row' if psus is None else 'PSU'} in "
            f"{name_of(int(lonely.argmax()))}{more}, so its variance cannot be estimated. Join it "
            "to another stratum, or centre it on the overall mean with ",
            Mention("lonely_psu", "centre"),
            ".",
        )
    unsampled = np.where(lonely & (survey.lonely_psu == "certainty"), 0.0, 1 - sampled)
    return {"strata": strata[rows], "units": units, "unsampled": unsampled}, sampled


def require_present(name: str, role: str, missing: Flags) -> None:
    if missing.any():
        raise OrdfuseError(
            f"The {role} {name!r} is missing in {counted(int(missing.sum()), 'row')} that the "
            "analysis would use. A design must place every row: fill them in, or leave them out."
        )


def _sampled_shares(
    name: str, values: Floats, strata: Codes, units: Floats, name_of: Callable[[int], str]
) -> Floats:
    """Each stratum's, from an fpc: population counts if any exceeds 1, and otherwise fractions."""
    require_present(name, "fpc", np.isnan(values))
    by_stratum = np.full(len(units), np.nan)
    by_stratum[strata] = values
    if (differs := by_stratum[strata] != values).any():
        reason = f" must have one value in a stratum, and {name!r} has several in "
        raise OrdfuseError(Mention("fpc"), f"{reason}{name_of(strata[differs.argmax()])}.")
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
