"""Example tables. CREDITS.md, beside this file, has their sources and licences."""

from pathlib import Path

import pandas as pd

from ordfuse.errors import OrdfuseError

_FILES = {"nhefs": "nhefs.csv", "diamonds": "diamonds.csv.gz"}

_ORDERS = {
    "nhefs": {
        "education": ["8th grade or less", "some high school", "high school", "some college",
                      "college or more"],
        "income": ["under $1k", "$1-2k", "$2-3k", "$3-4k", "$4-5k", "$5-6k", "$6-7k", "$7-10k",
                   "$10-15k", "$15-20k", "$20-25k", "$25k or more"],
    },
    "diamonds": {
        "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
        "color": ["J", "I", "H", "G", "F", "E", "D"],
        "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
    },
}  # fmt: skip


def load(name: str) -> pd.DataFrame:
    """An example table, with its ordinal columns as ordered categoricals, lowest level first.

    "nhefs": 1,629 US adults. `sbp` is systolic blood pressure in 1982 (mm Hg); `education`,
    family `income`, `age`, `bmi` and `sex` are from 1971.

    "diamonds": the `price` in US dollars of 53,940 diamonds, with their `carat`, `cut`, `color`,
    `clarity` and dimensions.
    """
    if name not in _FILES:
        raise OrdfuseError(f"There is no example table {name!r}. Choose 'nhefs' or 'diamonds'.")
    types = {
        column: pd.CategoricalDtype(levels, ordered=True)
        for column, levels in _ORDERS[name].items()
    }
    return pd.read_csv(Path(__file__).with_name(_FILES[name]), dtype=types)
