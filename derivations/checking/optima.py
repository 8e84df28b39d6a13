"""Claims with a min, max, argmin or argmax on one side or on both."""

from collections.abc import Sequence
from dataclasses import replace

from derivations.algebra.deciding import Verdict
from derivations.checking import statements
from derivations.checking.deductions import deduce
from derivations.checking.evidence import Claim, gather
from derivations.checking.facts import Fact, Facts, stationary
from derivations.checking.policy import NOT_SHOWN, Finding, Role, Standing, confirmed, unread, verdict
from derivations.reading.latex.calculus import likely_variables
from derivations.reading.latex.definitions import Context, stem
from derivations.reading.latex.scopes import Depth
from derivations.reading.latex.syntax import Node

_NOT_GLOBAL = "an optimum is not shown to be global"


def _is_arg(optimum: Node) -> bool:
    return optimum.text.startswith("arg")


def _constraints(side: Node) -> list[Node]:
    return [child for child in side.children if child.kind == "relation"]


def judge_optimum(facts: Facts, left: Node, right: Node, standing: Standing) -> Finding:
    context, first, second = facts.context, left.core, right.core
    optimum, value = (first, right) if first.kind == "optimum" else (second, left)
    variables = (
        optimum.variables
        or second.children[1:]
        or tuple(likely_variables(context.closure(optimum.children[:1])))
    )
    if first.kind == second.kind:
        return _same_problem(context, first, second, variables, standing)
    if not _is_arg(optimum) or len(variables) != 1:
        return unread(f"the value of this {optimum.text} is not worked out")
    if constraints := _constraints(first) + _constraints(second):
        return _constrained_optimiser(context, optimum, variables[0], value, constraints[0])
    return _optimiser(facts, optimum, variables[0], value)


def _same_problem(
    context: Context, first: Node, second: Node, variables: Sequence[Node], standing: Standing
) -> Finding:
    """argmax L(θ) = argmin −log L(θ)."""
    if _constraints(first) != _constraints(second) or _is_arg(first) != _is_arg(second):
        return unread("the two sides are different problems")
    is_opposite = first.text != second.text
    claim = Claim(
        first.children[0], second.children[0], statements.same_optimiser(is_opposite), tuple(variables)
    )
    if not _is_arg(first):
        if not is_opposite and (proof := gather(Claim(claim.left, claim.right), context).proof):
            return confirmed(proof, "the two objectives are equal")
        if gather(claim, context).proof:
            message = "the two are attained at the same point, but differ in value"
            return unread(message, "min stands for argmin", r"write \arg\min")
    holds, fails = "the two have the same optimiser", "this step moves the optimum"
    return verdict(gather(claim, context), replace(standing, role=Role.EQUATION), context, holds, fails)


def _optimiser(facts: Facts, optimum: Node, variable: Node, value: Node) -> Finding:
    """argmin J(θ) = value, if a zero gradient gives that value and J is convex."""
    context, is_least = facts.context, optimum.text == "argmin"
    premise = stationary(optimum.children[0], variable, optimum.at, frozenset([stem(variable)]))
    evidence, gradient = deduce(facts, variable, value, [premise]), premise.trees[0]

    def is_curved(is_convex: bool) -> bool:
        claim = Claim(gradient, gradient, statements.curved(is_convex), (variable,), depth=Depth())
        return bool(gather(claim, context).proof)

    if not evidence.proof:
        standing = Standing(Role.CONSEQUENCE if is_curved(is_least) else Role.SEQUEL, is_left_checked=True)
        return verdict(evidence, standing, context, "", "the gradient is not zero here")
    if is_curved(is_least):
        curvature = "convex" if is_least else "concave"
        return confirmed(evidence.proof, f"the gradient is zero only here, and the objective is {curvature}")
    if is_curved(not is_least):
        return Finding(Verdict.WRONG, f"this is where the objective is {'largest' if is_least else 'least'}")
    return unread("the gradient is zero here, but the objective is not convex or concave", _NOT_GLOBAL)


def _constrained_optimiser(
    context: Context, optimum: Node, variable: Node, value: Node, constraint: Node
) -> Finding:
    """The value must be feasible, and no feasible point may be better."""
    if not constraint.children or variable.kind != "name":
        return unread("the constraint is not read")
    objective, sign = optimum.children[0], statements.RELATIONS.get(constraint.text, "=")

    def at_value(tree: Node) -> Node:
        return tree.with_each(variable.name, lambda _: Node("brackets", (value,)))

    left, right = map(at_value, constraint.children)
    feasible = gather(Claim(left, right, statements.related(sign)), context)
    if not feasible.proof:
        if feasible.failures and not (left.names | right.names):
            return Finding(Verdict.WRONG, "this point breaks the constraint", feasible.last_failure)
        return unread("the point need not meet the constraint", NOT_SHOWN)
    given = Fact(constraint.children, sign, constraint.children[0].at, "supposed")
    no_better = statements.related("≥" if optimum.text == "argmin" else "≤")
    best = gather(Claim(objective, at_value(objective), no_better, givens=(given,)), context)
    if best.proof and variable.name in objective.names:
        return confirmed(best.proof, "it meets the constraint, and no point that does is better")
    return unread("it was not shown that no other point is better", _NOT_GLOBAL)
