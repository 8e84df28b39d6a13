"""Words near a formula that make a failed equality something other than a mistake."""

import re

from derivations.reading.latex.document import Document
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
    r"orthogonal|orthonormal|idempotent|cent(?:er|re)|standardi|normali[sz]ed|constant|drop"
    r"|ignor|omit|independent of|not depend|approx|up to|zero mean|mean zero|sum to|single"
    r"|one (?:training|sample|example)|eigen"
    r"|正交|幂等|中心化|标准化|归一|常数|忽略|省略|去掉|无关|近似|单个|一个样本|特征值",
    re.IGNORECASE,
)
_DISPLAY_END = re.compile(r"\$\$|\\\]|\\end\{")


class Cues:
    def __init__(self, document: Document, chain: Chain) -> None:
        text, formula = document.visible, chain.formula
        before = text[max(formula.start - 120, 0) : formula.start]
        self.before = _DISPLAY_END.split(before)[-1] + chain.lead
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
        return bool(_UNSHOWN.search(self.nearby))
