"""The search for the one reading of a step.

Where notation leaves a shape open, the first choice that fits is taken, be the step true or false.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from derivations.errors import ShapeError
from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Answers, Choices, search
from derivations.reading.latex.definitions import Context, Definition
from derivations.reading.latex.drafts import Draft, Drafting, Misfit
from derivations.reading.latex.meaning.kinds import RULES
from derivations.reading.latex.meaning.reader import Reader
from derivations.reading.latex.notes import Notes
from derivations.reading.latex.scopes import Depth, Scope
from derivations.reading.latex.syntax import Node, Unreadable
from derivations.terms import nodes as e

_TRIES = 30
_OUTERMOST = Scope()
_LAYOUT = "grouping", "a Jacobian is turned"  # the questions that authors leave open even where shapes fit

Group = Sequence[Node]  # trees of one shape; three are a Gaussian's value, mean and covariance


@dataclass(frozen=True)
class Reading:
    groups: tuple[tuple[e.Expr, ...], ...]
    answers: Answers
    notes: Notes
    properties: tuple[tuple[e.Expr, str], ...]
    closed: tuple[frozenset[Definition], ...]  # for each tree, the definitions that were left as names
    layouts: Sequence[Answers]  # the answers with one grouping, or one order of indices, changed


class Clash(ShapeError):
    """Shapes that do not fit."""

    def __init__(self, cause: ShapeError, notes: Notes, answers: Answers, progress: int) -> None:
        super().__init__(str(cause))
        self.notes, self.answers, self.progress = notes, answers, progress
        self.has_column = isinstance(cause, Misfit) and cause.has_column
        self.adds_a_scalar = isinstance(cause, Misfit) and cause.adds_a_scalar
        self.further: list[Clash] = []  # the choice that got furthest, if that was another


def usage_of(groups: Sequence[Group], context: Context, depth: Depth) -> u.Usage:
    trees, context = [tree for group in groups for tree in group], depth.view(context)
    closure = context.closure(trees, form=depth.form)
    if any(tree.kinds & {"derivative", "optimum"} for tree in closure):
        return u.Usage(closure, context.indices)
    if depth.opened is None:
        return u.Usage(context.closure(trees, True, depth.form), context.indices)
    bodies = [one.forms[min(depth.form, len(one.forms) - 1)] for one in depth.opened if one.forms]
    return u.Usage([*trees, *bodies], context.indices)


def read(groups: Sequence[Group], context: Context, depth: Depth) -> Reading:
    """Raises the clash of the likeliest shapes if none fit."""
    step = usage_of(groups, context, depth)
    clashes: list[Clash] = []
    earlier = context.scope.answers
    for outcome in search(partial(read_as, groups, context, depth, step), _TRIES, earlier):
        if isinstance(outcome, Reading):
            earlier |= outcome.answers
            return outcome
        if not isinstance(outcome, Clash):
            if not clashes:
                raise outcome
            continue
        clashes.append(outcome)
    if (furthest := max(clashes, key=lambda clash: clash.progress)) is not clashes[0]:
        clashes[0].further.append(furthest)
    raise clashes.pop(0)


def read_as(
    groups: Sequence[Group], context: Context, depth: Depth, step: u.Usage, choices: Choices
) -> Reading:
    return _reading(Reader(RULES, depth.view(context), step, choices, depth), groups)


def _reading(reader: Reader, groups: Sequence[Group]) -> Reading:
    drafting, symbols, names, choices = reader.drafting, reader.symbols, reader.names, reader.choices
    if symbols.has_moments:
        symbols.randomness.take_step(groups)
    drafts: list[tuple[Draft, ...]] = []
    closed = []
    try:
        for group in groups:
            parts = []
            for tree in group:
                parts.append(reader.read(tree, _OUTERMOST))
                closed.append(frozenset(names.closed))
                names.closed.clear()
            drafts.append(_fitted(drafting, parts))
        symbols.attach_counts()
        built = drafting.build(tuple(drafts))
    except ShapeError as error:
        raise Clash(error, symbols.notes, choices.answers, drafting.nodes) from None
    except RecursionError:
        raise Unreadable("the step is nested too deeply") from None
    properties = tuple((drafting.build(draft), word) for draft, word in symbols.notes.properties)
    return Reading(built, choices.answers, symbols.notes, properties, tuple(closed), _other_layouts(choices))


def _fitted(drafting: Drafting, parts: list[Draft]) -> tuple[Draft, ...]:
    """Merge the shapes of two sides, or of a Gaussian's value, mean and covariance."""
    if len(parts) > 1:
        drafting.alike(parts[0], parts[1], "one side is {} and the other {}")
    if len(parts) != 3:
        return tuple(parts)
    value, mean, covariance = parts
    if covariance.is_scalar and not value.is_scalar:
        covariance = drafting.times(covariance, drafting.identity(value.rows))
    drafting.alike(drafting.times(value, drafting.transpose(value)), covariance, "{} is not {}")
    return value, mean, covariance


def _other_layouts(choices: Choices) -> list[Answers]:
    return [
        {**choices.answers, question: answer}
        for question, count in choices.asked.items()
        if (question[0] if isinstance(question, tuple) else question) in _LAYOUT
        for answer in range(count)
        if answer != choices.answers.get(question, 0)
    ]


def reader_of_variants(
    groups: Sequence[Group], context: Context, depth: Depth, answers: Answers
) -> Callable[[Sequence[Group]], Reading]:
    """Reads small changes of a step quickly, with the step's own symbols and sizes."""
    reader = Reader(RULES, depth.view(context), usage_of(groups, context, depth), Choices(answers), depth)
    reader.parts_read = {}
    _reading(reader, groups)
    reader.drafting.settled = set(reader.drafting.names)

    def read_variant(variant: Sequence[Group]) -> Reading:
        reader.drafting.nodes = 0
        return _reading(reader, variant)

    return read_variant
