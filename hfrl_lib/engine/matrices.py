"""Powers that stay accurate when a chain moves once in 10¹² steps."""

from hfrl_lib._arrays import Floats
from hfrl_lib.engine.jit import inner
from hfrl_lib.engine.moves import Moves


@inner
def fill_matrix(chain: Moves, matrix: Floats) -> None:
    """Write the chain's transition matrix (S + 1, S + 1), in which state S absorbs every stop."""
    size = len(matrix) - 1
    for s in range(size + 1):
        for t in range(size + 1):
            matrix[s, t] = 0.0
    matrix[size, size] = 1.0
    for s in range(size):
        for move in range(chain.firsts[s], chain.firsts[s + 1]):
            matrix[s, chain.targets[move]] += chain.chances[move]


@inner
def square_row(powers: Floats, source: int, target: int, s: int) -> None:
    """Write row s of the square of powers[source] to powers[target].

    Rows are renormalised: forty squarings would turn a rounding error of 1e-16 in a row's sum
    into a leak of 1e-4. Any columns G to the right of the matrix M become G + MG.
    """
    size, width = powers.shape[1:]
    for t in range(width):
        powers[target, s, t] = 0.0 if t < size else powers[source, s, t]
    for middle in range(size):
        weight = powers[source, s, middle]
        if weight != 0.0:
            for t in range(width):
                powers[target, s, t] += weight * powers[source, middle, t]
    total = 0.0
    for t in range(size):
        total += powers[target, s, t]
    for t in range(size):  # subnormal numbers are slow to multiply, and never matter
        entry = powers[target, s, t]
        powers[target, s, t] = 0.0 if abs(entry) < 1e-150 else entry / total
