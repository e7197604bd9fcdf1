"""Arithmetic that stays accurate when a chain moves once in 10¹² steps.

At H = 10¹² a step adds 10⁻¹² to a value near 1, and actions must be ranked by what they add. So a
value is kept as a float and the residue that rounding it would drop, and a backup is computed from
the *gaps* V(s′) − V(s). Its result is a *gain*, Q(s, a) − V(s).
"""

from typing import NamedTuple

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import Matrix, Vector, float_rows, floats, heed, hot, inner, kernel


class Values(NamedTuple):
    """V = rounded + residue."""

    rounded: Vector  # (S,)
    residue: Vector  # (S,)


@inner
def two_sum(x: float, y: float) -> tuple[float, float]:
    """x + y, rounded, and exactly what the rounding dropped (Knuth)."""
    total = x + y
    kept = total - x
    return total, (x - (total - kept)) + (y - kept)


@inner
def two_product(x: float, y: float) -> tuple[float, float]:
    """x · y, rounded, and exactly what the rounding dropped (Dekker)."""
    x_scaled, y_scaled = 134217729.0 * x, 134217729.0 * y  # 2²⁷ + 1 cuts a float into two halves
    x_high, y_high = x_scaled - (x_scaled - x), y_scaled - (y_scaled - y)
    x_low, y_low, product = x - x_high, y - y_high, x * y
    return product, ((x_high * y_high - product) + x_high * y_low + x_low * y_high) + x_low * y_low


@inner
def long_sum(x: float, x_residue: float, y: float, y_residue: float) -> tuple[float, float]:
    """The sum of two numbers that each have a residue."""
    total = x + y
    kept = total - x
    dropped = ((x - (total - kept)) + (y - kept)) + (x_residue + y_residue)
    rounded = total + dropped
    return rounded, dropped - (rounded - total)


@inner
def add_weighted_gap(
    total: float, weight: float, there: float, here: float, residues_gap: float
) -> tuple[float, float]:
    """total + weight · (there − here + residues_gap), rounded, and what the rounding dropped."""
    rise, rest = two_sum(there, -here)
    term, dropped = two_product(weight, rise)
    total, lost = two_sum(total, term)
    return total, lost + dropped + weight * (rest + residues_gap)


@inner
def gap(values: Values, t: int, s: int) -> float:
    """V(t) − V(s)."""
    rounded, residue = values
    return float((rounded[t] - rounded[s]) + (residue[t] - residue[s]))


@inner
def clear(vector: Vector) -> None:
    """vector ← 0."""
    for i in range(len(vector)):
        vector[i] = 0.0


@inner
def copy(source: Vector, target: Vector) -> None:
    """target ← source."""
    for i in range(len(source)):
        target[i] = source[i]


@inner
def add_multiple(weight: float, source: Vector, target: Vector) -> None:
    """target += weight · source."""
    for i in range(len(target)):
        target[i] += weight * source[i]


@inner
def multiply(first: Matrix, second: Matrix, product: Matrix) -> None:
    """The product of two transition matrices.

    Rows are renormalised: forty squarings would turn a rounding error of 1e-16 in a row's sum
    into a leak of 1e-4.
    """
    size = len(first)
    for s in range(size):
        weights, row, total = first[s], product[s], 0.0
        clear(row)
        for middle in range(size):
            if weights[middle] != 0.0:
                add_multiple(weights[middle], second[middle], row)
        for t in range(size):
            total += row[t]
        for t in range(size):  # subnormal numbers are slow to multiply, and never matter
            row[t] = 0.0 if row[t] < 1e-150 else row[t] / total
        heed(s, size * size)


@inner
def eliminate(flow: Matrix, leak: Vector) -> None:
    """Factorise x(s) = income(s) + Σ flow(s, t) x(t), where a row of `flow` and its leak sum to 1.

    This is Grassmann, Taksar and Heyman's elimination. The pivot 1 − flow(s, s) is found by adding
    up the ways to leave s, so nothing is subtracted and no digit is lost as the leak goes to 0.
    Both arguments are overwritten, and the diagonal of `flow` is not read.
    """
    size = len(leak)
    for k in range(size):
        onward, leaving = flow[k], leak[k]
        for j in range(k + 1, size):
            leaving += onward[j]
        onward[k] = leaving
        for i in range(k + 1, size):  # send whatever flows from i to k straight on
            row = flow[i]
            if leaving == 0.0:
                leak[i], row[k] = leak[i] + row[k], 0.0
            elif row[k] != 0.0:
                row[k] = share = row[k] / leaving
                leak[i] += share * leak[k]
                for j in range(max(k + 1, 0), size):  # numba is quicker if it sees that j ≥ 0
                    row[j] += share * onward[j]
        heed(k, size * size)


@hot
def _dot(x: Vector, y: Vector, first: int, last: int) -> float:
    """Σ x(i) y(i) over a range, in two sums that need not wait for each other."""
    even, odd = x[first] * y[first] if (last - first) % 2 else 0.0, 0.0
    for i in range(first + (last - first) % 2, last, 2):
        even, odd = even + x[i] * y[i], odd + x[i + 1] * y[i + 1]
    return float(even + odd)


@inner
def substitute(factors: Matrix, x: Vector) -> None:
    """Turn the income in `x` into the solution. A state that can never leak gets 0."""
    size = len(x)
    for i in range(size):
        x[i] += _dot(factors[i], x, 0, i)
    for k in range(size - 1, -1, -1):
        row = factors[k]
        x[k] = (x[k] + _dot(row, x, k + 1, size)) / row[k] if row[k] != 0.0 else 0.0


def solve_leaky(flow: Floats, leak: Floats, income: Floats) -> Floats:
    """The x (S,) of `eliminate`'s equation. flow: (S, S). leak, income: (S,)."""
    x = np.empty(len(leak))
    _solve_leaky(np.ascontiguousarray(flow), leak, np.ascontiguousarray(income), x)
    return x


@kernel
def _solve_leaky(flow: Matrix, leak: Vector, income: Vector, x: Vector) -> None:
    factors, leaks = float_rows(len(x), len(x)), floats(len(x))
    for s in range(len(x)):
        leaks[s], x[s] = leak[s], income[s]
        copy(flow[s], factors[s])
    eliminate(factors, leaks)
    substitute(factors, x)
