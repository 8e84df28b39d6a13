"""What a letter stands for: a scalar, a vector or a matrix, and with an index, an entry or a row of one."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Choices
from derivations.reading.latex.declarations.properties import ROLES
from derivations.reading.latex.definitions import Context
from derivations.reading.latex.drafts import ONE, Axis, Draft, Drafting, Slot
from derivations.reading.latex.notes import Notes
from derivations.reading.latex.randomness import Randomness
from derivations.reading.latex.syntax import Name, Unreadable
from derivations.terms import nodes as e

SIZED_ANEW = "I", "iota"  # wherever one stands, it has a size of its own
_TRAITS = frozenset(get_args(e.Trait))
_SIGNED_LAMBDA = "eigenvalue|multiplier|特征值|乘子"
_ALLOWED = {  # the properties that each kind but a matrix can have
    "scalar": {"positive", "nonzero", "binary", "signs"},
    "column": {"positive", "nonzero", "binary", "signs", "orthonormal", "centred"},
    "row": {"positive"},
}
_SQUARE = frozenset({"symmetric", "spd", "psd", "diagonal", "skew", "idempotent"})


class Reference(NamedTuple):
    """A name whose indices have been told from its labels. A colon is None."""

    name: Name
    slots: tuple[Slot | None, ...] = ()


class Symbols:
    """The symbols of one step."""

    def __init__(self, context: Context, step: u.Usage, choices: Choices) -> None:
        self.context, self.step, self.choose = context, step, choices.choose
        self.drafting, self.notes = Drafting(), Notes()
        self.has_moments = step.has_moments
        self.known: dict[tuple[Name, str], Draft] = {}
        self.readings: list[Name] = []  # a name for each of those
        self.wholes: dict[Name, Draft] = {}
        self.counts: list[str] = []
        self.ranges: dict[str, Axis] = {}  # of the indices whose sums give none
        self.randomness = Randomness(context, step, self.notes)
        shapes = filter(None, map(context.shape, step.names))
        self.sizes = step.limits | {size for shape in shapes for size in shape.sizes or ()}

    def declared(self, name: Name) -> tuple[str, ...] | None:
        """A declaration binds in its own section. One from an earlier section yields where it cannot fit."""
        shape = self.context.shape(name)
        if shape is None:
            return None
        if self.context.is_in_scope(shape.at) or self.choose(("declared", name.letter), [True, False]):
            return shape.sizes
        self.notes.doubts.append(f"{name} does not have the shape that an earlier section gave it")
        return None

    def bare(self, name: Name) -> Draft:
        """A name with no index: π, I, a count such as n, or a symbol."""
        is_declared = self.context.shape(name) is not None
        if name == Name("pi") and not is_declared and not self.is_pi_a_symbol():
            return Draft(e.Pi, ())
        if name.accented == ("I", "") and "I" not in self.context.declarations.forced:
            return self.drafting.identity(self.sized(name.marks))
        if name.letter == "iota":
            return self.drafting.filled(e.Ones, self.sized(name.marks), ONE)
        may_be_count = not is_declared and self.is_count(name)
        if may_be_count and (name.letter != "N" or self.choose("N", [True, False])):
            self.counts.append(str(name))
            return Draft(e.Size, (self.drafting.axis(str(name)),))
        sizes = self.declared(name)
        kinds = u.likely_kinds(name, self.step, self.context.scope) if sizes is None else [u.kind_of(sizes)]
        definition = self.context.lookup(self.context.key_of(name))
        if sizes is None and definition and definition.kind:
            kinds = [definition.kind, *(kind for kind in kinds if kind not in (definition.kind, "scalar"))]
        elif sizes is None and _SQUARE & self.properties(name) and name.is_capital:
            kinds = ["matrix"]
        return self.symbol(name, self.choose(("kind", name.plain), kinds))

    def is_pi_a_symbol(self) -> bool:
        """As it is where it is solved for, or is the vector of the probabilities πᵢ."""
        has_entries = u.indexed_use("pi") in self.context.scope.uses
        return "pi" in self.context.whole.variables or (has_entries and u.whole_use("pi") in self.step.wide)

    def sized(self, marks: tuple[str, ...]) -> Axis:
        """The axis of Iₙ or 1ₙ."""
        if marks and marks[0].isalpha():
            self.counts.append(marks[0])
        return self.drafting.axis(marks[0]) if len(marks) == 1 and marks[0] else Axis(wide=True)

    def unlimited(self, index: str) -> Axis:
        """Sums that give no range have that of the other sums by their index, unless the shapes forbid it."""
        if not self.choose(("one range", index), [True, False]):
            return Axis(wide=True)
        sums = (
            node for node in self.step.nodes if node.kind in ("sum", "prod") and node.name.letter == index
        )
        limits = {node.text.removeprefix("1:") for node in sums if node.text.startswith("1:")} - {""}
        if len(limits) == 1 and (limit := limits.pop()).isalpha():
            return self.drafting.axis(limit)
        return self.ranges.setdefault(index, Axis(wide=True))

    def is_count(self, name: Name) -> bool:
        """Whether it is the length of an axis, as the n of (1/n)XᵀX is, and no free scalar."""
        step = self.step
        if name.accent or name.bold or step.use(name) in step.transposed or name.letter in step.variables:
            return False
        if str(name) in self.sizes or (name == Name("n") and step.use(name) not in step.wide):
            return True
        has_axes = (
            step.is_matrix_algebra
            or any(other.letter == "I" for other in step.names)
            or bool(step.limits)
            or any(other.accent == "bar" for other in step.names)
        )
        if not name.marks and name.letter in self.context.declarations.sizes and has_axes:
            return step.use(name) not in step.wide and u.indexed_use(name.letter) not in step.uses
        if name.marks or not has_axes or step.use(name) in step.wide:
            return False
        has_design = any(other.letter in u.DESIGNS for other in step.names)
        return name.letter in u.SAMPLE_COUNTS or (
            name.letter in "pd" and has_design and u.indexed_use("p") not in step.uses
        )

    def properties(self, name: Name) -> set[str]:
        return {word for one in self.context.said_of(name) for word in one.properties}

    def symbol(self, name: Name, kind: str) -> Draft:
        name = name.plain
        if (name, kind) not in self.known:
            if name in self.readings:
                self.notes.doubts.append(f"{name} is read in two ways")
            self.known[name, kind] = self.fresh(name, kind)
            self.readings.append(name)
        return self.known[name, kind]

    def axes(self, name: Name, kind: str, is_square: bool) -> tuple[Axis, Axis]:
        sizes, drafting = self.declared(name), self.drafting
        rows = ONE if kind in ("scalar", "row") else Axis(wide=True)
        columns = ONE if kind in ("scalar", "column") else Axis(wide=True)
        if sizes and u.kind_of(sizes) == kind:
            is_square |= sizes[-1] == "="
            rows, columns = (drafting.axis(size.strip("=")) for size in (*sizes, "1")[:2])
        elif sizes is None or u.kind_of(sizes) != kind:
            self.notes.undeclared.add(str(name))
        is_data = self.step.use(name) in self.context.whole.transposed or self.step.limits
        is_design = is_data and name.letter in (*u.DESIGNS, "x")
        if kind == "matrix" and is_square:
            drafting.merge(rows, columns)
        elif kind == "matrix" and is_design and rows is not columns:
            drafting.apart.append((rows, columns))  # a design matrix is not square
        if name.letter in (*u.DESIGNS, "x", "y", "Y") and not rows.is_one:
            rows.root.usual = "n"
        if name.letter in u.DESIGNS and not columns.is_one:
            columns.root.usual = "d"
        return rows, columns

    def by_convention(self, name: Name, kind: str) -> set[str]:
        """σ and λ are positive and Σ is positive definite, unless the text uses them otherwise."""
        if kind == "scalar" and name.letter in u.POSITIVE:
            shape = self.context.shape(name)
            is_declared_real = shape and shape.sizes == ()
            return set() if is_declared_real or self.may_be_negative(name) else {"positive"}
        if kind == "matrix" and name.letter in u.COVARIANCES:
            is_indefinite = name.letter == "Lambda" and self.may_be_negative(name)
            return set() if is_indefinite or self.step.use(name) in self.step.transposed else {"spd"}
        return set()

    def may_be_negative(self, name: Name) -> bool:
        """As an eigenvalue λ may, or η = wᵀx. τ = 1/σ² may not."""
        context = self.context
        if name.letter.lower() == "lambda" and context.prose.mentions(_SIGNED_LAMBDA, context.at):
            return True
        definition = None if name.letter == "sigma" else context.lookup(context.key_of(name))
        if not definition or not definition.forms:
            return False
        return not {other.letter for other in definition.forms[0].names} <= u.POSITIVE | u.SAMPLE_COUNTS

    def fresh(self, name: Name, kind: str) -> Draft:
        """A new symbol, with the shape and the traits that the text or a convention gives it."""
        said, is_square = self.take_declarations(name, kind), False
        if "orthogonal" in said:  # authors say so of a square matrix, and of any with orthonormal columns
            said = said - {"orthogonal"} | {"orthonormal"}
            is_square = kind == "matrix" and self.choose(("grouping", "square", name), [False, True])
        if kind == "matrix" and self.is_diagonal_of_weights(name):
            self.notes.conventions.append("W is diag(w)")
            return self.drafting.diagonal(self.symbol(Name("w"), "column"))
        properties = self.fitting_properties(name, kind, said)
        rows, columns = self.axes(name, kind, is_square or bool(properties & _SQUARE))
        if rows.root is not columns.root:
            properties -= _SQUARE
        traits = properties & _TRAITS
        if "psd" in properties:
            traits.add("symmetric")
        if self.has_moments and self.randomness.is_random(name, kind, said):
            traits.add("random")
        shown = str(name) + "'" * self.readings.count(name)
        symbol = Draft(e.Symbol, (shown, (rows, columns), frozenset(traits)), rows, columns)
        self.notes.properties += [(symbol, word) for word in sorted(properties - _TRAITS - {"general"})]
        return symbol

    def take_declarations(self, name: Name, kind: str) -> set[str]:
        """The properties that the text gives the name. The notes keep where it does so."""
        notes, declarations, said = self.notes, self.context.said_of(name), self.properties(name)
        if kind == "column" and not name.is_capital:  # "wᵢ > 0" is said of each entry
            declarations = [*declarations, *self.context.said_of(name._replace(marks=("i", *name.marks)))]
            said |= {word for one in declarations for word in one.properties} - {"nonzero"}
        for declaration in declarations:
            if declaration.properties - ROLES - {"general", "signed"}:
                notes.declarations.append(declaration)
            if declaration.is_described:
                notes.described.add(str(name))
        if said & {"general", "skew"}:
            notes.general.add(str(name))
        return said

    def fitting_properties(self, name: Name, kind: str, said: set[str]) -> set[str]:
        """What is said, and what is usual if nothing is, as far as a symbol of this kind can have it."""
        is_restricted = said - ROLES - {"nonzero"}
        properties = (said if is_restricted else said | self.by_convention(name, kind)) - ROLES - {"signed"}
        if kind != "matrix":
            return properties & _ALLOWED[kind]
        is_design = name.letter in u.DESIGNS and self.step.use(name) in self.context.whole.transposed
        return properties - _SQUARE if is_design else properties

    def is_diagonal_of_weights(self, name: Name) -> bool:
        """Whether it is a W that is never defined, in a step that has wᵢ and no w."""
        return (
            name.letter == "W"
            and u.indexed_use("w") in self.step.uses
            and not self.is_whole("w")
            and "W" not in self.context.heads
        )

    def is_whole(self, letter: str) -> bool:
        """Whether the step has the letter with no index."""
        return any(other == letter and not is_indexed for other, _, is_indexed in self.step.uses)

    def indexed(self, reference: Reference) -> Draft:
        """The symbol, or the entry, row or column of it that the indices pick."""
        name, slots, drafting = reference.name, reference.slots, self.drafting
        if not slots:
            if name not in self.wholes or name.letter in SIZED_ANEW:
                self.wholes[name] = self.bare(name)
            return self.wholes[name]
        if len(slots) > 2 or not any(slots):
            raise Unreadable(f"{name} has more indices than a matrix")
        if len(slots) == 2 and name.spelling == ("delta", "", ()) and slots[0] and slots[1]:
            return drafting.entry(drafting.identity(slots[0].axis), *slots)
        if len(slots) == 2:
            return self.part(name, self.symbol(self.parent(name), "matrix"), slots)
        (slot,) = slots
        assert slot
        own = self.declared(name._replace(marks=("i", *name.marks)))
        whole = self.declared(name) if name.is_capital else None
        is_line = bool(own and own[0]) or (whole is not None and u.kind_of(whole) == "matrix")
        roles = u.likely_roles(name, slot.letter, is_line, self.step, self.context.scope)
        role = self.choose(("role", name.plain, roles[0]), roles)
        if role == "own":
            if not slot.is_free:
                raise Unreadable(f"a sum over the matrices {name} is not read")
            return self.symbol(name._replace(marks=(slot.letter, *name.marks)), "matrix")
        if role == "unit":
            return drafting.entry(drafting.identity(slot.axis), None, slot)
        if role == "entry":
            if self.is_entry_of_capital(name):
                name = name._replace(letter=name.letter.upper())
            return drafting.entry(self.symbol(name, "column"), slot)
        return self.line(self.symbol(self.parent(name), "matrix"), slot, role)

    def is_entry_of_capital(self, name: Name) -> bool:
        """Whether yᵢ is an entry of a vector that the step writes Y, or xᵢ of X."""
        letter = name.letter
        is_capital_only = letter in "xy" and self.is_whole(letter.upper()) and not self.is_whole(letter)
        return is_capital_only and (letter == "y" or u.whole_use("X") not in self.step.wide)

    def parent(self, name: Name) -> Name:
        """X for xᵢ, and for the x̃ᵢ of a step that has X and no X̃."""
        parent = name._replace(letter=name.letter.capitalize(), bold=False)
        shape = self.context.shape(name)
        if shape and shape.sizes and u.kind_of(shape.sizes) == "matrix":
            return name
        return parent

    def line(self, matrix: Draft, slot: Slot, role: str) -> Draft:
        if role == "column":
            return self.drafting.entry(matrix, None, slot)
        row = self.drafting.entry(matrix, slot)
        return row if role == "flat row" else self.drafting.transpose(row)

    def part(self, name: Name, whole: Draft, slots: tuple[Slot | None, ...]) -> Draft:
        """The entry, row or column of an array that these indices pick."""
        drafting = self.drafting
        if len(slots) > 2:
            raise Unreadable("there are more indices than a matrix has")
        if len(slots) == 2:
            first, second = slots
            is_swapped = bool(
                first and second and second.letter == "i" != first.letter and name.letter == "x"
            )
            if first and second and self.choose(("index order", name.letter), [is_swapped, not is_swapped]):
                first, second = second, first
            picked = drafting.entry(whole, first, second)
            is_turned = second is None and self.choose(("a row is a column", name.letter), [False, True])
            return drafting.transpose(picked) if is_turned else picked
        if not slots or not slots[0]:
            return whole
        if whole.is_vector or whole.is_scalar:
            return (
                drafting.entry(whole, None, slots[0])
                if whole.rows.is_one
                else drafting.entry(whole, slots[0])
            )
        likely = u.likely_roles(name, slots[0].letter, True, self.step, self.context.scope)
        roles = [role for role in likely if role not in ("own", "unit", "entry")]
        return self.line(whole, slots[0], self.choose(("role", name, "part"), roles or ["row"]))

    def attach_counts(self) -> None:
        """A lone n counts the samples, and a lone d the features, unless they have other names."""
        drafting = self.drafting
        axes = [axis for draft in self.known.values() for axis in (draft.rows, draft.columns)]
        axes += self.ranges.values()
        for letter in dict.fromkeys(self.counts):
            count = drafting.axis(letter).root
            is_attached = count.parts or any(drafting.includes(axis, count) for axis in axes)
            if is_attached or letter in self.step.limits:
                continue
            axis = self.axis_counted_by(letter, axes)
            if axis and drafting.merge(axis, count):
                counted = "samples" if letter in u.SAMPLE_COUNTS else "features"
                self.notes.conventions.append(f"{letter} counts the {counted}")
            elif axes and not self.is_explained(letter):
                self.notes.doubts.append(f"nothing says what {letter} counts")
        for axis in axes:  # n and d go to the data before any other axis can take them
            if axis.root.usual:
                drafting.dim(axis)

    def axis_counted_by(self, letter: str, axes: Sequence[Axis]) -> Axis | None:
        roots = [axis.root for axis in axes]
        unnamed = [root for root in roots if root.is_unknown]
        is_order = any(other.letter == "I" and letter in other.marks for other in self.step.names)  # Iₙ
        has_vector = any(draft.is_vector for draft in self.known.values())
        if (is_order or has_vector) and len(set(unnamed)) == 1 and not any(root.usual for root in roots):
            return unnamed[0]
        wanted = "n" if letter in u.SAMPLE_COUNTS else "d"
        return next((root for root in unnamed if root.usual == wanted), None)

    def is_explained(self, count: str) -> bool:
        """Whether the text says something of what the letter counts."""
        context = self.context
        if context.said_of(Name(count)) or count in self.sizes:
            return True
        return count in "nm" and context.prose.mentions(r"samples|features|样本", context.at)

    def sample_of(self, reference: Reference, slot: Slot) -> Reference:
        """The xᵢ that x̄ is the mean of."""
        slot.axis.root.usual = "n"
        name = reference.name._replace(accent=reference.name.accent.removesuffix("bar"))
        return Reference(name, (slot, *reference.slots))
