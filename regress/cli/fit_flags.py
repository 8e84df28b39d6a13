"""Which flags of `regress fit` go together. They are checked before the file is opened."""

from collections.abc import Mapping, Sequence
from typing import Any

from regress.errors import InputError
from regress.output import check_outputs

_DESCENT = ("degree", "batch_size", "learning_rate", "epochs", "seed")
FOLDING = ("folds", "seed")
FLAGS = {
    "ols": ("degree", "factorization", "covariance"),
    "ridge": ("degree", "standardize", "alpha"),
    "lasso": ("degree", "standardize", "alpha", "budget", "folds", "seed"),
    "elastic-net": ("degree", "standardize", "alpha", "l1_ratio", "folds", "seed"),
    "stagewise": ("degree", "standardize", "step", "iterations"),
    "lwlr": ("bandwidth", "standardize"),
    "gradient-descent": _DESCENT,
    "sgd": _DESCENT,
    "newton": ("degree",),
    "lbfgs": ("degree",),
}
PENALISED = ("ridge", "lasso", "elastic-net")
# These need only passes over the rows; the others pick rows at will.
STREAMING = ("ols", *PENALISED)
_PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
PREDICTION_FORMATS = {".csv": ",", ".tsv": "\t", ".txt": "\t", "": ","}


def check_flags(options: dict[str, Any]) -> None:
    out, plot = options["out"], options["plot"]
    if out and not options["predict"]:
        raise InputError("--out is where predictions go, so it needs --predict FILE")
    check_outputs(filter(None, [out, plot]), filter(None, [options["file"], options["predict"]]))
    if out and out.suffix.lower() not in PREDICTION_FORMATS:
        raise InputError(f"predictions are written as .csv or .tsv, not {out.suffix}")
    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"--plot needs a name that ends in {', '.join(_PLOT_FORMATS)}, not {plot.name!r}")
    for flag in ("interval", "level", "diagnostics"):
        if options[flag] and options["methods"] != ["ols"]:
            raise InputError(f"--{flag} is for --method ols, not {','.join(options['methods'])}")
    if options["interval"] and not options["predict"]:
        raise InputError("--interval is for predictions, so it needs --predict FILE")
    if options["scheduler"] and (method := ",".join(options["methods"])) not in STREAMING:
        raise InputError(f"--scheduler is for --method {' or '.join(STREAMING)}, not {method}")


def solver_keywords(methods: Sequence[str], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The solver flags that were given, for each method. One that all would ignore is an error."""
    given = {name: options[name] for names in FLAGS.values() for name in names if options[name] is not None}
    if len(methods) > 1:
        given = {name: value for name, value in given.items() if name not in FOLDING}
    for name in given:
        if not any(name in FLAGS[method] for method in methods):
            takers = " or ".join(other for other, names in FLAGS.items() if name in names)
            raise InputError(f"--{name.replace('_', '-')} is for --method {takers}, not {','.join(methods)}")
    if "budget" in given and "alpha" in given:
        raise InputError("give --alpha or --budget, not both")
    if len(methods) == 1 and is_penalty_given(given) and given.keys() & FOLDING:
        raise InputError("--folds and --seed are for choosing the penalty, but it is given")
    return {method: {name: given[name] for name in given if name in FLAGS[method]} for method in methods}


def is_penalty_given(keywords: Mapping[str, Any]) -> bool:
    return "budget" in keywords or len(keywords.get("alpha", ())) == 1 == len(keywords.get("l1_ratio", [0.5]))
