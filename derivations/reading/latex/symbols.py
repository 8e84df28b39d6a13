"""What a letter stands for: a scalar, a vector or a matrix, and with an index, an entry or a row of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from derivations.reading.latex import usage as u
from derivations.reading.latex.choices import Choices
from derivations.reading.latex.declarations import ROLES, Declaration
from derivations.reading.latex.definitions import Context, Definition
from derivations.reading.latex.drafts import ONE, Axis, Draft, Drafting, Slot
from derivations.reading.latex.syntax import Name, Node, Unreadable
from derivations.terms import nodes as e

SIZED_ANEW = "I", "iota"  # wherever one stands, it has a size of its own
_TRAITS = frozenset(get_args(e.Trait))
_RANDOM_DESIGN = r"(?<!non-)\brandom[- ](?:design|regressor|covariate|predictor)|随机设计"
_DEPENDENT = (
    r"(?:\bnot|n't|\bwithout)\b[^.,;]{0,40}\bindependen|(?<!not )\b(?:auto)?correlated|不[^，。]{0,6}独立"
)
_INDEPENDENT = (
    r"(?<!not )(?<!not be )(?<!necessarily )(?<!linearly )\bindependen(?!t var)"
    r"|\bi\.? ?i\.? ?d\b|(?<![不非])独立"
)
_ALLOWED = {
    "scalar": {"positive", "nonzero", "binary", "signs"},
    "column": {"positive", "nonzero", "binary", "signs", "orthonormal", "centred"},
    "row": {"positive"},
}
_SQUARE = frozenset({"symmetric", "spd", "psd", "diagonal", "skew", "idempotent"})


class Reference(NamedTuple):
    """A name whose indices have been told from its labels. A colon is None."""

    name: Name
    slots: tuple[Slot | None, ...] = ()


@dataclass
class Notes:
    """What a reading rests on."""

    doubts: list[str] = field(default_factory=list)  # why a failure need not be the author's
    conventions: list[str] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)  # those that were put in
    declarations: list[Declaration] = field(default_factory=list)
    properties: list[tuple[Draft, str]] = field(default_factory=list)  # those that are no trait
    undeclared: set[str] = field(default_factory=set)
    described: set[str] = field(default_factory=set)  # in words that were not understood
    opaque: list[Node] = field(default_factory=list)  # parts that were not read, and stand for any value
    are_independent: bool = False  # the symbols that are given as Gaussian
    general: set[str] = field(default_factory=set)  # said to have no special property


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
        self.fixed: set[str] = set()  # the letters that stand outside every moment
        self.observed: set[Name] = set()  # the data that a given distribution is conditional on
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
        is_declared = self.context.shape(name) is not None
        if name == Name("pi") and not is_declared and not self.is_pi_a_symbol():
            return Draft(e.Pi, ())
        if name.accented == ("I", "") and "I" not in self.context.declarations.forced:
            return self.drafting.identity(self.sized(name.marks))
        if name.letter == "iota":
            return self.drafting.filled(e.Ones, self.sized(name.marks), ONE)
        if (
            not is_declared
            and self.is_count(name)
            and (name.letter != "N" or self.choose("N", [True, False]))
        ):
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
        self.counts += [mark for mark in marks[:1] if mark.isalpha()]
        return self.drafting.axis(marks[0]) if len(marks) == 1 and marks[0] else Axis(wide=True)

    def unlimited(self, index: str) -> Axis:
        """Sums that give no range have that of the other sums by their index, unless the shapes forbid it."""
        if not self.choose(("one range", index), [True, False]):
            return Axis(wide=True)
        sums = (
            node for node in self.step.nodes if node.kind in ("sum", "prod") and node.name.letter == index
        )
        limits = {node.text[2:] for node in sums if node.text.startswith("1:")} - {""}
        if len(limits) == 1 and (limit := limits.pop()).isalpha():
            return self.drafting.axis(limit)
        return self.ranges.setdefault(index, Axis(wide=True))

    def is_count(self, name: Name) -> bool:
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
        shape = self.context.shape(name)
        is_other = name.letter.lower() == "lambda" and self.context.prose.mentions(
            "eigenvalue|multiplier|特征值|乘子", self.context.at
        )
        if name.letter != "sigma" and (definition := self.context.lookup(self.context.key_of(name))):
            letters = {other.letter for form in definition.forms[:1] for other in form.names}
            is_other |= (
                not letters <= u.POSITIVE | u.SAMPLE_COUNTS
            )  # τ = 1/σ² is positive, and η = wᵀx is not
        if (
            kind == "scalar"
            and name.letter in u.POSITIVE
            and not is_other
            and not (shape and shape.sizes == ())
        ):
            return {"positive"}
        if (
            kind == "matrix"
            and name.letter in u.COVARIANCES
            and not (is_other and name.letter == "Lambda")
            and self.step.use(name) not in self.step.transposed
        ):
            return {"spd"}
        return set()

    def take_laws(self, laws: Sequence[Sequence[Node]]) -> None:
        """Each is a Gaussian's value, mean and covariance."""
        values = {name.plain for law in laws for name in law[0].names}
        parameters = self.context.closure(tree for law in laws for tree in law[1:])
        data = {name.plain for tree in parameters for name in tree.names if name.letter in "yY"}
        alone = {one.children[0].name.plain for one in self.step.nodes if one.kind == "call"}
        self.observed = {name for name in data - values if name not in alone}
        is_denied = any(self.context.prose.says(_DEPENDENT, law[0].at, further=1) for law in laws)
        if is_denied and any(law[0].free_marks & self.context.indices for law in laws):
            raise Unreadable("the joint distribution of entries that are not independent is not given")
        if len(laws) > 1 and not is_denied:
            is_said = self.context.prose.mentions(_INDEPENDENT, self.context.at)
            self.notes.are_independent = is_said or sum(name.letter != "epsilon" for name in values) == 1
            if self.notes.are_independent:
                self.notes.conventions.append("the Gaussians are independent")

    def is_random(self, name: Name, kind: str, said: set[str]) -> bool:
        context, letter = self.context, name.letter + name.accent
        if name in self.observed:
            self.notes.conventions.append(f"moments are conditional on {name}")
            return False
        fixed = [one.at for one in context.said_of(name) if "fixed" in one.properties]
        if fixed and fixed[-1] > context.random.get(letter, fixed[-1]):
            return False  # a prior of an earlier chapter has ended
        if "random" in said or letter in context.random or letter in context.scope.random:
            return True
        if "fixed" in said:
            return False
        if name.letter in u.DESIGNS and context.prose.says(_RANDOM_DESIGN, context.at):
            return True
        if name.letter in u.NOISE or name.accent in ("hat", "tilde"):
            return True
        if any(name.letter in subscript.partition("|")[0] for subscript in self.step.averaged):
            return True
        if definition := context.meaning_of(Node("name", name=name)):
            inside = {
                other.letter for tree in context.closure(definition.forms, True) for other in tree.names
            }
            return bool(inside & (u.NOISE | context.random.keys() | context.scope.random))
        is_regression = any(other.letter in u.COEFFICIENTS for other in context.whole.names)
        is_constant = name.letter in u.PARAMETERS or name.letter in u.SCALARS
        is_fixed = is_constant or (
            is_regression and (name.letter in (*u.DESIGNS, "x", "d") or kind == "matrix")
        )
        if is_fixed or name.letter in self.fixed:
            self.notes.conventions.append(f"{name} is not random")
        return not (is_fixed or name.letter in self.fixed)

    def fresh(self, name: Name, kind: str) -> Draft:
        notes, statements, written = self.notes, self.context.said_of(name), str(name)
        said = self.properties(name)
        if kind == "column" and not name.is_capital:  # "wᵢ > 0" is said of each entry
            statements = [*statements, *self.context.said_of(name._replace(marks=("i", *name.marks)))]
            said |= {word for one in statements for word in one.properties} - {"nonzero"}
        if statements:
            notes.declarations += [
                one for one in statements if one.properties - ROLES - {"general", "signed"}
            ]
            notes.described |= {written for one in statements if one.is_described}
            notes.general |= {written} if said & {"general", "skew"} else set()
        is_square = False
        if "orthogonal" in said:  # authors say so of a square matrix, and of any with orthonormal columns
            said = said - {"orthogonal"} | {"orthonormal"}
            is_square = kind == "matrix" and self.choose(("grouping", "square", name), [False, True])
        usual = set() if said - ROLES - {"nonzero"} else self.by_convention(name, kind)
        properties = (said | usual) & _ALLOWED.get(kind, said | usual) - ROLES - {"signed"}
        if kind == "matrix" and name.letter in u.DESIGNS:
            properties -= _SQUARE if self.step.use(name) in self.context.whole.transposed else set()
        if (
            kind == "matrix"
            and name.letter == "W"
            and u.indexed_use("w") in self.step.uses
            and not self.is_whole("w")
            and "W" not in self.context.heads
        ):
            notes.conventions.append("W is diag(w)")
            return self.drafting.diagonal(self.symbol(Name("w"), "column"))
        rows, columns = self.axes(name, kind, is_square or bool(properties & _SQUARE))
        if rows.root is not columns.root:
            properties -= _SQUARE
        traits = properties & _TRAITS | ({"symmetric"} if "psd" in properties else set())
        traits |= {"random"} if self.has_moments and self.is_random(name, kind, said) else set()
        shown = written + "'" * self.readings.count(name)
        symbol = Draft(e.Symbol, (shown, (rows, columns), frozenset(traits)), rows, columns)
        notes.properties += [(symbol, word) for word in sorted(properties - _TRAITS - {"general"})]
        return symbol

    def is_whole(self, letter: str) -> bool:
        return any(other == letter and not is_indexed for other, _, is_indexed in self.step.uses)

    def indexed(self, reference: Reference) -> Draft:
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
            if (
                name.letter in "xy"
                and self.is_whole(name.letter.upper())
                and not self.is_whole(name.letter)
                and (name.letter == "y" or u.whole_use("X") not in self.step.wide)
            ):
                name = name._replace(letter=name.letter.upper())
            return drafting.entry(self.symbol(name, "column"), slot)
        return self.line(self.symbol(self.parent(name), "matrix"), slot, role)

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
        roles = [
            r
            for r in u.likely_roles(name, slots[0].letter, True, self.step, self.context.scope)
            if r not in ("own", "unit", "entry")
        ]
        return self.line(whole, slots[0], self.choose(("role", name, "part"), roles or ["row"]))

    def attach_counts(self) -> None:
        """A lone n counts the samples, and a lone d the features, unless they have other names."""
        drafting = self.drafting
        axes = [axis for draft in self.known.values() for axis in (draft.rows, draft.columns)]
        axes += self.ranges.values()
        for letter in dict.fromkeys(self.counts):
            count = drafting.axis(letter).root
            if (
                count.parts
                or any(drafting.includes(axis, count) for axis in axes)
                or letter in self.step.limits
            ):
                continue
            unnamed = [
                a.root for a in axes if not (a.is_one or a.root.label or a.root.length or a.root.parts)
            ]
            wanted = "n" if letter in u.SAMPLE_COUNTS else "d"
            usual = [axis for axis in unnamed if axis.usual == wanted]
            is_order = any(other.letter == "I" and letter in other.marks for other in self.step.names)
            has_vector = any(draft.is_vector for draft in self.known.values())
            if (
                (is_order or has_vector)
                and not any(axis.root.usual for axis in axes)
                and len(set(unnamed)) == 1
            ):
                usual = unnamed
            if usual and drafting.merge(usual[0], count):
                self.notes.conventions.append(
                    f"{letter} counts the {'samples' if wanted == 'n' else 'features'}"
                )
            elif (
                axes
                and not self.context.said_of(Name(letter))
                and letter not in self.sizes
                and (
                    not self.context.prose.mentions(r"samples|features|样本", self.context.at)
                    or letter not in "nm"
                )
            ):
                self.notes.doubts.append(f"nothing says what {letter} counts")
        for axis in axes:  # n and d go to the data before any other axis can take them
            if axis.root.usual:
                drafting.dim(axis)

    def mean(self, reference: Reference, slot: Slot) -> Reference:
        """The sample that a bar is the mean of."""
        slot.axis.root.usual = "n"
        name = reference.name._replace(accent=reference.name.accent.removesuffix("bar"))
        return Reference(name, (slot, *reference.slots))
