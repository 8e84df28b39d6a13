"""The properties that a symbol can be said to have, and the words for each."""

import re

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
SIGN_TRAITS = {">": "positive", r"\succ": "spd", r"\ne": "nonzero"}  # of a name, against zero
_STRUCTURES = frozenset({"symmetric", "spd", "psd", "diagonal", "orthonormal", "orthogonal", "positive"})
# Words that restrict nothing but what is defined.
_NEUTRAL = re.compile(
    r"\b(?:an?|the|both|two|some|let|take|for|given|be|is|are|has|have|with|of|and|that|need|real|square|known"
    r"|unknown|invertible|non-?singular|full|columns?|rows?|rank|matri(?:x|ces)|vectors?|scalars?|numbers?|by)\b"
    r"|[设令是为一个的]|可逆|矩阵|向量|标量",
    re.IGNORECASE,
)


def understood(words: str) -> tuple[frozenset[str], bool]:
    """The properties that the words give, and whether other words are left."""
    found, words = set(), _QUALIFIED.sub("qualified", words)
    for name, pattern in PROPERTIES.items():
        words, count = re.subn(pattern, " ", words, flags=re.IGNORECASE)
        if count:
            found.add(name)
    if found & _STRUCTURES:
        found.discard("general")  # an arbitrary symmetric matrix
    return frozenset(found), bool(re.search(r"\w", _NEUTRAL.sub("", words)))
