"""Proof search. Nothing here is trusted: whatever it finds, it hands to the kernel's rules.

`polynomials` is the algebra that it works in. `knowledge` takes the givens in, `rewriting` and `completion`
draw equations from them, `inequalities` finds sums of squares, and `prover` sets them to work on a claim.
`translation` and `spelling` lead from expressions to polynomials and back, and `facts` holds what was found
until the kernel is asked. `parts` needs no search, and `tangents` and `optima` argue from convexity.
"""
