"""Finds workloads.py, which makes the tables that the benchmarks are measured on."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType


def load_workloads() -> ModuleType:
    folder = Path(os.environ.get("ORDFUSE_SHARED", Path(__file__).resolve().parents[2] / "shared"))
    if not (folder / "workloads.py").is_file():
        sys.exit(f"No workloads.py in {folder}: set ORDFUSE_SHARED to the folder that holds it.")
    sys.path.append(str(folder))
    return importlib.import_module("workloads")
