"""A polynomial U(k) that V may follow over the next n periods. Only speed depends on this file.

We want U(k + 1) = T U(k), where T is a period of held backups. Taylor's series for U would blow up
wherever the chain moves fast. So U is expanded in Meixner's polynomials Mⱼ, the discrete form of
Laguerre's, for which Mⱼ(0) = 1 and Mⱼ(k + 1) − Mⱼ(k) = −σ(M₀ + … + Mⱼ₋₁)(k). Each coefficient then
comes from those before it, by solving for a value that is discounted at the rate σ.
"""

from typing import NamedTuple

from hfrl_lib._engine.jit import Matrix, Vector, allocating, float_rows, floats, heed, inner
from hfrl_lib._engine.numerics import (
    Values,
    clear,
    copy,
    eliminate,
    long_sum,
    substitute,
    two_product,
)
from hfrl_lib._engine.plan.polynomials import DEGREE

DECAY = 8.0  # σn
SWING = 40.0  # about the largest size of M₀ + … + Mⱼ during the jump


class Curve(NamedTuple):
    """A polynomial in u = k/n for each state, with the extra digits of `Values`."""

    rounded: Matrix  # (S, DEGREE + 1)
    residue: Matrix  # (S, DEGREE + 1)


class Guess(NamedTuple):
    """U, and what is needed to improve it."""

    curve: Curve
    defect: Matrix  # (S, DEGREE + 1): T U(k) − U(k + 1)
    allowed: Vector  # (S,): how large that may be
    factors: Matrix  # (S, S): for the discounted values
    basis: Matrix  # (DEGREE + 1, DEGREE + 1): row j is Mⱼ
    change: Matrix  # (S, DEGREE + 1): a correction, as multiples of the Mⱼ
    unplaced: Vector  # (S,): V − U(0), less the correction's terms so far
    term: Vector  # (S,)


@allocating
def empty_curve(size: int) -> Curve:
    """Zeros."""
    return Curve(float_rows(size, DEGREE + 1), float_rows(size, DEGREE + 1))


@allocating
def empty_guess(size: int) -> Guess:
    """Room for guesses."""
    return Guess(
        empty_curve(size), float_rows(size, DEGREE + 1), floats(size), float_rows(size, size),
        float_rows(DEGREE + 1, DEGREE + 1), float_rows(size, DEGREE + 1), floats(size),
        floats(size),
    )  # fmt: skip


@inner
def begin(guess: Guess, values: Values, chain: Matrix, n: int) -> None:
    """Start from U = V, for a jump of n periods."""
    (rounded, residue), basis, sigma = guess.curve, guess.basis, DECAY / n
    for s in range(len(chain)):
        clear(rounded[s])
        clear(residue[s])
        rounded[s][0], residue[s][0], guess.term[s] = values.rounded[s], values.residue[s], sigma
        copy(chain[s], guess.factors[s])
    eliminate(guess.factors, guess.term)
    basis[0][0] = 1.0
    for j in range(DEGREE):
        row, last, before = basis[j + 1], basis[j], basis[max(j - 1, 0)]
        keep, drop = (1.0 + (2.0 + sigma) * j) / (j + 1), (1.0 + sigma) * j / (j + 1)
        row[0], lift = 1.0, DECAY / (j + 1)
        for i in range(1, j + 2):
            row[i] = keep * last[i] - drop * before[i] - lift * last[i - 1]


@inner
def correct(guess: Guess, values: Values, degree: int, n: int) -> tuple[int, float]:
    """Change U, whose defect has this degree, so as to remove the defect. That is overwritten.

    Returns U's new degree, and an estimate of the defect left, as a multiple of what is allowed.
    """
    (rounded, residue), defect, allowed, factors, basis, change, unplaced, term = guess
    size, sigma, top, excess = len(factors), DECAY / n, 0, 0.0
    for s in range(size):
        unplaced[s] = (values.rounded[s] - rounded[s][0]) + (values.residue[s] - residue[s][0])
        row = defect[s]
        for j in range(degree, -1, -1):  # into multiples of the Mⱼ
            meixner = basis[j]
            row[j] = multiple = row[j] / meixner[j]
            for i in range(j):
                row[i] -= multiple * meixner[i]
    for top in range(DEGREE + 1):
        for s in range(size):
            term[s] = sigma * unplaced[s] + (defect[s][top] if top <= degree else 0.0)
        substitute(factors, term)
        heed(top, size * size)
        excess = 0.0
        for s in range(size):
            change[s][top], unplaced[s] = term[s], unplaced[s] - term[s]
            ratio = SWING * sigma * abs(unplaced[s]) / allowed[s]
            excess = max(excess, ratio if ratio < 1e300 else 1e300)
        if top >= degree and excess <= 0.5:
            break
    for s in range(size if excess <= 1.0 else 0):
        row, high, low = change[s], rounded[s], residue[s]
        for i in range(top + 1):
            total = 0.0
            for j in range(i, top + 1):
                total += row[j] * basis[j][i]
            high[i], low[i] = long_sum(high[i], low[i], total, 0.0)
    return top, excess


@inner
def land(curve: Curve, degree: int, u: float, values: Values) -> None:
    """V ← U, when the share u of the jump has gone by."""
    for s in range(len(values.rounded)):
        high, low, total, rest = curve.rounded[s], curve.residue[s], 0.0, 0.0
        for j in range(degree, -1, -1):
            total, dropped = two_product(total, u)
            total, rest = long_sum(total, rest * u + dropped, high[j], low[j])
        values.rounded[s], values.residue[s] = total, rest
