"""Finds what "module:name" or "file.py:name" stands for."""

import os
import sys
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from regress.errors import InputError


def load(target: str) -> Any:
    module, _, name = target.rpartition(":")
    if not module or not name:
        raise InputError(f"name the solver as module:function or file.py:function, not {target!r}")
    if module.endswith(".py") and not Path(module).is_file():
        raise InputError(f"there is no file {module}")
    try:
        if module.endswith(".py"):
            return reduce(getattr, name.split("."), _run(Path(module)))
        sys.path.insert(0, os.getcwd())
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from None


def _run(path: Path) -> ModuleType:
    # Its neighbours come last, or one submission called random.py would break all the others.
    sys.path += [str(path.resolve().parent), os.getcwd()]
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "_solver"
    spec = spec_from_file_location("_solver" if name in sys.stdlib_module_names else name, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
