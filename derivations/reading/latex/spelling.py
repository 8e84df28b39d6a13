"""One spelling for each piece of notation. Spacing, sizing, labels, colours and underbraces are dropped."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from derivations.reading.latex.numerals import joined
from derivations.reading.latex.tokens import GREEK, ROW_ENVIRONMENTS, Token, pop_argument, pop_option
from derivations.terms import functions


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


_SAME = {
    "\\" + name: usual
    for usual, names in {
        "(": "lparen",
        ")": "rparen",
        "[": "lbrack",
        "]": "rbrack",
        r"\{": "lbrace",
        r"\}": "rbrace",
        "|": "vert lvert rvert mid",
        r"\|": "Vert lVert rVert parallel",
        r"\langle": "lang",
        r"\rangle": "rang",
        "*": "ast star * bullet centerdot",
        "_": "_",
        "'": "prime",
        "/": "div",
        ":": "colon",
        r"\top": "intercal T tp transpose trans",
        r"\dots": "ldots cdots vdots ddots dotsc dotsb dotsm",
        r"\frac": "dfrac tfrac cfrac nicefrac sfrac",
        r"\binom": "dbinom tbinom",
        r"\odot": "circ",
        r"\nabla": "triangledown bigtriangledown grad",
        r"\partial": "part",
        ":=": "coloneqq coloneq triangleq equiv doteq defeq",
        "=:": "eqqcolon",
        r"\leftarrow": "gets longleftarrow",
        r"\Rightarrow": "implies Longrightarrow therefore iff Leftrightarrow Longleftrightarrow "
        "leftrightarrow rArr",
        r"\to": "rightarrow longrightarrow mapsto",
        r"\ge": "geq geqslant",
        r"\le": "leq leqslant",
        r"\ne": "neq",
        ">": "gt",
        "<": "lt",
        r"\approx": "simeq cong",
        r"\quad": "qquad hfill",
        "\\\\": "cr newline",
        ",": "because forall wedge land",
    }.items()
    for name in names.split()
}
_DROPPED = _commands(
    " ".join(size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "m", "r"))
    + " , ; : ! > / displaystyle textstyle scriptstyle limits nolimits nonumber notag "
    "middle thinspace enspace space small large Large normalsize "
    "footnotesize tiny hline allowbreak displaybreak qedhere strut mathstrut relax it mit protect xspace "
    "mathop mathbin mathrel mathord ensuremath boxed mathnormal smash lefteqn mathclap cancel bcancel "
    "underline shoveleft shoveright pause"
) | {"~", "\\ ", "\\\n", "$"}
_SPACES = "\\ ", r"\;", "~"  # three of them part two formulas
_DROPPED_WITH_ARGUMENT = _commands(
    "label eqref ref color textcolor colorbox vspace phantom hphantom vphantom footnote cite"
)
_BOLD = _commands("mathbf boldsymbol bm pmb vec bold mathbfit symbf overrightarrow boldmath mat vect vct mb")
_UPRIGHT = _commands("mathrm operatorname operatornamewithlimits mathsf mathit mathtt")
_TEXT = _commands(
    "text textrm textit textbf textsf texttt textnormal mbox hbox intertext shortintertext emph"
)
_SCRIPT = _commands("mathcal mathscr mathfrak cal")
_BLACKBOARD = _commands("mathbb mathds Bbb mathbbm")
_ACCENTS = {
    "\\" + name: name.removeprefix("wide").replace("overline", "bar")
    for name in ("hat", "widehat", "bar", "overline", "tilde", "widetilde", "check", "dot", "ddot")
}
_STYLE_COMMANDS = _BOLD | _UPRIGHT | _TEXT | _SCRIPT | _BLACKBOARD | frozenset(_ACCENTS)
_INFIXES = {r"\over": r"\frac", r"\choose": r"\binom"}
_STYLES = 8  # fonts and accents on one letter
_BRACKETS = {r"\norm": (r"\|", r"\|"), r"\abs": ("|", "|")}
_MATRICES = frozenset({"matrix", "bmatrix", "pmatrix", "Bmatrix", "smallmatrix", "array", "vmatrix"})

FUNCTIONS = {
    **{name: name for name in ("det", "diag", "tr", "logdet", "softmax", "logsumexp", "sum")},
    **{spelt: name for name, own in functions.FUNCTIONS.items() for spelt in (name, *own.also_spelt)},
    "trace": "tr",
}
del FUNCTIONS["sqrt"]  # a sign with an argument
OPTIMA = frozenset({"min", "max", "argmin", "argmax"})
_WORDS = {
    **FUNCTIONS,
    **{name: name for name in (*OPTIMA, "arg", "lim", "sup", "inf", "rank", "var", "cov")},
    "minimize": "min",
    "maximize": "max",
    "minimise": "min",
    "maximise": "max",
    "const": "const",
    "constant": "const",
}
_BARE_WORD = re.compile(
    "argmin|argmax|arg|min|max|exp|log|ln|trace|[tT]r|det|diag|sigmoid|sign|sgn|tanh|(?:sin|cos)(?!t|[a-z]{2})|const(?:ant)?|[Vv]ar|[Cc]ov"
    "|RSS|SSE|SSR|SST|TSS|ESS|R?MSE|NLL|[Cc]ost|[Ll]oss|[A-Z]?[a-z]{4,}"
)
_PROSE = frozenset(
    [
        "and",
        "or",
        "so",
        "if",
        "iff",
        "for",
        "with",
        "where",
        "since",
        "then",
        "thus",
        "hence",
        "by",
        "as",
        "when",
        "let",
        "of",
        "is",
        "all",
        "to",
        "therefore",
        "otherwise",
        "gives",
        "because",
        "from",
    ]
)
# \bX, \bfy and \vtheta are near-universal names for bold letters, often defined in a file that we lack.
_BOLD_SHORTHAND = re.compile(rf"\\(?:bf|bm|bs|b|v|m)([A-Za-z]|{'|'.join(sorted(GREEK))})")


def spelled(tokens: Iterable[Token]) -> str:
    """The tokens as compact text, for names and messages."""
    return "".join(token.text + "".join(map(spelled, token.arguments)) for token in tokens)


def _restyled(tokens: Iterable[Token], **style: bool) -> list[Token]:
    return [token._replace(**style) if token.kind in ("letter", "number") else token for token in tokens]  # type: ignore[arg-type]


def _word(token: Token, text: str) -> Token:
    known = _WORDS.get(text.lower())
    return Token("word" if known else "letter", known or text, token.at, token.end)


def _raw_text(tokens: Iterable[Token]) -> str:
    parts: list[str] = []
    end = None
    for token in tokens:
        if end is not None and token.at > end:
            parts.append(" ")
        parts.append(_raw_text(token.arguments[0]) if token.kind == "group" else token.text)
        end = token.end
    return "".join(parts)


def _text(command: Token, argument: tuple[Token, ...], before: Sequence[Token]) -> list[Token]:
    """A word in text is a name (RSS, tr, T); anything else is an aside."""
    text = _raw_text(argument).strip()
    unspaced = text.replace(" ", "")
    set_apart = bool(before) and before[-1].text in (r"\quad", "&") and text.islower() and len(text) > 3
    if unspaced.lower() in _WORDS:
        return [_word(command, unspaced)]
    is_name = re.fullmatch("[A-Za-z]+", text) and text.lower() not in _PROSE
    if is_name and not set_apart and not command.text.endswith("intertext"):
        return [_word(command, text)._replace(bold=command.text == r"\textbf")]
    if text.lstrip("\\") in GREEK:
        return _restyled(normalise(argument), bold=command.text == r"\textbf")
    return [command._replace(kind="text", text=text + " ")] if text else []


def _upright(argument: Sequence[Token]) -> list[Token]:
    tokens = normalise(argument)
    if len(tokens) > 1 and all(token.kind in ("letter", "word") for token in tokens):
        text = spelled(tokens)
        if not re.fullmatch(r"d(?:[a-eg-zA-Z]|[a-z]*eta|sigma|mu)", text):
            return [_word(tokens[0], text)]
    return tokens


def _environment(opening: Token, pending: list[Token], done: list[Token]) -> list[Token]:
    name = opening.text[len("\\begin{") : -1]
    is_table = False
    if name in ("array", "alignat", "alignedat", "IEEEeqnarray"):
        pop_option(pending)
        is_table = "|" in "".join(token.text for token in pop_argument(pending)).strip("|")
    if name in ROW_ENVIRONMENTS:
        if [token.text for token in pending[-3:]] in (["]", place, "["] for place in "tbc"):
            pop_option(pending)
        return []
    body, depth = [], 1
    while pending:
        token = pending.pop()
        if token.text == opening.text:
            depth += 1
        elif token.text == f"\\end{{{name}}}":
            depth -= 1
        if not depth:
            break
        body.append(token)
    inside = normalise(body)
    is_value_by_cases = name == "cases" and done and done[-1].text in ("=", ":=")
    has_equations = any(token.text in ("=", ":=") for token in inside)
    if name in (*_MATRICES, "cases") and has_equations and not is_value_by_cases:  # rows of equations
        if done and done[-1].text == r"\{":
            done.pop()
        if is_table:  # its cells do not run on into each other
            inside = [token._replace(text=";") if token.text == "&" else token for token in inside]
        return [opening._replace(text="\\\\"), *inside, opening._replace(text="\\\\")]
    if name == "cases":
        return [opening._replace(text="cases", arguments=(tuple(inside),))]
    if name not in _MATRICES:
        return [opening._replace(kind="error", text=f"the {name} environment is not read")]
    starts = [after.arguments for token, after in pairwise(body) if token.text in ("\\\\", "&")]
    if name == "matrix" and starts and all(start == ((),) for start in starts):
        return [token for token in inside if token.text != "\\\\"]  # {}+ b goes on from the line before
    matrix = opening._replace(text="matrix", arguments=(tuple(inside),))
    return [opening._replace(text="|"), matrix, opening._replace(text="|")] if name == "vmatrix" else [matrix]


def _pop_operand(pending: list[Token]) -> list[Token]:
    """An argument, where `^\\mathrm{T}`, `^\\frac{n}{2}` and `\\hat\\mathbf{x}` count as one."""
    taken: list[Token] = []
    while len(pending) > 1 and len(taken) < _STYLES and pending[-1].text in _STYLE_COMMANDS:
        taken.append(pending.pop())
    if pending and _SAME.get(pending[-1].text, pending[-1].text) == r"\frac" and len(pending) > 2:
        return normalise([*taken, pending.pop(), pending.pop(), pending.pop()])
    return normalise([*taken, pending.pop()] if taken else pop_argument(pending))


def _pop_star(pending: list[Token]) -> None:
    if pending and pending[-1].text == "*":
        pending.pop()


def _in_font(items: list[Token], is_script: bool) -> list[Token]:
    """A script or blackboard letter is another letter, as ℒ is not L. A few, such as 𝕏, are just matrices."""
    font, plain = ("script ", "IT") if is_script else ("blackboard ", "IXYW")
    if len(items) > 1 and all(item.kind == "letter" and item.text.isupper() for item in items):
        return [items[0]._replace(text=font + spelled(items), end=items[-1].end)]
    return [
        item._replace(text=font + item.text)
        if item.kind == "letter" and item.text not in plain
        else item._replace(bold=item.kind == "number" or item.text in "XY")
        for item in items
    ]


def _accented(command: Token, accent: str, items: list[Token]) -> list[Token]:
    """An accent over more than one letter with its scripts makes a name of all that is under it."""
    is_letter = (
        items and items[0].kind == "letter" and all(item.text in ("^", "_", "'") for item in items[1:])
    )
    is_mean_of_power = accent == "bar" and any(item.text == "^" for item in items)
    if is_letter and not is_mean_of_power:
        return [items[0]._replace(accent=items[0].accent + accent), *items[1:]]
    return [command._replace(kind="letter", text=f"({spelled(items)})", accent="wide " + accent)]


def _braced(command: Token, pending: list[Token], done: list[Token]) -> list[Token]:
    """An underbrace loses its label. It groups a sum that stands beside a factor, and not after a minus."""
    items = _pop_operand(pending)
    if pending and pending[-1].text in ("^", "_"):
        pending.pop()
        _pop_operand(pending)
    texts = [item.text for item in items]
    is_factor = done and (done[-1].kind != "sign" or done[-1].text in (")", "^", "_", r"\frac"))
    is_sum = ("+" in texts or "-" in texts) and texts[0] not in ("+", "-") and "=" not in texts
    return [command._replace(text="("), *items, command._replace(text=")")] if is_factor and is_sum else items


def _stacked(command: Token, pending: list[Token]) -> list[Token]:
    """What is set over or under something counts only on a min or max, and on an `=`."""
    note, items = _pop_operand(pending), _pop_operand(pending)
    if items and items[-1].text in OPTIMA:
        return [*items, command._replace(text="_", arguments=(tuple(note),))]
    if [item.text for item in items] == ["="]:
        is_definition = re.search("def|Delta|triangle", spelled(note))
        return [command._replace(text=":=" if is_definition else "=", end=items[0].end, accent="noted")]
    return items


def _command(token: Token, pending: list[Token], done: list[Token]) -> list[Token]:
    """What a command becomes. It pops its arguments from `pending`, the tokens to come in reverse order."""
    text = _SAME.get(token.text, token.text)
    if text in _SPACES and len(pending) > 2 and all(later.text in _SPACES for later in pending[-2:]):
        return [token._replace(text=r"\quad")]
    if text in _DROPPED or text.startswith("\\end{"):
        return []
    if text in (r"\left", r"\right"):
        if pending and pending[-1].text == ".":
            pending.pop()
        elif pending and pending[-1].text in ("<", ">"):
            return [pending.pop()._replace(text=r"\langle" if text == r"\left" else r"\rangle")]
        return []
    if text == r"\bbox":
        pop_option(pending)
        return []
    if text == r"\tag":
        _pop_star(pending)
        return [token._replace(kind="text", text=_raw_text(pop_argument(pending)) + " ")]
    if text in _DROPPED_WITH_ARGUMENT or text in (r"\hspace", r"\operatorname"):
        _pop_star(pending)
        if text != r"\operatorname":
            pop_argument(pending)
            return [token._replace(text=r"\quad")] if text == r"\hspace" else []
    if text in ("^", "_", r"\sqrt"):
        if text == r"\sqrt" and pop_option(pending):
            return [token._replace(kind="error", text="only square roots are read")]
        return [token._replace(text=text, arguments=(tuple(_pop_operand(pending)),))]
    if text in _INFIXES.values():
        return [
            token._replace(text=text, arguments=(tuple(_pop_operand(pending)), tuple(_pop_operand(pending))))
        ]
    if text in _BOLD:
        return _restyled(_pop_operand(pending), bold=True)
    if text in (r"\bf", r"\rm", r"\sf"):
        rest = pending[::-1]
        pending.clear()
        return _restyled(normalise(rest), bold=True) if text == r"\bf" else _upright(rest)
    if text in _UPRIGHT:
        return _upright(pop_argument(pending))
    if text in _TEXT:
        return _text(token, pop_argument(pending), done)
    if text in _SCRIPT or text in _BLACKBOARD:
        return _in_font(_pop_operand(pending), is_script=text in _SCRIPT)
    if text in _ACCENTS:
        return _accented(token, _ACCENTS[text], _pop_operand(pending))
    if text in (r"\underbrace", r"\overbrace"):
        return _braced(token, pending, done)
    if text in (r"\overset", r"\stackrel", r"\underset"):
        return _stacked(token, pending)
    if text in (r"\xrightarrow", r"\xRightarrow", r"\xlongequal"):
        pop_option(pending)
        pop_argument(pending)
        return [token._replace(text="=" if "equal" in text else r"\to")]
    if text in _BRACKETS:
        opening, closing = _BRACKETS[text]
        return [token._replace(text=opening), *_pop_operand(pending), token._replace(text=closing)]
    if text.startswith("\\begin{"):
        return _environment(token, pending, done)
    return [_symbol(token._replace(text=text))]


def _symbol(token: Token) -> Token:
    name = token.text[1:] if token.text[0] == "\\" else ""
    if name.removeprefix("var") in GREEK:
        return token._replace(kind="letter", text=name.removeprefix("var"))
    if name.lower() in _WORDS and name != "sum":
        return _word(token, name)
    if name in ("R", "Reals", "reals", "RR", "Real", "E"):
        return token._replace(kind="letter", text="blackboard " + name[0].upper())
    if name != "vee" and (bold := _BOLD_SHORTHAND.fullmatch(token.text)):
        return token._replace(kind="letter", text=bold[1], bold=True)
    return token


_PAIRS = {
    (":", "="): ":=",
    ("=", ":"): "=:",
    ("=", "="): "=",
    (">", "="): r"\ge",
    ("<", "="): r"\le",
    ("!", "="): r"\ne",
    (r"\not", "="): r"\ne",
    ("=", ">"): r"\Rightarrow",
    ("|", "|"): r"\|",
    (".", "."): r"\dots",
    (r"\dots", "."): r"\dots",
    (r"\cdot", r"\cdot"): r"\dots",
    (r"\dots", r"\cdot"): r"\dots",
    (r"\dots", r"\dots"): r"\dots",
    ("arg", "min"): "argmin",
    ("arg", "max"): "argmax",
    ("log", "det"): "logdet",
}


def _bare_words(tokens: Sequence[Token]) -> list[Token]:
    """Letters typed together, such as exp or RSS, as one word."""
    done: list[Token] = []
    start = 0
    while start < len(tokens):
        end = start + 1
        if tokens[start].kind == "letter" and not (start and tokens[start - 1].text in ("^", "_")):
            while (
                end < len(tokens) and tokens[end].kind == "letter" and tokens[end].at == tokens[end - 1].end
            ):
                end += 1
        run = tokens[start:end]
        position = 0
        if len(run) > 1 and all(len(token.text) == 1 for token in run):
            for match in _BARE_WORD.finditer(spelled(run)):
                done += [*run[position : match.start()], _word(run[match.start()], match[0])]
                position = match.end()
        done += run[position:]
        start = end
    return done


def _ends_in_closing_bar(tokens: Sequence[Token]) -> bool:
    """As |A| does, so that |A||B| has no norm in it."""
    depth = bars = 0
    for token in reversed(tokens):
        if token.text in (")", "]", r"\}"):
            depth += 1
        elif token.text in ("(", "[", r"\{"):
            depth -= 1
        elif token.text == "|" and not depth:
            bars += 1
        if depth < 0 or token.text in ("=", "\\\\", r"\|"):
            break
    return bars % 2 == 0


def _is_between_digits(done: Sequence[Token], pending: Sequence[Token]) -> bool:
    return [token.kind for token in (*done[-1:], *pending[-1:])] == ["number", "number"]


def normalise(tokens: Sequence[Token]) -> list[Token]:
    """The tokens in their usual spelling. Braces that are no argument vanish, as they do in print."""
    done: list[Token] = []
    pending = _bare_words(tokens)[::-1]
    while pending:
        token = pending.pop()
        if token.text in _INFIXES:
            halves = (tuple(done), tuple(normalise(pending[::-1])))
            return [token._replace(text=_INFIXES[token.text], arguments=halves)]
        if token.kind == "group":
            items = normalise(token.arguments[0])
            if [item.text for item in items] == [","] and _is_between_digits(done, pending):
                items = [items[0]._replace(kind="number")]
            is_operand = token.text == "{" and bool(done) and done[-1].text in FUNCTIONS
            if is_operand and any(item.text in ("+", "-") for item in items):
                items = [token._replace(kind="sign", text="(", arguments=()), *items]
                items.append(items[0]._replace(text=")"))
        else:
            items = _command(token, pending, done) if token.kind == "sign" else [token]
        for item in items:
            if done and item.kind == "number" and (number := joined(done[-1], item)):
                done[-1] = number
                continue
            pair = _PAIRS.get((done[-1].text, item.text)) if done else None
            pair = None if pair == r"\|" and _ends_in_closing_bar(done) else pair
            done.append(done.pop()._replace(text=pair, end=item.end) if pair else item)
    return done
