"""`compare` on three public tables, as they are and with outliers in the training rows.

Usage: python benches/comparison.py
"""

from collections.abc import Iterator
from typing import Any

import ordfuse
from real_tables import if_at_hand, real
from running import markdown

SHARE = 0.05


def problems() -> Iterator[tuple[str, dict[str, Any]]]:
    yield (
        "nhefs",
        {
            "formula": "sbp ~ education + income + age + bmi + sex",
            "data": ordfuse.datasets.load("nhefs"),
            "bins": {"age": [30, 40, 50, 60], "bmi": "who"},
        },
    )
    with if_at_hand("nhanes"):
        yield (
            "nhanes",
            {
                "formula": "sbp ~ education + income + age + bmi + sex + diabetes",
                "data": real("nhanes"),
                "bins": {"age": {"width": 10}, "bmi": "who"},
            },
        )
    with if_at_hand("rent"):
        yield (
            "rent",
            {
                "formula": "rentm ~ decade + rooms + quality + size_class + C(area)"
                " + warm + central + tiles + bathextra + kitchen",
                "data": real("rent"),
            },
        )


def rows() -> Iterator[dict[str, str]]:
    for name, problem in problems():
        for training, share in {"clean": 0, "contaminated": SHARE}.items():
            result = ordfuse.compare(**problem, contaminate=share)
            errors = {x.Index: f"{x.mae:#.4g}" for x in result.table.itertuples()}
            pairs = result.differences.query("measure == 'mae'").iloc[[0, 4, 2]].itertuples()
            gaps = {
                f"{x.model} − {x.against}": f"{x.difference:+.3f} ({x.std_error:.3f})"
                for x in pairs
            }
            yield {"table": name, "training": training} | errors | gaps


if __name__ == "__main__":
    print(markdown(rows()))
