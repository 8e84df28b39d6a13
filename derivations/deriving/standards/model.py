"""The linear model that every standard derivation starts from."""

from derivations.algebra.words import tidy
from derivations.deriving.script import Script
from derivations.deriving.stages.optimise import optimise
from derivations.steps import Formulas
from derivations.terms import nodes as e

ONE = e.number(1)


class Model:
    def __init__(self, script: Script, usual_scale: str) -> None:
        self.script = script
        self.n = script.name("n", "N")
        self.size = e.Size(self.n)
        self.i = e.Index(script.name("i", "l"), self.n)
        self.y = script.symbol("y z", self.n)
        self.y_i = e.Entry(self.y, self.i)
        scales = {"1": ONE, "1/2": ONE / 2, "1/n": ONE / self.size, "1/2n": ONE / (2 * self.size)}
        self.scale = scales[script.notation.scale or usual_scale]

    def scaled(self, loss: e.Expr) -> e.Expr:
        return (
            loss
            if self.scale == ONE
            else e.Mul((self.scale, *(loss.factors if isinstance(loss, e.Mul) else [loss])))
        )

    def objective(self, body: e.Expr, *variables: e.Expr, names: str = "J L F") -> e.Named:
        return self.script.define(e.Named(self.script.name(*names.split()), body, variables))

    def unwritten(self, objective: e.Expr, variable: e.Symbol) -> Formulas:
        """Results that this derivation is not about, derived and checked aside so that its code is whole."""
        aside = Script(self.script.notation, "Derivation")
        aside.taken |= self.script.taken
        aside.section("Objective")
        formulas = optimise(aside, aside.define(e.Named("J", objective, (variable,))), variable)
        self.script.unwritten_needs += aside.needs
        return formulas


class LinearModel(Model):
    """y ≈ Xθ."""

    def __init__(self, script: Script, usual_scale: str) -> None:
        super().__init__(script, usual_scale)
        self.d = script.name("d", "p")
        self.j = e.Index(script.name("j", "l"), self.d)
        self.X, self.theta = script.symbol("X A", self.n, self.d), script.symbol("theta beta", self.d)
        self.x_i = e.Entry(self.X, self.i).T
        self.prediction = e.Entry(self.X, self.i) * self.theta
        self.residual = self.y - self.X * self.theta
        self.squares = e.Norm(2, self.residual) ** 2

    def introduce(self, *more: e.Symbol, rows: bool = False) -> None:
        self.script.section("Setting")
        self.script.declare(self.X, self.y, self.theta, *more)
        if rows:
            self.script.notate(
                "Sample {0} has the features {1}, which are row {0} of {2}, and the target {3}.",
                self.letter(self.i),
                self.x_i,
                self.X,
                self.y_i,
            )

    @staticmethod
    def letter(index: e.Index) -> e.Expr:
        return e.Symbol(index.name)

    def descend(self, gradient: e.Expr, rate: e.Symbol, start: e.Expr | None = None) -> e.Expr:
        return (start or self.theta) - tidy(rate * gradient)
