"""Regression mathematics, derived step by proved step, and a checker for your own."""

from derivations.derivation import Derivation
from derivations.derive import derive
from derivations.errors import DerivationError
from derivations.proof.kernel import Verdict

__all__ = ["Derivation", "DerivationError", "Verdict", "derive"]
