"""Whatever is broken costs its own step, and nothing more."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations.checking import check
from tests.test_derivations.test_checking.test_notation import IDENTITIES, SETTING, spelt

SLIP = "(a + b)^2 &= a^2 - 2ab + b^2"
DOUBLING = "".join(
    rf"\def\m{b}{{\m{a}+\m{a}}}" for a, b in zip("ABCDEFGHIJKLMNOPQRST", "BCDEFGHIJKLMNOPQRSTU", strict=True)
)


@pytest.mark.parametrize(
    ("preamble", "row", "reason"),
    [
        (r"\newcommand{\again}{x + \again}", r"2x &= \again", "recursive"),
        (r"\def\mA{x}" + DOUBLING, r"2x &= \mU", "2000 tokens"),
        ("", r"2x &= \frac{x}{2", "never closed"),
        ("", r"2x &= x} + x", "closes nothing"),
        ("", "2x &= " + "(" * 300 + "x" + ")" * 300, "deep"),
        ("", "2x &= " + "{" * 3000 + "x" + "}" * 3000, "deep"),
        ("", "2x &= " + "x + " * 3000 + "x", "1500 tokens"),
        ("", r"2x &= x^{9999999999}", "power"),
        ("", r"2x &= \write18{touch ran}", r"\write"),
    ],
    ids=lambda value: value[:16],
)
def test_a_broken_row_costs_that_row_alone(preamble, row, reason):
    first, second = check(f"{preamble}\\begin{{align}}{row} \\\\\n{SLIP}\\end{{align}}").steps
    assert first.verdict == "unread"
    assert reason in first.message
    assert second.verdict == "wrong"


@pytest.mark.parametrize("side", ["(A + B + C + D)^{40}", "(((((a+b)^{60})^{60})^{60})^{60})^{60}"])
def test_an_expression_that_explodes_is_not_called_wrong(side):
    first, second = check(f"$$2 {side} = {side} + {side}$$ $${SLIP}$$").steps
    assert first.verdict != "wrong"
    assert second.verdict == "wrong"


def test_definitions_that_double_stop_at_the_limit():
    chain = "".join(f"$$g_{{{k + 1}}}(z) = g_{{{k}}}(z) + g_{{{k}}}(z)$$" for k in range(30))
    last = check("$$g_{0}(z) = z$$" + chain + r"$$\frac{d}{dz} g_{30}(z) = 1$$").steps[-1]
    assert (last.verdict, "parts" in last.message) == ("unread", True)


PIECES = [
    *[
        r"$",
        r"$$",
        r"{",
        r"}",
        r"(",
        r")",
        r"^",
        r"_",
        r"=",
        r"&",
        r"\\",
        r"|",
        r"\|",
        r"'",
        r",",
        r"0",
        r"²",
        r"-",
        r"\frac",
        r"\sum",
        r"\nabla",
        r"\partial",
        r"\text",
        r"\hat",
        r"\dots",
        r"\begin{bmatrix}",
    ],
    " ",
    "\n",
]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(IDENTITIES), min_size=1, max_size=2),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES) | st.text(max_size=2)),
        max_size=4,
    ),
)
def test_garbled_input_raises_nothing(identities, damage):
    text = "".join(f"$${spelt(identity, 0)}$$\n" for identity in identities)
    for place, length, piece in damage:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + length :]
    report = check(SETTING + text)
    assert all(step.line >= 1 and step.column >= 1 and step.message for step in report.steps)
    assert str(report)
