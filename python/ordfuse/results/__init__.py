"""Frozen, labelled records of what the engine found, and their one schema."""
