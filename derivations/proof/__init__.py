"""The kernel: the only code that issues a verdict."""
