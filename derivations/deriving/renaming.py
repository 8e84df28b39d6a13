"""The `names` keyword, for formulas that a user gives."""

from collections.abc import Mapping, Sequence

from derivations.errors import DerivationError
from derivations.names import latex_name
from derivations.terms import nodes as e
from derivations.terms.traversal import dimensions, symbols


def checked_renaming(exprs: Sequence[e.Expr], names: Mapping[str, str], what: str) -> list[str]:
    """The names of all the symbols and sizes afterwards, which must look different in print."""
    before = [*(symbol.name for symbol in symbols(*exprs)), *dimensions(*exprs)]
    if unknown := [name for name in names if name not in before]:
        raise DerivationError(f"names: {unknown[0]} is not in {what}, whose names are: {', '.join(before)}")
    after = [names.get(name, name) for name in before]
    written = [latex_name(name) for name in after]
    if twice := [name for name, spelling in zip(after, written, strict=True) if written.count(spelling) > 1]:
        raise DerivationError(
            f"two different symbols or sizes would both be written as {twice[0]}; rename one"
        )
    return after
