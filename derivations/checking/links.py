"""The kinds of thing that one `=` can say, and how each is judged."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from derivations.algebra.deciding import decide
from derivations.checking import trials
from derivations.checking.claims import Claim, Outcome, attempt, omission, repair
from derivations.checking.cues import Cues
from derivations.checking.edits import Edit
from derivations.checking.findings import Finding, assumed, is_closed, passed, unread, wrong
from derivations.checking.premises import Premise, Premises, stationary
from derivations.reading.latex.calculus import likely_variables
from derivations.reading.latex.context import PARAMETERS, Context, Knowledge
from derivations.reading.latex.names import RECENT
from derivations.reading.latex.syntax import ZERO, Name, Node, added
from derivations.reading.latex.usage import DESIGNS
from derivations.terms.nodes import Expr
from derivations.terms.propositions import against_zero

CHANGED = "this step changes the value"
_PREMISE_READINGS = 16
_OFTEN_FIXED = frozenset({"b", "epsilon", "e", "sigma", *DESIGNS})  # 0 or 1, by a remark far away
_ADJACENT = 600  # characters from one equation to the next


def is_slip(edit: Edit) -> bool:
    """A term may vanish for a reason that the page does not show. A sign, factor or transpose does not."""
    return edit.kind != "term"


def is_written_slip(edit: Edit) -> bool:
    """Far from a definition, people take constants into λ or leave them out without a word."""
    return edit.kind not in ("term", "scale")


def _is_plain_clash(outcome: Outcome, left: Node, right: Node) -> bool:
    """A clash about the data matrix, whose shape is sure, among the same names as in the row before."""
    if not outcome.clash or outcome.clash.doubts or outcome.refuted or right.kinds & {"stack", "derivative"}:
        return False
    return right.names <= left.names and any(name.letter in DESIGNS for name in right.names)


@dataclass(frozen=True)
class Links:
    """Judges the links of one chain."""

    knowledge: Knowledge
    premises: Premises
    cues: Cues
    at: int
    line: Callable[[int], str]  # an offset as "line 12"
    is_gradient: bool  # the chain starts with a derivative

    def context(self, *groups: Sequence[Node]) -> Context:
        context = Context(self.knowledge, groups, self.at, self.cues.nearby)
        context.has_derivative |= self.is_gradient
        return context

    def compare(self, left: Node, right: Node, test: trials.Test = trials.identity) -> Outcome:
        context = self.context([left], [right])
        first, second = left.core, right.core
        if first.kind == second.kind == "optimum":
            variables = [*(second.children[1:] or first.children[1:])]
            test = trials.same_optimum(opposite=first.text[-3:] != second.text[-3:])
            left, right = first.children[0], second.children[0]
        elif "optimum" in (first.kind, second.kind):
            optimum, value = (first, right) if first.kind == "optimum" else (second, left)
            variables = [*optimum.children[1:]] or likely_variables(self.knowledge.closure([optimum]))
            if not optimum.text.startswith("arg") or len(variables) != 1:
                return Outcome(
                    Claim((left, right), test, context),
                    obstacle=f"the value of this {optimum.text} is not worked out",
                )
            return self.deduce(stationary(optimum.children[0], variables[0], self.at), variables[0], value)
        elif left.has_constant or right.has_constant:
            variables, test = [], trials.same_but_constant
        else:
            return attempt(Claim((left, right), test, context))
        variables = variables or likely_variables(self.knowledge.closure([right]))
        context.has_derivative = True
        return attempt(Claim((left, right, *(one for one in variables for _ in range(2))), test, context))

    def deduce(self, premise: Premise, left: Node, right: Node) -> Outcome:
        context = self.context([premise.left, premise.right], [left, right])
        if self.knowledge.is_unknown(left.core):  # it is being solved for, whatever it was said to be before
            context.variables.add(self.knowledge.key(left.core))
        trees = (premise.left, premise.right, left, right)
        return attempt(Claim(trees, trials.implication, context, merge_hats=True, readings=_PREMISE_READINGS))

    def follows(
        self, left: Node, right: Node, only_stated: bool = False
    ) -> tuple[Finding | None, list[tuple[Premise, Outcome]]]:
        """The finding if the equation follows from a premise; else the premises that it nearly matches."""
        near = []
        for premise, is_alike in self.premises.for_conclusion(left, right):
            if only_stated and not premise.is_stated:
                continue
            outcome = self.deduce(premise, left, right)
            if outcome.holds:
                source = "" if premise.is_stated else "a zero gradient, by "
                return passed(outcome, f"it follows from {source}{self.line(premise.at)}"), []
            near += [(premise, outcome)] if is_alike else []
        return None, near

    def is_next(self, premise: Premise, outcome: Outcome, is_implied: bool) -> bool:
        """Whether an arrow, or words in its place, lead here from the premise."""
        if premise is not self.premises.recent[0]:
            return False
        # With two unknowns, "thus" may draw on two equations at once.
        unknowns = {
            name._replace(accent="", bold=False, marks=tuple(filter(str.isdecimal, name.marks)))
            for name in outcome.claim.context.names
            if name.letter in PARAMETERS[:7] and name.letter != "W"
        }
        is_solving = premise.right.is_zero or (
            self.knowledge.is_unknown(outcome.claim.trees[2].core)
            and not self.knowledge.is_unknown(premise.left.core)
        )
        return is_implied or (
            self.cues.goes_on and is_solving and len(unknowns) == 1 and not premise.is_objective
        )

    def left_out(self, left: Node, right: Node, is_implied: bool) -> Finding | None:
        """An equation that would follow from the one just before, had that no λ or no W."""
        premise = next(iter(self.premises.recent), None)
        if not premise or self.at - premise.at > _ADJACENT or self.cues.is_other_case:
            return None
        # After one closed form, another is a different estimator.
        if not (is_implied or self.cues.goes_on) or self.knowledge.is_unknown(premise.left.core):
            return None
        given = self.premises.letters([premise.left, premise.right])
        lost = given - self.premises.letters([left, right])
        if "alpha" in {
            name.letter for name in premise.left.names | premise.right.names
        }:  # a penalty's weight
            lost |= {"alpha"} - {name.letter for name in left.names | right.names}
        if len(lost) != 1 or lost & {"b", "beta"}:
            return None
        outcome = self.deduce(premise, left, right)
        if outcome.holds or not (name := omission(outcome)) or not self.is_free(name):
            return None
        return wrong(outcome, f"this does not follow from {self.line(premise.at)}: {name} is missing")

    def outdated(self, outcome: Outcome) -> Finding | None:
        """A gradient that fits only the objective from before a penalty was added, just above."""
        used = outcome.reading.definitions if outcome.reading and self.is_gradient else ()
        for old in used:
            versions = self.knowledge.lookup(self.knowledge.key(old.head))
            latest = versions[0]
            if latest is old or old.is_value or not old.body or not latest.body or not self.cues.goes_on:
                continue
            is_extended = self.premises.letters([old.body]) < self.premises.letters([latest.body])
            if is_extended and old.at < latest.at > self.at - _ADJACENT:
                strict = replace(self, knowledge=self.knowledge.with_only(latest))
                alone = strict.compare(outcome.claim.trees[0], outcome.claim.trees[1])
                if not alone.holds and (name := omission(alone)) and self.is_free(name):
                    return wrong(alone, f"{CHANGED}: {name} is missing")
        return None

    def is_free(self, name: str) -> bool:
        """Whether nothing could have given the symbol the value that makes it vanish."""
        letter, _, marks = name.partition("_")
        if letter in ("sigma", "lambda") and marks:  # the scale of a prior or a penalty
            return not any(self.knowledge.related(Node("name", name=Name(letter, marks=(marks,)))))
        if marks or letter in _OFTEN_FIXED:
            return False
        # μ and α are a mean and an intercept, unless they multiply an identity nearby.
        is_weight = re.search(rf"\\{letter}\}}?\s*(?:\\\w+\s*\{{?)?I", self.cues.nearby)
        is_mean = letter in ("mu", "alpha") and not is_weight
        return not (is_mean or any(self.knowledge.related(Node("name", name=Name(letter)))))

    def misdeduced(self, near: Sequence[tuple[Premise, Outcome]], is_implied: bool) -> Finding | None:
        # A line has two normal equations, and the one for its intercept comes first.
        is_line = any(
            name.accent == "bar" for _, one in near[:1] for tree in one.claim.trees[2:] for name in tree.names
        )
        for position, (premise, outcome) in enumerate(near[:4]):
            solved = outcome.claim.trees[2].core
            is_closed_form = self.knowledge.is_unknown(
                solved.children[0] if solved.kind == "power" else solved
            )
            if position > 1 and not is_line and (premise.is_objective or not is_closed_form):
                continue
            is_next = not position and self.is_next(premise, outcome, is_implied)
            if self.at - premise.at > RECENT:
                return None
            edit = repair(
                outcome, (3, 2), is_written_slip if premise.is_objective else None if is_next else is_slip
            )
            if edit or (is_next and is_closed(outcome) and not self.cues.rests_on_structure):
                finding = wrong(outcome, f"this does not follow from {self.line(premise.at)}", edit)
                if edit or finding.counterexample:
                    return finding
        return None

    def misshapen(self, tree: Node) -> Finding | None:
        """A formula that no shapes fit, and that one transpose or exchange would mend."""
        if "transpose" not in tree.kinds and not any(name.is_capital for name in tree.names):
            return None
        body = tree.core.children[0] if tree.core.kind == "optimum" else tree
        outcome = attempt(Claim((body,), trials.well_formed, self.context([body])))
        if outcome.holds:
            return assumed("", outcome.reading)
        edit = repair(outcome, (0,)) if outcome.clash and not outcome.clash.doubts else None
        return wrong(outcome, "", edit) if edit else None

    def is_unexplained(self, left: Node, right: Node) -> bool:
        """Whether neither the words nearby nor a stated equation could make the two equal."""
        is_tied = not self.is_gradient and self.premises.bear_on([left, right], self.at - RECENT)
        if is_tied or self.cues.rests_on_structure:
            return False
        return self.is_gradient or not self.cues.rests_on_words or self.moves_optimum(left, right)

    def moves_optimum(self, left: Node, right: Node) -> bool:
        """Whether two objectives differ by more than constants, in every parameter."""
        context = self.context([left], [right])
        context.has_derivative = True
        variables = likely_variables(self.knowledge.closure([right]))
        outcomes = (
            attempt(Claim((left, right, variable, variable), trials.same_optimum(opposite), context))
            for variable in variables[:2]
            for opposite in (False, True)
        )
        return bool(variables) and all(outcome.refuted and not outcome.holds for outcome in outcomes)

    def failed(
        self, outcome: Outcome, left: Node, right: Node, is_checked: bool, is_bridged: bool
    ) -> Finding:
        """A link that had to be an identity. `is_bridged`: the next row is again equal to `left`."""
        positions = (
            (len(outcome.claim.trees) - 1,)
            if outcome.claim.test is trials.implication
            else (1, 0)[: 2 - is_checked]
        )
        is_stale = any(reading.stale for reading, _ in outcome.refuted[:1]) and not is_bridged
        if (
            is_stale
            and outcome.claim.test is trials.identity
            and self.compare(left, right, trials.proportion).holds
        ):
            return unread(outcome)
        edit = repair(outcome, positions[:1], is_written_slip if is_stale else is_slip)
        if edit := edit or repair(outcome, positions[1:], is_written_slip):
            return wrong(outcome, CHANGED, edit)
        if outcome.claim.test is trials.identity and (convention := self.with_intercept(left, right)):
            return convention
        if (
            not self.is_gradient
            and "optimum" not in left.kinds | right.kinds
            and (finding := self.follows(left, right, only_stated=True)[0])
        ):
            return finding
        if is_bridged or self.is_unexplained(left, right):
            edit = repair(outcome, positions[:1], lambda edit: not is_slip(edit))
            if not edit and (lost := repair(outcome, (0,), lambda edit: not is_slip(edit))):
                edit = replace(lost, words="with this term kept")
            if is_closed(outcome, may_lose=bool(edit) or is_bridged):
                return wrong(outcome, CHANGED, edit)
            if is_bridged and _is_plain_clash(outcome, left, right):
                return wrong(outcome, CHANGED)
        name = None if self.cues.is_other_case else omission(outcome)
        # A penalty is no constant, whatever is said of constants nearby.
        is_penalty = name == "lambda" and not self.premises.bear_on([left, right], self.at - RECENT)
        if name and self.is_free(name) and (is_penalty or self.is_unexplained(left, right)):
            return wrong(outcome, f"{CHANGED}: {name} is missing")
        return unread(outcome)

    def with_intercept(self, left: Node, right: Node) -> Finding | None:
        """θ₀ + Σ θⱼxⱼ = θᵀx is no identity, but the convention that x has an entry 1."""
        for long, short in ((left, right), (right, left)):
            for node in long.nodes:
                rest = [
                    term for term in node.children if not any(name.marks == ("0",) for name in term.names)
                ]
                if (
                    node.kind == "add"
                    and 0 < len(rest) < len(node.children)
                    and not any(name.marks == ("0",) for name in short.names)
                    and self.compare(long.exchanged(node, added(*rest)), short).holds
                ):
                    return assumed("the intercept is taken into the vector of coefficients")
        return None

    def sign(self, tree: Node, strict: bool) -> Finding | None:
        def test(sides: Sequence[Expr]) -> trials.Trial:
            return trials.Trial(False, lambda: decide(against_zero(sides[0], ">" if strict else "≥")))

        outcome = attempt(Claim((tree, ZERO), test, self.context([tree]), readings=4))
        return (
            passed(outcome, "it is positive" if strict else "it is never negative") if outcome.holds else None
        )
