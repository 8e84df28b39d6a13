"""What single rows do to a least-squares fit: robust standard errors, and diagnostics."""
