"""Formulas and the expressions in them, parsed by R's rules and never run as code."""
