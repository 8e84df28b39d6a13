"""The wording in the reader's language. English is the key, as in gettext."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def _catalogue(language: str) -> dict[str, str]:
    return tomllib.loads(files("derivations").joinpath(f"{language}.toml").read_text(encoding="utf-8"))


def translate(english: str, language: str) -> str:
    return english if language == "en" else _catalogue(language).get(english, english)
