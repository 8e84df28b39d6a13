"""Proof search. Nothing here is trusted: whatever it finds, it hands to the kernel's rules.

`polynomials` is the algebra that it works in, `rewriting` and `completion` find equations, `squares` finds
inequalities, and `prover` sets them to work on a claim.
"""
