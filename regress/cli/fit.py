"""`regress fit`: its flags. The work is in `fit_run`, which is imported only when the command runs."""

import os
from pathlib import Path
from typing import Any

import click

METHODS = (
    "ols",
    "ridge",
    "lasso",
    "elastic-net",
    "stagewise",
    "lwlr",
    "gradient-descent",
    "sgd",
    "newton",
    "lbfgs",
)
_OTHER_NAMES = {
    "ridge-cv": "ridge",
    "lasso-cv": "lasso",
    "elastic-net-cv": "elastic-net",
    "elasticnet": "elastic-net",
    "descent": "gradient-descent",
    "gd": "gradient-descent",
}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}
_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(readable=False, path_type=Path)


def _methods(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
    names = [name.strip() for name in value.lower().replace("_", "-").split(",")]
    choice = click.Choice(METHODS)
    return list(
        dict.fromkeys(choice.convert(_OTHER_NAMES.get(name, name), parameter, context) for name in names)
    )


def _numbers(context: click.Context, parameter: click.Parameter, value: str | None) -> list[float] | None:
    if value is None:
        return None
    parts = value.split(",")
    if any(len(part) > 1 and part.isdecimal() and part[0] == "0" for part in parts) or (
        len(parts) == 2 and parts[0] == "0" and parts[1].isdecimal()
    ):
        raise click.BadParameter(f"write decimals with a point; {value!r} would be a list of numbers")
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise click.BadParameter(f"{value!r} is not a number or a list of numbers") from None


def _separator(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    value = _SEPARATORS.get(value, value) if value else value
    if value is not None and (len(value.encode()) != 1 or value in '"\r\n'):
        raise click.BadParameter("give one ASCII character, or tab, or space")
    return value


@click.command("fit", short_help="Fit a model to a CSV, text, Parquet or Excel file.")
@click.argument("file", type=_INPUT)
@click.option("--target", metavar="COLUMN", help="The column to explain.  [default: the last]")
@click.option("--features", metavar="A,B", multiple=True, help="The columns to use.  [default: all others]")
@click.option("--exclude", metavar="A,B", multiple=True, help="Columns to leave out.")
@click.option("--categorical", metavar="A,B", multiple=True, help="Columns to take as categories.")
@click.option(
    "--numeric", metavar="A,B", multiple=True, help="Columns to take as numbers, though stored as text."
)
@click.option("--weights", metavar="COLUMN", help="The column of row weights.")
@click.option(
    "--method",
    "methods",
    default="ols",
    metavar="NAME[,NAME...]",
    callback=_methods,
    help=f"{', '.join(METHODS)}. Of several, the best on held-out rows is fitted.",
)
@click.option("--intercept/--no-intercept", default=True, help="Fit an intercept.  [default: yes]")
@click.option("--degree", type=int, help="Fit the powers 1..degree of each column of numbers.")
@click.option(
    "--standardize",
    is_flag=True,
    default=None,
    help="Penalise, step or measure distance in standard deviations.",
)
@click.option(
    "--alpha",
    "--alphas",
    metavar="A[,B...]",
    callback=_numbers,
    help="The penalty, or several to choose among.  [default: by cross-validation]",
)
@click.option(
    "--l1-ratio",
    metavar="R[,S...]",
    callback=_numbers,
    help="elastic-net: the lasso's share of the penalty, or several to choose among.  [default: 0.5]",
)
@click.option("--budget", type=float, help="lasso: the most that the coefficients' magnitudes may sum to.")
@click.option("--folds", type=int, help="The number of folds of cross-validation.  [default: 5]")
@click.option(
    "--bandwidth",
    "--bandwidths",
    metavar="H[,K...]",
    callback=_numbers,
    help="lwlr: the bandwidth, or several to choose among and to plot.  [default: by cross-validation]",
)
@click.option("--step", type=float, help="stagewise: the size of a step.  [default: scaled to the data]")
@click.option(
    "--iterations", type=int, help="stagewise: the number of steps.  [default: until the fit is best]"
)
@click.option("--batch-size", type=int, help="gradient-descent: rows for each update.  [default: all]")
@click.option("--learning-rate", type=float, help="gradient-descent: a fixed rate.  [default: automatic]")
@click.option("--epochs", type=int, help="gradient-descent: the most passes.  [default: to convergence]")
@click.option("--seed", type=int, help="For the order of mini-batches, and for folds.  [default: 0]")
@click.option(
    "--factorization", type=click.Choice(["auto", "normal", "qr", "svd"]), help="ols: how to solve it."
)
@click.option(
    "--covariance",
    type=click.Choice(["classical", "HC0", "HC1", "HC2", "HC3"], case_sensitive=False),
    metavar="KIND",
    help="ols: the standard errors; HC0 to HC3 allow noise that varies.  [default: classical]",
)
@click.option(
    "--diagnostics/--no-diagnostics",
    default=None,
    help="ols: leverage, Cook's distance and variance inflation.  [default: up to 200,000 rows]",
)
@click.option(
    "--interval",
    type=click.Choice(["prediction", "confidence"]),
    help="ols: add its ends to each prediction.",
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, True, True),
    help="ols: the level of all intervals.  [default: 0.95]",
)
@click.option("--predict", type=_INPUT, help="Predict for this file's rows; columns are matched by name.")
@click.option("--out", "--output", type=_OUTPUT, help="Write the predictions here, not to standard output.")
@click.option("--plot", type=_OUTPUT, help="Draw the fit to a .png, .svg or .pdf file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--separator", metavar="CHAR", callback=_separator, help="One character, tab or space.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option(
    "--encoding", metavar="NAME", help="Such as cp1250, cp1251 or shift_jis, which are not detected."
)
@click.option(
    "--missing", metavar="CELL", multiple=True, help="Such as *** or -999: it marks a missing value."
)
@click.option("--keep-totals", is_flag=True, help="Fit rows that look like totals too.")
@click.option("--header/--no-header", default=None, help="Whether the first row holds the names.")
@click.option("--comments/--no-comments", default=None, help="Whether rows that start with # are skipped.")
@click.option("--skip", type=click.IntRange(0), default=0, metavar="N", help="Pass over the first N lines.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the first with a table]")
@click.option("--stream/--no-stream", default=None, help="Read in pieces.  [default: above 512 MB]")
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster, whose workers can read FILE.")
def command(**options: Any) -> None:
    """Fit a model to the table in FILE: CSV, TSV, whitespace-separated text, Parquet or xlsx.

    The separator, decimal mark, encoding and header are worked out from the file. A COLUMN is a name, in
    any case, or a position counted from 1. Text columns become indicator columns, and rows with missing
    values are counted and dropped.
    """
    # Idle BLAS threads spin for a tenth of a second after each import, on the cores that parse the file.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    from regress.cli.fit_run import run

    run(**options)
