"""What --averages and --subgroups add to a fit's output."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.presentation import Document
from ordfuse.statistics.averages import what_is_averaged

if TYPE_CHECKING:
    from ordfuse.cli.options import Given
    from ordfuse.cli.records import Merged, Unmerged

OPTIONS = ("averages", "subgroups")


class ByGroup:
    """Their part of the JSON `record` and of the `page`."""

    def __init__(
        self, fit: Merged | Unmerged, table: pd.DataFrame, given: Given, time: float | None
    ) -> None:
        self.record: dict[str, object] = {}
        self.page, self.subgroups = Document(), None
        if time is not None and "averages" not in given:
            raise OrdfuseError("--time needs --averages.")
        if averages := {name: fit.averages(name, time=time) for name in given.get("averages", ())}:
            self.record["averages"] = averages
        for name, both in averages.items():
            each = [x for _, x in both.groupby("tau")] if "tau" in both else [both]
            for record, own in zip(fit.records, each, strict=True):
                what = what_is_averaged(record, time)
                heading = f"Standardised {what}, by {name}, with 95% intervals"
                self.page.heading(heading).table(own.drop(columns="tau", errors="ignore"))
        if (name := given.get("subgroups")) is not None:
            is_kept = name in fit.spec.variables or name in fit.record.frame.sources
            self.subgroups = result = fit.subgroups(
                name if is_kept or name not in table else table[name]
            )
            self.record["subgroups"] = {"effects": result.effects, "tests": result.tests}
            self.page.extend(result.summary())
