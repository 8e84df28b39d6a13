"""The one type that "proved" rests on. Only `rules` and `laws`, beside this file, make its values."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any, NoReturn

from derivations.kernel.domain import Condition, conditions
from derivations.terms import nodes as e
from derivations.terms.propositions import Proposition, Statement, traits_of
from derivations.terms.traversal import symbols, walk


class Rejected(Exception):
    """A rule does not apply. This says nothing of whether the conclusion is true."""


class Theorem:
    """For all sizes and values at which the hypotheses and the conditions hold, so does the conclusion.

    A condition is what an expression needs to be defined, as that a matrix is invertible.
    """

    __slots__ = ("conclusion", "conditions", "givens")
    conclusion: Proposition
    givens: tuple[Proposition, ...]  # the hypotheses that are not traits of single symbols
    conditions: tuple[Condition, ...]

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("only the kernel's rules make a theorem")

    def __init_subclass__(cls) -> None:
        raise TypeError("only the kernel's rules make a theorem")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise TypeError("a theorem cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return certify, (self.conclusion, self.givens, self.conditions)

    def __repr__(self) -> str:
        return f"Theorem({list(self.givens)} ⊢ {self.conclusion})"

    @property
    def hypotheses(self) -> tuple[Proposition, ...]:
        """The givens, and the traits that its symbols carry."""
        mentioned = symbols(*(expr for each in (self.conclusion, *self.givens) for expr in each.expressions))
        return tuple(dict.fromkeys([*self.givens, *(trait for x in mentioned for trait in traits_of(x))]))

    @property
    def statement(self) -> Statement:
        if not isinstance(self.conclusion, Statement):
            raise Rejected("an equation or an inequality is needed")
        return self.conclusion

    def establishes(self, claim: Proposition, givens: Collection[Proposition] = ()) -> bool:
        """Whether this is the claim from those givens, wherever they and the claim are defined."""
        return (
            self.conclusion == claim
            and set(self.givens) <= set(givens)
            and set(self.conditions) <= set(needs(claim, *givens))
        )


def needs(*propositions: Proposition) -> list[Condition]:
    """What must hold for them to be defined."""
    exprs = [expr for proposition in propositions for expr in proposition.expressions]
    found = conditions(*exprs)
    smooth = [need for need in found if need.kind != "off the kinks"]
    return found if smooth != found and any(isinstance(x, e.Derivative) for x in walk(*exprs)) else smooth


def certify(conclusion: Proposition, givens: Iterable[Proposition], needed: Iterable[Condition]) -> Theorem:
    """For the kernel alone: `tests/test_layers.py` fails if a file outside it names this function."""
    theorem = object.__new__(Theorem)
    object.__setattr__(theorem, "conclusion", conclusion)
    object.__setattr__(theorem, "givens", tuple(dict.fromkeys(givens)))
    object.__setattr__(theorem, "conditions", tuple(dict.fromkeys(needed)))
    return theorem


def conclude(conclusion: Proposition, *premises: Theorem) -> Theorem:
    """The conclusion from the premises, where it is defined. For the kernel alone, as `certify` is."""
    if isinstance(conclusion, Statement):
        require(conclusion.left.shape == conclusion.right.shape, "the two sides differ in shape")
    implied = set(needs(*(premise.conclusion for premise in premises)))
    inherited = [need for premise in premises for need in premise.conditions]
    own = [need for need in needs(conclusion) if need not in implied]
    return certify(conclusion, (given for premise in premises for given in premise.givens), inherited + own)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)
