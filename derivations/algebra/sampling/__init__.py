"""Finding points that satisfy the givens, and among them one where a claim fails.

Nothing here is trusted: `kernel.refutation` examines each point that is found.
"""
