"""Writing files: an output never overwrites an input, and appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from regress.errors import InputError

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other.

    Call it before long work, so that a slip in a file name costs no time.
    """
    taken = [(Path(path), "an input") for path in inputs]
    for path in map(Path, outputs):
        for other, role in taken:
            if _same_file(path, other):
                raise InputError(f"{path} is also {role}, and would be overwritten; choose another name")
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file")
        if not path.resolve().parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        taken.append((path, "another output"))


@contextmanager
def whole_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that becomes `path` if the block succeeds."""
    check_outputs([path], inputs)
    path = Path(path)
    if path.exists() and not path.is_file():
        yield path  # a pipe or a device such as /dev/stdout must be written to, not replaced
        return
    target = path.resolve()  # a link keeps pointing at the file
    # Beside the target: a rename is atomic only within one file system, and a file takes its permissions
    # from the folder in which it is made.
    scratch = target.with_name(f".regress-{secrets.token_hex(8)}{path.suffix}")
    scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: PathLike, content: str | bytes, inputs: Iterable[PathLike] = ()) -> None:
    """Write bytes, or text as UTF-8, through `whole_file`."""
    with whole_file(path, inputs) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)  # sees through links and case-blind file systems
    return first.resolve() == second.resolve()
