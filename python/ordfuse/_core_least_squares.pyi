"""Temporary part of _core.pyi."""
