"""Reading a claim, an expression or an objective, together with its givens."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from derivations.errors import DerivationError, ShapeError, TooLarge
from derivations.names import parse_name
from derivations.reading.elaboration.building import Builder, EntryAmongVectors
from derivations.reading.elaboration.calls import DEFINITENESS, MOMENTS, check_call
from derivations.reading.elaboration.conventions import Scope
from derivations.reading.elaboration.naming import infer_shapes
from derivations.reading.elaboration.randomness import random_names
from derivations.reading.elaboration.tree import Syntax
from derivations.reading.latex.literal import Formula, Names, is_latex
from derivations.reading.plain.syntax import parse
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian, Independent, Proposition, Statement, is_zero
from derivations.terms.traversal import random_symbols, symbols

MOST_GIVENS = 40
LONGEST_PROBLEM = 4000
Traits = Mapping[str, frozenset[e.Trait]]


@dataclass(frozen=True)
class Problem:
    claims: tuple[Proposition, ...]  # a chain a = b ≤ c is several
    expression: e.Expr | None
    givens: tuple[Proposition, ...]
    inferred: tuple[e.Symbol, ...]  # those whose shapes were not declared
    constraints: tuple[Proposition, ...] = ()


def read_problem(
    subject: str, given: Sequence[str], shapes: Mapping[str, e.Shape], traits: Traits, *, is_claim: bool
) -> Problem:
    """A claim or an expression, and its givens. Shapes are inferred from all of them together."""
    root, givens = _parsed(subject, given, [*shapes, *traits], is_claim)
    scope = Scope(givens, root, shapes, traits)
    problem = _elaborated(scope)
    _check_names(scope, [name for name in traits if name not in shapes])
    # A table of shapes may serve several claims. A spare name in it is a slip only if one is missing too.
    _check_names(scope, list(shapes) if problem.inferred else [])
    return problem


def read_objective(
    objective: str,
    variables: Sequence[str],
    shapes: Mapping[str, e.Shape],
    traits: Traits,
    given: Sequence[str] = (),
    subject_to: Sequence[str] = (),
) -> Problem:
    """A scalar expression, with the givens and constraints that share its symbols."""

    def read(switched: Collection[str] = ()) -> Scope:
        declared = [*shapes, *traits, *variables]
        root, givens = _parsed(objective, [*subject_to, *given], declared, is_claim=False, switched=switched)
        return Scope(givens, root, shapes, traits, variables)

    scope, problem = _with_samples(read)
    root, givens = scope.subject, scope.givens
    assert problem.expression is not None
    if not problem.expression.is_scalar:
        # This blames a scalar that was added to a vector, if there is one.
        Builder(scope, infer_shapes(scope), traits, spread=False).expression(root)
        shape = e.describe(problem.expression.shape)
        raise ShapeError(root.pointing(f"the objective must be a scalar, not {shape}"))
    _check_names(scope, list(traits))
    count = sum(len(each.marks) for each in givens[: len(subject_to)])
    return replace(problem, givens=problem.givens[count:], constraints=problem.givens[:count])


def _with_samples(read: Callable[[Collection[str]], Scope]) -> tuple[Scope, Problem]:
    """xᵢ is a number or a vector by its neighbours. Where that clashes, one such letter is the other."""
    scope = read(())
    try:
        return scope, _elaborated(scope)
    except EntryAmongVectors:
        indexed = (node.operands[0].name for node in scope.nodes if node.kind == "entry")
        for letter in dict.fromkeys(parse_name(name).base.lower() for name in indexed if name):
            with suppress(DerivationError):
                return (other := read([letter])), _elaborated(other)
        raise


def _trees(texts: list[str], declared: list[str], switched: Collection[str]) -> list[Syntax]:
    read = [Formula(text) if is_latex(text) else parse(text) for text in texts]
    plain = [n.name for each in read if isinstance(each, Syntax) for n in each.walk() if n.name]
    names = Names(declared, plain, [each for each in read if isinstance(each, Formula)])
    names.columns ^= set(switched)
    return [each.syntax(names) if isinstance(each, Formula) else each for each in read]


def _parsed(
    subject: str, given: Sequence[str], declared: list[str], is_claim: bool, switched: Collection[str] = ()
) -> tuple[Syntax, list[Syntax]]:
    texts = [subject, *([given] if isinstance(given, str) else given)]
    if wrong := [text for text in texts if not isinstance(text, str)]:
        raise DerivationError(f"a formula must be text, not {type(wrong[0]).__name__}")
    if len(texts) > MOST_GIVENS + 1:
        raise TooLarge(f"there are {len(texts) - 1} givens; the limit is {MOST_GIVENS}")
    if (length := sum(map(len, texts))) > LONGEST_PROBLEM:
        raise TooLarge(f"the formulas have {length} characters in all; the limit is {LONGEST_PROBLEM}")
    root, *givens = _trees(texts, declared, switched)
    if not is_claim and (root.kind == "relation" or root.function in DEFINITENESS):
        spot = root.link(1) if root.kind == "relation" else root
        raise DerivationError(spot.pointing("give the expression alone, without a name or a relation"))
    root, givens = _statement(root) if is_claim else root, list(map(_statement, givens))
    equations = [
        ({side.name for side in each.operands if side.name}, {n.name for n in each.walk() if n.name})
        for each in givens
        if "=" in each.marks
    ]
    for formula in root, *givens:
        law = formula.operands[1] if formula.marks == ("~",) else None
        for node in formula.walk():
            if node.function and node is not law:
                check_call(node)
            if node.kind == "derivative":
                _check_constants(node, equations)
    return root, givens


def _check_constants(derivative: Syntax, equations: list[tuple[set[str], set[str]]]) -> None:
    """A derivative holds every other symbol constant, which one that is defined by the variable is not."""
    body, variable = derivative.operands
    varying = {variable.name}
    for _ in equations:
        for alone, names in equations:
            if names & varying and variable.name not in alone:
                varying |= alone
    for node in body.walk():
        if node.name in varying - {variable.name}:
            message = f"{node.name} is defined by {variable.name}: write it out under the derivative"
            raise DerivationError(node.pointing(message))


def _statement(root: Syntax) -> Syntax:
    if root.function in DEFINITENESS and len(root.operands) == 1:
        zero = replace(root, kind="number", marks=("0",), operands=())
        inner = replace(root.operands[0], end=root.start)  # so that a clash points at the whole
        return replace(root, kind="relation", marks=(DEFINITENESS[root.function],), operands=(inner, zero))
    if root.kind != "relation":
        raise DerivationError(
            root.pointing("this states nothing: write a = b, a >= b, psd(A), spd(A) or e ~ N(mu, S)")
        )
    law = root.operands[1]
    if "~" in root.marks and (len(root.marks) > 1 or law.function != "N" or len(law.operands) != 2):
        raise DerivationError(root.link(1).pointing("write a Gaussian as e ~ N(mu, S), with covariance S"))
    return root


def _check_names(scope: Scope, names: list[str]) -> None:
    for name in names:
        if name not in scope.names and name not in scope.sizes and all(n.name != name for n in scope.nodes):
            whole = "objective" if scope.is_objective else "problem"
            listing = ", ".join(scope.names) or "none"
            raise DerivationError(f"{name} is not a symbol of the {whole}; its symbols are: {listing}")


def _elaborated(scope: Scope) -> Problem:
    laws = [given for given in scope.givens if given.marks == ("~",)]
    traits = dict(scope.traits)

    def add(name: str, trait: e.Trait) -> None:
        traits[name] = traits.get(name, frozenset()) | {trait}

    for law in laws:
        if not (name := law.operands[0].name) or not scope.is_symbol(name):
            remedy = "the left of ~ must be a symbol: name it, as in u = ..., and give u ~ N(mu, S)"
            raise DerivationError(law.operands[0].pointing(remedy))
        add(name, "random")
    shapes = infer_shapes(replace(scope, traits=dict(traits)))

    def built() -> tuple[Problem, list[e.Expr]]:
        builder = Builder(scope, shapes, dict(traits))
        givens = tuple(found for given in scope.givens for found in builder.propositions(given))
        if scope.subject.kind != "relation":
            expression = builder.expression(scope.subject)
            return Problem((), expression, givens, ()), [expression]
        claims = tuple(builder.propositions(scope.subject))
        return Problem(claims, None, givens, ()), [side for claim in claims for side in claim.expressions]

    problem, subject = built()
    before = dict(traits)
    for name, trait in (found for given in problem.givens for found in stated_traits(given)):
        add(name, trait)
    declared = frozenset(name for name, own in traits.items() if "random" in own)
    if declared:
        for name in random_names(declared, problem.givens, subject):
            add(name, "random")
    if traits != before:
        problem, subject = built()

    gaussians = [given for given in problem.givens if isinstance(given, Gaussian)]
    found = symbols(*subject, *(side for given in problem.givens for side in given.expressions))
    _check_randomness(scope, laws, gaussians, is_any_random=any("random" in x.traits for x in found))
    values = tuple(dict.fromkeys(gaussian.value for gaussian in gaussians))
    independence = [Independent(values)] if len(values) > 1 else []
    return replace(
        problem,
        givens=(*problem.givens, *independence),
        inferred=tuple(symbol for symbol in found if symbol.name not in scope.shapes),
    )


def stated_traits(given: Proposition) -> Iterator[tuple[str, e.Trait]]:
    if not isinstance(given, Statement):
        return
    left, right = given.expressions[::-1] if given.relation == "<" else given.expressions
    implied: dict[str, e.Trait] = {">": "positive", "<": "positive", "≠": "nonzero", "≻": "spd"}
    if isinstance(left, e.Symbol) and is_zero(right) and given.relation in implied:
        yield left.name, implied[given.relation]
    for symbol, other in (left, right), (right, left):
        if isinstance(symbol, e.Symbol) and given.relation == "=" and other == symbol.T:
            yield symbol.name, "symmetric"


def _check_randomness(
    scope: Scope, laws: list[Syntax], gaussians: list[Gaussian], is_any_random: bool
) -> None:
    for law, gaussian in zip(laws, gaussians, strict=True):
        for spot, part in zip(law.operands[1].operands, gaussian.expressions[1:], strict=True):
            if names := sorted(symbol.name for symbol in random_symbols(part)):
                remedy = "give the noise its own name, as in y = X*b + e and e ~ N(0, S)"
                message = f"{names[0]} is random, but a mean and a covariance must be fixed; {remedy}"
                raise DerivationError(spot.pointing(message))
    for node in scope.nodes:
        if not is_any_random and (node.function in MOMENTS or node.marks == ("~",)):
            if scope.is_objective:
                raise DerivationError(node.pointing("an objective cannot hold a moment: simplify it first"))
            remedy = "name the random symbols with random=[...] or --random, or give e ~ N(mu, S)"
            raise DerivationError(node.pointing(f"nothing here is random; {remedy}"))
