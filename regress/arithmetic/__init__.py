"""Compiled loops over rows, and sums and products in more than the working precision."""
