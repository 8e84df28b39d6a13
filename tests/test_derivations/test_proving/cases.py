"""The theorems that the tests and the benchmark share. All are model-written."""

import json
from pathlib import Path

HERE = Path(__file__).parent
KEYWORDS = "given", "shapes", "positive", "symmetric", "spd", "diagonal", "random"
CLAIMS = json.loads((HERE / "claims.json").read_text(encoding="utf-8"))
EXPRESSIONS = json.loads((HERE / "simplify.json").read_text(encoding="utf-8"))


def keywords(case):
    return {name: case[name] for name in KEYWORDS if name in case}


def parsed(line):
    """`claim | given & given | X=n,d y=n positive:a,b` as a case."""
    claim, givens, words = (part.strip() for part in line.split("|"))
    case = {"name": claim, "claim": claim, "given": [x.strip() for x in givens.split("&") if x], "shapes": {}}
    for word in words.split():
        name, sign, values = word.partition("=" if "=" in word else ":")
        (case["shapes"] if sign == "=" else case)[name] = [value for value in values.split(",") if value]
    return case


def _lines(name):
    return (HERE / name).read_text(encoding="utf-8").splitlines()[1:]


THEOREMS = [parsed(line) for line in _lines("theorems.txt")]
EDGES = [parsed(line.partition("|")[2]) | {"verdict": line.split()[0]} for line in _lines("edges.txt")]
