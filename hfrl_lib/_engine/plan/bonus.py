"""The variance bonus along a guess. Its square is a polynomial, and so can be compared exactly."""

import math
from typing import NamedTuple

from hfrl_lib._engine.jit import Vector, allocating, floats, inner
from hfrl_lib._engine.numerics import clear, copy
from hfrl_lib._engine.plan.backup import Model, likeliest_target
from hfrl_lib._engine.plan.guess import Curve
from hfrl_lib._engine.plan.polynomials import DEGREE, WIDTH, add_square, size_of, stays_negative

ROUNDING = 1e-14  # of a bonus, which has no extra digits


class Bonus(NamedTuple):
    """Polynomials for one pair's bonus b = spread · √Var(p, U), and work space. All (WIDTH,)."""

    square: Vector  # b²
    near: Vector  # b's tangent, which is never above it; then, after `bend`, close to it
    mean: Vector
    spare: Vector


@allocating
def empty_bonus() -> Bonus:
    """Room for one pair's."""
    return Bonus(floats(WIDTH), floats(WIDTH), floats(WIDTH), floats(WIDTH))


@inner
def measure(model: Model, curve: Curve, degree: int, pair: int, bonus: Bonus) -> None:
    """Fill in the square and the tangent."""
    (firsts, targets, chances), (square, tangent, mean, deviation) = model.moves, bonus
    reference, weight = likeliest_target(model.moves, pair), model.spread[pair] * model.spread[pair]
    base, base_residue = curve.rounded[reference], curve.residue[reference]
    clear(square)
    clear(tangent)
    clear(mean)
    for move in range(firsts[pair], firsts[pair + 1]):
        high, low = curve.rounded[targets[move]], curve.residue[targets[move]]
        for j in range(degree + 1):
            mean[j] += chances[move] * ((high[j] - base[j]) + (low[j] - base_residue[j]))
    for move in range(firsts[pair], firsts[pair + 1]):
        high, low = curve.rounded[targets[move]], curve.residue[targets[move]]
        for j in range(degree + 1):
            deviation[j] = ((high[j] - base[j]) + (low[j] - base_residue[j])) - mean[j]
            tangent[j] += weight * chances[move] * deviation[0] * deviation[j]
        add_square(weight * chances[move], deviation, degree, square)
    at_start = math.sqrt(square[0])
    for j in range(degree + 1):
        tangent[j] = tangent[j] / at_start if at_start > 0.0 else 0.0


@inner
def bend(bonus: Bonus, degree: int, allowed: float) -> int:
    """Take from the series for √(b²) the terms that bring `near` close to b. Returns its degree."""
    square, near, _, series = bonus
    if degree == 0 or not near[0] > 0.0:
        return degree
    series[0], series[1], last, least = near[0], near[1], 1, math.inf
    for j in range(2, DEGREE + 1):
        total = square[j]
        for i in range(1, j):
            total -= series[i] * series[j - i]
        series[j] = total / (2.0 * near[0])
        left_out = abs(series[j - 1] - near[j - 1]) + abs(series[j] - near[j])
        if j > 2 and left_out < least:  # a series that diverges is best cut at its least terms
            last, least = j - 2, left_out
        if least < allowed / 16.0:
            break
    for j in range(2, last + 1):
        near[j] = series[j]
    return max(degree, last)


@inner
def stays_near(bonus: Bonus, degree: int, allowed: float, length: float) -> float:
    """How long b stays within `allowed` of `near`.

    If |b² − g²| ≤ ε(g + ε), then b is within 2ε of g.
    """
    square, near, misfit, test = bonus
    epsilon = max(allowed / 2.0, ROUNDING * size_of(near, degree))
    copy(square, misfit)
    add_square(-1.0, near, degree, misfit)
    for sign in (1.0, -1.0):
        for j in range(2 * degree + 1):
            test[j] = sign * misfit[j] - epsilon * near[j]
        test[0] -= epsilon * epsilon
        length = stays_negative(test, 2 * degree, length)
    return length


@inner
def stays_below(bonus: Bonus, limit: Vector, degree: int, length: float) -> float:
    """How long b² stays below the square of the polynomial `limit`."""
    square = bonus.square
    square[0] -= ROUNDING * size_of(square, 2 * degree)
    add_square(-1.0, limit, degree, square)
    return stays_negative(square, 2 * degree, length)
