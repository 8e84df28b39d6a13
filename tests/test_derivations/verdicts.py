"""Short ways to ask for a verdict."""

from itertools import islice

from derivations.algebra.deciding import decide
from derivations.algebra.sampling import draws
from derivations.algebra.sampling.model import Model
from derivations.errors import TooLarge
from derivations.kernel.evaluation.values import Undefined
from derivations.kernel.refutation import examine
from derivations.terms.propositions import Statement, against_zero


def judge_sign(expr, strict):
    return decide(against_zero(expr, ">" if strict else "≥"))


def refute(left, right):
    """One evaluation, and no attempt at a proof: True if the two surely differ."""
    if left.shape != right.shape:
        return True
    claim = Statement(left, "=", right)
    for point in islice(draws.general(Model(claim, []), stand_ins=True), 12):
        try:
            if (holds := examine(claim, [], point).holds) is not None:
                return not holds
        except Undefined:
            continue
        except TooLarge:
            break
    return False
