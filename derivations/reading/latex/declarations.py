"""What a document says of its symbols: in `\\in \\mathbb{R}^{n \\times d}`, in words, and by using them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from derivations.errors import DerivationError
from derivations.reading.documents.formulas import Document
from derivations.reading.latex.parser import split
from derivations.reading.latex.spelling import spelled
from derivations.reading.latex.statements import Chain
from derivations.reading.latex.syntax import Name, Node
from derivations.reading.latex.tokens import Token

Sizes = tuple[str, ...]  # () for a scalar, one size for a column; "" is a size without a name
LOOK_AHEAD = 500  # "where W is symmetric" comes after the formula

_TRAIT_WORDS = {
    "spd": r"positive[- ]definite|正定|covariance matrix|协方差矩阵|\bspd\b",
    "symmetric": r"(?<!non-)(?<!not )(?<!skew-)(?<![a-z])symmetric|(?<![非反不])对称|semi-?definite",
    "diagonal": r"diagonal(?! (?:entr|elem))|对角(?!线)",
    "orthonormal": r"orthonormal|orthogonal(?! (?:to|proj|compl))|正交(?!于|投影)",
    "positive": r"positive(?![- ](?:semi|def))|为正数?\b|正数",
}
_SHAPE_WORDS = {"scalar|real number|标量|实数": (), "row vector|行向量": ("1", ""), "vector|向量": ("",)}
_CLAUSE_END = r"[.;。；\n]|, (?:and|so|then|where|which)|，|\bthen\b"
_IS = re.compile(r"\s*,?\s*(?:is|are|be|being|has|have|denotes?|均?[是为]|的列|都是|表示)")


def _sizes(tokens: Sequence[Token]) -> Sizes:
    return tuple(spelled(part).strip("()") for part in split(tokens, r"\times", "*", ",", "x"))[:2]


def _space(tokens: Sequence[Token]) -> Sizes | None:
    """The sizes of ℝ, ℝⁿ or ℝⁿˣᵈ."""
    if not tokens or tokens[0].text.split(" ")[-1] not in ("R", r"\Re"):
        return None
    power = next((token.arguments[0] for token in tokens[1:3] if token.text == "^"), None)
    return () if power is None or spelled(power) == "+" else _sizes(power)


def _bare(tree: Node | None) -> Name | None:
    return tree.name if tree and tree.kind == "name" else None


def wide_names(trees: Iterable[Node]) -> set[tuple[str, bool]]:
    """The letters that are used as no scalar would be, and whether they have marks there."""
    found: set[Name] = set()
    for tree in trees:
        for node in tree.nodes:
            is_matrix_function = node.kind == "function" and node.text in ("tr", "det", "logdet")
            if (node.kind in ("transpose", "norm") and node.text != "layout") or is_matrix_function:
                inner = node.children[0]
                found |= {inner.core.name} if inner.core.kind == "name" and node.kind != "function" else set()
                found |= {name for name in inner.names if name.is_capital and not name.marks}
    return {(name.letter, bool(name.marks)) for name in found}


@dataclass
class Declarations:
    forced: dict[str, Sizes] = field(default_factory=dict)
    shapes: dict[str, list[tuple[int, Sizes]]] = field(default_factory=lambda: defaultdict(list))
    traits: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    wide: set[tuple[str, bool]] = field(default_factory=set)
    indices: set[str] = field(default_factory=lambda: set("ijkl"))
    transposed: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # the letters that something is differentiated by
    has_inverse: bool = False  # of XᵀX or the like, so X is no vector
    jacobian_rows: bool = False  # it says that a Jacobian has a row for each entry of the function

    def key(self, name: Name) -> str:
        return str(Name(name.letter, "", tuple("i" if mark in self.indices else mark for mark in name.marks)))

    def shape(self, key: str, at: int) -> Sizes | None:
        """The last declaration before `at`, or else one soon after it."""
        if key in self.forced or key not in self.shapes:
            return self.forced.get(key)
        found = self.shapes[key]
        where, sizes = found[max(bisect_right(found, at, key=lambda item: item[0]) - 1, 0)]
        return sizes if where < at + LOOK_AHEAD else None

    def traits_of(self, key: str, at: int) -> set[str]:
        return {trait for trait, where in self.traits.get(key, {}).items() if where < at + LOOK_AHEAD}

    def declare(self, name: Name, at: int, sizes: Sizes | None = None, traits: Iterable[str] = ()) -> None:
        key = self.key(name)
        if sizes is not None and not (key in self.shapes and not all(sizes) and len(sizes) != 2):
            self.shapes[key].append((at, sizes))
        for trait in traits:
            self.traits[key].setdefault(trait, at)

    def force(self, shapes: Mapping[str, Sequence[str | int]]) -> None:
        for name, sizes in shapes.items():
            texts = tuple(str(size).strip() for size in sizes)
            if len(texts) > 2 or not all(re.fullmatch(r"(?!0)[\w+-]+", text) for text in texts):
                raise DerivationError(f"the shape of {name} must be at most two sizes, as in {name}=n,d")
            self.forced[name.strip().lstrip("\\")] = texts

    def obey(self, directive: str) -> None:
        """A comment such as `regress: shape X=n,d y=n; symmetric W`."""
        pairs = re.findall(r"\\?(\w+)=((?:[\w+-]+(?:,\s*[\w+-]+(?![\w=]))?)?)", directive)
        self.force({name: [size for size in sizes.split(",") if size] for name, sizes in pairs})
        for trait, names in re.findall(rf"({'|'.join(_TRAIT_WORDS)})\s+([\\\w, ]+)", directive):
            for name in re.findall(r"\w+", names):
                self.traits[name][trait] = 0


def _traits_in(words: str) -> list[str]:
    found = [trait for trait, pattern in _TRAIT_WORDS.items() if re.search(pattern, words, re.IGNORECASE)]
    return ["symmetric"] if "半正定" in words else found


def _subjects(chains: Sequence[Chain], position: int) -> Iterator[Name]:
    """The names that a chain starts with, as in `u, v \\in ...`."""
    formula = chains[position].formula
    while name := _bare(chains[position].sides[0].tree):
        yield name
        position -= 1
        if position < 0 or chains[position].formula is not formula or len(chains[position].sides) > 1:
            return


def _from_relations(found: Declarations, chains: Sequence[Chain]) -> None:
    for position, chain in enumerate(chains):
        at = chain.formula.start
        for side in chain.sides[1:]:
            sizes = _space(side.tokens) if side.sign == r"\in" else None
            is_signed = len(chain.sides) == 2 and spelled(side.tokens).rstrip(".") == "0"
            traits = {">": ["positive"], r"\succ": ["spd"], r"\succeq": ["symmetric"]}.get(side.sign, [])
            if sizes is not None or (is_signed and traits):
                for name in _subjects(chains, position):
                    found.declare(name, at, sizes, traits)
        head = chain.sides[0].tokens
        if (
            spelled(head) == "pi"
            and len(chain.sides) > 1
            and chain.sides[1].tree
            and chain.sides[1].tree.names
        ):
            found.variables.add("pi")
        if len(head) == 2 and head[1].text == "_" and r"\times" in spelled(head[1].arguments[0]):
            found.declare(Name(head[0].text), at, _sizes(head[1].arguments[0]))
        if len(chain.sides) > 1 and chain.sides[1].sign == "=":
            equation = "=".join(spelled(side.tokens) for side in chain.sides[:2]).replace(r"\top", "T")
            equation = equation.replace("'", "^T")
            if match := re.match(r"(\w+)\^T\1=(I|\1\1\^T$)", equation):
                found.declare(Name(match[1]), at, traits=["orthonormal"])
            elif match := re.fullmatch(r"(\w+)\^T=\1|(\w+)=\2\^T", equation.rstrip(".")):
                found.declare(Name(match[1] or match[2]), at, traits=["symmetric"])


def _from_words(found: Declarations, document: Document, chains: Sequence[Chain]) -> None:
    text, formulas = document.visible, document.formulas
    sized = {
        f.start: _sizes(f.tokens) for f in formulas if len(f.tokens) < 12 and r"\times" in spelled(f.tokens)
    }
    starts = [formula.start for formula in formulas]
    for chain in chains:
        name, formula = _bare(chain.sides[0].tree), chain.formula
        if not name:
            continue
        if len(chain.sides) == 1:
            found.declare(name, formula.start, traits=_traits_in(chain.lead + chain.remarks))
        if len(formula.tokens) > 16:
            continue
        position = bisect_right(starts, formula.start)
        after = text[formula.end : formula.end + 160]
        after = re.sub(
            r"^\s*(?:,|and|和|与|、)\s*\$[^$]{1,20}\$(?=\s*(?:are|均|都))", lambda m: " " * len(m[0]), after
        )
        clause = re.split(_CLAUSE_END, after.replace("\n", " "))[0] if _IS.match(after) else ""
        verb = formula.end + len(after) - len(after.lstrip())
        following = [at for at in starts[position : position + 3] if verb <= at < formula.end + len(clause)]
        sizes = sized.get(following[0]) if following else None
        if rest := [at for at in following if at not in sized]:
            clause = clause[: rest[0] - formula.end]
        start = max(formulas[position - 2].end if position > 1 else 0, formula.start - 60)
        lead = re.search(
            r"(?:[\w-]+,? ){0,4}(?:matrix|vector|scalar)\s*$|\w{0,6}(?:矩阵|阵|向量)\s*$",
            text[start : formula.start],
        )
        if lead and position > 1 and formula.start - formulas[position - 2].end < len(lead[0]) + 3:
            sizes = sizes or sized.get(starts[position - 2])
        words = clause + " " + (lead[0] if lead else "")
        if sizes is None and not name.is_capital:
            sizes = next((shape for word, shape in _SHAPE_WORDS.items() if re.search(word, words)), None)
        found.declare(name, formula.start, sizes, _traits_in(words))
    for match in re.finditer(r"\b([A-Z]) (is [^.;,$\n]{1,50})", text):
        found.declare(Name(match[1]), match.start(), traits=_traits_in(match[2]))


def declarations_of(document: Document, chains: Sequence[Chain]) -> Declarations:
    found = Declarations()
    trees = [side.tree for chain in chains for side in chain.sides if side.tree]
    found.wide = wide_names(trees)
    for node in (node for tree in trees for node in tree.nodes):
        if node.kind in ("sum", "prod", "stack"):
            found.indices.add(node.name.letter)
        elif node.kind == "transpose" and node.children[0].kind == "name":
            found.transposed.add(node.children[0].name.letter)
        elif node.kind == "power" and node.children[1].kind == "add":
            found.has_inverse |= "transpose" in node.children[0].kinds
        elif node.kind == "call" and node.name.letter in ("L", "ell", "script L", "J", "E"):
            found.variables |= {name.letter for name in node.children[0].names if name.letter not in "xyXY"}
        elif node.kind in ("derivative", "optimum"):
            found.variables |= {name.letter for variable in node.children[1:] for name in variable.names}
    found.jacobian_rows = bool(
        re.search(r"Jacobian[^.]{0,60}\brows?\b|雅可比[^。]{0,30}行(?!列)", document.visible)
    )
    _from_relations(found, chains)
    _from_words(found, document, chains)
    for declared in found.shapes.values():
        declared.sort()
    for directive in document.directives:
        found.obey(directive)
    return found
