"""Macro definitions, and which of them are in force at each place under TeX's rules of scope."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from derivations.reading.latex.tokens import Macro

_NAME = r"\\(?:[A-Za-z@]+|\d)"
_DEFINITION = re.compile(
    r"\\(?P<everywhere>global\s*\\)?(?:"
    r"(?P<how>(?:new|renew|provide)command|DeclareRobustCommand|DeclareMathOperator|DeclarePairedDelimiter"
    r"|(?:New|Renew|Provide|Declare)DocumentCommand|[gex]?def|let)(?![A-Za-z@])\*?\s*"
    rf"(?:\{{\s*(?P<braced>{_NAME})\s*\}}|(?P<bare>{_NAME}))"
    r"|(?:re)?newenvironment\*?\s*\{(?P<environment>[A-Za-z*]+)\})"
    r"\s*(?:\[(?P<count>\d)\]\s*(?:\[(?P<default>[^\]\n]{0,200})\])?|(?P<marks>(?:#\d)+)|=)?\s*"
)
_INTERNAL = re.compile(r"\\[A-Za-z]*@")  # a class's own machinery: the command keeps its usual meaning
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_ARGUMENT = re.compile(r"\s*(\\[A-Za-z@]+|\\?\S|)")
_DELIMITED = re.compile(r"[^{}\n]{1,80}(?=\{)")
_SIGNATURE = re.compile(r"\s*(?:O\{(?P<default>[^{}]*)\})?(?P<required>[m\s]*)")
_GROUPING = re.compile(
    r"\\(?P<side>begin|end)(?:\s*\{(?P<name>[^{}]{1,40})\}|group\b)"
    r"|(?P<argument>(?:\\[A-Za-z@]+\*?|[\]>])\{)|\\.|[{}]",
    re.DOTALL,
)


class Definition(NamedTuple):
    start: int
    end: int
    how: str  # the defining command, such as "providecommand"
    name: str
    macro: Macro | None  # None for a form that is not read, such as \def\pair(#1,#2){…}
    is_global: bool = False


class Braces:
    """The arguments in a text, with all its braces paired in one pass."""

    def __init__(self, text: str) -> None:
        self._text, self._ends = text, dict[int, int]()
        opened = []
        for brace in _BRACE.finditer(text):
            if brace[0] == "{":
                opened.append(brace.start())
            elif brace[0] == "}" and opened:
                self._ends[opened.pop()] = brace.end()

    def argument(self, start: int) -> tuple[str, int]:
        """The group or single token at `start`, and where it ends."""
        first = _ARGUMENT.match(self._text, start)
        assert first
        end = self._ends.get(first.start(1))
        return (self._text[first.end() : end - 1], end) if end else (first[1], first.end())


def definitions_in(text: str) -> Iterator[Definition]:
    braces, end = None, 0
    while match := _DEFINITION.search(text, end):
        braces = braces or Braces(text)
        how, count = match["how"] or "environment", int(match["count"] or len(match["marks"] or "") // 2)
        delimited = _DELIMITED.match(text, match.end()) if how.endswith("def") else None
        body, end = braces.argument((delimited or match).end())
        name, macro = (
            match["braced"] or match["bare"],
            None if delimited else Macro(body, count, match["default"]),
        )
        if _INTERNAL.search(body):
            macro = None
        elif how == "DeclareMathOperator":
            macro = Macro(rf"\operatorname{{{body}}}")
        elif how == "DeclarePairedDelimiter":
            closing, end = braces.argument(end)
            macro = Macro(f"{body} #1 {closing}", 1)
        elif how.endswith("DocumentCommand"):
            signature, (body, end) = _SIGNATURE.fullmatch(body), braces.argument(end)
            macro = None
            if signature:
                optional = 0 if signature["default"] is None else 1
                macro = Macro(body, signature["required"].count("m") + optional, signature["default"])
        elif how == "environment":
            name, (closing, end) = rf"\begin{{{match['environment']}}}", braces.argument(end)
            yield Definition(
                match.start(), match.start(), how, name.replace("begin", "end", 1), Macro(closing)
            )
        yield Definition(
            match.start(), end, how, name, macro, bool(match["everywhere"]) or how in ("gdef", "xdef")
        )


def written_out(text: str, macros: Mapping[str, Macro]) -> str:
    """The text with each macro that takes no argument replaced, once, by its body."""

    def body(word: re.Match[str]) -> str:
        macro = macros.get(word[0])
        return macro.body if macro and not macro.count and len(macro.body) + len(text) < 2000 else word[0]

    return re.sub(r"\\[A-Za-z]+", body, text)


class Scopes:
    """The macros in force as a document is read from its start.

    In TeX a definition holds from its place to the end of its group or environment. On a web page it holds
    from there on, and a macro that is used before its definition, as in a notebook, takes its first meaning.
    """

    def __init__(self, text: str, definitions: Sequence[Definition], is_tex: bool) -> None:
        self.macros: dict[str, Macro] = {}
        self._text, self._is_tex, self._pending = text, is_tex, list(definitions[::-1])
        # Braces in a preamble belong to conditions and hooks, whose definitions are meant to last.
        self._position = max(text.find(r"\begin{document}"), 0)
        self._last_argument_end = -1
        self._groups: list[tuple[str, dict[str, Macro | None]]] = []  # each with the meanings to restore
        self._open = Counter[str]()
        if not is_tex:
            for definition in self._pending:
                if definition.macro and not definition.how.lower().startswith(("renew", "let")):
                    self.macros[definition.name] = definition.macro

    def within(self, start: int, end: int) -> Mapping[str, Macro]:
        """The macros for the formula that stands here. Formulas must be asked for in order."""
        self._close("formula")
        if self._is_tex and (self._pending or any(saved for _, saved in self._groups)):
            for mark in _GROUPING.finditer(self._text, self._position, start):
                self._define_up_to(mark.start())
                self._pass(mark)
        self._define_up_to(start)
        self._begin("formula")
        self._define_up_to(end)
        self._position = max(self._position, end)
        return self.macros

    def _pass(self, mark: re.Match[str]) -> None:
        if mark["side"]:
            (self._begin if mark["side"] == "begin" else self._close)(mark["name"] or "group")
        elif mark["argument"] or mark[0] == "{":
            self._begin("argument" if mark["argument"] or mark.start() == self._last_argument_end else "{")
        elif mark[0] == "}" and self._groups and (kind := self._groups[-1][0]) in ("{", "argument"):
            self._last_argument_end = mark.end() if kind == "argument" else -1
            self._close(kind)

    def _begin(self, kind: str) -> None:
        self._groups.append((kind, {}))
        self._open[kind] += 1

    def _close(self, kind: str) -> None:
        target = self._open[kind] - 1
        while self._open[kind] > target >= 0:
            closed, saved = self._groups.pop()
            self._open[closed] -= 1
            if closed != "argument":
                for name, macro in saved.items():
                    self._set(name, macro)
            elif self._groups:  # a command's argument, as of \ifthenelse, is no group
                self._groups[-1][1].update(saved | self._groups[-1][1])

    def _set(self, name: str, macro: Macro | None) -> None:
        if macro:
            self.macros[name] = macro
        else:
            self.macros.pop(name, None)

    def _define_up_to(self, offset: int) -> None:
        while self._pending and self._pending[-1].start <= offset:
            _, _, how, name, macro, is_global = self._pending.pop()
            if how.lower().startswith("provide") and name in self.macros:
                continue
            if macro and how == "let":
                macro = self.macros.get(macro.body, Macro(macro.body, is_primitive=True))
            elif macro and how in ("edef", "xdef"):
                macro = Macro(written_out(macro.body, self.macros), macro.count)
            if is_global:
                for _, saved in self._groups:
                    saved.pop(name, None)
            elif self._is_tex and self._groups:
                self._groups[-1][1].setdefault(name, self.macros.get(name))
            self._set(name, macro)
