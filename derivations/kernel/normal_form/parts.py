"""Positions along a compound axis, which is what blocks, `kron` and `vec` need.

The factor part[r, i] is 1 where position r of the axis is position i of one block, and pair[r, i, k] is 1
where r is the k-th position in the i-th run. Each r has exactly one such reading under one layout.
"""

from collections.abc import Sequence

from derivations.kernel.normal_form.monomials import DELTA, Factor, Label, atom, labels_of

_KINDS = ("part", "pair")


def _placed(kind: str, layout: Sequence[str], at: int, labels: Sequence[Label]) -> Factor:
    made = atom(kind, f"{list(layout)} {at}")
    made.layout = tuple(layout)
    return Factor(made, tuple(label for label in labels if label.dim != "=1"))


def part(layout: Sequence[str], at: int, whole: Label, inner: Label) -> Factor:
    """`layout` has the length of each block."""
    return _placed("part", layout, at, (whole, inner))


def pair(whole: Label, slow: Label, fast: Label) -> Factor:
    return _placed("pair", (slow.dim, fast.dim), 0, (whole, slow, fast))


def is_placement(factor: Factor) -> bool:
    return factor.atom.kind in _KINDS


def resolved(factors: Sequence[Factor], over: set[Label]) -> tuple[list[Factor], set[Label]] | None:
    """One simplification of a summed product, or None."""
    placements = [factor for factor in factors if is_placement(factor) and factor.exponent > 0]
    for first in placements:
        rest = [factor for factor in factors if factor != first]
        whole = first.labels[0]
        if first.exponent != 1:
            return [*rest, first._replace(exponent=1)], over
        for second in placements:
            if second != first and second.labels[0] == whole and second.atom == first.atom:
                ties = [Factor(DELTA, both) for both in zip(first.labels[1:], second.labels[1:], strict=True)]
                return [first, *(factor for factor in rest if factor != second), *ties], over
        if whole in over and whole not in labels_of(rest) and whole not in first.labels[1:]:
            return rest, over - {whole}
    return None


def clash(factors: Sequence[Factor]) -> bool:
    """Whether one position is put in two different blocks, which makes the product zero."""
    seen: dict[tuple[Label, tuple[str, ...]], str] = {}
    return any(
        seen.setdefault((factor.labels[0], factor.atom.layout), factor.atom) != factor.atom
        for factor in factors
        if factor.atom.kind == "part" and factor.exponent > 0
    )
