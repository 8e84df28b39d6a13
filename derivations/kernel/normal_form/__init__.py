"""Expressions as polynomials in index notation, where equal things are spelt alike."""
