"""What is drawn is what was computed."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import regress
from regress import plots

random = np.random.default_rng(0)
X = random.standard_normal((40, 3))
x = X[:, 0]
y = 1 + X @ [2, -1, 0] + 0.2 * random.standard_normal(40)


def line(figure, index=0, panel=0):
    return np.array(figure.axes[panel].lines[index].get_data(), float)


def test_the_fitted_line_ignores_a_constant_column():
    ones = np.column_stack([np.ones(40), x])
    fit = regress.ols(ones, y, intercept=False)
    figure = plots.fitted(fit, ones, y)
    across, up = line(figure)
    np.testing.assert_allclose(up, fit.coef[0] + fit.coef[1] * across)
    np.testing.assert_array_equal(figure.axes[0].collections[0].get_offsets(), np.column_stack([x, y]))


def test_local_fits_have_a_panel_for_each_bandwidth():
    figure = plots.local_fits(x, y, [2, 0.3])
    for panel, bandwidth in enumerate([2, 0.3]):
        across, up = line(figure, panel=panel)
        np.testing.assert_allclose(up, regress.lwlr(x, y, across, bandwidth))
    overview = plots.overview(regress.local_fit(x, y, bandwidths=[2, 0.3]), x, y, bandwidths=[2, 0.3])
    for panel in (0, 1):
        np.testing.assert_allclose(line(overview, panel=panel), line(figure, panel=panel))


def test_residuals_on_the_users_axes():
    fit, figure = regress.ols(X, y), Figure()
    assert plots.residuals(fit, X, y, ax=figure.add_subplot()) is figure
    np.testing.assert_allclose(figure.axes[0].collections[0].get_offsets().sum(axis=1), y)


@pytest.mark.parametrize("solver", ["ridge_path", "lasso_path", "stagewise"])
def test_paths(solver):
    path = getattr(regress, solver)(X, y)
    across, up = line(plots.path(path), 1)
    points = np.arange(1, 201) if path.alphas is None else path.alphas
    np.testing.assert_allclose(np.interp(points, across, up), path.coefs[:, 1])


@pytest.mark.parametrize("solver", ["ridge_cv", "lasso_cv", "local_fit"])
def test_the_mark_is_at_the_lowest_error(solver):
    figure = plots.cross_validation(getattr(regress, solver)(X, y))
    across, up = line(figure)
    assert line(figure, 1)[0, 0] == across[np.argmin(up)]


def test_descent_goes_from_zero_to_the_minimum():
    weights = np.arange(1.0, 41)
    fit = regress.gradient_descent(x, y, learning_rate=0.5, weights=weights)
    best = regress.ols(x, y, weights=weights)
    figure = plots.descent(fit, x, y, weights=weights)
    np.testing.assert_allclose(line(figure).T[[0, -1]], [[0, 0], [best.intercept, *best.coef]], rtol=1e-6)
    np.testing.assert_allclose(line(figure, 2).ravel(), [best.intercept, *best.coef])
    np.testing.assert_array_equal(line(plots.loss(fit))[1], fit.loss_history)


def test_names_are_drawn_as_they_are():
    frame = pd.DataFrame(X, columns=["_hidden", r"$\nonsense{$", "c"])
    path = regress.ridge_path(frame, y)
    figure = plots.overview(path[0], frame, pd.Series(y, name="$ a_ $"), path=path)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.axes[2].get_legend().get_texts()] == list(frame.columns)
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "draw", [plots.loss, plots.cross_validation, plots.path, lambda f: plots.descent(f, x, y)]
)
def test_a_fit_that_lacks_the_data_is_told_what_would_do(draw):
    with pytest.raises(regress.InputError, match="this needs"):
        draw(regress.ols(x, y))


def test_wild_errors_do_not_flatten_the_cross_validation_curve():
    curve = {"bandwidths": np.array([0.1, 1, 10]), "errors": np.array([90, 4.4, 5])}
    figure = plots.cross_validation(replace(regress.local_fit(x, y, 1.0), **curve))
    low, high = figure.axes[0].get_ylim()
    assert 4 < low < 4.4 < 5 < high < 7


def test_qq_and_leverage_name_the_worst_rows():
    frame, spoilt = pd.DataFrame(X).rename(index="r{}".format), y + 5 * (np.arange(40) == 17)
    fit = regress.ols(frame, spoilt)
    t = regress.diagnostics(fit, frame, spoilt)
    qq, leverage = plots.overview(fit, frame, spoilt).axes[2:]
    expected = np.column_stack([stats.t.ppf((np.arange(40) + 0.5) / 40, 35), np.sort(t.studentized)])
    np.testing.assert_allclose(qq.collections[0].get_offsets(), expected, atol=1e-12)
    assert [ax.get_legend().get_texts()[0].get_text() for ax in (qq, leverage)] == ["r17", "r17"]
    assert leverage.collections[1].get_offsets().tolist() == [[t.leverage[17], t.studentized[17]]]

    h, external = leverage.lines[1].get_xydata()[-1]
    internal = external**2 * 36 / (35 + external**2)
    assert internal * h / (4 * (1 - h)) == pytest.approx(0.5)
    assert len(plots.overview(fit, frame[:20], spoilt[:20]).axes) == 2
