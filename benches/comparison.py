"""Prints the tables of docs/comparison.md: `compare` on three public data sets.

Usage: python benches/comparison.py
"""

from collections.abc import Iterator
from typing import Any

import ordfuse
from real_tables import if_at_hand, real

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


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


def main() -> None:
    scores, differences = [], []
    for name, problem in problems():
        for training, share in {"clean": 0, "contaminated": SHARE}.items():
            result = ordfuse.compare(**problem, contaminate=share)
            table, label = result.table, [name, training]
            scores.append([*label, *(f"{x.mae:#.4g} / {x.mse:#.4g}" for x in table.itertuples())])
            pairs = result.differences.query("measure == 'mae'").iloc[[0, 4, 1, 2]]
            gaps = [f"{x.difference:+.3f} ({x.std_error:.3f})" for x in pairs.itertuples()]
            sizes = [f"{table.parameters[x]:.1f}" for x in ("LAD", "TD+LAD", "predictive")]
            differences.append([*label, *gaps, " / ".join(sizes)])
        print(f"{name}: {result}\n")
    print_table(["Data", "Training", *table.index], scores)
    names = [f"{x.model} − {x.against}" for x in pairs.itertuples()]
    print_table(["Data", "Training", *names, "Parameters"], differences)


if __name__ == "__main__":
    main()
