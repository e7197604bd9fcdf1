"""Polynomials in u, the share of a jump that has gone by. A vector holds the coefficients of uʲ.

On [0, 1] a polynomial is a weighted mean of its Bernstein coefficients, so they bound it.
"""

from hfrl_lib._engine.jit import Vector, inner

DEGREE = 12  # of a guess, at most
WIDTH = 2 * DEGREE + 1  # room for the square of one
CLIPS = 24  # the most refinements in the search for one root


@inner
def size_of(polynomial: Vector, degree: int) -> float:
    """A quick bound on its size."""
    total = 0.0
    for j in range(degree + 1):
        total += abs(polynomial[j])
    return total


@inner
def highest(polynomial: Vector, degree: int, length: float) -> float:
    """A quick upper bound on [0, length]."""
    rise = 0.0
    for j in range(degree, 0, -1):
        rise = (rise + (0.0 if polynomial[j] <= 0.0 else polynomial[j])) * length
    return float(polynomial[0] + rise)


@inner
def add_square(weight: float, polynomial: Vector, degree: int, target: Vector) -> None:
    """target += weight · polynomial²."""
    for i in range(degree + 1):
        factor = weight * polynomial[i]
        target[2 * i] += factor * polynomial[i]
        factor *= 2.0
        for j in range(i + 1, degree + 1):
            target[i + j] += factor * polynomial[j]


@inner
def _to_bernstein(polynomial: Vector, degree: int, length: float) -> None:
    """Replace the coefficients by the Bernstein coefficients on [0, length]."""
    factor = 1.0
    for j in range(1, degree + 1):
        factor *= length * j / (degree + 1 - j)
        polynomial[j] *= factor
    for sweep in range(degree):
        for j in range(degree, sweep, -1):
            polynomial[j] += polynomial[j - 1]


@inner
def largest_size(polynomial: Vector, degree: int) -> float:
    """A closer bound on its size. It is overwritten."""
    _to_bernstein(polynomial, degree, 1.0)
    largest = 0.0
    for j in range(degree + 1):
        largest = largest if abs(polynomial[j]) <= largest else abs(polynomial[j])
    return largest if polynomial[degree] == polynomial[degree] else 1e300  # NaN is no bound


@inner
def stays_negative(polynomial: Vector, degree: int, length: float) -> float:
    """A u, `length` at most, up to which the polynomial is not positive, or −1 if it starts so.

    The polynomial is overwritten. It stays under any line that its Bernstein coefficients are
    under. Cutting it where such a line reaches 0, and looking again, closes in on its root.
    """
    if length < 0.0 or not polynomial[0] <= 0.0:
        return -1.0
    if highest(polynomial, degree, length) <= 0.0:
        return length
    _to_bernstein(polynomial, degree, length)
    reached = 0.0
    for _ in range(CLIPS):
        start, slope, is_safe = min(polynomial[0], 0.0), 0.0, True
        for j in range(1, degree + 1):
            slope = max(slope, (polynomial[j] - start) * degree / j)
            is_safe = is_safe and polynomial[j] <= 0.0
        if is_safe:
            return length
        share = -start / slope if slope > -start else 0.0
        reached += share * (length - reached)
        if share < 1e-13:
            break
        for sweep in range(degree):  # de Casteljau's rule for the part that is left
            for j in range(degree - sweep):
                polynomial[j] += share * (polynomial[j + 1] - polynomial[j])
    return reached
