"""Shape-checked expressions, and the rules that rewrite them. Nothing here is trusted: see `proof`."""
