"""Regression mathematics, derived step by proved step, and a checker for your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derivations.algebra.deciding import Verdict
    from derivations.checking import check
    from derivations.deriving.derivation import Derivation
    from derivations.deriving.handouts import handout
    from derivations.deriving.objectives import derive
    from derivations.deriving.proofs import Proof, Simplification, prove, simplify
    from derivations.deriving.standards import STANDARD, standard
    from derivations.errors import DerivationError

__all__ = [
    "STANDARD",
    "Derivation",
    "DerivationError",
    "Proof",
    "Simplification",
    "Verdict",
    "check",
    "derive",
    "handout",
    "prove",
    "simplify",
    "standard",
]

# Loaded on first use: checking a document does not wait for SymPy.
_HOMES = {
    "STANDARD": "deriving.standards",
    "Derivation": "deriving.derivation",
    "DerivationError": "errors",
    "Verdict": "algebra.deciding",
    "check": "checking",
    "derive": "deriving.objectives",
    "handout": "deriving.handouts",
    "standard": "deriving.standards",
    **dict.fromkeys(["Proof", "Simplification", "prove", "simplify"], "deriving.proofs"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
