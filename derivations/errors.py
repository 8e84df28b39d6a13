"""What deriving and checking raise."""


class DerivationError(ValueError):
    """The input cannot be used. The message names the cause."""
