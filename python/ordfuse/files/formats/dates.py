"""The numbers that SPSS, Stata and SAS show as dates and times.

pyreadstat knows such formats by their whole names only, and drops the days of a duration.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

_DAY = 86_400
_SAS_TIMES = "DATE(TIME|AMPM)|MDYAMPM|TOD|DT(DATE|MON|WK|Y).*|NLDATM.*|EURDFDT|.+8601(D[TNZX]|LX)"
_SAS_DATES = (
    "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|WEEK[UVW]|MONYY|YYMON"
    "|(JUL|WEEK)?DAY|(DOW|MON)NAME|MONTH|QTRR?|YEAR|JULIAN|MINGUO|NENGO|NLDATE.*|EURDF.+|.+8601DA"
)
# A format's pattern, what it shows, and the seconds or the months that its numbers count.
_FORMATS: dict[str, list[tuple[str, str, float]]] = {
    "Stata": [
        (r"%-?t[cC]([Hh][Hh]|MM|mm|SS|ss|[apAP]\.?[mM]|[s.:_+])+", "duration", 0.001),
        (r"%-?t[cC].*", "time", 0.001),
        (r"%-?t?d.*", "date", _DAY),
        (r"%-?tw.*", "week", 7 * _DAY),
        (r"%-?tm.*", "month", 1),
        (r"%-?tq.*", "month", 3),
        (r"%-?th.*", "month", 6),
    ],
    "SPSS": [
        ("[DM]?TIME", "duration", 1),
        ("DATETIME|YMDHMS", "time", 1),
        ("[AEJS]?DATE|(Q|MO|WK)YR", "date", 1),
    ],
    "SAS": [
        ("TIME(AMPM)?|HHMM|HOUR|MMSS|NLTIM(E|AP)|([BE]|IS)8601(T[MZX]|LZ)", "duration", 1),
        (_SAS_TIMES, "time", 1),
        (_SAS_DATES, "date", _DAY),
    ],
}


def as_shown(values: pd.Series[Any], program: str, form: str) -> pd.Series[Any]:
    """Dates, times or durations if the format shows such. A period becomes its first day."""
    name = form if program == "Stata" else form.upper().rstrip("0123456789.")
    found = [each[1:] for each in _FORMATS[program] if re.fullmatch(each[0], name)]
    if not found:
        return values
    (kind, unit), counts = found[0], values.to_numpy(np.float64)
    start = np.datetime64("1582-10-14" if program == "SPSS" else "1960-01-01")
    seconds = 31 * _DAY * unit if kind == "month" else unit
    if (np.abs(counts) * seconds > 8_500 * 366 * _DAY).any():
        raise OverflowError
    if kind in ("week", "month"):  # Stata's year has 52 weeks, of which the last is longer
        years, weeks = np.divmod(np.floor(counts), 52)
        months = 12 * years if kind == "week" else np.floor(counts) * unit
        start, counts = start.astype("M8[M]") + months.astype("m8[M]"), weeks * (kind == "week")
    spans = np.round(counts * (unit * 1e6)).astype("m8[us]")
    if kind == "duration":
        return pd.Series(spans, name=values.name)
    times = pd.Series(start + spans, name=values.name)
    if not times.dt.year.dropna().between(1, 9999).all():
        raise OverflowError
    return times if kind == "time" else times.dt.date.where(times.notna())
