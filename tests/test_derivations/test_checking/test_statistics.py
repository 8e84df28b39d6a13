"""Distributions, integrals, standard names, and results that are stated before they are derived."""

import pytest

from derivations.checking import argument, check, relations

MODEL = r"Let $y = X\beta + \varepsilon$ with $\varepsilon \sim \mathcal{N}(0, \sigma^2 I)$."
ESTIMATE = r"$$\hat\beta = (X^TX)^{-1}X^Ty$$"
TWO = r"Let $u \sim \mathcal{N}(0, a^2)$ and $v \sim \mathcal{N}(0, b^2)$"


def last(text):
    return check(text).steps[-1].verdict


@pytest.mark.parametrize(
    "text",
    [
        MODEL + ESTIMATE + r"Then $$\hat\beta \sim \mathcal{N}(\beta, \sigma^2 (X^TX)^{<<-1@@1>>})$$",
        MODEL + r"Then $$y \sim \mathcal{N}(<<@@->>X\beta, \sigma^2 I)$$",
        r"Let $E \sim \mathcal{MN}(0, V, \Sigma)$ and $Y = XB + E$. Then "
        r"$$AY \sim \mathcal{MN}(<<@@->>AXB, AVA^T, \Sigma)$$",
        r"$$\int (f(x) + 2g(x))\,dx = \int f(x)\,dx <<+@@->> 2\int g(x)\,dx$$",
        r"$$\int_0^\infty p(x|y)\,dx = 1 <<-@@+>> \int_{-\infty}^0 p(x|y)\,dx$$",
        r"$$\int_{-1}^1 (x^2 + x)\,dx = \int_{-1}^1 (<<@@->>x^2 - x)\,dx$$",
        r"$$\int_a^c f(x)\,dx = \int_a^b f(x)\,dx <<+@@->> \int_b^c f(x)\,dx$$",
        r"$$\iint p(a|b)\,p(b) \log\frac{f(a)}{g(b)}\,da\,db"
        r"= \iint p(a, b) \log f(a)\,db\,da <<-@@+>> \iint p(a, b) \log g(b)\,da\,db$$",
        r"$$\mathrm{KL}[\mathcal{N}(a, \sigma^2) \| \mathcal{N}(b, \sigma^2)]"
        r"= \frac{(a <<-@@+>> b)^2}{2\sigma^2}$$",
        r"$$u = X^T y$$ $$v = (I - H) X u + X u = <<@@->>X u$$",
        r"$$\log\left[\binom{m}{y} e^{a}\right] = \log{m \choose y} <<+@@->> a$$",
        r"Let $E[X] = e^a$ and $E[X^2] = \int f(t)\,dt$. Then $$E[X]^2 = e^{<<2@@3>>a}$$",
        r"Let $a, u, v \in \mathbb{R}^d$. Then $$u^T a (u - v) = (u <<-@@+>> v) a^T u$$",
        r"$$\sum_1^n (y_i + 1) = n \bar y <<+@@->> n$$",
        r"\begin{align} (a + b)^2 &= (a + b)(a + b) \\* &= a^2 <<+@@->> 2ab + b^2 \end{align}",
        r"$$(n - 1) s_x^2 = \sum_{i=1}^n x_i^2 <<-@@+>> n \bar x^2$$",
        r"$$\frac1n \sum (\beta_0 + \beta_1 x_i) = \frac1n \sum \beta_0 <<+@@->> \frac1n \sum \beta_1 x_i$$",
        r"$$f(x) = x^2 y$$ $$\partial f/\partial x = <<@@->>2xy$$",
        r"$$L = \prod_{i=1}^n \frac{1}{\sigma} \cdot \exp(-x_i)"
        r"= \sigma^{-n} \exp(<<-@@>>\sum_{i=1}^n x_i)$$",
        ESTIMATE + r"Its blocks are $$\hat\beta = \begin{bmatrix} a \\ b \end{bmatrix}$$"
        r"Then $$X^T(y <<-@@+>> X\hat\beta) = 0$$",
    ],
)
def test_a_step_holds_and_its_slip_is_found(text):
    before, _, rest = text.partition("<<")
    choices, _, after = rest.partition(">>")
    right, wrong = (last(before + choice + after) for choice in choices.split("@@"))
    assert (right, wrong) == ("proved", "wrong")


