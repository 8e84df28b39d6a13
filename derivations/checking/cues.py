"""Words near a formula that make a failed equality something other than a mistake."""

import re

from derivations.reading.documents.formulas import Document
from derivations.reading.latex.statements import Chain

_SUPPOSED = re.compile(
    r"(?:\b(?:if|iff|when|whenever|unless|whether|suppose|assum\w+|let|such that|subject to|s\.t"
    r"|satisf\w+|requir\w+|provided|not|condition|constraint)\b"
    r"|若|如果|假设|假定|当|满足|使得|不一定|约束)(?:(?!then|则|那么)[^.。;；])*$",
    re.IGNORECASE,
)
_DEFINED = re.compile(
    r"(?:\b(?:define\w*|let(?!.s| us)|consider|instead|now|example)\b|定义|考虑|改为|例如)[^.。]*$",
    re.IGNORECASE,
)
_UNSHOWN = re.compile(
    r"orthogonal|orthonormal|idempotent|cent(?:er|re)|standardi|normali[sz]ed|approx|up to"
    r"|zero mean|mean zero|sum to|single|one (?:training|sample|example)|eigen|singular value|\bsvd\b"
    r"|正交|幂等|中心化|标准化|归一|近似|单个|一个样本|特征值|奇异值",
    re.IGNORECASE,
)
# UΣVᵀ or QΛQᵀ, in any typeface: its outer factors are orthogonal, whether or not that is said.
_TYPEFACE = r"(?:[\s{}]|\\(?:mathbf|boldsymbol|bm))*"
_FACTORISATION = re.compile(rf"[UVQ]{_TYPEFACE}(?:\\Lambda|\\Sigma|D){_TYPEFACE}[UVQ]")
_CONSTANTS = re.compile(
    r"constant|drop|ignor|omit|independent of|not depend|常数|忽略|省略|去掉|无关", re.IGNORECASE
)
# Words that only lead from one formula to the next. Any other word may bring in another problem.
_CONNECTIVES = re.compile(
    r"\b(?:a|an|the|this|that|these|it|its|we|one|us|and|to|of|for|by|on|in|at|as|is|are|be|has|have|can|must"
    r"|thus|hence|therefore|so|then|which|finally|now|i\.e|equivalently|above|following|out|both|sides?|terms"
    r"|giv\w+|yield\w*|obtain\w*|gets?|finds?|arrive|impl\w+|leads?|follows|conclude|becomes?|reads?|writ\w+"
    r"|solv\w+|solutions?|rearrang\w+|collect\w*|factor\w*|expand\w*|simplif\w+|multipl\w+|divid\w+|square"
    r"|sets?|setting|equat\w+|equal|zero|0|vanish\w*|normal|satisf\w+|first.order|conditions?|closed.form"
    r"|tak\w+|comput\w+|differentiat\w+|gradients?|derivatives?|partial|with respect|w\.r\.t|unique|ridge"
    r"|optim\w+|minim\w+|maxim\w+|estimat\w+|objective|loss|cost|function|expression|result\w*"
    r"|since|because|matrix|invertible|positive|definite|always|convex|strictly|stationary|point|only|global"
    r"|rewrit\w+|putting|together|everything)\b"
    r"|所以|因此|于是|从而|我们|可以|得到|整理|移项|化简|展开|求导|偏导数?|导数|梯度|等于|[上下]式|最优|解析|闭式"
    r"|正规方程|两边|同时|可逆|由于|最终|最后|关于|损失|目标|函数"
    r"|因为|凸|求出|极[小大]值点?|根据|矩阵|公式|[可得即故则有令对求解并其为零的将是]"
    r"|\$[^$]*\$|\\\(.*?\\\)|\\?\w+\*?\}|\\\w+",
    re.IGNORECASE,
)
_REWRITTEN = re.compile(r"expand|multiply(?:ing)? out|simplif|rewrit|展开|化简", re.IGNORECASE)
_OTHER_CASE = re.compile(
    r"\b(?:if|when|without|suppose|assum\w+|ols|ordinary|case|limit|first term)\b"
    r"|(?:lambda|alpha|tau)\s*(?:=|\\to|\\rightarrow)|=\s*(?:\\\w+\s*\{?)?I\b"
    r"|若|如果|假[设定]|当|退化|第一项",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(r"(?<![A-Za-z])(?:O?LS|ols|ls|MLE?|mle)\b|最小二乘")
_HEADING = re.compile(r"^#|section\*?\{|\\paragraph|\\item", re.MULTILINE)
_DISPLAY_END = re.compile(r"\$\$|\\\]|\\end\{")


def _is_plain(words: str) -> bool:
    return not re.search(r"\w", _CONNECTIVES.sub("", words))


class Cues:
    def __init__(self, document: Document, chain: Chain) -> None:
        text, formula = document.visible, chain.formula
        before = text[max(formula.start - 160, 0) : formula.start]
        *earlier, words = _DISPLAY_END.split(before)
        self.before = words[-120:] + chain.lead
        self.between = words + chain.lead
        self.own = text[formula.start : formula.end]
        self.is_adjacent = bool(earlier) and not _HEADING.search(words)
        self.nearby = (
            text[max(formula.start - 300, 0) : formula.start]
            + chain.remarks
            + text[formula.end : formula.end + 300]
        )

    @property
    def is_supposed(self) -> bool:
        return bool(_SUPPOSED.search(self.before))

    @property
    def is_defined(self) -> bool:
        return bool(_DEFINED.search(self.before))

    @property
    def rests_on_words(self) -> bool:
        return self.rests_on_structure or bool(_CONSTANTS.search(self.nearby))

    @property
    def rests_on_structure(self) -> bool:
        """As `rests_on_words`, but for talk of constants, which no gradient or solution depends on."""
        return bool(_UNSHOWN.search(self.nearby) or _FACTORISATION.search(self.nearby + self.own))

    @property
    def is_conditional(self) -> bool:
        return bool(re.search(r"\b(?:If|When)\W*$|(?:若|如果|当)\W*$", self.before))

    @property
    def is_explanation(self) -> bool:
        return bool(re.search(r"\bwhere\b|其中|这里", self.before))

    @property
    def is_other_case(self) -> bool:
        return bool(_OTHER_CASE.search(self.before) or _OTHER_LABEL.search(self.own))

    @property
    def goes_on(self) -> bool:
        """Whether nothing but connectives stand between the display before and this formula."""
        return self.is_adjacent and _is_plain(self.between) and not self.is_other_case

    @property
    def is_rewritten(self) -> bool:
        """Words that announce the same thing in another form."""
        sentence = re.split(r"\.\s|。", self.before)[-1]
        return bool(_REWRITTEN.search(sentence)) and _is_plain(sentence) and not self.is_other_case
