"""Products, powers and solves that stay accurate when a chain moves once in 10¹² steps."""

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib.engine.jit import SLICE, inner, kernel
from hfrl_lib.engine.moves import Moves


@inner
def fill_matrix(chain: Moves, matrix: Floats) -> None:
    """Write the chain's transition matrix (S + 1, S + 1), in which state S absorbs every stop."""
    size = len(matrix) - 1
    matrix.fill(0.0)
    matrix[size, size] = 1.0
    for s in range(size):
        for move in range(chain.firsts[s], chain.firsts[s + 1]):
            matrix[s, chain.targets[move]] += chain.chances[move]


@inner
def square_rows(matrix: Floats, out: Floats, first: int) -> int:
    """Write a slice's worth of the rows of matrix², from row `first` on. Returns the next row.

    Rows are renormalised: forty squarings would turn a rounding error of 1e-16 in a row's sum
    into a leak of 1e-4.
    """
    size = len(matrix)
    last = min(size, first + 1 + SLICE // (size * size))
    for i in range(first, last):
        for j in range(size):
            out[i, j] = 0.0
        for k in range(size):
            weight = matrix[i, k]
            if weight != 0.0:
                for j in range(size):
                    out[i, j] += weight * matrix[k, j]
        total = 0.0
        for j in range(size):
            total += out[i, j]
        for j in range(size):
            # Subnormal numbers are a hundred times slower to multiply, and never matter.
            out[i, j] = 0.0 if out[i, j] < 1e-150 else out[i, j] / total
    return last


@kernel
def solve_leaky(flow: Floats, leak: Floats, income: Floats) -> Floats:
    """Solve x(s) = income(s) + Σ flow(s, t) x(t), where a row of `flow` and its `leak` sum to 1.

    This is Grassmann, Taksar and Heyman's elimination. The pivot 1 − flow(s, s) is found by adding
    up the ways to leave s, so nothing is subtracted and no digit is lost as the leak goes to 0.
    A state that can never leak gets 0. The arguments are overwritten.

    flow: (S, S), its diagonal unused. leak, income: (S,). Returns (S,).
    """
    size = len(leak)
    leaving = np.zeros(size)
    for k in range(size):
        if size >= LARGE:
            allow_interrupt()
        leaving[k] = leak[k]
        for j in range(k + 1, size):
            leaving[k] += flow[k, j]
        for i in range(k + 1, size):  # send whatever flows from i to k straight on
            if leaving[k] == 0.0:
                leak[i] += flow[i, k]
            elif flow[i, k] != 0.0:
                share = flow[i, k] / leaving[k]
                leak[i] += share * leak[k]
                income[i] += share * income[k]
                for j in range(k + 1, size):
                    flow[i, j] += share * flow[k, j]
    x = np.zeros(size)
    for k in range(size - 1, -1, -1):
        if leaving[k] > 0.0:
            for j in range(k + 1, size):
                income[k] += flow[k, j] * x[j]
            x[k] = income[k] / leaving[k]
    return x
