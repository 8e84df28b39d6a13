"""Runs with equal settings get equal problems, so tests share them and their exact answers."""

from itertools import tee

from regress.verify.api import task
from regress.verify.engine import run as engine
from regress.verify.engine.bench import Bench, Trial
from regress.verify.engine.calibrate import calibrated
from regress.verify.engine.checks import checks_for
from regress.verify.engine.sweep import sweep, usual_examples
from regress.verify.subjects.calling import InProcess

SWEPT = {}


def shared_sweep(bench, *settings):
    key = repr((bench.kind.script(), bench.claims, bench.inputs, settings))
    SWEPT[key], trials = tee(SWEPT.get(key) or sweep(bench, *settings))
    return (Trial(bench, trial.problem, trial.judge) for trial in trials)


def sweep_shows_a_fault(solver, problem, given, seed=0):
    """The start of a default run, up to the first fault."""
    given = dict(given)
    kind, claims, inputs = task(problem, given.pop("part", "solution"), given.pop("inputs", None), given)
    bench = calibrated(Bench(InProcess(solver, kind.call, claims.weights), kind, claims, inputs))
    tally, examples = engine.Tally(bench, checks_for(bench)), usual_examples(bench)
    if any(map(tally.look, shared_sweep(bench, seed, examples, examples - int(engine.SEARCHED * examples)))):
        return True
    tally.look_at_own_trials()
    return bool(tally.found)
