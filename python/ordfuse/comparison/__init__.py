"""Does merging predict better? Cross-validation of four models."""

from ordfuse.comparison.experiment import compare
from ordfuse.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
