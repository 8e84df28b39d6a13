"""What a document says of single symbols, in formulas or in words: their shapes and their properties."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derivations.errors import DerivationError
from derivations.reading.documents.formulas import Document, Formula
from derivations.reading.latex.parser import split
from derivations.reading.latex.prose import FILL, INLINE, Offer, Prose
from derivations.reading.latex.spelling import spelled
from derivations.reading.latex.statements import Chain
from derivations.reading.latex.syntax import FOREVER, Name, Node
from derivations.reading.latex.tokens import Token
from derivations.reading.latex.usage import factors, is_gaussian

Sizes = tuple[str, ...]  # () for a scalar, one size for a column; "" is a size without a name
_LOOK_AHEAD = 500  # a shape is often given just after the formula that needs it
_EVERYWHERE = 0, FOREVER

# The first that matches takes its words away from the later ones.
PROPERTIES = {
    "general": r"positive or negative|either sign|(?:\bnot|non-?|n't)\s*(?:\w+ ){0,2}?(?:symmetric|positive"
    r"|diagonal|orthogonal)(?:[- ](?:semi-?)?definite)?|general|arbitrary|asymmetric"
    r"|(?:非|不|不一定|未必)是?对称",
    "skew": r"(?:skew|anti)[- ]?symmetric|反对称",
    "psd": r"(?:positive|non-?negative)?[- ]?semi[- ]?definite|non-?negative[- ]definite|半正定",
    "spd": r"positive[- ]definite|正定|(?:covariance|precision|correlation)(?= (?:matri|structure))"
    r"|协方差|\bspd\b",
    "symmetric": r"symmetric|对称",
    "diagonal": r"diagonal(?! (?:entr|elem))|对角(?!线)",
    "idempotent": r"idempotent|幂等",
    "orthonormal": r"orthonormal(?! rows)|unit(?= vector)|单位正交|标准正交|单位(?=向量)",
    "orthogonal": r"orthogonal(?! (?:to|proj|compl|col|rows))|正交(?!于|投影)",
    "centred": r"\bcent(?:er|r)ed|中心化",
    "positive": r"positive|为正数?\b|正数",
    "fixed": r"(?<!not )(?<!longer )\bfixed|(?:non-?|not )(?:random|stochastic)|deterministic"
    r"|(?<!不)固定|非随机",
    "random": r"random|stochastic|(?:not|no longer) fixed|随机|不固定",
    "any": r"\b(?:any|all|every)\b(?: other)?|任意|任取|所有",
}
ROLES = frozenset({"fixed", "random", "any"})  # the properties that do not restrict a symbol's value
_QUALIFIED = re.compile(
    r"\b(?:almost|nearly|roughly|approximately|block|tri|bi|off)[- ]?(?=sym|diag|orth)\w+|diagonally"
)
# The properties of the factors in "X = UDVᵀ is the SVD".
_FACTORS = {
    r"\bSVD\b|singular.value decomposition|奇异值分解": ("orthogonal", "diagonal", "orthogonal"),
    r"eigen(?:value)?.?decomposition|spectral (?:decomposition|theorem)|(?:特征值?|谱)分解": (
        "orthogonal",
        "diagonal",
        "orthogonal",
    ),
    r"\bQR\b": ("orthogonal", ""),
}
_ANY = re.compile(PROPERTIES["any"], re.IGNORECASE)
_AS_RANDOM = re.compile(rf"\s*(?:as |to be )?(?:{PROPERTIES['random']})")
_DISTRIBUTED = re.compile(
    r"\b(?:Gaussian|normal(?:ly)?|distributed|drawn)\b(?! (?:to|kernel))|服从", re.IGNORECASE
)
SIGN_TRAITS = {">": "positive", r"\succ": "spd", r"\ne": "nonzero"}  # of a name, against zero
_SETS = {r"\{0,1\}": "binary"} | {rf"\{{{x}\}}": "signs" for x in ("-1,1", "-1,+1", "1,-1", "+1,-1", r"\pm1")}
_SHAPE_WORDS = {"scalar|real number|标量|实数": (), "row vector|行向量": ("1", ""), "vector|向量": ("",)}
_SHAPE_WORDS |= {"matri(?:x|ces)|矩阵": ("", "")}
# Words that restrict nothing but what is defined.
_NEUTRAL = re.compile(
    r"\b(?:an?|the|both|two|some|let|take|for|given|be|is|are|has|have|with|of|and|that|need|real|square|known"
    r"|unknown|invertible|non-?singular|full|columns?|rows?|rank|matri(?:x|ces)|vectors?|scalars?|numbers?|by)\b"
    r"|[设令是为一个的]|可逆|矩阵|向量|标量",
    re.IGNORECASE,
)
_COPULA = re.compile(
    r"\s*(?:(?=(?:with orthonormal|symmetric|positive (?:semi)?-?definite|diagonal)\b(?! matri| entr))"
    r"|is|are|be|being|has|have|denotes?|depends?|need|[均也]?[是为]|的列|的\w{0,6}[是为]|都是|表示|不|未必)"
)
_CLAUSE_END = re.compile(r"[.;:,。；，\x02]|\b(?:so|then|where|which|if|when|since|while)\b")
_NOUN_PHRASE = re.compile(
    rf"(?<![A-Za-z-])"
    rf"(?:(?!(?:of|and|in|to|on|by|then|is|are|that|from|with|where)\b)[A-Za-z{INLINE}-]+,? +){{1,6}}$"
    r"|(?:\w{0,6}(?:矩阵|阵|向量)|任意的?|任取|所有的?)\s*$"
)
# "The square of x is positive" is not said of x, but "the entries of x are positive" is.
_PREPOSITION = re.compile(
    r"(?<!entry )(?<!entries )(?<!elements )(?<!element )(?<!columns )\b(?:of|between|to|by)\s+$"
)
_AND = re.compile(r"\s*(?:,|,? and|和|与|、)\s*")


@dataclass(frozen=True)
class Declaration:
    at: int
    reach: tuple[int, int]
    sizes: Sizes | None = None
    properties: frozenset[str] = frozenset()
    is_described: bool = False  # in words that were not understood


def key_of(name: Name, indices: frozenset[str] = frozenset("ijkl")) -> str:
    return str(Name(name.letter, name.accent, tuple("i" if mark in indices else mark for mark in name.marks)))


@dataclass
class Declarations:
    forced: dict[str, Sizes] = field(default_factory=dict)
    by_key: dict[str, list[Declaration]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def sizes(self) -> set[str]:
        return {size for every in self.by_key.values() for one in every for size in one.sizes or ()}

    def shape(self, key: str, at: int) -> Declaration | None:
        """The last that gives a shape before `at`, or else one soon after it."""
        if key in self.forced:
            return Declaration(at, _EVERYWHERE, self.forced[key])
        shapes = [one for one in self.by_key.get(key, ()) if one.sizes is not None]
        earlier = [one for one in shapes if one.reach[0] <= at]
        found = earlier[-1:] or [one for one in shapes[:1] if one.at < at + _LOOK_AHEAD]
        for one in found:  # "the matrix A" takes nothing from "A is n×n"
            assert one.sizes is not None
            fuller = [o for o in earlier if o.sizes and all(o.sizes) and len(o.sizes) >= len(one.sizes)]
            return fuller[-1] if fuller and not all(one.sizes) else one
        return None

    def in_force(self, key: str, at: int) -> list[Declaration]:
        """Those that hold at `at`. Other sizes, or "general", start the symbol afresh."""
        found: list[Declaration] = []
        for one in self.by_key.get(key, ()):
            if one.reach[0] <= at < one.reach[1]:
                known = [old.sizes for old in found if old.sizes and all(old.sizes)]
                is_new = bool(known and one.sizes is not None and all(one.sizes) and one.sizes != known[-1])
                found = [one] if is_new or "general" in one.properties else [*found, one]
        return found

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
        for word, names in re.findall(rf"\b({'|'.join(PROPERTIES)})\s+([\\\w, ]+)", directive):
            for name in re.findall(r"\w+", names):
                self.by_key[name].append(Declaration(-1, _EVERYWHERE, properties=frozenset([word])))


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


def _understood(words: str) -> tuple[frozenset[str], bool]:
    """The properties that the words give, and whether other words are left."""
    found, words = set(), _QUALIFIED.sub("qualified", words)
    for name, pattern in PROPERTIES.items():
        words, count = re.subn(pattern, " ", words, flags=re.IGNORECASE)
        found |= {name} if count else set()
    if "general" in found and found & {
        "symmetric",
        "spd",
        "psd",
        "diagonal",
        "orthonormal",
        "orthogonal",
        "positive",
    }:
        found.remove("general")  # an arbitrary symmetric matrix
    return frozenset(found), bool(re.search(r"\w", _NEUTRAL.sub("", words)))


def _subjects(chains: Sequence[Chain], position: int) -> Iterator[Name]:
    """The names that a chain starts with, as in `u, v \\in ...`."""
    formula = chains[position].formula
    while name := _bare(chains[position].sides[0].tree):
        yield name
        position -= 1
        if position < 0 or chains[position].formula is not formula or len(chains[position].sides) > 1:
            return


def _covariances(tree: Node) -> Iterator[Name]:
    """The V of N(μ, σ²V), or of N(μ, V⁻¹)."""
    for call in (node for node in tree.mentions if node.name.letter in ("script N", "script MN", "N")):
        for spread in call.children[-2 if call.name.letter == "script MN" else -1 :] if call.text else ():
            capitals = [name for name in spread.names if name.is_capital and name.letter not in ("I", "X")]
            if (
                len(capitals) == 1
                and not spread.kinds & {"transpose", "call", "fraction"}
                and spread.kind != "add"
            ):
                yield capitals[0]


def _factors(prose: Prose, tree: Node, at: int) -> Iterator[tuple[Name, Declaration]]:
    parts = list(factors(tree))
    names = [_bare(part.children[0] if part.kind == "transpose" else part) for part in parts]
    if not all(name and name.is_capital for name in names) or (len(parts) == 3) != (
        parts[-1].kind == "transpose"
    ):
        return
    is_thin = prose.says(r"\b(?:thin|reduced|economy|compact|truncated)", at)
    for words, properties in _FACTORS.items():
        if len(properties) == len(names) and prose.says(words, at):
            own = ("orthonormal" if is_thin else properties[0], *properties[1:])
            for name, word in zip(names, own, strict=True):
                if name and word:
                    yield name, Declaration(at, prose.reach(at), None, frozenset([word]))


def _from_relations(prose: Prose, chains: Sequence[Chain]) -> Iterator[tuple[Name, Declaration]]:
    for position, chain in enumerate(chains):
        at, sides = chain.formula.start, chain.sides
        texts = [spelled(side.tokens).rstrip(".") for side in sides]
        if len(sides) > 1 and sides[1].sign == r"\in" and (sizes := _space(sides[1].tokens)) is not None:
            positive = frozenset(["positive"] if "+" in texts[1] and not sizes else [])
            for name in _subjects(chains, position):
                yield name, Declaration(at, (prose.reach(at)[0], FOREVER), sizes, positive)
        elif len(sides) == 2 and texts[1] == "0" and sides[1].sign in SIGN_TRAITS:
            sign = frozenset([SIGN_TRAITS[sides[1].sign]])
            for name in _subjects(chains, position):
                yield name, Declaration(at, prose.reach(at), properties=sign)
        elif texts[0] == "0" and len(sides) > 1 and sides[1].sign == "<" and (bare := _bare(sides[1].tree)):
            yield bare, Declaration(at, prose.reach(at), properties=frozenset(["positive"]))
        elif len(sides) == 2 and sides[1].sign in ("<", r"\le", r"\in") and (bare := _bare(sides[0].tree)):
            if sides[1].sign == r"\in":
                own = frozenset([_SETS[texts[1]]] if texts[1] in _SETS else [])
                yield bare, Declaration(at, prose.reach(at), None, own, is_described=not own)
            elif texts[1] == "0":
                yield bare, Declaration(at, prose.reach(at), properties=frozenset(["general"]))
        for name in (name for side in sides if side.tree for name in _covariances(side.tree)):
            yield name, Declaration(at, (prose.section(at)[0], FOREVER), properties=frozenset(["spd"]))
        if len(sides) == 2 and sides[1].sign == r"\sim" and sides[1].tree and is_gaussian(sides[1].tree):
            for name in _subjects(chains, position):
                yield name, Declaration(at, prose.reach(at), properties=frozenset(["signed"]))
        if len(sides) == 2 and sides[1].sign == "=" and sides[1].tree and _bare(sides[0].tree):
            yield from _factors(prose, sides[1].tree, at)
        head = sides[0].tokens
        if len(head) == 2 and head[1].text == "_" and r"\times" in spelled(head[1].arguments[0]):
            yield Name(head[0].text), Declaration(at, (at, FOREVER), _sizes(head[1].arguments[0]))
        if (
            len(sides) == 2
            and sides[1].sign == "="
            and prose.offer(chain.formula, chain.lead) in (Offer.SUPPOSED, Offer.STATED)
        ):
            equation = "=".join(texts).replace(r"\top", "T").replace("'", "^T")
            if match := re.fullmatch(r"(\w+)\^T\1=(I(?:_\w)?|1)|(\w+)\^T=\3|(\w+)=\4\^T", equation):
                own = frozenset(["orthonormal" if match[1] else "symmetric"])
                yield Name(match[1] or match[3] or match[4]), Declaration(at, prose.reach(at), properties=own)


def _from_words(
    prose: Prose, formulas: Sequence[Formula], chains: Sequence[Chain]
) -> Iterator[tuple[Name, Declaration]]:
    text, starts = prose.text, [formula.start for formula in formulas]
    names: dict[int, list[Name]] = defaultdict(list)  # by the start of an inline formula
    is_alone = dict.fromkeys(starts, True)
    for chain in chains:
        name, at = _bare(chain.sides[0].tree), chain.formula.start
        is_alone[at] &= bool(name) and all(side.sign == r"\in" for side in chain.sides[1:])
        if name and not chain.formula.display:
            names[at].append(name)
        elif name and len(chain.sides) == 1:
            yield (
                name,
                Declaration(at, (at, FOREVER), None, _understood(chain.lead + chain.remarks)[0]),
            )

    def sizes_between(start: int, end: int) -> Sizes | None:
        inside = formulas[bisect_left(starts, start) : bisect_left(starts, end)]
        sized = (f.tokens for f in inside if len(f.tokens) < 12 and r"\times" in spelled(f.tokens))
        return next((_sizes(tokens) for tokens in sized if r"\in" not in spelled(tokens)), None)

    def is_joined(position: int) -> bool:
        """Whether this formula and the next are in one list of names."""
        pair = formulas[max(position, 0) : position + 2]
        if len(pair) < 2 or not all(f.start in names and is_alone[f.start] for f in pair):
            return False
        has_space = any(token.text == r"\in" for f in pair for token in f.tokens)
        return not has_space and bool(_AND.fullmatch(text, pair[0].end, pair[1].start))

    for position, formula in enumerate(formulas):
        if formula.start not in names:
            continue
        first = last = position
        while position - first < 5 and is_joined(first - 1):
            first -= 1
        while last - position < 5 and is_joined(last):
            last += 1
        if not re.match(r"\s*(?:are|be|have|均|都)", text[formulas[last].end :][:9]):
            last = position
        start, end = prose.sentence(formula.start)
        tail_start = tail_end = formulas[last].end
        is_object = _PREPOSITION.search(text[max(formulas[first].start - 20, 0) : formulas[first].start])
        if _COPULA.match(text, tail_start) and not is_object:
            stop = _CLAUSE_END.search(text, tail_start, end)
            tail_end = stop.start() if stop else min(end, len(text))
            others = [
                at for at in starts[last + 1 : last + 6] if at < tail_end and not sizes_between(at, at + 1)
            ]
            tail_end = others[0] if others else tail_end
        lead_end = formulas[first].start
        lead_start = max(start, lead_end - 200)
        for earlier in formulas[max(first - 3, 0) : first]:
            if not sizes_between(earlier.start, earlier.start + 1):
                lead_start = max(lead_start, earlier.end)
        phrase = _NOUN_PHRASE.search(text[lead_start:lead_end].replace(FILL, " ").replace("\n", " "))
        lead_start = lead_start + phrase.start() if phrase else lead_end
        if quantifier := _ANY.search(text, lead_start, lead_end):  # "positive for any x" is not said of x
            lead_start = quantifier.start()
        words = prose.words(lead_start, lead_end) + " " + prose.words(tail_start, tail_end)
        properties, is_described = _understood(words)
        # A bare name in a sentence of some other form is being talked about.
        is_described |= (
            tail_start == tail_end
            and is_alone[formula.start]
            and bool(re.match(r"\s*(?!and\b|with\b|then\b)\w", text[tail_start : tail_start + 9]))
        )
        if "orthogonal" in properties and (
            not names[formula.start][0].is_capital
            or "columns" in prose.words(max(start, lead_end - 15), lead_end)
        ):
            properties, is_described = properties - {"orthogonal"}, True  # to one another, at any length
        if properties - ROLES and prose.is_denied(lead_end):
            properties = frozenset(["general"])
        # What has a distribution is random. So is the X of "we treat X as random".
        if _DISTRIBUTED.search(text, tail_start, tail_end) or (
            tail_start == tail_end and _AS_RANDOM.match(text, tail_start)
        ):
            properties |= {"random", "signed"} if "Gaussian" in words else {"random"}
        sizes = sizes_between(tail_start, tail_end) or sizes_between(lead_start, lead_end)
        for name in names[formula.start]:
            noun = re.split(r"\b(?:of|in)\b", words)[0]  # "the number of entries in the vector" is none
            said = (shape for word, shape in _SHAPE_WORDS.items() if re.search(word, noun))
            shape = sizes or next((s for s in said if (len(s) == 2 and not s[0]) == name.is_capital), None)
            if shape and len(shape) == 2 and not shape[0] and re.search("square|方阵", words):
                shape = ("", "=")
            yield (
                name,
                Declaration(formula.start, prose.reach(formula.start), shape, properties, is_described),
            )
    for match in re.finditer(r"\b([A-Z]) (is [^.;,\x01\x02\n]{1,50})", text):
        yield (
            Name(match[1]),
            Declaration(match.start(), prose.reach(match.start()), None, *_understood(match[2])),
        )


def declarations_of(document: Document, prose: Prose, chains: Sequence[Chain]) -> Declarations:
    found = Declarations()
    every = [*_from_relations(prose, chains), *_from_words(prose, document.formulas, chains)]
    for name, declaration in sorted(every, key=lambda pair: pair[1].at):
        if declaration.sizes is not None or declaration.properties or declaration.is_described:
            found.by_key[key_of(name)].append(declaration)
    for directive in document.directives:
        found.obey(directive)
    return found
