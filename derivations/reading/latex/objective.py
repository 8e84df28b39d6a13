"""An objective that is typed in LaTeX, read by the same reader that checks documents."""

import re
from collections.abc import Mapping

from derivations.errors import DerivationError
from derivations.reading.documents.formulas import Document
from derivations.reading.latex.declarations import Declaration, declarations_of
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.meaning import Clash, Reading, read
from derivations.reading.latex.names import Depth
from derivations.reading.latex.prose import Prose
from derivations.reading.latex.statements import EQUALS, chains_of
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e
from derivations.terms.traversal import free_indices, substitute, symbols


def _pointing(text: str, error: DerivationError) -> DerivationError:
    at = error.at if isinstance(error, Unreadable) else None
    if at is None:
        return type(error)(f"{error}, in {text}")
    return DerivationError(f"{error}\n    {text}\n    {' ' * (at - len('$$'))}^")


def _unusable(reading: Reading) -> str:
    """A derivation starts from one scalar, with nothing in it left to guess."""
    objective = reading.groups[0][0]
    if not objective.is_scalar:
        return f"an objective must be a scalar, not {e.describe(objective.shape)}"
    if loose := sorted(index.name for index in free_indices(objective)):
        return f"no sum runs over the index {loose[0]}"
    for symbol in symbols(objective):
        if not re.fullmatch(r"[A-Za-z]\w*", symbol.name, re.ASCII):
            return f"{symbol.name} has no meaning here: write it out, or give it a name of its own"
    return next((doubt for doubt in reading.notes.doubts if "operator norm" in doubt), "").replace(
        "may be an operator norm", "may be an operator norm: write _F for the Frobenius norm"
    )


def _objective(document: Document, shapes: Mapping[str, e.Shape]) -> tuple[Node, Context]:
    chains = chains_of(document)
    if len(chains) != 1 or any(side.sign not in EQUALS for side in chains[0].sides[1:]):
        raise Unreadable("the objective must be one formula, such as J(\\theta) = \\|X\\theta - y\\|^2")
    tree = chains[0].sides[-1].parsed
    if isinstance(tree, Unreadable):
        raise tree
    tree = tree.core.children[0] if tree.core.kind == "optimum" else tree
    prose = Prose(document)
    declarations = declarations_of(document, prose, chains)
    declarations.force(shapes)
    return tree, Context(prose, declarations, [tree], set())


def read_objective(
    text: str, wrt: str, shapes: Mapping[str, e.Shape], traits: Mapping[str, frozenset[e.Trait]]
) -> e.Expr:
    """The likeliest reading of `text`, with the given shapes. Its symbols have just the given traits."""
    text = re.sub(r"\s", " ", text)
    try:
        tree, context = _objective(Document(f"$${text}$$", ".tex"), shapes)
        for name, given in traits.items():
            context.declarations.by_key[name].append(Declaration(0, (0, 1), properties=given))
        scalar = Node("number", text="1")
        try:
            reading = read([(tree, scalar)], context, Depth())
        except Clash:
            reading = read([(tree,)], context, Depth())
        if complaint := _unusable(reading):
            raise Unreadable(complaint)
        objective = reading.groups[0][0]
        plain: dict[e.Expr, e.Expr] = {
            s: e.Symbol(s.name, s.shape, traits.get(s.name, frozenset())) for s in symbols(objective)
        }
        return substitute(objective, plain)
    except Unreadable as error:
        raise _pointing(text, error) from None
