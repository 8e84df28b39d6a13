"""Objectives in the plain syntax, and SymPy expressions by way of it."""
