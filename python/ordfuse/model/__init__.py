"""From a formula and a table to named terms, codes and numbers."""

from ordfuse.model.frame import ModelFrame
from ordfuse.model.spec import ModelSpec, NewRows

__all__ = ["ModelFrame", "ModelSpec", "NewRows"]
