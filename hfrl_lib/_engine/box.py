"""Intervals for transition probabilities, in a form that keeps the digits of a rate of 10⁻¹²."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats

ROUNDING = 1e-6  # by how much a row's bounds may miss a sum of 1, as the rows of an MDP may


class Box(NamedTuple):
    """Every row holds `lower`, and has `slack` more mass to place, at most `room` in each entry."""

    lower: Floats  # (S, A, S)
    slack: Floats  # (S, A)
    room: Floats  # (S, A, S)


def box_between(lower: ArrayLike, upper: ArrayLike) -> Box:
    """The box of the rows between these bounds, or an error if some pair has no such row."""
    shape = _checks.count_table(lower, "lower").shape
    low = _checks.table(lower, "lower", shape).clip(0, None)
    high = _checks.table(np.minimum(_checks.numeric(upper, "upper"), 1.0), "upper", shape)
    if (low > high).any():
        where, index = _checks.place("lower", low > high)
        raise ValueError(f"{where} is {low[index]:g}, above its upper bound of {high[index]:g}")
    least, most = low.sum(axis=2), high.sum(axis=2)
    if (empty := (least > 1 + ROUNDING) | (most < 1 - ROUNDING)).any():
        s, a = _checks.place("", empty)[1]
        raise ValueError(
            f"no row for the pair ({s}, {a}) sums to 1: its lower bounds sum to {least[s, a]:.9g} "
            f"and its upper bounds to {most[s, a]:.9g}. For an unvisited pair, use 0 and 1"
        )
    low[most < 1] = high[most < 1]  # only one row is left, up to rounding
    single = (least > 1) | (most < 1)
    low[single] = high[single] = low[single] / low[single].sum(axis=1, keepdims=True)
    ascending = np.sort(low, axis=2)  # 1 minus the largest is exact, so the small ones count
    slack = (1 - ascending[:, :, -1]) - ascending[:, :, :-1].sum(axis=2)
    return Box(low, slack.clip(0, (high - low).sum(axis=2)), high - low)
