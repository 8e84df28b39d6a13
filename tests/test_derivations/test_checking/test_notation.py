"""Each piece of notation is read, and a slip in it is caught."""

import pytest

from derivations.checking import check

SETTING = r"Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$ and $\theta \in \mathbb{R}^d$." + "\n"

# Each is true with the first alternative of «a¦b», and false with the second.
IDENTITIES = [
    *(
        rf"(y - X\theta){t}(y - X\theta) = y{t} y «-¦+» 2\theta{t} X{t} y + \theta{t} X{t} X\theta"
        for t in (
            "^T",
            r"^\top",
            r"^{\mathsf{T}}",
            r"^\mathrm{T}",
            r"^\intercal",
            "'",
            r"^{\prime}",
            "^t",
            "ᵀ",
        )
    ),
    *(
        rf"\|{b}{{y}} - {b}{{X}}\theta\|^2 = y^T y - «2¦» y^T X\theta + \|X\theta\|_2^2"
        for b in (r"\mathbf", r"\boldsymbol", r"\bm", r"\vec", r"\pmb")
    ),
    r"({\bf X}\hat\theta)^T y = \widehat{\theta}^T X«^T¦» y",
    r"(X\theta-y{)}^T(X\theta-y) = \left\lVert X\theta «-¦+» y \right\rVert^{2}",
    r"||y - X\theta||^2_2 = \bigl\langle y - X\theta,\; y «-¦+» X\theta \bigr\rangle",
    r"\|y - X\theta\|^2 = \sum_{i=1}^n (y_i «-¦+» x_i^T\theta)^2",
    r"\|y - X\theta\|^2 = \sum\limits_i \Big(y^{(i)} «-¦+» \sum_j \theta_j x_j^{(i)}\Big)^2",
    r"\|y - X\theta\|^2 = \sum_{i=1}^n (y_i «-¦+» \theta \cdot \mathbf{x}_i)^2",
    r"X^T X \theta = «¦2»\sum_i x_i x_i^T \theta",
    r"(X^T y)_j = «¦-»\sum_i x_{ij} y_i",
    r"\sum_j x_{ij}\theta_j = x_{ik}\theta_k «+¦-» \sum_{j \neq k} x_{ij}\theta_j",
    r"y^T y = «¦2(»y_1^2 + y_2^2 + \cdots + y_n^2«¦)»",
    r"X\theta - y = \begin{bmatrix} x_1^T\theta «-¦+» y_1 \\ \vdots \\ x_n^T\theta «-¦+» y_n \end{bmatrix}",
    r"\sum_i (y_i - \bar{y})^2 = \sum y_i^2 «-¦+» n\overline{y}^2",
    r"\sum_i w_i (y_i - x_i^T\theta)^2 = (y - X\theta)^T W (y «-¦+» X\theta)",
    r"\frac{\partial}{\partial\theta} \|y - X\theta\|^2 = -«2¦»X^T(y - X\theta)",
    r"\frac{\partial (y^T X\theta)}{\partial\theta} = «¦-»y^T X",
    r"\frac{\mathrm{d}}{\mathrm{d}\theta}\, \theta^T X^T X\theta = «2¦3» X^T X\theta",
    r"\nabla_\theta \tfrac12 (X\theta - y)^T(X\theta - y) = X«^T¦» (X\theta - y)",
    r"\frac{\partial^2}{\partial\theta\,\partial\theta^T} \|y - X\theta\|^2 = «2¦4» X^T X",
    r"\frac{\partial}{\partial\theta_j} \frac{1}{2}\sum_i (x_i^T\theta - y_i)^2"
    r" = «¦-»\sum_i (x_i^T\theta - y_i) x_{ij}",
    r"\frac{\partial}{\partial\sigma^2} \frac{y^T y}{2\sigma^2} = -\frac{y^T y}{2\sigma^«4¦3»}",
    r"\nabla_A \operatorname{tr}(AB) = «¦2»B^\top",
    r"\nabla_A \log|A| = «¦-»A^{-T}",
    r"\mathrm{tr}\, ABC = \text{Tr}(«CAB¦CBA»)",
    r"\|X\|_F^2 = «¦2»tr(X^TX)",
    r"\det(AB)^{-1} = «1¦2»/(|A|\det B)",
    r"\ln\prod_{i=1}^n \frac{1}{\sqrt{2\pi}\sigma} e^{-y_i^2/2\sigma^2}"
    r" = -\frac n2\log 2\pi\sigma^2 «-¦+» \frac{y^Ty}{2\sigma^2}",
    r"log\,\mathcal{N}(y_i \mid \mu, \sigma^2)"
    r" = -\log\sqrt{2\pi\sigma^2} - {(y_i - \mu)^2 \over «2¦»\sigma^2}",
    r"\underbrace{y^T X\theta}_{\text{a scalar}} + \theta^T X^T y = \color{red}{«2¦3»}\, y^T X \theta",
    r"\begin{pmatrix} a & b \\ c & d \end{pmatrix}\begin{pmatrix} 1 \\ 2 \end{pmatrix}"
    r" = \left[\begin{array}{c} a «+¦-» 2b \\ c + 2d \end{array}\right]",
    r"\arg\min_\theta \|y - X\theta\|^2"
    r" = \underset{\theta}{\operatorname{argmax}}\; 2y^T X\theta «-¦+» \|X\theta\|^2",
    r"\mathop{argmax}\limits_\theta \exp(-\|y - X\theta\|^2)"
    r" = \arg\min_\theta \tfrac{1}{2n}\|y «-¦+» X\theta\|^2",
    r"\arg\min_\theta \|y - X\theta\|^2 + \lambda\|\theta\|^2 = (X^TX «+¦-» \lambda I_d)^{-1}X^Ty",
    r"\|y - X\theta\|^2 = \|X\theta\|^2 - «2¦»y^TX\theta + \text{const}",
    r"‖y − Xθ‖² = yᵀy «−¦+» 2·yᵀXθ + ‖Xθ‖²",
]


