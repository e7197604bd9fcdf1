"""Arithmetic that stays accurate when a chain moves once in 10¹² steps.

At H = 10¹² a step adds 10⁻¹² to a value near 1, and actions must be ranked by what they add. So a
value is kept as a float and the residue that rounding it would drop, and a backup is computed from
the *gaps* V(s′) − V(s). Its result is a *gain*, Q(s, a) − V(s).
"""

from typing import NamedTuple

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import SLICE, inlined, inner, kernel
from hfrl_lib._engine.moves import Moves

ROUNDING = 1e-15  # a plain sum is trusted to this fraction of the size of its terms


class Values(NamedTuple):
    """V = rounded + residue."""

    rounded: Floats  # (S,)
    residue: Floats  # (S,)


@inner
def two_sum(x: float, y: float) -> tuple[float, float]:
    """x + y, rounded, and exactly what the rounding dropped (Knuth)."""
    total = x + y
    kept = total - x
    return total, (x - (total - kept)) + (y - kept)


@inner
def two_product(x: float, y: float) -> tuple[float, float]:
    """x · y, rounded, and exactly what the rounding dropped (Dekker)."""
    splitter = 2.0**27 + 1.0  # cuts a float into two halves whose products are exact
    x_high, y_high = splitter * x - (splitter * x - x), splitter * y - (splitter * y - y)
    x_low, y_low, product = x - x_high, y - y_high, x * y
    return product, ((x_high * y_high - product) + x_high * y_low + x_low * y_high) + x_low * y_low


@inner
def add(values: Values, s: int, change: float) -> None:
    """V(s) += change."""
    total, dropped = two_sum(values.rounded[s], change)
    values.rounded[s], values.residue[s] = two_sum(total, dropped + values.residue[s])


@inner
def gap(values: Values, t: int, s: int) -> float:
    """V(t) − V(s)."""
    return float((values.rounded[t] - values.rounded[s]) + (values.residue[t] - values.residue[s]))


@inlined
def precise_gain(values: Values, s: int, reward: float, row: Floats) -> float:
    """reward + Σ row(t) · (V(t) − V(s)), right to its last digit even if the terms cancel."""
    total, small = reward, 0.0
    for t in range(len(values.rounded)):
        if row[t] != 0.0 and t != s:
            rise, rest = two_sum(values.rounded[t], -values.rounded[s])
            term, dropped = two_product(row[t], rise)
            total, lost = two_sum(total, term)
            small += lost + dropped + row[t] * (rest + (values.residue[t] - values.residue[s]))
    return total + small


@inner
def copy_values(source: Values, target: Values) -> None:
    """target ← source."""
    for s in range(len(source.rounded)):
        target.rounded[s], target.residue[s] = source.rounded[s], source.residue[s]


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


def solve_leaky(flow: Floats, leak: Floats, income: Floats) -> Floats:
    """Solve x(s) = income(s) + Σ flow(s, t) x(t), where a row of `flow` and its `leak` sum to 1.

    This is Grassmann, Taksar and Heyman's elimination. The pivot 1 − flow(s, s) is found by adding
    up the ways to leave s, so nothing is subtracted and no digit is lost as the leak goes to 0.
    A state that can never leak gets 0. The arguments are overwritten.

    flow: (S, S), its diagonal unused. leak, income: (S,). Returns (S,).
    """
    size, x = len(leak), np.zeros(len(leak))
    at_once = 1 + SLICE // size**2
    for first in range(0, size, at_once):
        _eliminate(flow, leak, income, x, first, min(first + at_once, size))
    return x


@kernel
def _eliminate(
    flow: Floats, leak: Floats, income: Floats, x: Floats, first: int, last: int
) -> None:
    """Remove the states from `first` up to `last`. Once all are gone, put them back to find x."""
    size = len(leak)
    for k in range(first, last):
        leaving = leak[k]
        for j in range(k + 1, size):
            leaving += flow[k, j]
        flow[k, k] = leaving
        for i in range(k + 1, size):  # send whatever flows from i to k straight on
            if leaving == 0.0:
                leak[i] += flow[i, k]
            elif flow[i, k] != 0.0:
                share = flow[i, k] / leaving
                leak[i] += share * leak[k]
                income[i] += share * income[k]
                for j in range(k + 1, size):
                    flow[i, j] += share * flow[k, j]
    for k in range(size - 1 if last == size else -1, -1, -1):
        if flow[k, k] > 0.0:
            for j in range(k + 1, size):
                income[k] += flow[k, j] * x[j]
            x[k] = income[k] / flow[k, k]
