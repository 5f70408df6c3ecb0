"""How the groups were chosen: the path along lambda, and how often each boundary recurs."""

from dataclasses import replace

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ordfuse.errors import OrdfuseError
from ordfuse.presentation import formats
from ordfuse.results.fusion import FusedRecord
from ordfuse.views import effects, fusion_caveats
from ordfuse.views.plots.figure import (
    COLOURS,
    DARK,
    FAINT,
    GREY,
    ORANGE,
    Figure,
    dress,
    log_axis,
    new_figure,
)
from ordfuse.views.plots.levels import Panel, Predictors, level_panels
from ordfuse.views.plots.text import wrapped


def path(fit: FusedRecord) -> Figure:
    lams, chosen = np.array(fit.path.lam), fit.selection
    positive = lams > 0
    if not positive.any():
        raise OrdfuseError("No step enters at any lambda, so there is no path to plot.")
    lams, coef, score = lams[positive], fit.path.coef[positive], np.array(fit.path.score)[positive]
    figure = new_figure(3.7)
    steps, scores = figure.subplots(1, 2, sharex=True)
    criterion = fusion_caveats.criterion(fit).upper().replace("CV", "Cross-validated loss")
    dress(
        steps, "Penalised steps", "λ", "Coefficient, in logs" if fit.scale.column else "Coefficient"
    )
    dress(scores, "Criterion", "λ", f"{criterion} (lower is better)")

    roles = zip(fit.spec.terms, fit.roles, strict=True)
    terms = [term for term, role in roles if role != "fixed" and term.width]
    # The colours go to the predictors that enter first.
    terms.sort(key=lambda term: np.count_nonzero(~coef[:, term.columns].any(axis=1)))
    entries = []
    for place, term in enumerate(terms):
        named = place < len(COLOURS)
        style = {"color": COLOURS[place], "zorder": 3} if named else {"color": FAINT}
        lines = steps.plot(lams, coef[:, term.columns], linewidth=1, **style)
        if place <= len(COLOURS):
            entries.append((lines[0], wrapped(term.name, 24, 1) if named else "others"))
    scores.plot(lams, score, color=DARK, linewidth=1, marker=".", markersize=3)

    if chosen.lam:
        for axes in (steps, scores):
            line = axes.axvline(chosen.lam, color=GREY, linewidth=1, linestyle="--", gid="chosen")
        how = "Chosen" if fit.settings.lam is None else "Given"
        entries.append((line, f"{how} λ = {formats.number(chosen.lam, 3)}"))
        if chosen.score is not None:
            # Boundaries are moved and tested after the path, so this can lie off the curve.
            (point,) = scores.plot(chosen.lam, chosen.score, "D", color=DARK, markersize=5)
            entries.append((point, "The criterion's model" if fit.is_revised else "Final model"))
    log_axis(steps)
    figure.key(entries, columns=min(len(entries), 4))
    return figure


def stability(
    fit: FusedRecord, predictors: Predictors = None, draws: int = 200, seed: int = 0
) -> Figure:
    shares = effects.stability(fit, draws, seed)
    tables = {str(name): rows for name, rows in shares.groupby("predictor", sort=False)}
    panels = {
        name: Panel.of_number(replace(fit.spec.factors[name], off_scale=()))
        if fit.spec.factors[name].search
        else Panel.of_boundaries(list(rows["lower"]), list(rows["upper"]))
        for name, rows in tables.items()
    }
    measure = f"Share of {formats.counted(draws, 'bootstrap draw')} in which the boundary is kept"
    kept = [name for name, rows in tables.items() if rows["kept"].any()]
    figure, drawn = level_panels(panels, predictors, measure, kept)
    for name, axes in drawn.items():
        rows = tables[name]
        colours = np.where(rows["kept"], ORANGE, GREY)
        if cuts := panels[name].bins[1:-1]:
            axes.vlines(cuts, 0, rows["share"], colors=list(colours), linewidth=2, gid="shares")
            axes.set(ylim=(0, 1), yticks=[0, 0.5, 1])
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            continue
        places = np.arange(len(rows))
        axes.hlines(places, 0, 1, color=FAINT, linewidth=0.5, zorder=0)
        axes.barh(places, rows["share"], height=0.6, color=list(colours))
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.key([(Patch(color=ORANGE), "Kept in the fit"), (Patch(color=GREY), "Merged in the fit")])
    return figure