@pytest.mark.parametrize(
    "text",
    [
        r"$$\int f(x) g(x)\,dx = \int f(x)\,dx \int g(x)\,dx$$",
        r"$$\int f(x)^2\,dx \le \left(\int f(x)\,dx\right)^2$$",
        r"$$\int_0^1 p(x|y)\,dx = 1$$",
        r"$$m = 2t$$ $$\int m f(t)\,dt = m \int f(t)\,dt$$",
        r"Let $v \in \mathbb{R}^d$. $$\int v v^T\,dv = \int v^T v\,dv$$",
        r"$$\int_0^1 x\,dx = \frac12$$",
        TWO + r". Then $$\mathrm{Var}(u + v) = a^2 + b^2$$",
        TWO + r", which need not be independent. Then $$u + v \sim \mathcal{N}(0, a^2 + b^2)$$",
    ],
)
def test_what_does_not_follow_is_left_unread(text):
    assert last(text) == "unread"


def test_a_term_may_vanish_at_an_estimate():
    step = r"$$D = \sum_i (y_i m_i - (y_i - m_i)) = \sum_i y_i m_i$$"
    assert [last(step), last(step.replace("m_i", r"\hat m_i"))] == ["wrong", "unread"]


def test_a_definition_from_long_before_convicts_only_with_an_edit():
    old, step = r"$$c = a + b$$", r"$$z = c^2 = a^2 + ab^3 + 2ab$$"
    assert [last(old + step), last(old + "Some words. " * 500 + step)] == ["wrong", "unread"]


def test_a_declaration_takes_a_letter_from_its_usual_meaning():
    claim = r"Let $u = X^T y$. Then $$H^2 = H$$"
    assert [last(claim), last("Let $H$ be a symmetric matrix. " + claim)] == ["proved", "wrong"]


@pytest.mark.parametrize("left", [r"\frac{d}{dt} f(x + tv) \Big|_{t=0}", r"[\frac{d}{dt} f(x + tv)]_{t=0}"])
def test_a_derivative_is_taken_at_a_point(left):
    verdicts = [last(f"$$f(x) = x^3$$ $${left} = {factor} x^2 v$$") for factor in (3, 2)]
    assert verdicts == ["tested", "wrong"]


def test_gaussians_are_independent_where_the_text_says_so():
    assert last(TWO + r" be independent. Then $$\mathrm{Var}(u + v) = a^2 + b^2$$") == "proved"


def test_bayes_rule_is_the_product_rule():
    assert last(r"$$p(\theta|y) = \frac{p(y|\theta) p(\theta)}{p(y)}$$") == "proved"


def test_labels_keep_the_names_of_two_statistics_apart():
    text = r"$$\text{se}_\alpha = a + b$$ and $$\text{se}_\beta = a - b$$"
    assert [step.verdict for step in check(text).steps] == ["assumed", "assumed"]


def test_a_covariance_with_a_free_index_is_no_fault():
    value = r"\sigma^2 / \|X_{:j}\|^2"
    assert last(rf"Let $\mathrm{{Var}}(z) = {value}$. Then $$\mathrm{{Var}}(2z) = 4{value}$$") != "wrong"


THEOREM = r"""Theorem. $$C = \frac{n}{2}\left(a - b\right)$$ Proof. We have
$$C = \sum_{k \in K} \#\{k\} = \frac{n}{2}\left[a SIGN b\right]$$"""


@pytest.mark.parametrize(("sign", "verdict"), [("-", "unread"), ("+", "wrong")])
def test_a_chain_that_is_not_read_must_still_end_in_its_theorem(sign, verdict):
    assert last(THEOREM.replace("SIGN", sign)) == verdict


def test_a_theorem_is_confirmed_by_its_proof():
    text = (
        ESTIMATE + r"Proof. $$J(\beta) = \|y - X\beta\|^2$$ $$\nabla J = 2X^T(X\beta - y) = 0$$ so" + ESTIMATE
    )
    first = check(text).steps[0]
    assert (first.verdict, first.message) == ("proved", "it is derived on line 1")


def test_a_fault_of_the_checker_costs_one_step(monkeypatch):
    def fail(*_):
        raise KeyError

    monkeypatch.setattr(argument, "_FAULTS", (Exception,))
    monkeypatch.setattr(relations, "follow_comparison", fail)
    steps = check(r"$$a^2 + b^2 \ge 2ab$$ $$(a + b)^2 = a^2 + b^2$$").steps
    assert [(step.verdict, step.cause) for step in steps] == [
        ("unread", "a fault of the checker"),
        ("wrong", ""),
    ]
