"""The numbers that SPSS, Stata and SAS show as dates and times.

pyreadstat knows such formats by their whole names only, and drops the days of a duration.

A Stata week, month, quarter or half-year is its first day, and a year stays a number. The leap
seconds of %tC are not taken off.
"""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

_DAY = 86_400
_SAS_TIMES = "DATE(TIME|AMPM)|MDYAMPM|TOD|DT(DATE|MON|WK|Y).*|NLDATM.*|EURDFDT|.+8601(D[TNZX]|LX)"
_SAS_DATES = (
    "DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|WEEK[UVW]|MONYY|YYMON"
    "|(JUL|WEEK)?DAY|(DOW|MON)NAME|MONTH|QTRR?|YEAR|JULIAN|MINGUO|NENGO|NLDATE.*|EURDF.+|.+8601DA"
)
_Shown: TypeAlias = Literal["duration", "time", "date", "week", "month"]
# A display format's pattern, what it shows, and the seconds or the months that its numbers count.
_FORMATS: dict[str, list[tuple[str, _Shown, float]]] = {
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


def as_shown(values: pd.Series, program: str, display_format: str) -> pd.Series:
    """Dates, times or durations if the format shows such. A period becomes its first day.

    Raises OverflowError for a date outside the years 1 to 9999.
    """
    if program != "Stata":
        display_format = display_format.upper().rstrip("0123456789.")  # without its width
    matching = [row for row in _FORMATS[program] if re.fullmatch(row[0], display_format)]
    if not matching:
        return values
    _, shown, unit = matching[0]
    counts = values.to_numpy(np.float64)
    start = np.datetime64("1582-10-14" if program == "SPSS" else "1960-01-01")
    most_seconds = 31 * _DAY * unit if shown == "month" else unit
    if (np.abs(counts) * most_seconds > 8_500 * 366 * _DAY).any():  # before NumPy wraps around
        raise OverflowError
    if shown == "month":
        start = start.astype("M8[M]") + (np.floor(counts) * unit).astype("m8[M]")
        counts = np.zeros_like(counts)
    elif shown == "week":  # Stata's year has 52 weeks, of which the last is longer
        years, counts = np.divmod(np.floor(counts), 52)
        start = start.astype("M8[Y]") + years.astype("m8[Y]")
    spans = np.round(counts * (unit * 1e6)).astype("m8[us]")
    if shown == "duration":
        return pd.Series(spans, name=values.name)
    times = pd.Series(start + spans, name=values.name)
    if not times.dt.year.dropna().between(1, 9999).all():
        raise OverflowError
    return times if shown == "time" else times.dt.date.where(times.notna())
