"""`prove`, on the shared claims and their false twins, and on inputs that are meant to be too much."""

import statistics
import time
from contextlib import suppress

from derivations import prove
from tests.benchmarks.harness import Limit
from tests.test_derivations.test_proving.cases import CLAIMS, EDGES, THEOREMS, keywords, parsed

HEAVY = [
    "(A + B + C + D)^30 = (D + C + B + A)^30 | | A=n,n B=n,n C=n,n D=n,n",
    "(a + b + c + d + f + g)^60 >= -1 | | a= b= c= d= f= g=",
    "E((x'*A*x)^8) >= E(x'*A*x)^8 | x ~ N(mu, S) | x=d",
    "A*B*A*B = B*A*B*A | A*B*A = B*A*B & A*A*B = B*C*A & C*C = A*B | A=n,n B=n,n C=n,n",
    "det(A + B + C)^2 <= det(A*A' + B*B' + C*C')*3^n | | A=n,n B=n,n C=n,n",
    "tr(sqrtm(A + B)) <= tr(sqrtm(A)) + tr(sqrtm(B)) | | A=n,n B=n,n spd:A,B",
    "kron(A, kron(A, kron(A, A)))*kron(B, kron(B, kron(B, B))) = 0 | A*B = 0 | A=n,n B=n,n",
    "tr(P) <= 30 | P*P = P | P=100,100",
    "X*inv(X'*X)*X' = I | | X=1000000,50",
    "psd(X*X' - X*pinv(X)) | | X=442,10",
]


def _seconds(claim, case):
    start = time.perf_counter()
    with suppress(ValueError):
        prove(claim, **keywords(case)).to_text()
    return time.perf_counter() - start


def cases(smoke):
    count = 2 if smoke else None
    _seconds("psd(inv(X'*X) - inv(X'*X + I))", {"given": ["X'*X*v = v"]})  # imports are not timed
    for key, name in ("claim", "theorems"), ("slip", "false twins"):
        times = [_seconds(case[key], case) for case in CLAIMS[:count]]
        yield Limit(f"prove, median of {len(times)} {name}", lambda x=times: statistics.median(x), 0.1, " s")
    hard = [*THEOREMS, *EDGES, *map(parsed, HEAVY)][:count]
    yield Limit(
        f"prove, slowest of {len(hard)} claims", lambda: max(_seconds(x["claim"], x) for x in hard), 3, " s"
    )
