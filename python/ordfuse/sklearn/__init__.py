"""Estimators for scikit-learn: a regressor, a classifier, and a transformer that merges levels."""

try:
    from sklearn.utils.validation import validate_data  # noqa: F401 (it is new in 1.6)
except ImportError as error:
    raise ImportError(
        "ordfuse.sklearn needs scikit-learn 1.6 or later: pip install 'scikit-learn>=1.6'"
    ) from error

from ordfuse.sklearn.estimators import FusedClassifier, FusedRegressor, LevelMerger

__all__ = ["FusedClassifier", "FusedRegressor", "LevelMerger"]
