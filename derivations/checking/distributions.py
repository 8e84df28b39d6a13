"""Claims that something is Gaussian, with this mean and covariance."""

from dataclasses import replace

from derivations.checking import statements
from derivations.checking.claims import Claims
from derivations.checking.evidence import Claim, Trial, gather
from derivations.checking.policy import NOT_SHOWN, Finding, Role, Standing, unread, verdict
from derivations.kernel.evaluation.gaussians import NoRule, degree
from derivations.reading.latex import usage as u
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.scopes import Depth
from derivations.reading.latex.syntax import Name, Node
from derivations.terms import nodes as e
from derivations.terms.propositions import Gaussian
from derivations.terms.traversal import random_symbols

_NOT_ITS = "these are not the parameters of its distribution"
_PARAMETERS = {"N": 2, "script N": 2, "script MN": 3}


def law_of(tree: Node | None) -> Node | None:
    """The parameters of N(μ, Σ) or of MN(M, U, V)."""
    if tree and (u.is_gaussian(tree) or (tree.name.letter == "script MN" and tree.text == ",,")):
        return Node("law", tree.children, at=tree.at)
    return None


def moments_of(value: Node) -> Node:
    moments = (Node("call", (value,), name=Name(name), at=value.at) for name in ("blackboard E", "var"))
    return Node("law", tuple(moments), at=value.at)


def implied_law(head: Node, density: Node, context: Context) -> tuple[Node, Node] | None:
    """What p(y | θ) = N(y; μ, Σ), or the product of N(yᵢ; μᵢ, σ²), says of y, if θ is not random."""
    call = density.core.children[0].core if density.core.kind == "prod" else density.core
    if head.kind != "call" or call.kind != "call" or call.name.letter not in _PARAMETERS:
        return None
    (outcome, *given), (value, *moments) = head.children, call.children
    is_own = (
        value.kind == "name" and value.name.accented == outcome.name.accented and head.text[:1] in ("|", ";")
    )
    is_fixed = not any(name.letter in {*context.random, *u.NOISE} for one in given for name in one.names)
    is_modelled = value.name.letter in context.random or context.is_made_of_random(value)
    if not (is_own and is_fixed and is_modelled and len(moments) == _PARAMETERS[call.name.letter]):
        return None
    if call is density.core:
        return (value, Node("law", tuple(moments), at=call.at)) if value == outcome else None
    if len(moments) > 2:
        return None
    index, limits = density.core.name, density.core.text
    value, mean, variance = (Node("stack", (one,), limits, index, one.at) for one in call.children)
    return value, Node("law", (mean, Node("function", (variance,), "diag")), at=call.at)


def _is_gaussian(trial: Trial) -> bool:
    """Whether the value is affine in symbols that are given as Gaussian."""
    assert isinstance(trial.left, e.Block)
    value = trial.left.entries[0].children[0]
    normals = {given.value for given in trial.givens if isinstance(given, Gaussian)}
    try:
        return random_symbols(value) <= normals and degree(value, normals, {}) <= 1
    except NoRule:
        return False


def same_law(claims: Claims, before: Node, law: Node, standing: Standing) -> Finding:
    facts = claims.facts.bearing_on([before, law])
    evidence = gather(Claim(before, law, statements.same_moments), claims.context, facts)
    holds, fails = "the two distributions are the same", "this step changes the distribution"
    return verdict(evidence, standing, claims.context, holds, fails)


def _has_matrix_law(claims: Claims, value: Node, law: Node, standing: Standing) -> Finding:
    names = {str(name) for tree in claims.context.closure([value], values=True) for name in tree.names}
    laws = [one for name, one in claims.facts.matrix_laws().items() if name in names]
    own = [one for one in laws if one.at == claims.context.at]
    laws = own or [one for one in laws if not claims.context.is_made_of_random(one.children[0])]
    if len(laws) != 1:
        return unread("it is not a linear transformation of one matrix normal")
    claim = Claim(value, law, statements.transformed, (laws[0],), depth=Depth())
    evidence = gather(claim, claims.context, claims.facts.bearing_on([value, law, *laws]))
    # A factor can move from one covariance to the other, so a failure alone shows no mistake.
    standing = replace(standing, role=Role.RESTATEMENT)
    finding = verdict(
        evidence, standing, claims.context, "it is matrix normal, with these parameters", _NOT_ITS
    )
    return replace(finding, grounds=(laws[0].at,))


def has_law(claims: Claims, value: Node, law: Node, standing: Standing) -> Finding:
    if len(law.children) > 2:
        return _has_matrix_law(claims, value, law, standing)
    claim = Claim(moments_of(value), law, statements.same_moments)
    evidence = gather(claim, claims.context, claims.facts.bearing_on([claim.left, law]))
    if evidence.proof and not _is_gaussian(evidence.proof):
        return unread(
            "its mean and covariance are right, but it is not shown to be Gaussian",
            NOT_SHOWN,
        )
    return verdict(
        evidence, standing, claims.context, "it is Gaussian, with this mean and covariance", _NOT_ITS
    )
