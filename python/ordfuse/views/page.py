"""How a table of effects is cut down to a page.

It aims at 36 lines. Beyond that, a term with over 20 keeps only its clearest, and a predictive fit
has one line for each predictor.
"""

import pandas as pd

from ordfuse.views.factors import clearest

PAGE = 36  # lines of a table
VERY_MANY = 20  # lines of a term, beyond which it is the first to be cut short
_FEWEST_LINES = 4  # of a term that is cut short


def cut_short(table: pd.DataFrame, spared: int = 0) -> pd.DataFrame:
    """The longest terms lose their least clear lines, but not those with at most `spared` lines.

    A line has its `predictor`, `is_reference`, and `estimate` with its interval. The clearest
    lines come first.
    """
    sizes, most = table["predictor"].value_counts(), PAGE
    while most > _FEWEST_LINES and sum(x if x <= spared else min(x, most) for x in sizes) > PAGE:
        most -= 1
    ranked = table.loc[clearest(table)].sort_values("is_reference", ascending=False, kind="stable")
    is_whole = ranked["predictor"].map(sizes) <= spared
    return ranked[is_whole | (ranked.groupby("predictor").cumcount() < most)]
