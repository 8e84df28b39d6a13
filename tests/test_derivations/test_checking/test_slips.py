"""Each kind of slip is reported once, at its line, and its lookalikes are left alone."""

import re

import pytest

from derivations.checking import check

SLIP = re.compile("«(.*?)¦(.*?)»")  # what is right, and the slip
SQUARES = r"$$J(w) = \|y - Xw\|^2$$"
RIDGE = r"$$J(w) = \|y - Xw\|^2 + \lambda\|w\|^2$$"
NORMAL = r"$$(X^TX + \lambda I)w = X^Ty$$"
OLS = r"$$w = (X^TX)^{-1}X^Ty$$"
DENSITY = r"$$L(\mu) = \prod_{i=1}^n \frac{1}{\sqrt{2\pi}\sigma} e^{-(x_i - \mu)^2/(2\sigma^2)}$$"
SLIPS = {
    "an inverse": [SQUARES, r"$$w = (X^TX)«^{-1}¦»X^Ty$$"],
    "a count that only a limit names": [
        r"$$\sum_{i=1}^n (x_i - a) = \sum_{i=1}^n x_i - «n¦» a$$",
    ],
    "a fraction": [
        r"$$w\sum_{i=1}^n x_i^2 = \sum_{i=1}^n x_iy_i$$",
        r"$$w = «\frac{\sum_i x_iy_i}{\sum_i x_i^2}¦\frac{\sum_i x_i^2}{\sum_i x_iy_i}»$$",
    ],
    "a factor at the wrong end": [
        r"$X \in \mathbb{R}^{n \times d}$, $Y \in \mathbb{R}^{n \times k}$, $W \in \mathbb{R}^{d \times k}$",
        r"$$X^TXW = X^TY$$",
        r"$$\hat W = «(X^TX)^{-1}X^TY¦X^TY(X^TX)^{-1}»$$",
    ],
    "a Hessian": [SQUARES, r"$$\nabla^2 J(w) = 2«X^TX¦XX^T»$$"],
    "a gradient set to zero": [SQUARES, r"$$\nabla J = -«2¦»X^T(y - Xw) = 0$$"],
    "the penalty of a gradient": [RIDGE, r"$$\nabla J = 2X^T(Xw - y) «+ 2\lambda w¦»$$"],
    "a penalty that was just added": [SQUARES, RIDGE, r"$$\nabla J = 2X^T(Xw - y) «+ 2\lambda w¦»$$"],
    "the penalty of a solution": [
        SQUARES,
        OLS,
        RIDGE,
        NORMAL,
        "所以",
        r"$$w = (X^TX «+ \lambda I¦»)^{-1}X^Ty$$",
    ],
    "the term of a prior": [
        r"$$J(w) = \frac{1}{2\sigma^2}\|y - Xw\|^2 + \frac{1}{2\tau^2}w^Tw$$",
        r"$$\nabla J = \frac{1}{\sigma^2}X^T(Xw - y) «+ \frac{1}{\tau^2}w¦»$$",
    ],
    "the variable of a gradient": [SQUARES, r"$$\nabla J = «2X^TXw¦» - 2X^Ty$$"],
    "a penalty called alpha": [
        r"$$X^TXw + \alpha w - X^Ty = 0$$",
        r"$$(X^TX «+ \alpha I¦»)w = X^Ty$$",
        r"$$w = (X^TX + \alpha I)^{-1}X^Ty$$",
    ],
    "a weight": [r"$$X^TW(y - X\beta) = 0$$", "which gives", r"$$X^TWX\beta = X^T«W¦ »y$$"],
    "an expansion": [RIDGE, "Expanding,", r"$$J(w) = y^Ty «- 2y^TXw¦» + w^TX^TXw + \lambda w^Tw$$"],
    "a term of a score": [
        r"$$\ell(\sigma) = -n\log(\sqrt{2\pi}\sigma) - \frac{1}{2\sigma^2}\|y - Xw\|^2$$",
        r"$$\frac{\partial\ell}{\partial\sigma} = «-\frac{n}{\sigma} +¦» \frac{1}{\sigma^3}\|y - Xw\|^2$$",
    ],
    "a term that is no constant": [
        RIDGE[:-2] + r" = w^TX^TXw - 2y^TXw + y^Ty + \lambda w^Tw$$",
        "No constant is dropped.",
        r"$$= w^T(X^TX + \lambda I)w «- 2y^TXw¦» + y^Ty$$",
    ],
    "a log-likelihood": [
        DENSITY,
        r"$$\ell(\mu) = -n\log(\sqrt{2\pi}\sigma) - \frac{1}{«2¦»\sigma^2}\sum_{i=1}^n (x_i - \mu)^2$$",
    ],
    "a name explained below": [
        r"$$\|y - Xw\|^2 + w^Tw = 2E(w) «+¦-» w^Tw$$",
        "where",
        r"$$E(w) = \frac12\|y - Xw\|^2$$",
    ],
    "a mean put in": [
        r"$$\sum_{i=1}^n (x_i - \mu) = 0$$",
        r"$$\hat\mu = \bar x$$",
        r"$$n\sigma^2 - \sum_{i=1}^n (x_i - \mu)^2 = 0$$",
        r"$$\hat\sigma^2 = \frac1n\sum_{i=1}^n (x_i «-¦+» \bar x)^2$$",
    ],
    "a point added and taken away": [r"$$\|Ax - b\|^2 = \|A(x - \hat x) «+¦-» (A\hat x - b)\|^2$$"],
}
LOOKALIKES = [
    [RIDGE, NORMAL, "With no penalty we get", OLS],
    [RIDGE, NORMAL, r"Setting $\lambda = 0$ gives", OLS],
    [RIDGE, NORMAL, "而普通线性回归的解为", OLS],
    [RIDGE, r"$$w = (X^TX + \lambda I)^{-1}X^Ty$$", OLS],
    [r"$$X^TWXw = X^TWy$$", "With equal weights this gives", r"$$X^TXw = X^Ty$$"],
    [SQUARES, r"$$X^TXw = X^Ty$$", "We add a ridge and get", r"$$w = (X^TX + 0.1I)^{-1}X^Ty$$"],
    [RIDGE, "To simplify, rescale the penalty:", r"$$J(w) = \|y - Xw\|^2 + 2\lambda\|w\|^2$$"],
    [r"$$X^TY\Sigma^{-1} - X^TXB\Sigma^{-1} = 0$$", r"$$X^TY - X^TXB = 0$$"],
    [DENSITY, r"$$\ell(\mu) = n\log\sigma + \frac{1}{2\sigma^2}\sum_{i=1}^n (x_i - \mu)^2$$"],
]


def wrong_lines(text):
    return [step.line for step in check(text, file="notes.md").steps if step.verdict == "wrong"]


@pytest.mark.parametrize("lines", SLIPS.values(), ids=SLIPS)
def test_a_slip_is_reported_at_its_line(lines):
    text = "\n".join(lines)
    assert wrong_lines(SLIP.sub(r"\1", text)) == []
    assert wrong_lines(SLIP.sub(r"\2", text)) == [text.count("\n", 0, text.index("«")) + 1]


@pytest.mark.parametrize("lines", LOOKALIKES)
def test_another_problem_is_no_slip(lines):
    assert wrong_lines("\n".join(lines)) == []
