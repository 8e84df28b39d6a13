"""Derivations: a script of proved steps, its stages, and the standard ones."""
