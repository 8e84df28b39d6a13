"""Running generated modules, and checking them against a function that computes the objective."""

import inspect
from types import SimpleNamespace

import numpy as np
from flint import fmpq, fmpq_mat

from derivations import derive
from derivations.kernel.evaluation.evaluate import Point, evaluate
from derivations.names import python_name
from derivations.terms.traversal import symbols
from tests.test_derivations.test_code.grammar import SIZES, keywords

STEP = 1e-30


def loaded(source):
    namespace = {}
    exec(compile(source, "<generated>", "exec"), namespace)
    return SimpleNamespace(**namespace)


def generated(objective, wrt="theta", **changes):
    return loaded(usual(objective, wrt, **changes).to_python())


def call(function, values):
    """With the arguments that it names, which must come back untouched and apart from the result."""
    named = {python_name(name): value for name, value in values.items()}
    arguments = {name: np.copy(named[name])[()] for name in inspect.signature(function).parameters}
    result = function(**arguments)
    for name, value in arguments.items():
        assert np.array_equal(value, named[name])
        assert not np.shares_memory(value, result)
    assert np.ndim(result) == 0 or result.flags.writeable
    return result


def sample(rng, sizes, shapes, positive=(), symmetric=(), spd=()):
    point = {}
    for name, shape in shapes.items():
        value = 0.6 * rng.standard_normal([sizes.get(dim, dim) for dim in shape])
        if name in spd:
            value = value @ value.T / len(value) + 0.7 * np.eye(len(value))
        elif name in symmetric:
            value = value + value.T
        point[name] = np.abs(value) + 0.3 if name in positive else value
    return point


def complex_step(function, point, name):
    """The derivative by each entry of a symbol; those axes come first."""
    start = np.asarray(point[name])
    steps = np.eye(start.size).reshape(-1, *start.shape)
    rates = [np.imag(function(point | {name: start + STEP * 1j * step})) / STEP for step in steps]
    return np.reshape(rates, start.shape + np.shape(rates[0]))


def assert_close(got, expected, tolerance=1e-8):
    assert np.shape(got) == np.shape(expected)
    assert np.max(np.abs(got - expected)) <= tolerance * (1 + np.max(np.abs(expected)))


def check(code, objective, point, wrt, symmetric=False):
    """Compare every function of the module with `objective`. Says whether `solve` gave an answer."""

    def gradient(at):
        found = complex_step(objective, at, wrt)
        return (found + found.T) / 2 if symmetric else found

    assert_close(call(code.objective, point), objective(point))
    assert_close(call(code.gradient, point), gradient(point))
    stepped = complex_step(lambda at: call(code.objective, at), point, wrt)
    assert_close((stepped + stepped.T) / 2 if symmetric else stepped, gradient(point))
    assert hasattr(code, "hessian") == (np.ndim(point[wrt]) < 2)
    if hasattr(code, "hessian"):  # by now the gradient can serve as a reference
        assert_close(call(code.hessian, point), complex_step(lambda at: call(code.gradient, at), point, wrt))
    if not hasattr(code, "solve"):
        return False
    try:
        solution = call(code.solve, {name: value for name, value in point.items() if name != wrt})
    except np.linalg.LinAlgError:
        return False
    assert np.shape(solution) == np.shape(point[wrt])
    # The gradient there is next to nothing beside the gradient a little way off.
    nearby = solution + 0.01 * (1 + np.max(np.abs(solution))) * point[wrt]
    residual, scale = (np.max(np.abs(gradient(point | {wrt: x}))) for x in (solution, nearby))
    assert residual <= 1e-5 * scale + 1e-12
    return True


def exact(expr, point, sizes):
    """The kernel's value of an expression, in rationals or 256-bit balls, rounded to floats."""
    values = {
        x: fmpq_mat(
            *(sizes.get(dim, dim) for dim in x.shape),
            [fmpq(*float(v).as_integer_ratio()) for v in np.ravel(point[x.name])],
        )
        for x in symbols(expr)
    }
    entries = np.array([float(entry) for entry in evaluate(expr, Point(sizes, values)).entries()])
    return entries.reshape([sizes.get(dim, dim) for dim in expr.shape if dim != 1])


def usual(objective, wrt="theta", **changes):
    """The derivation, with the shapes and traits that the grammar gives to these names."""
    return derive(objective, wrt, **keywords(objective) | changes)


def usual_point(objective, sizes=SIZES):
    return sizes | sample(np.random.default_rng(0), sizes, **keywords(objective))
