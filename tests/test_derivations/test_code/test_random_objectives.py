"""Objectives drawn from the grammar: derivative, proof and code against independent evaluation."""

import numpy as np
from hypothesis import HealthCheck, assume, given, settings

from derivations import derive
from derivations.errors import TooLarge
from tests.test_derivations.test_code.grammar import DEFINITE, keywords, objectives
from tests.test_derivations.test_code.running import check, loaded, usual_point


def evaluator(drawn):
    def objective(point):
        columns = {name: np.reshape(x, (np.size(x), 1)) if np.ndim(x) < 2 else x for name, x in point.items()}
        return drawn.value(columns)[0, 0]

    return objective


@settings(
    max_examples=50, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(objectives)
def test_a_random_objective_is_derived_and_coded_rightly(case):
    drawn, wrt = case
    point = usual_point(drawn)
    assume(abs(evaluator(drawn)(point)) < 1e6)
    try:
        derivation = derive(drawn.text, wrt, **keywords(drawn))
    except TooLarge:
        assume(False)
    assert {str(step.verdict) for step in derivation.steps} <= {"proved", "tested", "assumed"}
    check(loaded(derivation.to_python()), evaluator(drawn), point, wrt, wrt in DEFINITE)
