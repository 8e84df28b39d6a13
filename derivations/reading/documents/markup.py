"""What a reader of LaTeX or Markdown never sees, blanked out so that every offset stays."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_NOT_TEX = re.compile(
    r"\\[\\%]|(?P<comment>%[^\n]*)|\\(?:verb\*?|lstinline)(?P<bar>[^A-Za-z\s\[{])[^\n]{0,500}?(?P=bar)"
    r"|\\(?:url|href)\{[^{}\n]*\}|(?P<last>\\end\s*\{document\}|^[ \t]*\\endinput\b)"
    r"|(?P<never>(?:\\let\s*\\[A-Za-z@]+\s*=?\s*)?\\if(?:false\b|\s*0\s))"
    r"|\\begin\{(?P<name>[vVB]erbatim\*?|lstlisting|minted|comment|tikzpicture|filecontents\*?)\}"
    r"(?s:.*?)(?:\\end\{(?P=name)\}|\Z)|^<<[^\n]*>>=(?s:.*?)(?:^@|\Z)",
    re.MULTILINE,
)
# \iff is an arrow, and a test that takes braces, such as \ifthenelse, has no \fi.
_CONDITIONAL = re.compile(
    r"\\[\\%]|%[^\n]*|\\(?:(?P<open>if(?!f\b)[A-Za-z@]*+(?!\s*\{))|(?P<close>fi|else)\b)"
)
_CODE_OR_COMMENT = re.compile(
    r"(?P<kept>\\[\\`]|\$`[^`\n]+`\$|\{math\}`[^`\n]+`)|(?P<comment><!--.*?(?:-->|\Z))"
    r"|(?<!`)(?P<ticks>`++)(?:[^\n]|\n(?![ \t]*\n)){1,2000}?(?<!`)(?P=ticks)(?!`)"
    r"|<(?P<tag>pre|code|script|style)\b[^<>]*>.*?(?:</(?P=tag)>|\Z)",
    re.DOTALL,
)
_MAY_HAVE_BLOCKS = re.compile(r"```|~~~|    |\t|^[ \d.)*+-]*>", re.MULTILINE)
_PROSE_FENCE = re.compile(r"\{(?!code|raw|eval|mermaid|literalinclude|include)[a-z:-]+\}")
_EXECUTED = re.compile(r"\{(?:r|python|julia|ojs|bash|sh|sql|stan|dot|tikz|cpp|js|css|html|verbatim)\}")
_DISPLAY_EDGE = re.compile(
    r"\\[\\$]|(?P<either>\$\$)|(?P<open>\\begin\{|\\\[)|(?P<close>\\end\{|\\\])|^#+ ", re.M
)
_DIRECTIVE = re.compile(r"(?:%|<!--)\s*regress(?: check)?\s*:([^\n]*?)(?:-->|$)", re.MULTILINE)
_NESTED_FENCES = 10


class Scan(NamedTuple):
    visible: str
    directives: list[tuple[int, str]]  # what follows `regress:` in a comment
    indented: list[int]  # where mathematics is indented so far that Markdown shows it as code
    fences: list[tuple[int, int, str]]  # each block of code: its start, its end and its first line


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _directives(text: str, start: int, end: int) -> list[tuple[int, str]]:
    return [(match.start(), match[1]) for match in _DIRECTIVE.finditer(text, start, end)]


def _end_of_false_branch(text: str, start: int) -> int:
    depth = 1
    for mark in _CONDITIONAL.finditer(text, start):
        if mark["close"] and depth == 1:
            return mark.end()
        if mark["open"]:
            depth += 1
        elif mark["close"] == "fi":
            depth -= 1
    return len(text)


def scan_tex(text: str) -> Scan:
    parts, directives, position = [], [], 0
    while match := _NOT_TEX.search(text, position):
        start, end = match.span()
        if match["comment"]:
            directives += _directives(text, start, end)
        elif match[0] in ("\\\\", "\\%") or match[0].startswith(r"\let"):
            start = end
        elif match["last"]:
            start, end = end, len(text)
        elif match["never"]:
            end = _end_of_false_branch(text, end)
        parts += [text[position:start], blank(text[start:end])]
        position = end
    return Scan("".join(parts) + text[position:], directives, [], [])


@cache
def _parser(has_indented_code: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # LaTeX does not wait for it

    parser = MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "lheading"])
    return parser if has_indented_code else parser.disable("code")


class _Blocks:
    """Markdown's lines without code blocks and the marks of quotation, and with `math` fences as $$…$$."""

    def __init__(self, text: str, has_indented_code: bool) -> None:
        self.lines = text.split("\n")
        self.indented: list[int] = []
        self.fences: list[tuple[int, int, str]] = []
        self._has_indented_code = has_indented_code
        self._read = self._depth = 0  # how many lines are behind us, and how many displays they leave open
        if _MAY_HAVE_BLOCKS.search(text):
            self._hide(0, len(self.lines), 0)

    def _hide(self, top: int, bottom: int, nesting: int) -> None:
        lines = self.lines
        for block in _parser(self._has_indented_code).parse("\n".join(lines[top:bottom]) + "\n"):
            if not block.map or block.type not in ("fence", "code_block", "blockquote_open"):
                continue
            first, last = top + block.map[0], min(top + block.map[1], bottom)
            if block.type == "fence":
                is_closed = block.content.count("\n") < last - first - 1
                self._fence(first, last, is_closed, block.info.strip(), nesting)
            elif self._is_in_display(first):
                continue  # a row that is indented, or begins with > 0
            elif block.type == "blockquote_open":
                lines[first:last] = [re.sub(r"^([\s\d.)*+-]*)>", r"\1 ", line) for line in lines[first:last]]
            elif not self._is_in_admonition(first):
                with_maths = [at for at in range(first, last) if re.search(r"\$.*[$=]|\$\$", lines[at])]
                self.indented += with_maths[:1]
                lines[first:last] = map(blank, lines[first:last])

    def _fence(self, first: int, last: int, is_closed: bool, info: str, nesting: int) -> None:
        lines, body = self.lines, slice(first + 1, last - 1 if is_closed else last)
        edges = [first, last - 1] if is_closed else [first]
        for edge in edges:
            lines[edge] = blank(lines[edge])
        if info in ("math", "{math}", "katex", "{=latex}", "{=tex}") and is_closed:
            lines[body] = [blank(line) if re.match(r"\s*:\w+:", line) else line for line in lines[body]]
            if "=" not in info:  # raw LaTeX has its own delimiters
                for edge in edges:
                    lines[edge] = "$$" + lines[edge][2:]
        elif _PROSE_FENCE.match(info) and not _EXECUTED.match(info) and nesting < _NESTED_FENCES:
            self._hide(body.start, body.stop, nesting + 1)
        else:
            self.fences.append((first, last, info))
            lines[body] = map(blank, lines[body])

    def _is_in_display(self, line: int) -> bool:
        passed = _CODE_OR_COMMENT.sub("", "\n".join(self.lines[self._read : line]))
        self._read = max(self._read, line)
        for edge in _DISPLAY_EDGE.finditer(passed):
            if edge["either"]:
                self._depth = 0 if self._depth else 1
            elif edge[0].startswith("#"):
                self._depth = 0
            elif edge["open"]:
                self._depth += 1
            elif edge["close"] and self._depth:
                self._depth -= 1
        return self._depth > 0

    def _is_in_admonition(self, line: int) -> bool:
        """MkDocs indents the text under `!!! note`, and under a tab's `=== "title"`."""
        above = (self.lines[at] for at in range(line - 1, max(line - 500, -1), -1))
        return next((text for text in above if text[:1].strip()), "").startswith(("!!!", "???", '=== "'))


def scan_markdown(text: str, has_indented_code: bool) -> Scan:
    blocks = _Blocks(text, has_indented_code)
    starts = [0, *accumulate(len(line) + 1 for line in blocks.lines)]
    text = "\n".join(blocks.lines)
    directives = []

    def hidden(match: re.Match[str]) -> str:
        if match["comment"]:
            directives.extend(_directives(text, *match.span()))
        if match[0].startswith("{math}"):
            formula = match[0].removeprefix("{math}").strip("`")
            return f"${formula}$".rjust(len(match[0]))
        return match["kept"] or blank(match[0])

    visible = _CODE_OR_COMMENT.sub(hidden, text)
    directives += _directives(visible, 0, len(visible))
    return Scan(
        re.sub(r"\\_(?=[{\\]|\w\b)", " _", visible),  # Markdown makes authors escape what LaTeX does not
        sorted(directives),
        [starts[line] for line in blocks.indented],
        [(starts[first], min(starts[last], len(text)), info) for first, last, info in blocks.fences],
    )
