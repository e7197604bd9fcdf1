"""Random draws for kernels, the same with numba and without it.

A `stream` (1,) is the state of a small generator, seeded from NumPy's. NumPy's own cannot go into
a kernel: numba takes longer to convert it than to play an episode.
"""

import math

import numpy as np

from hfrl_lib._arrays import Ints
from hfrl_lib._engine.jit import IntVector, Vector, inner, word

Stream = IntVector


def new_seed(rng: np.random.Generator) -> int:
    """Where a stream starts."""
    return int(rng.random() * 2.0**53)


@inner
def uniform(stream: Stream) -> float:
    """A draw from [0, 1), by SplitMix64."""
    stream[0] = bits = word(word(stream[0]) + word(0x9E3779B97F4A7C15))
    bits = word((bits ^ (bits >> 30)) * word(0xBF58476D1CE4E5B9))
    bits = word((bits ^ (bits >> 27)) * word(0x94D049BB133111EB))
    return float((bits ^ (bits >> 31)) >> 11) * 2.0**-53


@inner
def pick(mark: float, weights: Vector, first: int, last: int) -> int:
    """The index from `first` up to `last` at which the running sum of `weights` passes `mark`."""
    picked = first
    for i in range(first, last):
        picked = i if (weights[i] > 0.0) & (mark >= 0.0) else picked  # no branch to mispredict
        mark -= weights[i]
    return picked


@inner
def multinomial(stream: Stream, n: int, odds: Vector, earlier: Vector, drawn: IntVector) -> None:
    """Share n trials out in proportion to `odds`. `earlier` is work space."""
    total = 0.0  # the odds before each outcome are summed, so that nothing cancels
    for i in range(len(odds)):
        earlier[i], total = total, total + odds[i]
    for i in range(len(odds) - 1, -1, -1):
        drawn[i] = binomial(stream, n, odds[i], earlier[i]) if n > 0 and odds[i] > 0.0 else 0
        n -= drawn[i]


@inner
def binomial(stream: Stream, n: int, weight: float, rest: float) -> int:
    """The successes in n trials at odds of `weight` to `rest`: exact even if 1 − p rounds to 1."""
    if n == 0 or weight == 0.0 or rest == 0.0:
        return n if weight > 0.0 else 0
    p = min(weight, rest) / (weight + rest)  # count the rarer outcome
    rare, left = 0, n
    if n * p >= 10.0:
        rare = _by_rejection(stream, n, p)
    else:  # hop from one to the next. A draw above left · p would hop past the end
        draw = uniform(stream)
        while draw < left * p:
            left -= int(math.log1p(-draw) / math.log1p(-p)) + 1
            rare, draw = rare + (1 if left >= 0 else 0), uniform(stream)
    return rare if weight <= rest else n - rare


@inner
def _by_rejection(stream: Stream, n: int, p: float) -> int:
    """A binomial draw for p ≤ ½ and np ≥ 10, by Hörmann's algorithm BTRS, with its constants."""
    spread, mode = math.sqrt(n * p * (1.0 - p)), int((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, height = uniform(stream) - 0.5, 1.0 - uniform(stream)
        edge = max(0.5 - abs(u), 1e-18)
        proposal = (2.0 * a / edge + b) * u + n * p + 0.5
        if 0.0 <= proposal < n + 1:
            k = int(proposal)
            if edge >= 0.07 and height <= 0.92 - 4.2 / b:  # surely under the curve
                return k
            height *= (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)
            slope = math.log(p * (n - mode + 1) / ((1.0 - p) * (mode + 1)))
            if math.log(height) <= (k - mode) * slope - _bend(k, mode) - _bend(n - k, n - mode):
                return k  # the right side is ln(Pr[k] / Pr[mode])


@inner
def _bend(k: int, m: int) -> float:
    """ln(k!/m!) − (k − m) ln(m + 1). Stirling's series keeps the digits that lgamma would lose."""
    x, y = k + 1.0, m + 1.0
    if min(x, y) < 100.0:
        return math.lgamma(x) - math.lgamma(y) - (x - y) * math.log(y)
    series = (1 / x - 1 / y) / 12 - (1 / (x * x * x) - 1 / (y * y * y)) / 360
    return (x - 0.5) * math.log1p((x - y) / y) - (x - y) + series


def without_replacement(rng: np.random.Generator, urn: Ints, n: int) -> Ints:
    """The colours of n balls from `urn`. NumPy's own sampler refuses 10⁹ balls or more."""
    drawn = np.zeros_like(urn)
    while urn.sum() >= 10**9:
        early = rng.binomial(urn, 0.5)  # a fair coin sends each ball to the first or second half
        if early.sum() <= n:
            drawn, urn, n = drawn + early, urn - early, n - int(early.sum())
        else:
            urn = early
    return drawn + rng.multivariate_hypergeometric(urn, n)
