"""The solvers descend on a gradient that `derivations` wrote. Run as a script, this file writes it afresh."""

from pathlib import Path

from derivations import derive

GENERATED = Path(__file__).parents[2] / "regress" / "_generated.py"


def source():
    shapes = {"X": ("n", "d"), "y": ("n",), "theta": ("d",)}
    return derive("1/(2*n)*norm2(X*theta - y)^2", "theta", shapes=shapes).to_python()


def test_the_generated_module_is_fresh():
    assert GENERATED.read_text(encoding="utf-8") == source(), (
        "regress/_generated.py is stale; refresh it with: python tests/test_regress/test_generated.py"
    )


if __name__ == "__main__":
    GENERATED.write_text(source(), encoding="utf-8")
