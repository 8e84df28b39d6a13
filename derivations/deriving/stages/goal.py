"""A problem as it was posed."""

from dataclasses import dataclass

from derivations.terms import nodes as e
from derivations.terms.propositions import Statement


@dataclass(frozen=True)
class Goal:
    objective: e.Named
    variables: tuple[e.Symbol, ...]
    constraints: tuple[Statement, ...] = ()
    maximize: bool = False

    @property
    def sense(self) -> int:
        """The sign of the curvature at the point that is sought."""
        return -1 if self.maximize else 1
