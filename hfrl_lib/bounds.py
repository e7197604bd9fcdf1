"""Confidence radii (Chapter 3, Appendix C), and confidence sets (Chapters 8 and 13).

Each radius is two-sided: the error exceeds it with probability at most `delta`. Array arguments
broadcast against each other, and ι is ln(2/δ).
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib._engine.box import Box, box_between

__all__ = [
    "BettingSet",
    "ConfidenceSet",
    "bennett_radius",
    "empirical_bernstein_radius",
    "freedman_radius",
    "hoeffding_radius",
    "variance",
]


def variance(p: ArrayLike, v: ArrayLike) -> Floats:
    """The papers' 𝕍(p, v): the variance of v(s′) when s′ is drawn from p. Both are (…, S).

    A row of zeros, the estimate for an unvisited pair, has variance 0.
    """
    rows, values = _checks.numeric(p, "p"), _checks.finite(_checks.numeric(v, "v"), "v")
    if rows.shape[-1:] in ((), (0,)) or rows.shape[-1:] != values.shape[-1:]:
        raise ValueError(
            f"p and v must both have an entry for each state on their last axis, not shapes "
            f"{rows.shape} and {values.shape}"
        )
    _checks.broadcast(p=rows, v=values)
    visited = rows.any(axis=-1, keepdims=True)
    stand_in = np.arange(rows.shape[-1]) == 0  # a point mass, whose variance is 0 too
    weights = _checks.distributions(np.where(visited, rows, stand_in), "p")
    mean = (weights * values).sum(axis=-1, keepdims=True)
    return np.asarray((weights * (values - mean) ** 2).sum(axis=-1))


def hoeffding_radius(n: ArrayLike, *, delta: float) -> Floats:
    """√(ι/2n), for the mean of n independent samples in [0, 1] (Hoeffding's inequality)."""
    return np.sqrt(_iota(delta) / (2 * _checks.at_least(n, "n", 1)))


def bennett_radius(variance: ArrayLike, n: ArrayLike, *, delta: float) -> Floats:
    """√(2·variance·ι/n) + ι/n, for the mean of n i.i.d. samples in [0, 1].

    This is HF Lemma 13 and MVP Lemma 8. `variance` is one sample's true variance, or a bound on it.
    """
    spread, size, iota = (
        _checks.at_least(variance, "variance", 0),
        _checks.at_least(n, "n", 1),
        _iota(delta),
    )
    _checks.broadcast(variance=spread, n=size)
    return np.sqrt(2 * spread * iota / size) + iota / size


def empirical_bernstein_radius(variance: ArrayLike, n: ArrayLike, *, delta: float) -> Floats:
    """√(2·variance·L/(n − 1)) + 7L/(3(n − 1)), for the mean of n ≥ 2 i.i.d. samples in [0, 1].

    This is MVP Lemma 9, with L = ln(4/δ) in place of ι, since the theorem that it quotes (Maurer
    and Pontil, 2009) is one-sided. `variance` is the samples' own, with divisor n, as in `np.var`.
    """
    spread, size = _checks.at_least(variance, "variance", 0), _checks.at_least(n, "n", 2)
    _checks.broadcast(variance=spread, n=size)
    rate = (_iota(delta) + math.log(2)) / (size - 1)
    return np.sqrt(2 * spread * rate) + 7 * rate / 3


def freedman_radius(budget: ArrayLike, max_step: ArrayLike = 1.0, *, delta: float) -> Floats:
    """√(2·budget·ι) + max_step·ι/3, for a martingale: a sum, where the others bound a mean.

    It holds at all times at once, for as long as the steps' conditional variances add up to at most
    `budget`, which must be fixed in advance. No step may exceed `max_step` in size. This is HF
    Lemma 12, in the slightly sharper form that Appendix C proves.
    """
    total, step = _checks.at_least(budget, "budget", 0), _checks.at_least(max_step, "max_step", 0)
    _checks.broadcast(budget=total, max_step=step)
    iota = _iota(delta)
    return np.sqrt(2 * total * iota) + step * iota / 3


def _iota(delta: float) -> float:
    return math.log(2 / _checks.failure_probability(delta))


class ConfidenceSet:
    """The transition models that the counts leave plausible (HF Section 4; Chapter 8).

    A row p is plausible for (s, a) if each p(s′) is within √(4 N(s,a,s′) ι)/N + 5ι/N of
    N(s,a,s′)/N, where N = N(s, a). For an unvisited pair every row is. For other intervals, use
    `from_bounds`, or override `lower` and `upper`.

    Args:
        counts: N[s, a, s′], (S, A, S).
        iota: ι. The paper's is ln(2/δ).
    """

    def __init__(self, counts: ArrayLike, iota: float) -> None:
        n, iota = _checks.counts(counts), _checks.real(iota, "iota")
        visits = n.sum(axis=2, keepdims=True)
        unvisited = visits[:, :, 0] == 0
        visits[unvisited] = 1.0
        self._centre: Floats = n / visits
        radius = (np.sqrt(4 * iota * n) + 5 * iota) / visits
        radius[unvisited] = max(1.0, 5 * iota)  # as printed, a small ι would exclude rows
        below = np.minimum(self._centre, radius)
        self._box = Box(self._centre - below, below.sum(axis=2) + unvisited, below + radius)

    @staticmethod
    def from_bounds(lower: ArrayLike, upper: ArrayLike) -> ConfidenceSet:
        """The models whose entries lie between two arrays (S, A, S), which may overshoot [0, 1]."""
        plausible = ConfidenceSet.__new__(ConfidenceSet)
        low, slack, room = plausible._box = box_between(lower, upper)
        plausible._centre = low + room * (slack / np.maximum(room.sum(axis=2), 1e-300))[:, :, None]
        return plausible

    @property
    def centre(self) -> Floats:
        """The empirical model P̂, (S, A, S), with zeros for an unvisited pair; or a box's middle."""
        return self._centre.copy()

    @property
    def lower(self) -> Floats:
        """The bottom of each probability's interval, (S, A, S)."""
        return self._box.lower.copy()

    @property
    def upper(self) -> Floats:
        """The top of each probability's interval, (S, A, S)."""
        return np.minimum(self._box.lower + self._box.room, 1.0)

    def contains(self, P: ArrayLike) -> bool:
        """Whether every row of P, (S, A, S), is plausible."""
        lower, _, room = _own_box(self)
        rows, rounding = _checks.table(P, "P", lower.shape, least=0), 1e-12 * room + 1e-15 * lower
        return bool(((rows >= lower - rounding) & (rows <= lower + room + rounding)).all())

    def best_rows(self, values: ArrayLike) -> Floats:
        """For each pair, the plausible row p that maximises p·values. Returns (S, A, S)."""
        lower, slack, room = _own_box(self)
        rows, left = lower.copy(), slack.copy()
        for state in np.argsort(-_checks.table(values, "values", (len(rows),)), kind="stable"):
            extra = np.minimum(left, room[:, :, state])
            rows[:, :, state] += extra
            left -= extra
        return rows


class BettingSet(ConfidenceSet):
    """A confidence set that holds P at all times at once, except with probability `failure`.

    With y = N(s,a,s′) + 1 and z = N(s,a)·p(s′) + 1, a row p is in it if each entry has
    z − y − y·ln(z/y) ≤ ln(S²A/failure) + ½·ln(2y) (Lemma 13.2). counts: (S, A, S).
    """

    def __init__(self, counts: ArrayLike, failure: float) -> None:
        x = _checks.whole_counts(counts)
        y, visits = x + 1, x.sum(axis=2, keepdims=True)
        allowed = (math.log(x.size / _checks.failure(failure)) + np.log(2 * y) / 2) / y
        # With z = y·eᵗ, the two ends solve eᵗ − 1 − t = allowed. Newton's method closes in on
        # both from outside. Unlike z − y, t keeps its digits when a count is 10¹⁵.
        far = allowed + np.sqrt(2 * allowed)
        t = np.array([-np.minimum(far, allowed + 1), np.log1p(far)])
        for _ in range(4):
            t -= 1 - (t + allowed) / np.expm1(t)
        (down, up), n = y * np.expm1(t), np.maximum(visits, 1)
        below, self._centre = np.minimum(-down, x) / n, x / n
        slack = below.sum(axis=2) + (visits[:, :, 0] == 0)
        self._box = Box(self._centre - below, slack, np.where(visits > 0, below + up / n, 1.0))


def _overrides(plausible: ConfidenceSet, *names: str) -> list[str]:
    return [
        name
        for name in names
        if name in vars(plausible)
        or getattr(type(plausible), name) is not vars(ConfidenceSet)[name]
    ]


def _own_box(plausible: ConfidenceSet) -> Box:
    if type(plausible) is not ConfidenceSet and _overrides(plausible, "lower", "upper"):
        return box_between(plausible.lower, plausible.upper)
    return plausible._box


def box_of(plausible: ConfidenceSet) -> Box:
    """The planner's view of a confidence set. It can plan only in a box."""
    if not isinstance(plausible, ConfidenceSet):
        raise TypeError(f"plausible must be a ConfidenceSet, not {type(plausible).__name__}")
    if own := _overrides(plausible, "best_rows", "contains"):
        raise TypeError(
            f"{type(plausible).__name__} has its own {own[0]}, which a planner cannot honour: it "
            "plans in the box from `lower` to `upper`. Override only those, or use "
            "ConfidenceSet.from_bounds(lower, upper)"
        )
    return _own_box(plausible)
