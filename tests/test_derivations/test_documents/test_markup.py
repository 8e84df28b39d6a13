"""Which formulas are found in a text, and what its macros mean there."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations.reading.documents.formulas import Document
from derivations.reading.documents.quoting import latex_of, step_at


def formulas(text, name):
    return [latex_of(formula.written).replace(" ", "") for formula in Document(text, name).formulas]


MACROS = {
    "a group": (r"\def\a{1} {\def\a{2} $\a$} $\a$", "2 1"),
    "an environment": (r"\def\a{1}\begin{proof}\renewcommand{\a}{2}$\a$\end{proof}$\a$", "2 1"),
    "begingroup": (r"\def\a{1}\begingroup\def\a{2}$\a$\endgroup$\a$", "2 1"),
    "a formula": (r"\def\a{1}$\def\a{2}\a$ $\a$", "2 1"),
    "gdef": (r"\def\a{1}{{\def\a{3}\gdef\a{2}}}$\a$", "2"),
    "global": (r"\def\a{1}{\global\def\a{2}}$\a$", "2"),
    "a later definition": (r"$\vec x$ \renewcommand{\vec}[1]{#1} $\vec x$", r"\vecx x"),
    "providecommand": (r"\def\a{1}\providecommand{\a}{2}\providecommand{\b}{3}$\a$ $\b$", "1 3"),
    "let keeps the meaning": (r"\def\a{1}\let\b\a\def\a{2}$\b$", "1"),
    "def looks it up": (r"\def\a{1}\def\b{\a}\def\a{2}$\b$", "2"),
    "edef": (r"\def\a{1}\edef\b{\a}\def\a{2}$\b$", "1"),
    "let and renew": (r"\let\old\hat\renewcommand{\hat}[1]{\old{#1}}$\hat x$", r"\hat{x}"),
    "swapped": (r"\let\t\phi\let\phi\varphi\let\varphi\t$\phi$ $\varphi$", r"\varphi \phi"),
    "an argument is no group": (r"\ifthenelse{1=1}{\def\a{1}}{}$\a$", "1"),
    "a hook": (r"\AtBeginDocument {\def\a{1}}\begin{document}$\a$", "1"),
    "xparse": (r"\NewDocumentCommand{\p}{O{2} m}{#2^#1}$\p{x}$", "x^{2}"),
    "delimited parameters": (r"\def\p(#1,#2){#1+#2}$\p(a,b)$", r"\p(a,b)"),
    "internals": (r"\def\frac{\@ifnextchar[\a\b}$\frac12$", r"\frac12"),
    "a bold box": (r"\def\b{\mbox{\boldmath$\beta$}}$\b$", r"\boldsymbol{\beta}"),
    "modes": (r"\def\a{\relax\ifmmode\mathchoice{x}{y}{y}{y}\else$z$\fi}$\a$", "x"),
    "a display as a command": (r"\newcommand{\eq}[1]{\begin{align*}#1\end{align*}}\eq{a=b}", "a=b"),
    "a display of one's own": (r"\newenvironment{eq}{\[}{\]}\begin{eq}a=b\end{eq}", "a=b"),
    "rows in an argument": (
        r"\def\m#1{\begin{matrix}#1\end{matrix}}$\m{a\\b}$",
        r"\begin{matrix}a\\b\end{matrix}",
    ),
    "a false branch": (r"\iffalse \ifx\a\b $x$ \fi $y \iff y$ \else $z$ \fi", "z"),
    "a switch": (r"\let\ifdraft\iffalse $x$", "x"),
    "a per cent in an address": (r"\url{a%20b} $x$", "x"),
    "endinput": ("$x$\n\\endinput\n$y$", "x"),
    "a Sweave chunk": ("<<fit>>=\nd$x + d$y\n@\n$z$", "z"),
}


@pytest.mark.parametrize(("text", "expected"), MACROS.values(), ids=MACROS)
def test_latex(text, expected):
    assert formulas(text, "a.tex") == expected.split()


MARKDOWN = {
    "macros last, and reach back": (r"$\a$ $\def\a{1}$ {$\def\a{2}\a$} $\a$", ["1", "", "2", "2"]),
    "a longer fence": ("````\n```\n$x$\n```\n````\n$y$", ["y"]),
    "a fence in a list": ("- ```\n  $x$\n  ```\n- $y$", ["y"]),
    "a fence that ends with its quotation": ("> ```\n> $x$\n\n$y$", ["y"]),
    "two backticks": ("``a ` $x$`` $y$", ["y"]),
    "indented code": ("text\n\n    echo $a = $b\n\n$y$", ["y"]),
    "an indented item": ("1. text\n\n    $$x$$", ["x"]),
    "an indented row": ("$$\na\n\n    + b\n$$", ["a+b"]),
    "a quotation": ("> $$\n> a\n> = b\n> $$\n>> $$c\n>> d$$", ["a=b", "cd"]),
    "a row that starts with >": ("$$\na\n> b\n$$", ["a>b"]),
    "a quoted math fence": ("> ```math\n> a = b\n> ```", ["a=b"]),
    "MkDocs": ("!!! note\n\n    $$x$$", ["x"]),
    "MyST": ("````{note}\n$x$ {math}`y`\n```python\n$z$\n```\n````", ["x", "y"]),
    "Quarto": ("```{r}\nd$x + d$y\n```\n::: {.proof}\n$z$\n:::", ["z"]),
    "HTML": ("<pre>$x$</pre>\n<script>a = ['$', '$']</script>\n\n<p>$y$</p>", ["y"]),
}


@pytest.mark.parametrize(("text", "expected"), MARKDOWN.values(), ids=MARKDOWN)
def test_markdown(text, expected):
    assert formulas(text, "a.md") == expected


def test_only_a_real_comment_directs():
    text = "```\n% regress: spd A\n```\n`<!-- regress: spd B -->`\n<!-- regress: spd C -->"
    assert Document(text, "a.md").directives == [" spd C "]
    assert Document(r"\verb|% regress: spd A| % regress: spd B", "a.tex").directives == [" spd B"]


def test_mathematics_that_cannot_be_read_is_named():
    skipped = Document("text\n\n    $$a = b$$\n\n$$c = d\n\n# Next", "a.md").skipped
    assert [(each.place.line, each.reason.split()[2]) for each in skipped] == [(3, "indented"), (5, "is")]
    (loose,) = Document("$a$\n\\begin{mine} a &= \\frac12 \\end{mine} $b$", "a.tex").skipped
    assert (loose.place.line, "outside any delimiter" in loose.reason) == (2, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"a = b = @c = d", "b = c"),
        (r"\begin{align} a &= b \label{x} \\ &= @c \nonumber \\ &\quad + d. \end{align}", "b = c + d"),
        (r"a &= b \\ c &= @d && \text{why} \\ e &= f", "c = d"),
        (r"a = b, \quad f(x, y) = @\sum_{i=1}^n x_i, \quad c = d", r"f(x, y) = \sum_{i=1}^n x_i"),
        (r"a = b \implies c := @d", "c := d"),
        (r"\boxed{a = @b}", "a = b"),
        (r"a \overset{(i)}{=} @b", r"a \overset{(i)}{=} b"),
        (r"\begin{cases} a = b \\ c = @d \end{cases}", "c = d"),
        (
            r"A = @\begin{pmatrix} a & b \\ c & d \end{pmatrix}",
            r"A = \begin{pmatrix} a & b \\ c & d \end{pmatrix}",
        ),
        (r"\left<a, b\right> = @\left\{ c \right.", r"\left<a, b\right> = \left\{ c \right."),
    ],
)
def test_a_step_is_quoted_with_the_side_before_it(text, expected):
    (formula,) = Document(f"$${text.replace('@', '')}$$", "a.tex").formulas
    assert step_at(formula.written, text.index("@") + 2) == expected


PIECES = [
    *"$`{}%>\n\t -\r\0\x0c",
    "$$",
    "```",
    "```math\n",
    "    ",
    "<!--",
    "-->",
    "x=y",
    "{math}`x`",
    "~~~{note}\n",
]
PIECES += [r"\def\a", r"\a", r"\let", r"\iffalse", r"\begin{align}", r"\end{align}", r"\newenvironment{e}"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["a.md", "a.tex", "a"]))
def test_hiding_moves_no_character(text, name):
    document = Document(text, name)
    assert [len(line) for line in document.visible.split("\n")] == [
        len(line) for line in document.text.split("\n")
    ]
    assert all(document.offset(document.place(each.start)) == each.start for each in document.formulas)
