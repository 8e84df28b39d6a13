"""Taking blocks, vec and Kronecker products apart again, as their derivatives must."""

from derivations.algebra.words import Rewriter, Term, Word, build, inner, shape_of, terms_of, tidy, transposed
from derivations.errors import DerivationError
from derivations.terms import nodes as e
from derivations.terms.traversal import rebuild

Partition = tuple[e.Dim, ...]


def _opened(letter: e.Expr) -> e.Expr:
    """Move a transpose inside its operand."""
    match letter:
        case e.Transpose(e.Kron(left, right)):
            return e.Kron(tidy(left.T), tidy(right.T))
        case e.Transpose(e.Block(columns, entries)):
            turned = (tidy(entry.T) for at in range(columns) for entry in entries[at::columns])
            return e.Block(len(entries) // columns, tuple(turned))
        case e.Inverse(e.Kron(left, right)) if left.shape[0] == left.shape[1]:
            return e.Kron(e.Inverse(left), e.Inverse(right))
        case e.Transpose(e.Inverse(e.Kron() as arg)) if arg.left.shape[0] == arg.left.shape[1]:
            return _opened(_opened(letter.arg).T)
    return letter


def _rows(matrix: e.Expr, heights: Partition, at: int) -> e.Expr:
    """Block row `at` of the matrix, when its rows are cut into those heights."""
    if len(heights) == 1:
        return matrix
    parts = []
    for coefficient, word in terms_of(matrix):
        first = _opened(word[0]) if word else None
        if isinstance(first, e.Block) and first.heights == heights:
            row, word = first.entries[at * first.columns :][: first.columns], word[1:]
        else:
            row = tuple(
                e.Identity(own) if k == at else e.Zero((heights[at], own)) for k, own in enumerate(heights)
            )
        picked = e.Block(len(row), row) if len(row) > 1 else row[0]
        parts.append(e.Mul((build([Term(coefficient)], e.SCALAR), picked, *word)))
    return e.Add((e.Zero((heights[at], matrix.shape[1])), *parts))


def blocks_of(matrix: e.Expr, like: e.Block) -> list[e.Expr]:
    """The matrix, cut as `like` is."""
    return [
        _rows(_rows(matrix, like.heights, row).T, like.widths, column).T
        for row in range(len(like.heights))
        for column in range(like.columns)
    ]


def unvec(column: e.Expr, shape: e.Shape) -> e.Expr:
    """The matrix of that shape whose vec is the column."""
    rows, columns = shape
    if 1 in shape:
        return column if columns == 1 else column.T

    def of(word: Word) -> e.Expr:
        match _opened(word[0]), word[1:]:
            case e.Vec(arg), () if arg.shape == shape:
                return arg
            case e.Ones(), ():
                return e.Ones(shape)
            case e.Add() as total, ():
                return unvec(total, shape)
            case e.Kron(left, right), rest if rest and (right.shape[0], left.shape[0]) == shape:
                middle = unvec(e.product(rest), (right.shape[1], left.shape[1]))
                return e.Mul((e.Mul((right, middle)), left.T))
            case e.Apply() | e.Hadamard() | e.ElementDiv() | e.ElementPow() as each, ():
                return rebuild(each, lambda part: part if part.is_scalar else unvec(part, shape))
        whole, identity = e.product(word), e.Identity(columns)
        folded = e.Kron(e.Vec(identity).T, e.Identity(rows)) * e.Kron(identity, whole)
        return e.Named("unvec", folded, (whole,))

    terms = terms_of(column)
    return e.Add((e.Zero(shape), *(build([Term(scalar)], e.SCALAR) * of(word) for scalar, word in terms)))


def factor_of(matrix: e.Expr, like: e.Kron, is_left: bool) -> e.Expr:
    """The G for which ⟨matrix, A ⊗ B⟩ is ⟨G, A⟩, or else ⟨G, B⟩."""
    own, other = (like.left, like.right) if is_left else (like.right, like.left)
    parts: list[e.Expr] = [e.Zero(own.shape)]
    for coefficient, word in Rewriter(distribute=True).terms(matrix):
        parts.append(build([Term(coefficient)], e.SCALAR) * _factor(word, like, other, is_left))
    return e.Add(tuple(parts))


def _factor(word: Word, like: e.Kron, other: e.Expr, is_left: bool) -> e.Expr:
    (p, q), (r, s) = like.left.shape, like.right.shape
    cut = next((at + 1 for at, letter in enumerate(word) if letter.shape[1] == 1), 0)
    if cut or (word and shape_of(word)[0] == 1):  # an outer product uvᵀ
        u, v = e.product(word[:cut]), e.product(transposed(word[cut:]))
        U, V = unvec(u, (r, p)), unvec(v, (s, q))
        return e.Mul((e.Mul((U.T, other)), V)) if is_left else e.Mul((e.Mul((U, other)), V.T))
    left: e.Expr = e.Identity(p)
    right: e.Expr = e.Identity(r)
    for letter in map(_opened, word):
        if not isinstance(letter, e.Kron):
            break
        if letter.left.shape[0] != left.shape[1] or letter.right.shape[0] != right.shape[1]:
            break
        left, right = e.Mul((left, letter.left)), e.Mul((right, letter.right))
    else:
        if (left.shape, right.shape) == (like.left.shape, like.right.shape):
            return inner(right, other) * left if is_left else inner(left, other) * right
    raise DerivationError(
        "there is no rule for this derivative by a factor of kron: write the objective without kron, as"
        " kron(A, B)*vec(X) is vec(B*X*A')"
    )
