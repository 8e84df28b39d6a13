"""The words between formulas: sentences and sections, and how a sentence offers its formula."""

import re
from bisect import bisect_right
from enum import Enum
from functools import cached_property

from derivations.reading.documents.formulas import Document, Formula

INLINE, DISPLAY, FILL = "\x01", "\x02", "\x03"  # a formula is one of the first two, and then the third
_MARKUP = re.compile(
    r"\]\([^()\s]*\)|\\(?:eqref|ref|label|cite\w*|begin|end)\{[^{}]*\}"
    r"|\\(?!item|(?:sub)*section|chapter|par)[A-Za-z]+|</?\w+ ?/?>|[\[\]{}*_`~]"
    r"|(?<=\b[a-z]\.[a-z])\.|(?<=\b[a-z])\.(?=[a-z]\.)"
)
_HEADING = re.compile(r"^#{1,6} .*|\\(?:(?:sub)*section|chapter)\b.*", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.?!](?=\s|$)|[。？！]|\n[ \t]*\n(?!\s*(?:[\x02a-z]|其中))|\\item")
_CONSEQUENT = re.compile(
    r"\b(?:then|so|thus|hence|therefore|we (?:\w+ ){0,2}(?:have|get|obtain|find|see)|it follows"
    r"|gives?|yields?|implies|becomes?|leads? to)\b"
    r"|则|那么|所以|因此|于是|从而|可得|解得|得到|[;；]|,\s*$|，\s*$|时",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|iff|when|whenever|unless|whether|provided|in th\w+ case)\b|^\W*(?:for|setting|at)\b|若|如果|当",
    re.IGNORECASE,
)
# "If a < 0, the slope is b:" supposes a < 0, and not the display after it.
_CASE = re.compile(
    rf"(?:If|When|若|如果|当).*(?:[,，]\s*|{INLINE} (?=(?:it|we|one)\b))"
    r"(?!and\b|or\b|i e\b|that is\b|且|即)(\w[^,，]*)[:：]"
)
_SUPPOSED = re.compile(
    r"\b(?:if|iff|when|whenever|unless|whether|provided|in (?:the|this) case|not|suppos\w+|assum\w+"
    r"|let(?!.s| us)|such that|subject to|s\.? ?t|constraints?|requir\w+|forces?|impos\w+|hypothes[ie]s)\b"
    r"|若|如果|假设|假定|设|当|使得|不一定|约束",
    re.IGNORECASE,
)
_STATED = re.compile(
    r"\b(?:equations?|conditions?|satisf\w+|solv(?:e|es)|model|since|because|where|with|using|given(?! by)"
    r"|defin\w+|set(?:ting)?|put|write|choos\w+|pick)\b|方程|条件|满足|因为|由于|其中|令|定义",
    re.IGNORECASE,
)
_ASSERTED = re.compile(
    r"(?:^|[,，]|\b(?:then|so|thus|hence|therefore|have|get|obtain|gives?|yields?|that|identity)|[则得有]|所以|因此)"
    r"[\s:：,，]*$",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:is|which|this|it)$|[上原]式$", re.IGNORECASE)
_EXPLAINING = re.compile(
    r"[\s,，(（]*(?:where|with|since|because|as|for|using|given|provided|if|when|assuming|in which|be)\b"
    r"|[\s,，(（]*(?:其中|这里|因为|由于)"
)
# Words that only lead from one formula to the next. Any other word may bring in another problem.
_CONNECTIVES = re.compile(
    r"\b(?:a|an|the|this|that|these|it|its|we|one|us|and|to|of|for|by|on|in|into|at|as|is|are|be|has|have"
    r"|can|must"
    r"|thus|hence|therefore|so|then|which|finally|now|i ?e|equivalently|above|following|out|both|sides?|terms"
    r"|giv\w+|yield\w*|obtain\w*|gets?|finds?|arrive|impl\w+|leads?|follows|conclude|becomes?|reads?|writ\w+"
    r"|solv\w+|solutions?|rearrang\w+|collect\w*|factor\w*|expand\w*|simplif\w+|multipl\w+|divid\w+|square"
    r"|sets?|setting|equat\w+|equal|zero|0|vanish\w*|normal|satisf\w+|first.order|conditions?|closed.form"
    r"|tak\w+|comput\w+|differentiat\w+|gradients?|derivatives?|partial|with respect|w ?r ?t|unique|ridge"
    r"|optim\w+|minim\w+|maxim\w+|estimat\w+|objective|loss|cost|function|expression|result\w*"
    r"|since|because|matrix|invertible|positive|definite|always|convex|strictly|stationary|point|only|global"
    r"|rewrit\w+|putting|together|everything)\b"
    r"|所以|因此|于是|从而|我们|可以|得到|整理|移项|化简|展开|求导|偏导数?|导数|梯度|等于|[上下]式|最优|解析|闭式"
    r"|正规方程|两边|同时|可逆|由于|最终|最后|关于|损失|目标|函数"
    r"|因为|凸|求出|极[小大]值点?|根据|矩阵|公式|[可得即故则有令对求解并其为零的将是]",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"(?:\b(?:not|no longer|never|rarely|without|drop)|n't)\b.*\b(?:that|assum\w+|requir\w+)\b"
    r"|\bunless\b|不再?(?:假设|要求)",
    re.IGNORECASE,
)
_OPEN_ENDING = re.compile(r"[\w\s]{0,12}(?:[?？]|\bonly (?:if|when)\b|\biff\b|仅当)")
_REWRITTEN = re.compile(r"expand|multiply(?:ing)? out|simplif|rewrit|展开|化简", re.IGNORECASE)
_LONGEST_SENTENCE = 1500


