"""Random draws for kernels, the same with numba and without it.

A `stream` (1,) is the state of a small generator, seeded from NumPy's. NumPy's own cannot go into
a kernel: numba takes longer to convert it than to play an episode, and Ctrl-C there is a crash.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import inner

Stream = NDArray[np.uint64]


@inner
def uniform(stream: Stream) -> float:
    """A draw from [0, 1), by SplitMix64. Its arithmetic is meant to overflow."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (stream[0] ^ (stream[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner
def pick(mark: float, weights: Floats, first: int, last: int) -> int:
    """The index from `first` up to `last` at which the running sum of `weights` passes `mark`."""
    picked = first
    for i in range(first, last):
        picked = i if (weights[i] > 0.0) & (mark >= 0.0) else picked  # no branch to mispredict
        mark -= weights[i]
    return picked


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
            rare, draw = rare + (left >= 0), uniform(stream)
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
            height *= (2.83 + 5.1 / b) * spread / (a / edge**2 + b)
            slope = math.log(p * (n - mode + 1) / ((1.0 - p) * (mode + 1)))
            if math.log(height) <= (k - mode) * slope - _bend(k, mode) - _bend(n - k, n - mode):
                return k  # the right side is ln(Pr[k] / Pr[mode])


@inner
def _bend(k: int, m: int) -> float:
    """ln(k!/m!) − (k − m) ln(m + 1). Stirling's series keeps the digits that lgamma would lose."""
    x, y = k + 1.0, m + 1.0
    if min(x, y) < 100.0:
        return math.lgamma(x) - math.lgamma(y) - (x - y) * math.log(y)
    series = (1 / x - 1 / y) / 12 - (1 / x**3 - 1 / y**3) / 360
    return (x - 0.5) * math.log1p((x - y) / y) - (x - y) + series
