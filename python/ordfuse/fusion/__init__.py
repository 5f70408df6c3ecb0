"""Merging levels: the `fuse` call and its results."""

from ordfuse.fusion.choice import PenalizedFit
from ordfuse.fusion.fit import FusedFit
from ordfuse.fusion.fitting import fuse, fuse_frame
from ordfuse.fusion.quantiles import FusedQuantiles
from ordfuse.fusion.settings import Settings

__all__ = ["FusedFit", "FusedQuantiles", "PenalizedFit", "Settings", "fuse", "fuse_frame"]
