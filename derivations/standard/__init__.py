"""The standard derivations."""
