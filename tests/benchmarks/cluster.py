"""A fit on a local Dask cluster with worker processes, against dask-ml."""

from functools import partial

import dask.array as da
from dask_ml.linear_model import LinearRegression
from distributed import wait

import regress
from tests.benchmarks.harness import Race, relative_error
from tests.benchmarks.squares import problem
from tests.test_regress.loopback import local_cluster


def cases(smoke):
    n, d = (400, 3) if smoke else (2_000_000, 20)
    X, y, coef = problem(n, d)
    with local_cluster() as cluster, cluster.get_client() as client:

        def spread(array):
            parts = [array[i : i + n // 8] for i in range(0, n, n // 8)]
            pairs = zip(client.scatter(parts, hash=False), parts, strict=True)
            return da.concatenate([da.from_delayed(future, part.shape, part.dtype) for future, part in pairs])

        X, y = spread(X).persist(), spread(y).persist()
        wait([X, y])

        def theirs(solver):
            model = LinearRegression(solver=solver, C=1e30, max_iter=2 if smoke else 100)
            return model.fit(X, y).coef_

        yield Race(
            f"ols {n:,}×{d} on two Dask workers",
            lambda: regress.ols(X, y).coef,
            {f"dask-ml, {solver}": partial(theirs, solver) for solver in ("admm", "lbfgs", "newton")},
            2,
            partial(relative_error, exact=coef),
            good_enough=2e-16,
            repeats=2,
        )
