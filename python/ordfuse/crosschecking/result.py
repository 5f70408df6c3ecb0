"""The verdicts of a cross-check."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordfuse.crosschecking.problems import Problem
from ordfuse.crosschecking.r_process import Answer, Reply
from ordfuse.losses import SQUARED
from ordfuse.presentation import Document, Summarized, formats

AGREES = "agrees"
OTHER_VERTEX = "same optimum at another vertex"
DISAGREES = "disagrees"
NOT_INSTALLED = "not installed"
FAILED = "peer failed"

_SAME_OBJECTIVE = 1e-8  # relative
_SAME_COEFFICIENTS = 1e-6  # in the fitted values, relative to the response's spread
_SAME_ERRORS = 1e-6  # relative
_ROUNDING = 1e-14  # of a residual, relative to the response: a perfect fit has no other scale


@dataclass(frozen=True, repr=False, eq=False)
class Crosscheck(Summarized):
    """`table` has one row per problem and peer.

    `objective` and `peer_objective` are summed losses, or for the penalised problem the mean loss
    plus the penalty. `coef_difference` is the largest between two coefficients.
    """

    __module__ = "ordfuse"

    formula: str
    table: pd.DataFrame

    @property
    def ok(self) -> bool:
        """Whether some peer confirmed every problem, and none disagreed."""
        verdicts = self.table["verdict"]
        confirmed = verdicts.isin([AGREES, OTHER_VERTEX])
        problems = [self.table["problem"], self.table["tau"]]
        each_confirmed = confirmed.groupby(problems, dropna=False).any().all()
        return bool(each_confirmed and not verdicts.eq(DISAGREES).any())

    def summary(self) -> Document:
        document = Document(f"Cross-check against R: {self.formula}")
        if self.ok:
            document.paragraph("R reaches the same optimum.")
        elif self.table["verdict"].eq(DISAGREES).any():
            document.paragraph("R disagrees with this fit. Do not rely on it.")
        else:
            document.paragraph(
                "The fit is not confirmed: for some problem, no peer gave an answer."
            )
        for _, rows in self.table.groupby(["problem", "tau"], sort=False, dropna=False):
            name, tau, objective = rows.iloc[0][["problem", "tau", "objective"]]
            quantile = "" if math.isnan(tau) else f" at tau = {tau:g}"
            value = "" if math.isnan(objective) else f": objective {_in_full(objective)}"
            document.heading(f"{name.capitalize()}{quantile}{value}")
            document.table(
                rows[["peer", "version", "peer_objective", "coef_difference", "verdict"]],
                formats={"peer_objective": _in_full, "coef_difference": "{:.1e}".format},
                missing="",
            )
            document.bullets(note for note in rows["note"].unique() if note)
        return document


def judge(problem: Problem, reply: Reply) -> Iterator[dict[str, object]]:
    """One row of the table for each of R's answers."""
    scale = problem.scale(reply["total"])
    values = np.unique(problem.frame.response)
    spread = np.median(abs(values - np.median(values)))
    rounding = _ROUNDING * float(np.median(abs(values)))  # of one residual
    noise = scale * rounding  # what that rounding does to the objective
    if problem.family["loss"] == SQUARED.name:
        noise *= rounding + math.sqrt(2 * abs(problem.objective) / scale)

    def same(first: float, second: float) -> bool:
        return math.isclose(first, second, rel_tol=_SAME_OBJECTIVE, abs_tol=noise)

    ours, ours_in_r = problem.objective, scale * reply["ours"]
    for answer in reply["answers"]:
        peer, theirs = answer["peer"], scale * answer.get("objective", math.nan)
        note = problem.note
        if "version" not in answer:
            verdict = NOT_INSTALLED
        elif not same(ours, ours_in_r):
            verdict = DISAGREES
            note = f"On R's design, the fit's coefficients give {_in_full(ours_in_r)}."
        elif "failure" in answer:
            verdict, note = FAILED, f"{peer} stopped: {answer['failure']}"
        elif same(ours, theirs):
            is_close = answer["shift"] <= _SAME_COEFFICIENTS * spread + rounding
            # The smooth losses have no vertices; there the objective is the whole test.
            verdict = AGREES if is_close or "tau" not in problem.family else OTHER_VERTEX
        elif theirs < ours:
            verdict = DISAGREES
        else:
            verdict, note = FAILED, f"{peer} stopped above the objective that R finds for this fit."
        yield {
            "problem": problem.name,
            "tau": problem.family.get("tau", math.nan),
            "peer": peer,
            "version": answer.get("version", ""),
            "objective": ours,
            "peer_objective": theirs,
            "coef_difference": answer.get("difference", math.nan),
            "verdict": verdict,
            "note": note,
        }
    if "survey" in reply:
        yield _judge_errors(reply["survey"])


def _judge_errors(answer: Answer) -> dict[str, object]:
    verdict, note = NOT_INSTALLED, ""
    if "failure" in answer:
        verdict, note = FAILED, f"{answer['peer']} stopped: {answer['failure']}"
    elif "difference" in answer:
        verdict = AGREES if answer["difference"] <= _SAME_ERRORS else DISAGREES
        note = "The difference is the largest between two standard errors, relatively."
    return {
        "problem": "standard errors",
        "peer": answer["peer"],
        "version": answer.get("version", ""),
        "coef_difference": answer.get("difference", math.nan),
        "verdict": verdict,
        "note": note,
    }


def _in_full(objective: float) -> str:
    return formats.number(objective, 10) if math.isfinite(objective) else str(objective)
