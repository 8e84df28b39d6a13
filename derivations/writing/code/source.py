"""The text around the arithmetic: signatures, docstrings, argument checks and helpers."""

import ast
import re
import textwrap
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from derivations.names import python_name
from derivations.terms import nodes as e
from derivations.terms.sizes import Compound, names_in, replaced
from derivations.writing.code.values import size, size_name
from derivations.writing.text.boxes import columns

LINE = 110
_PROSE = 96
_IMPORTS = {
    "np": "import numpy as np",
    "scipy": "import scipy",
    "NDArray": "from numpy.typing import NDArray",
}


def docstring(paragraphs: Sequence[str]) -> list[str]:
    """Whatever the text holds, it cannot end the string."""
    lines: list[str] = []
    for paragraph in paragraphs:
        if lines:
            lines.append("")
        for line in paragraph.split("\n"):
            safe = "".join(c if c.isprintable() else " " for c in line).replace("\\", "∖").replace('"', "”")
            lines += textwrap.wrap(
                safe, _PROSE if columns(safe) <= len(safe) else _PROSE // 2, break_on_hyphens=False
            )
    return [f'"""{lines[0]}"""'] if len(lines) == 1 else [f'"""{lines[0]}', *lines[1:], '"""']


def signature(
    name: str, symbols: Sequence[e.Symbol], sizes: Sequence[str], shapes: Sequence[e.Shape]
) -> list[str]:
    parameters = [f"{python_name(x.name)}: {'float' if x.is_scalar else 'Array'}" for x in symbols]
    parameters += [f"{python_name(dim)}: int" for dim in sizes]
    types = ", ".join("float" if shape == e.SCALAR else "Array" for shape in shapes)
    end = f") -> tuple[{types}]:" if len(shapes) > 1 else f") -> {types}:"
    line = f"def {name}({', '.join(parameters)}{end}"
    return [line] if len(line) <= LINE else [f"def {name}(", *(f"    {x}," for x in parameters), end]


def with_parts(symbols: Sequence[e.Symbol], used: set[object]) -> set[object]:
    """A size such as p + q that no array has is worked out from its parts, which are then used too."""
    return used.union(*map(names_in, _worked_out(symbols, used)))


def _worked_out(symbols: Sequence[e.Symbol], used: set[object]) -> list[Compound]:
    return sorted(x for x in used if isinstance(x, Compound) and not any(x in s.shape for s in symbols))


def _to_check(symbols: Sequence[e.Symbol], used: set[object]) -> list[e.Symbol]:
    """The symbols that are used, matrices first, and then any that are needed only for a size."""
    checked: list[e.Symbol] = []
    for symbol in sorted(symbols, key=lambda symbol: (symbol not in used, symbol.shape.count(1))):
        unread = used & set(symbol.shape) - {dim for earlier in checked for dim in earlier.shape}
        if symbol in used or unread:
            checked.append(symbol)
    return checked


def argument_checks(symbols: Sequence[e.Symbol], used: set[object]) -> list[str]:
    """Lines that check the symbols that are used, and read the sizes that are used from the arrays."""
    checked = _to_check(symbols, used)
    lines: list[str] = []
    known: set[e.Dim] = set()
    for at, symbol in enumerate(checked):
        name, axes = python_name(symbol.name), [dim for dim in symbol.shape if dim != 1]
        fresh = [dim for dim in axes if dim not in known and not str(dim).isdecimal()]
        expected = ["None" if dim in fresh else size(dim).value.form for dim in axes]
        while expected[-1:] == ["None"]:
            expected.pop()
        square = len(fresh) == 2 and fresh[0] == fresh[1]
        check = "_square" if square else ("_scalar", "_vector", "_matrix")[len(axes)]
        arguments = ", ".join([name, f'"{name}"', *expected])
        lines.append(f"{name} = {check}({arguments})")
        wanted = [
            dim for dim in fresh if dim in used or any(dim in later.shape for later in checked[at + 1 :])
        ]
        if len(set(wanted)) == 2:
            lines.append(f"{size(wanted[0]).value.form}, {size(wanted[1]).value.form} = {name}.shape")
        elif wanted:
            read = f"len({name})" if wanted[0] == axes[0] else f"{name}.shape[1]"
            lines.append(f"{size(wanted[0]).value.form} = {read}")
        known.update(axes)
    for dim in _worked_out(symbols, used):
        formula = str(replaced(dim, python_name)).replace("+", " + ").replace("*", " * ")
        lines.append(f"{size_name(dim)} = {formula}")
    return lines


def _names(tree: ast.AST) -> set[str]:
    """The variables that are read, and the attributes, each with its dot."""
    nodes = list(ast.walk(tree))
    attributes = {f".{node.attr}" for node in nodes if isinstance(node, ast.Attribute)}
    return attributes | {node.id for node in nodes if isinstance(node, ast.Name)}


class _Definition(NamedTuple):
    wanted_by: frozenset[str]  # it is written when all these names are used
    text: str
    names: set[str]


@cache
def _runtime() -> list[_Definition]:
    """The runtime's constants, functions and methods. A class's first piece ends with its constructor."""
    text = files(__package__).joinpath("runtime.py").read_text(encoding="utf-8")
    lines, found = text.splitlines(), []

    def add(wanted_by: list[str], gap: int, first: ast.stmt, last: ast.stmt, names: set[str]) -> None:
        piece = "\n" * gap + "\n".join(lines[first.lineno - 1 : last.end_lineno])
        found.append(_Definition(frozenset(wanted_by), piece, names))

    for node in ast.parse(text).body:
        if isinstance(node, ast.Assign):
            add([ast.unparse(node.targets[0])], 0, node, node, _names(node))
        elif isinstance(node, ast.FunctionDef):
            add([node.name], 2, node, node, _names(node))
        elif isinstance(node, ast.ClassDef):
            constructor, *methods = (x for x in node.body if isinstance(x, ast.FunctionDef))
            add([node.name], 2, node, constructor, _names(constructor).union(*map(_names, node.bases)))
            for method in methods:
                add([node.name, f".{method.name}"], 1, method, method, _names(method))
    return found


def assembled(heading: list[str], functions: list[list[str]]) -> str:
    """The module: its imports and constants, the functions, and then the helpers that they need."""
    fitted = (
        x if columns(x) <= LINE else x + "  # noqa: E501, RUF100"
        for lines in functions
        for x in ("", "", *lines)
    )
    body, runtime = "\n".join(fitted), _runtime()
    tree = ast.parse(body)
    # No symbol's name starts with an underscore, so a symbol is never taken for a helper.
    needed = {name for name in _names(tree) if name == "np" or name[0] in "_."}
    needed |= {"Array"} if re.search(r"(: |-> |\[|, )Array\b", body) else set()
    while more := {name for x in runtime if x.wanted_by <= needed for name in x.names} - needed:
        needed |= more
    definitions = [x.text for x in runtime if x.wanted_by <= needed]
    helpers = [text for text in definitions if text.startswith("\n")]
    ambiguous = re.search(r"\b[lOI](: |(, \w+)? = )", body)
    groups = [
        heading,
        ["# ruff: noqa: E741, RUF100"] if ambiguous else [],
        ["from typing import Any"] if "Any" in needed else [],
        [line for name, line in _IMPORTS.items() if name in needed],
        [text for text in definitions if text not in helpers],
    ]
    return (
        "\n\n".join("\n".join(group) for group in groups if group) + "\n" + "\n".join([body, *helpers]) + "\n"
    )
