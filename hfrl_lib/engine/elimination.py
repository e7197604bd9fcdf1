"""A linear solve that stays accurate when a chain leaks once in 10¹² steps."""

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib.engine.jit import SLICE, kernel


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
