"""From a formula and a table to named terms, codes and numbers."""

from ordfuse.model.applying import NewRows, apply
from ordfuse.model.frame import ModelFrame
from ordfuse.model.learning import learn
from ordfuse.model.spec import ModelSpec

__all__ = ["ModelFrame", "ModelSpec", "NewRows", "apply", "learn"]