def spelt(template, choice):
    first, *rest = template.split("«")
    return first + "".join(part.split("»")[0].split("¦")[choice] + part.split("»")[1] for part in rest)


@pytest.mark.parametrize("identity", IDENTITIES)
def test_the_identity_holds_and_its_slip_is_wrong(identity):
    (right,) = check(f"{SETTING}$${spelt(identity, 0)}$$").steps
    assert right.verdict in ("proved", "tested"), right.message
    (slipped,) = check(f"{SETTING}$${spelt(identity, 1)}$$").steps
    assert slipped.verdict == "wrong", slipped.message


ROWS = r"(a + b)^2 &= a^2 + 2ab + b^2 \label{eq:a=b} \nonumber \\[2pt]" + "\n" + r"&= a^2 + b^2 - 2ab"
PLACES = {
    "align": rf"\begin{{align*}}{ROWS}\end{{align*}}",
    "split": rf"\begin{{equation}}\begin{{split}}{ROWS}\end{{split}}\end{{equation}}",
    "eqnarray": rf"\begin{{eqnarray}}{ROWS.replace('&=', '&=&')}\end{{eqnarray}}",
    "array": rf"\[\begin{{array}}{{rl}}{ROWS}\end{{array}}\]",
    "quoted": "> $$" + ROWS.replace("\n", "\n> ") + "$$",
    "asides": r"$$(a + b)^2 &= a^2 + 2ab + b^2 && \text{since } ab = ab \\"
    + "\n&= a^2 + b^2 - 2ab（展开）$$",
    "broken row": r"$$(a + b)^2 &= a^2 \\ &\quad + 2ab + b^2 \tag{1} \\" + "\n&= a^2 + b^2 - 2ab.$$",
    "inline": "We have $(a + b)^2 = a^2 + 2ab + b^2$, which for $5 or $6\nis \\( = a^2 + b^2 - 2ab\\).",
    "shorthand": r"\def\be{\begin{align}} \def\ee{\end{align}} \be " + ROWS + r" \ee",
    "macros": r"\newcommand{\sq}[2][2]{(#2)^{#1}} \def\twice#1{2#1} $$\sq{a + b} = a^2 + \twice{ab} + b^2"
    + "\n= a^2 + b^2 - \\twice{ab}$$",
}


@pytest.mark.parametrize("text", PLACES.values(), ids=PLACES)
def test_rows_are_found_wherever_they_stand(text):
    steps = check(text).steps
    assert (steps[0].line, steps[0].verdict) == (1, "proved")
    assert [step.line for step in steps if step.verdict != "proved"] == [2]
    assert steps[-1].verdict == "wrong"


def test_code_and_comments_are_not_mathematics():
    slip = "$$(a + b)^2 = a^2 - 2ab + b^2$$"
    assert not check(f"```python\n{slip}\n```\n<!-- {slip} --> `{slip}`", file="a.md").steps
    assert not check(f"% {slip}\n\\begin{{verbatim}}{slip}\\end{{verbatim}}", file="a.tex").steps
    assert not check(f"50\\% of {slip}", file="a.tex").ok
    assert not check(f"50% of {slip}", file="a.md").ok
    assert check(f"```math\n{slip.strip('$')}\n```").steps[0].line == 2


def test_inline_mathematics_as_github_writes_it():
    report = check(
        r"Let $`a \in \mathbb{R}^{n \times n}`$, $`b \in \mathbb{R}^{n \times n}`$. $`a + ab = a + ba`$"
    )
    assert [step.verdict for step in report.steps] == ["wrong"]


def test_the_column_is_where_the_right_side_starts():
    text = r"因此 $2a &=& \; \left(a + a\right)$"
    assert check(text).steps[0].column == text.index(r"\left") + 1
