"""Files and folders as documents: each root file, with all that it brings in, in reading order."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from derivations.errors import DerivationError
from derivations.reading.documents.inclusions import Inclusion, inclusions_in, root_named_in
from derivations.reading.documents.sources import (
    DOCUMENT_SUFFIXES,
    PACKAGE_SUFFIXES,
    TEX_SUFFIXES,
    Piece,
    Place,
    Skipped,
    Source,
    sources_of,
    text_of,
)
from derivations.reading.latex.tokens import Macro

MOST_READINGS = 20  # of one file in one document
DEEPEST_INCLUSION = 50

_BODY = re.compile(r"\\begin\s*\{document\}")
# A folder with one of these names, or with such a file in it, was made by a tool.
_GENERATED = frozenset({"node_modules", "_site", "_book", "_build", "_freeze", "_extensions", "renv"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_OUTSIDE = "lies outside the project's folder; name a wider one with --root"


@dataclass
class Project:
    """One document. Steps are reported for `files`; the rest of it is their context."""

    name: str
    pieces: list[Piece] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    files: dict[str, None] = field(default_factory=dict)  # in reading order


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Library:
    """Files, each read once and known by one name."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self.sources: dict[Path, list[Source]] = {}

    def read(self, file: str, is_tex: bool = False) -> list[Source]:
        real = _real(Path(file))
        if real not in self.sources:
            self.sources[real] = sources_of(text_of(Path(file), self._encoding), file, is_tex)
        return self.sources[real]


class _Reader:
    """Follows the inclusions from one root file, and never leaves `folder`."""

    def __init__(self, library: Library, name: str, folder: Path | None) -> None:
        self.project, self.folder = Project(name), folder
        self.parents: dict[str, set[str]] = {}  # each file that was read, with those that led to it
        self._library, self._macros = library, dict[str, Macro]()
        self._readings = Counter[str]()
        self._open: list[str] = []
        self._is_in_preamble = False

    def take_macros(self, file: str) -> None:
        """From a file that the user named, which may bring in its own neighbours."""
        folder, here = self.folder, _real(Path(file)).parent
        self.folder = folder if folder and here.is_relative_to(folder) else here
        self.follow(self._library.read(file, is_tex=True), [Path(file).parent], only_macros=True)
        self.folder = folder

    def follow(
        self, sources: list[Source], bases: list[Path], only_macros: bool = False, start: int = 0
    ) -> None:
        file = sources[0].file
        self._readings[file] += 1
        self._open.append(file)
        if not only_macros:
            self.parents.setdefault(file, set()).update(self._open)
        for source in sources:
            position, body = start, _BODY.search(source.visible)
            for inclusion in inclusions_in(source, self._macros):
                if inclusion.start >= start:
                    self.project.pieces.append(
                        Piece(source, position, max(position, inclusion.start), only_macros)
                    )
                    position, outer = max(position, inclusion.end), self._is_in_preamble
                    self._is_in_preamble = inclusion.start < body.start() if body else outer
                    self._include(source, inclusion, bases, only_macros)
                    self._is_in_preamble = outer
            self.project.pieces.append(Piece(source, position, len(source.text), only_macros))
        self._open.pop()

    def _include(self, source: Source, inclusion: Inclusion, bases: list[Path], only_macros: bool) -> None:
        is_package = inclusion.kind == "package"
        try:
            if not (found := self._find(source, inclusion, bases)):
                return
            sources = self._library.read(found, source.is_tex)
            file = sources[0].file
            if is_package and self._readings[file]:
                return
            if file in self._open:
                raise DerivationError("it brings in itself")
            if self._readings[file] >= MOST_READINGS:
                raise DerivationError(f"it was read {MOST_READINGS} times already")
            if len(self._open) >= DEEPEST_INCLUSION:
                raise DerivationError(f"files nest more than {DEEPEST_INCLUSION} deep")
        except (ValueError, OSError) as error:
            may_hold_steps = not (is_package or only_macros or self._is_in_preamble)
            reason = f"{inclusion.name} was not read: {error}"
            self.project.skipped.append(Skipped(source.place(inclusion.start), reason, may_hold_steps))
            return
        body = _BODY.search(sources[0].visible) if inclusion.kind == "document" else None
        if body and not root_named_in(sources[0]):
            body = None  # it has macros of its own
        if inclusion.kind == "document" or inclusion.folder:
            bases = [Path(found).parent, *bases]
        self.follow(sources, bases, only_macros or is_package, body.start() if body else 0)

    def _find(self, source: Source, inclusion: Inclusion, bases: list[Path]) -> str | None:
        """As TeX does: from the root file's folder, with .tex added first. None for an installed package."""
        name, is_package = inclusion.name, inclusion.kind == "package"
        if self.folder is None:
            if is_package:
                return None
            raise DerivationError("a text has no folder; name one with --root")
        if name.startswith("/") and not source.is_tex:  # Quarto counts from the top of the project
            name, bases = name.lstrip("/"), [*bases, *bases[-1].absolute().parents]
        names = [name] if is_package or name.endswith(".tex") else [name + ".tex", name]
        paths = [base / each for base in [*bases, Path(source.file).parent] for each in names]
        inside = [path for path in paths if _real(path).is_relative_to(self.folder)]
        for path in inside:
            if path.is_file():
                short = os.path.normpath(path)
                return short if _real(Path(short)) == _real(path) else str(path)
        if paths[0] not in inside:
            raise DerivationError(f"it {_OUTSIDE}")
        if is_package or source.file.endswith(PACKAGE_SUFFIXES):
            return None
        raise DerivationError("there is no such file")


