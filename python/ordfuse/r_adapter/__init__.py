"""The Python side of the R package, which calls nothing but `call`.

Only doubles, texts and lists cross the border, since reticulate's own conversions lose missing
values and string columns. `incoming` and `outgoing` mirror R/to-python.R and R/from-python.R.
"""

from __future__ import annotations

import warnings

from ordfuse.errors import OrdfuseError, spelling_options
from ordfuse.r_adapter import foreign, reporting, requests
from ordfuse.r_adapter.outgoing import to_r
from ordfuse.r_adapter.spelling import spell


def call(request: str, *arguments: object) -> dict[str, object]:
    """Run a function of one of these modules. R raises its error and its warnings."""
    function = next(vars(x)[request] for x in (reporting, requests, foreign) if request in vars(x))
    with spelling_options(spell), warnings.catch_warnings(record=True) as caught:
        try:
            reply: dict[str, object] = {"value": to_r(function(*arguments))}
        except OrdfuseError as error:
            reply = {"error": error.spelled(spell)}
    return {**reply, "warnings": [str(each.message) for each in caught]}
