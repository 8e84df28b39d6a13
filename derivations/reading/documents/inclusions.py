"""The commands by which one file brings in another, or names the file that brings it in."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from derivations.reading.documents.macros import written_out
from derivations.reading.documents.sources import Source
from derivations.reading.latex.tokens import Macro

_PATH = r"(?:[^{}]|\{\}){0,500}"
_IN_TEX = re.compile(
    rf"\\(?:(?P<whole>subfile(?:include)?|includestandalone)|input|include|InputIfFileExists"
    rf"|(?:(?:sub)?(?:import|inputfrom|includefrom))\*?\s*\{{(?P<folder>{_PATH})\}}"
    rf"|(?P<package>usepackage|RequirePackage)|(?P<class>documentclass|LoadClass))"
    rf"\s*(?:\[[^\]]{{0,500}}\]\s*)?\{{(?P<name>{_PATH})\}}|\\input[ \t]+(?P<bare>[\w./-]+)"
)
_WORD = re.compile(r"\\(?:[A-Za-z]+|\\)")
_ARGUMENT = re.compile(r"\s*\{((?:[^{}]|\{[^{}]*\}){0,500})\}")
_OPTION = re.compile(r"\s*\[([^\]]{0,500})\]")
_QUARTO = re.compile(r"""(?<!\{)\{\{<\s*include\s+["']?([^\n"'>]{1,500}?)["']?\s*>\}\}""")
_FENCE = re.compile(r"""\{include\}\s*(\S+)|\{r\b.*\bchild\s*=\s*["']([^"']+)""")
_ROOT = re.compile(
    r"^[ \t]*(?:%+[ \t]*![ \t]*TEX[ \t]+root[ \t]*=([^\n]+)|\\documentclass\s*\[([^\]\n]+)\]\s*\{subfiles\})",
    re.IGNORECASE | re.MULTILINE,
)


class Inclusion(NamedTuple):
    start: int
    end: int
    name: str
    # A "document" has a preamble of its own, which is left out. A "package" gives only macros.
    kind: Literal["text", "document", "package"] = "text"
    folder: str | None = None  # where \import makes the file's own inclusions start


def _named(match: re.Match[str], start: int, end: int, macros: dict[str, Macro]) -> Iterator[Inclusion]:
    def path(text: str) -> str:
        text = re.sub(r'\{\}|"', "", written_out(written_out(text, macros), macros))
        return text.replace(r"\_", "_").strip()

    name = path(match["name"] or match["bare"] or "")
    if match["package"] or match["class"]:
        for each in name.split(","):
            yield Inclusion(start, end, each.strip() + (".sty" if match["package"] else ".cls"), "package")
    elif match["folder"] is not None:
        folder = path(match["folder"]) or "."
        yield Inclusion(start, end, f"{folder.removesuffix('/')}/{name}", folder=folder)
    else:
        yield Inclusion(start, end, name, "document" if match["whole"] else "text")


def _call(text: str, end: int, macro: Macro) -> tuple[str, int]:
    """The macro's body with the arguments at `end` put in, and where they end."""
    body = macro.body
    for number in range(1, macro.count + 1):
        default = macro.default if number == 1 else None
        argument = (_ARGUMENT if default is None else _OPTION).match(text, end)
        body = body.replace(f"#{number}", argument[1].replace("#", "") if argument else default or "")
        end = argument.end() if argument else end
    return body, end


def inclusions_in(source: Source, macros: dict[str, Macro]) -> Iterator[Inclusion]:
    """In order. `macros` gains each definition that is passed, since a macro may name or input a file."""
    text = source.visible
    if not source.is_tex:
        found = [Inclusion(*match.span(), match[1]) for match in _QUARTO.finditer(text)]
        for start, end, info in source.scan.fences:
            if match := _FENCE.match(info):
                found.append(Inclusion(start, end, match[1] or match[2]))
        for match in _IN_TEX.finditer(text):
            found += _named(match, *match.span(), macros)
        yield from sorted(found, key=lambda inclusion: inclusion.start)
        return
    pending = source.definitions[::-1]
    for word in _WORD.finditer(text + r"\\"):  # the last word takes in the definitions that are left
        while pending and pending[-1].start < word.start():
            if (definition := pending.pop()).macro:
                macros[definition.name] = definition.macro
        if match := _IN_TEX.match(text, word.start()):
            yield from _named(match, *match.span(), macros)
        elif (macro := macros.get(word[0])) and _IN_TEX.search(macro.body, 0, 2000):
            body, end = _call(text, word.end(), macro)
            for match in _IN_TEX.finditer(body):
                yield from _named(match, word.start(), end, macros)


def root_named_in(source: Source) -> Inclusion | None:
    """The file that `% !TEX root = …` or `\\documentclass[…]{subfiles}` names."""
    match = _ROOT.search(source.text) if source.is_tex else None
    return Inclusion(*match.span(), (match[1] or match[2]).strip().strip('"')) if match else None
