"""Declarations in words, such as "let $A$ be symmetric" or "the $n \\times d$ matrix $X$"."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from derivations.reading.documents.formulas import Formula
from derivations.reading.latex.declarations.formulas import bare_name, sizes_of
from derivations.reading.latex.declarations.properties import PROPERTIES, ROLES, understood
from derivations.reading.latex.declarations.table import Declaration, Sizes
from derivations.reading.latex.prose import FILL, INLINE, Prose
from derivations.reading.latex.spelling import spelled
from derivations.reading.latex.statements import Chain
from derivations.reading.latex.syntax import FOREVER, Name

_ANY = re.compile(PROPERTIES["any"], re.IGNORECASE)
_AS_RANDOM = re.compile(rf"\s*(?:as |to be )?(?:{PROPERTIES['random']})")
_DISTRIBUTED = re.compile(
    r"\b(?:Gaussian|normal(?:ly)?|distributed|drawn)\b(?! (?:to|kernel))|服从", re.IGNORECASE
)
_SHAPE_WORDS = {"scalar|real number|标量|实数": (), "row vector|行向量": ("1", ""), "vector|向量": ("",)}
_SHAPE_WORDS |= {"matri(?:x|ces)|矩阵": ("", "")}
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
_PLAIN_SENTENCE = re.compile(r"\b([A-Z]) (is [^.;,\x01\x02\n]{1,50})")  # of a letter with no $ round it
_MOST_LISTED = 5  # names before or after one in a list
_LONGEST_PHRASE = 200  # characters

Span = tuple[int, int]


def declared_in_words(
    prose: Prose, formulas: Sequence[Formula], chains: Sequence[Chain]
) -> Iterator[tuple[Name, Declaration]]:
    for chain in chains:
        name, at = bare_name(chain.sides[0].tree), chain.formula.start
        if name and chain.formula.display and len(chain.sides) == 1:
            properties, _ = understood(chain.lead + chain.remarks)
            yield name, Declaration(at, (at, FOREVER), None, properties)
    descriptions = _Descriptions(prose, formulas, chains)
    for position, formula in enumerate(formulas):
        if formula.start in descriptions.names:
            yield from descriptions.of(position)
    for match in _PLAIN_SENTENCE.finditer(prose.text):
        at = match.start()
        yield Name(match[1]), Declaration(at, prose.reach(at), None, *understood(match[2]))


def _shape_in_words(name: Name, words: str) -> Sizes | None:
    """A capital is taken for a matrix only, and any other letter for anything else."""
    noun = re.split(r"\b(?:of|in)\b", words)[0]  # "the number of entries in the vector" is none
    said = (shape for word, shape in _SHAPE_WORDS.items() if re.search(word, noun))
    return next((shape for shape in said if (shape == ("", "")) == name.is_capital), None)


class _Descriptions:
    """The words round inline formulas that start with a name. A `position` is one in `formulas`."""

    def __init__(self, prose: Prose, formulas: Sequence[Formula], chains: Sequence[Chain]) -> None:
        self.prose, self.text, self.formulas = prose, prose.text, formulas
        self.starts = [formula.start for formula in formulas]
        self.names: dict[int, list[Name]] = defaultdict(list)  # by the start of their formula
        self.is_alone = dict.fromkeys(self.starts, True)  # it has only names, and the sets that they are in
        for chain in chains:
            name, at = bare_name(chain.sides[0].tree), chain.formula.start
            self.is_alone[at] &= bool(name) and all(side.sign == r"\in" for side in chain.sides[1:])
            if name and not chain.formula.display:
                self.names[at].append(name)

    def of(self, position: int) -> Iterator[tuple[Name, Declaration]]:
        at = self.starts[position]
        sentence = self.prose.sentence(at)
        first, last = self.list_round(position)
        before, after = self.noun_phrase(first, sentence), self.predicate(first, last, sentence)
        words = f"{self.prose.words(*before)} {self.prose.words(*after)}"
        properties, is_described = self.properties(at, words, before, after)
        sizes = self.sizes_between(*after) or self.sizes_between(*before)
        for name in self.names[at]:
            shape = sizes or _shape_in_words(name, words)
            if shape and len(shape) == 2 and not shape[0] and re.search("square|方阵", words):
                shape = ("", "=")
            yield name, Declaration(at, self.prose.reach(at), shape, properties, is_described)

    def properties(self, at: int, words: str, before: Span, after: Span) -> tuple[frozenset[str], bool]:
        """As `understood`, in the light of the rest of the sentence."""
        prose, text = self.prose, self.text
        (_, start), (end, predicate_end) = before, after  # of the list of names
        has_predicate = end != predicate_end
        properties, is_described = understood(words)
        # A bare name in a sentence of some other form is being talked about.
        if not has_predicate and self.is_alone[at]:
            is_described |= bool(re.match(r"\s*(?!and\b|with\b|then\b)\w", text[end : end + 9]))
        if "orthogonal" in properties:
            is_of_columns = "columns" in prose.words(max(prose.sentence(at)[0], start - 15), start)
            if is_of_columns or not self.names[at][0].is_capital:
                properties, is_described = properties - {"orthogonal"}, True  # to one another, at any length
        if properties - ROLES and prose.is_denied(start):
            properties = frozenset(["general"])
        # What has a distribution is random. So is the X of "we treat X as random".
        is_random = _DISTRIBUTED.search(text, *after) if has_predicate else _AS_RANDOM.match(text, end)
        if is_random:
            properties |= {"random", "signed"} if "Gaussian" in words else {"random"}
        return properties, is_described

    def list_round(self, position: int) -> tuple[int, int]:
        """The first and the last formula of "$A$, $B$ and $C$ are …"."""
        first = last = position
        while position - first < _MOST_LISTED and self.is_joined(first - 1):
            first -= 1
        while last - position < _MOST_LISTED and self.is_joined(last):
            last += 1
        end = self.formulas[last].end
        is_plural = re.match(r"\s*(?:are|be|have|均|都)", self.text[end : end + 9])
        return first, last if is_plural else position

    def is_joined(self, position: int) -> bool:
        """Whether this formula and the next are in one list of names."""
        pair = self.formulas[max(position, 0) : position + 2]
        if len(pair) < 2 or not all(x.start in self.names and self.is_alone[x.start] for x in pair):
            return False
        has_space = any(token.text == r"\in" for formula in pair for token in formula.tokens)
        return not has_space and bool(_AND.fullmatch(self.text, pair[0].end, pair[1].start))

    def noun_phrase(self, first: int, sentence: Span) -> Span:
        """The "a symmetric matrix" before a name. It may be empty."""
        end = self.starts[first]
        start = max(sentence[0], end - _LONGEST_PHRASE)
        for earlier in self.formulas[max(first - 3, 0) : first]:
            if not self.is_size(earlier.start):
                start = max(start, earlier.end)
        phrase = _NOUN_PHRASE.search(self.text[start:end].replace(FILL, " ").replace("\n", " "))
        start = start + phrase.start() if phrase else end
        if quantifier := _ANY.search(self.text, start, end):  # "positive for any x" is not said of x
            start = quantifier.start()
        return start, end

    def predicate(self, first: int, last: int, sentence: Span) -> Span:
        """The "is symmetric" after a name, up to the clause's end or the next formula. It may be empty."""
        text, start, subject = self.text, self.formulas[last].end, self.starts[first]
        is_object = _PREPOSITION.search(text[max(subject - 20, 0) : subject])
        if is_object or not _COPULA.match(text, start):
            return start, start
        stop = _CLAUSE_END.search(text, start, sentence[1])
        end = stop.start() if stop else min(sentence[1], len(text))
        later = self.starts[last + 1 : last + 6]
        return start, next((at for at in later if at < end and not self.is_size(at)), end)

    def is_size(self, at: int) -> bool:
        return bool(self.sizes_between(at, at + 1))

    def sizes_between(self, start: int, end: int) -> Sizes | None:
        """Those of the first formula there that is just an n × d."""
        inside = self.formulas[bisect_left(self.starts, start) : bisect_left(self.starts, end)]
        sized = (x.tokens for x in inside if len(x.tokens) < 12 and r"\times" in spelled(x.tokens))
        return next((sizes_of(tokens) for tokens in sized if r"\in" not in spelled(tokens)), None)
