"""Draws docs/staircase.png, the demo's plot.

Usage: python benches/staircase.py
"""

from pathlib import Path

import ordfuse

if __name__ == "__main__":
    fit = ordfuse.fuse(
        "sbp ~ education + income + age + bmi + sex",
        ordfuse.datasets.load("nhefs"),
        bins={"age": [30, 40, 50, 60], "bmi": "who"},
    )
    fit.plot().savefig(Path(__file__).parents[1] / "docs" / "staircase.png", dpi=110)
