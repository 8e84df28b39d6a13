"""What deriving and checking raise."""


class DerivationError(ValueError):
    """The input cannot be used. The message names the cause."""


class ShapeError(DerivationError):
    """The operands of an operation do not fit together."""


class TooLarge(DerivationError):
    """An expression is past a stated limit."""
