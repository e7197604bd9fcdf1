"""The exact expected reward of a policy, one stationary segment at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib._engine.jit import SLICE, inner, kernel
from hfrl_lib._engine.moves import Moves, apply_rule, empty_chain, possible_moves, with_stops
from hfrl_lib._engine.numerics import fill_matrix, square_row

NO_STOP = np.zeros((0, 0, 0), bool)
PROGRESS = np.dtype(
    [
        ("segments", np.int64),  # begun so far, from the last one back
        ("squarings", np.int64),  # in the present segment: a step now spans 2 to this power
        ("left", np.int64),  # such steps left in it
        ("row", np.int64),  # the next row of the square in progress
    ]
)


def policy_values(
    P: Floats, r: Floats, rules: Floats, ends: Ints, steps: int, stop: Bools
) -> Floats:
    """The expected reward from each state, over `steps` steps or until a stop. Returns (S,).

    P: (S, A, S). r: (S, A). Rule i of `rules` (n, S, A) is played until step `ends[i]`.
    stop: (S, A, S), or `NO_STOP`.
    """
    moves = possible_moves(P)
    return values_over(with_stops(moves, stop) if stop.size else moves, r, rules, ends, steps)


def values_over(moves: Moves, r: Floats, rules: Floats, ends: Ints, steps: int) -> Floats:
    """As `policy_values`, for a caller that has listed the MDP's moves already."""
    size, progress = len(r) + 1, np.zeros(1, PROGRESS)
    values, income, powers = np.zeros(size), np.zeros(size), np.empty((2, size, size))
    while steps and not _back_up(moves, r, rules, ends, steps, powers, income, values, progress):
        pass
    return values[:-1]


@kernel
def _back_up(
    moves: Moves, r: Floats, rules: Floats, ends: Ints, steps: int, powers: Floats, income: Floats,
    values: Floats, progress: NDArray[Any],
) -> bool:  # fmt: skip
    """Take `values` (S + 1,) on back through the segments. Returns whether all are done."""
    now, (size, n_actions), work = progress[0], r.shape, 0
    chain, spare = empty_chain(moves, size), np.empty(size)
    if now["segments"] > 0:  # resume after a pause
        apply_rule(moves, rules[-now["segments"]], chain)
    while work < SLICE:
        power = now["squarings"] % 2  # the two matrices of `powers` take turns
        if now["left"] <= 0:
            if now["segments"] == len(ends):
                return True
            now["segments"], now["squarings"] = now["segments"] + 1, 0
            i = len(ends) - now["segments"]
            now["left"] = min(ends[i], steps) - (ends[i - 1] if i else 0)
            apply_rule(moves, rules[i], chain)
            for s in range(size):
                income[s] = 0.0
                for a in range(n_actions):
                    income[s] += rules[i, s, a] * r[s, a]
            if now["left"] > 2 * size:  # a squaring costs as much as S steps
                fill_matrix(chain, powers[0])
            work += r.size + int(chain.firsts[size])
        elif now["left"] > 2 * size and now["left"] % 2 == 0:
            last = min(now["row"] + 1 + SLICE // (size * size), size + 1)
            for s in range(now["row"], last):
                square_row(powers, power, 1 - power, s)
            work, now["row"] = work + (last - now["row"]) * size * size, last % (size + 1)
            if now["row"] == 0:  # two steps have become one
                _step_by_matrix(powers[power], income, income, spare)
                now["left"], now["squarings"] = now["left"] // 2, now["squarings"] + 1
        elif now["squarings"] == 0:
            _step_by_moves(chain, income, values, spare)
            now["left"], work = now["left"] - 1, work + 4 * int(chain.firsts[size])
        else:
            _step_by_matrix(powers[power], income, values, spare)
            now["left"], work = now["left"] - 1, work + 4 * size * size
    return False


@inner
def _step_by_moves(chain: Moves, income: Floats, values: Floats, spare: Floats) -> None:
    """V ← income + chain @ V."""
    for s in range(len(values) - 1):
        total = income[s]
        for move in range(chain.firsts[s], chain.firsts[s + 1]):
            total += chain.chances[move] * values[chain.targets[move]]
        spare[s] = total
    for s in range(len(values) - 1):
        values[s] = spare[s]


@inner
def _step_by_matrix(matrix: Floats, income: Floats, values: Floats, spare: Floats) -> None:
    """V ← income + matrix @ V."""
    for s in range(len(values) - 1):
        total = income[s]
        for t in range(len(values) - 1):
            total += matrix[s, t] * values[t]
        spare[s] = total
    for s in range(len(values) - 1):
        values[s] = spare[s]
