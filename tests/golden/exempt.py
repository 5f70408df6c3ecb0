"""What has changed on purpose since the recording: the one place to say so.

An entry holds for the golden master and for the saved results of tests/fixtures/v1:

    Exemption(
        "A ridge fit's diagnostics are its own, not those of the unpenalised fit.",
        cases=lambda case: case.options.get("penalty") == "ridge",
        members=["diagnostics.*", "summary"],
    )

`case` is a `Case` of cases.py. `members` are shell patterns for the names that a failure prints.
"""

from collections.abc import Callable
from typing import NamedTuple


class Exemption(NamedTuple):
    reason: str
    cases: Callable
    members: list[str]


EXEMPT: list[Exemption] = [
    Exemption(
        "In R, what is paired with coef() no longer describes the unmerged model.",
        cases=lambda case: (
            case.call == "R" and case.table.startswith("fuse") and "split" not in case.table
        ),
        members=["vcov*", "confint*", "df.residual"],
    ),
]