def _documents_in(folder: str, skipped: list[Skipped]) -> Iterator[str]:
    def skip(error: OSError) -> None:
        skipped.append(Skipped(Place(error.filename, 1, 1, None), f"not read: {error.strerror}"))

    for here, folders, files in os.walk(folder, onerror=skip):
        if here != folder and _ENVIRONMENT_MARKS & {*folders, *files}:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _GENERATED)
        links = [name for name in folders if os.path.islink(os.path.join(here, name))]
        documents = [name for name in files if name.lower().endswith(DOCUMENT_SUFFIXES)]
        yield from (str(Path(here, name)) for name in sorted(documents + links) if name[0] != ".")


class Projects:
    """The documents in what a user names. `root`, if given, is the folder that may be read."""

    def __init__(
        self, encoding: str | None, macros: Iterable[str], root: str | os.PathLike[str] | None
    ) -> None:
        if root is not None and not os.path.isdir(root):
            raise DerivationError(f"the project's folder {root} is not a folder")
        self.library, self._macros = Library(encoding), list(macros)
        self._root = None if root is None else Path(root)
        self.skipped: list[Skipped] = []

    def of_text(self, text: str, file: str) -> Project:
        """A text brings in files only where `root` is given."""
        reader = self._reader(file, self._root and _real(self._root))
        reader.follow(sources_of(text, file), [self._root or Path()])
        reader.project.files = dict.fromkeys(reader.parents)
        return reader.project

    def of_paths(self, paths: Iterable[str]) -> list[Project]:
        wanted = dict(self._files(paths))
        # Files that are likely to bring in others go first, so that few are followed in vain.
        wholes = {file: Path(file).parent for file in wanted if self._is_whole(file)}
        readers: dict[str, _Reader] = {}
        home: dict[str, _Reader] = {}
        for file in wholes | wanted:
            if file not in home:
                readers[file] = reader = self._read_with_root(file, wanted[file], wholes)
                home |= dict.fromkeys(reader.parents, reader)
        projects, needed = [], {home[file] for file in wanted}
        for file in wanted:
            if file in readers and (readers[file] in needed or file in wholes):
                project, parents = readers[file].project, readers[file].parents
                project.files = {name: None for name in parents if wanted.keys() & parents[name]}
                while project.pieces[-1].source.file not in project.files:
                    project.pieces.pop()
                project.name = next(iter(project.files))
                project.skipped = [
                    each
                    for each in project.skipped
                    if each.place.file in project.files or not each.may_hold_steps
                ]
                projects.append(project)
        return projects

    def _files(self, paths: Iterable[str]) -> Iterator[tuple[str, Path]]:
        """Each file with its project's folder. One that was only found in a folder may be skipped."""
        for path in paths:
            if not os.path.isdir(path):
                yield self.library.read(path)[0].file, _real(self._root or Path(path).parent)
                continue
            folder = _real(self._root or Path(path))
            for file in _documents_in(path, self.skipped):
                try:
                    if not any(map(_real(Path(file)).is_relative_to, (folder, _real(Path(path))))):
                        raise DerivationError(f"it {_OUTSIDE}")
                    if not os.path.isfile(file):
                        raise DerivationError("it is a link to a folder, or to no file")
                    yield self.library.read(file)[0].file, folder
                except (ValueError, OSError) as error:
                    self.skipped.append(Skipped(Place(file, 1, 1, None), f"not read: {error}"))

    def _is_whole(self, file: str) -> bool:
        source = self.library.read(file)[0]
        return source.is_tex and r"\documentclass" in source.visible and not root_named_in(source)

    def _reader(self, name: str, folder: Path | None) -> _Reader:
        reader = _Reader(self.library, name, folder)
        for file in self._macros:
            reader.take_macros(file)
        return reader

    def _read(self, file: str, folder: Path, preamble: str | None = None) -> _Reader:
        reader = self._reader(file, folder)
        if preamble:
            reader.follow(self.library.read(preamble), [Path(preamble).parent], only_macros=True)
            _keep_preamble(reader.project)
        reader.follow(self.library.read(file), [Path(preamble or file).parent])
        return reader

    def _read_with_root(self, file: str, folder: Path, wholes: dict[str, Path]) -> _Reader:
        source = self.library.read(file)[0]
        named = root_named_in(source)
        if not named:
            # A chapter that no root brings in just now still uses the macros of the one root above it.
            above = set(Path(file).parents if source.is_tex and file not in wholes else ())
            roots = [whole for whole, place in wholes.items() if place in above]
            return self._read(file, folder, roots[0] if len(roots) == 1 else None)
        name = named.name if named.name.lower().endswith(TEX_SUFFIXES) else named.name + ".tex"
        root = os.path.normpath(Path(file).parent / name.replace("\\", "/"))
        real = _real(Path(root))
        is_inside = real.is_relative_to(folder)
        try:
            if not is_inside and (self._root or not folder.is_relative_to(real.parent)):
                raise DerivationError(f"it {_OUTSIDE}")
            if not real.is_file():
                raise DerivationError("there is no such file")
            # A root above the file widens the project's folder only if it, in turn, names the file.
            text = self.library.read(root)[0].text
            reader = self._read(root, folder if is_inside else real.parent)
            if file in reader.parents:
                return reader
            if not is_inside and not re.search(rf"/{re.escape(Path(file).stem)}(?:\.tex)?\}}", text):
                raise DerivationError(f"it does not bring in this file, and {_OUTSIDE}")
            return self._read(file, folder if is_inside else real.parent, root)
        except (ValueError, OSError) as error:
            reader = self._read(file, folder)
            reason = f"the root file {named.name} was not read: {error}"
            reader.project.skipped.append(Skipped(source.place(named.start), reason, False))
            return reader


def _keep_preamble(project: Project) -> None:
    for at, piece in enumerate(project.pieces):
        if body := _BODY.search(piece.source.visible, piece.start, piece.end):
            project.pieces[at:] = [piece._replace(end=body.start())]
            break
    kept = {piece.source.file: piece.source.place(piece.end) for piece in project.pieces}
    project.skipped = [
        each
        for each in project.skipped
        if each.place.file in kept and each.place[1:3] <= kept[each.place.file][1:3]
    ]