class Offer(Enum):
    """How the words before an equation put it forward."""

    SUPPOSED = "a hypothesis"
    STATED = "a condition"  # or a reason, or a model: it need not hold by itself
    ASSERTED = "a claim"
    MENTIONED = "a mention"


_GRADIENT_LAYOUT = (
    r"gradients? ha(?:s|ve) the (?:same )?shape|denominator layout|梯度与其?变量形状相同|分母布局"
)
_OTHER_LAYOUT = r"numerator layout|分子布局"


class Prose:
    """`text` has the document's offsets, with markup blanked out and a placeholder for each formula."""

    def __init__(self, document: Document) -> None:
        self._offers: dict[tuple[int, str], Offer] = {}
        self._mentioned: dict[tuple[str, int], bool] = {}
        pieces, position = [], 0
        for formula in document.formulas:
            pieces.append(_MARKUP.sub(lambda m: " " * len(m[0]), document.visible[position : formula.start]))
            texts = [token.text for token in formula.tokens if token.text not in ("\\\\", "&", r"\quad")]
            stop = "." if texts[-1:] == ["."] else ""
            mark = DISPLAY if formula.display else INLINE
            pieces.append((mark + FILL * (formula.end - formula.start - 1 - len(stop))) + stop)
            position = formula.end
        pieces.append(_MARKUP.sub(lambda m: " " * len(m[0]), document.visible[position:]))
        self.text = text = "".join(pieces)
        headings = list(_HEADING.finditer(text))
        self.sections = [0, *(heading.start() for heading in headings), len(text) + 1]
        ends = {match.end() for match in _SENTENCE_END.finditer(text)} | {h.end() for h in headings}
        ends |= {f.end for f in document.formulas if f.display and re.match(r"\s*[A-Z]", text[f.end :][:20])}
        self.sentences = sorted({0, *ends, *self.sections})
        self.displays = [formula for formula in document.formulas if formula.display]
        self._display_ends = [formula.end for formula in self.displays]

    @cached_property
    def keeps_gradients_unturned(self) -> bool:
        """Whether the document says that a gradient has the shape of its variable, and is never a row."""
        return self.has(_GRADIENT_LAYOUT, self.text) and not self.has(_OTHER_LAYOUT, self.text)

    def words(self, start: int, end: int) -> str:
        return " ".join(self.text[start:end].replace(FILL, "").split())

    def section(self, at: int) -> tuple[int, int]:
        position = bisect_right(self.sections, at)
        return self.sections[position - 1], self.sections[position]

    def sentence(self, at: int) -> tuple[int, int]:
        position = bisect_right(self.sentences, at)
        return max(self.sentences[position - 1], at - _LONGEST_SENTENCE), self.sentences[position]

    def display_before(self, at: int) -> Formula | None:
        position = bisect_right(self._display_ends, at)
        return self.displays[position - 1] if position else None

    def lead(self, formula: Formula) -> str:
        """The words of its sentence since the last display."""
        earlier = self.display_before(formula.start)
        return self.words(max(self.sentence(formula.start)[0], earlier.end if earlier else 0), formula.start)

    def offer(self, formula: Formula, beside: str = "") -> Offer:
        """`beside`: words inside the formula, before this equation."""
        if (key := (formula.start, beside)) not in self._offers:
            self._offers[key] = self._offer(formula, beside)
        return self._offers[key]

    def _offer(self, formula: Formula, beside: str) -> Offer:
        lead = (self.lead(formula) + " " + beside).strip()
        if re.fullmatch(rf"(?:.*{INLINE})?[\s,，]*(?:and|和|且)", lead) and INLINE not in lead:
            earlier = self.display_before(formula.start)
            lead = self.lead(earlier) if earlier else lead
        is_listed = not formula.display and bool(re.search(rf"{INLINE}\s*[,，]$", lead))
        is_listed &= not re.match(r"(?:If|When|Since|For|With|As)\b|若|如果|当|因为|由于", lead)
        clause = _CONSEQUENT.split(lead.rstrip(",，") if is_listed else lead)[-1]
        if formula.display and (case := _CASE.fullmatch(clause)):
            clause = case[1]
        if _SUPPOSED.search(clause):
            return Offer.SUPPOSED
        if _STATED.search(clause) or (not formula.display and re.match(r"[Ff]or\b", clause.strip())):
            return Offer.STATED
        return Offer.ASSERTED if _ASSERTED.search(lead) or self.is_rewriting(formula) else Offer.MENTIONED

    @staticmethod
    def explains(words: str) -> bool:
        return bool(_EXPLAINING.match(words))

    def explained(self, at: int) -> Formula | None:
        """The display that a "where …" at this place is about."""
        earlier = self.display_before(at)
        if not earlier or not _EXPLAINING.match(self.text, earlier.end):
            return None
        is_one_sentence = earlier.end >= self.sentence(at)[0]
        return (
            earlier if is_one_sentence and not _CONSEQUENT.search(self.words(earlier.end, at) + "-") else None
        )

    def reach(self, at: int) -> tuple[int, int]:
        """Where a hypothesis at this place holds: "where" looks back, and "if" ends with its sentence."""
        start, end = self.sentence(at)
        earlier = self.display_before(at)
        explained = self.explained(at)
        since = explained.start if explained else max(start, earlier.end if earlier else 0)
        opening = self.words(max(start, earlier.end if earlier else 0), at)
        if not _CONDITIONAL.search(_CONSEQUENT.split(opening + "-")[-1]):
            return since, len(self.text) + 1
        return since, self.section(at)[1] if re.match(r"For\b", opening) else end

    def goes_on(self, since: int, formula: Formula) -> bool:
        """Whether nothing but connectives stand between the formula at `since` and this one."""
        if since >= formula.start:
            return True
        words = self.words(since, formula.start)
        has_no_formula = DISPLAY not in words[1:] and self.section(since) == self.section(formula.start)
        return has_no_formula and not re.search(r"\w", _CONNECTIVES.sub("", words))

    def has_subject(self, formula: Formula) -> bool:
        """Whether a word stands before it as a left side does, as in "the total $= 1$"."""
        words = self.words(max(formula.start - 40, 0), formula.start).rstrip("(（ ")
        return bool(re.search(r"\w$", words)) and not (_ASSERTED.search(words) or _PRONOUN.search(words))

    def is_listed(self, since: int, formula: Formula) -> bool:
        """Whether it stands beside the formula at `since`, with no word between them but "and"."""
        return not re.search(
            r"\w", re.sub(r"\b(?:and|or)\b|[和及且或]", "", self.words(since, formula.start))
        )

    def is_inference(self, first: Formula, second: Formula) -> bool:
        """Whether just a "so" stands between the two."""
        return second.start - first.end < 20 and bool(
            _CONSEQUENT.fullmatch(self.words(first.end, second.start))
        )

    def is_denied(self, at: int) -> bool:
        """Whether its clause opens as "we do not assume that" or "unless" does."""
        clause = re.split(r"[,;:，；：]|\b(?:and|but)\b", self.words(self.sentence(at)[0], at))[-1]
        return bool(_DENIAL.search(clause))

    def is_posed(self, formula: Formula) -> bool:
        """Whether it is asked about, or said to hold only in some case."""
        return bool(_OPEN_ENDING.match(self.words(formula.end, self.sentence(formula.start)[1])))

    def is_reason(self, formula: Formula) -> bool:
        return self.has(r"\b(?:since|because)\b|因为|由于", _CONSEQUENT.split(self.lead(formula))[-1])

    def is_rewriting(self, formula: Formula) -> bool:
        """Whether its sentence announces the same thing in another form."""
        lead = self.lead(formula)
        return bool(_REWRITTEN.search(lead)) and not re.search(r"\w", _CONNECTIVES.sub("", lead))

    @staticmethod
    def has(pattern: str, words: str) -> bool:
        return bool(re.search(pattern, words, re.IGNORECASE))

    def says(self, pattern: str, at: int, further: int = 0) -> bool:
        """Whether its sentence has such words, or one of so many `further` ones."""
        start, end = self.sentence(at)
        for _ in range(further):
            end = self.sentence(min(end, len(self.text)))[1]
        return self.has(pattern, self.words(start, end))

    def mentions(self, pattern: str, at: int) -> bool:
        """Whether the section has such words, or the text a little before it."""
        if (pattern, at) not in self._mentioned:
            start, end = self.section(at)
            near = self.text[max(min(start, at - 3000), at - 20000, 0) : min(end, at + 3000)]
            self._mentioned[pattern, at] = self.has(pattern, near)
        return self._mentioned[pattern, at]
