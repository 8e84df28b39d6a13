"""Regression solvers that are exact to the last digits, and say how exact."""
