"""Stands in until the engine is built: Python prefers a compiled module of the same name."""

raise ImportError("The engine of ordfuse is not built. Run `pip install .` in the source folder.")
