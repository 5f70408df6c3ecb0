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
            default = ordfuse.compare(**problem, contaminate=share)
            predictive = ordfuse.compare(**problem, contaminate=share, select="cv")
            models = [*(row for _, row in default.table.iterrows()), predictive.table.loc["TD+LAD"]]
            label = [name, training]
            scores.append([*label, *(f"{x['mae']:#.4g} / {x['mse']:#.4g}" for x in models)])
            sizes = [f"{models[at]['parameters']:.1f}" for at in (1, 3, 4)]
            pairs = [
                *default.differences.query("measure == 'mae'").iloc[:3].itertuples(),
                next(predictive.differences.query("measure == 'mae'").itertuples()),
            ]
            gaps = [f"{pair.difference:+.3f} ({pair.std_error:.3f})" for pair in pairs]
            differences.append([*label, *gaps, " / ".join(sizes)])
        print(f"{name}: {default}\n")
    print_table(["Data", "Training", *default.table.index, "TD+LAD, cv"], scores)
    pairs = ["TD+LAD − LAD", "TD+OLS − OLS", "LAD − OLS", "TD+LAD, cv − LAD"]
    print_table(["Data", "Training", *pairs, "Parameters"], differences)


if __name__ == "__main__":
    main()
