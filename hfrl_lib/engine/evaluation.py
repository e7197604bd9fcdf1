"""The exact expected reward of a policy, one stationary segment at a time."""

from collections.abc import Iterator

import numpy as np

from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib.engine.jit import SLICE, inner, kernel, slices
from hfrl_lib.engine.matrices import fill_matrix, square_rows
from hfrl_lib.engine.moves import Moves, apply_rule, blank_chain, possible_moves, with_stops

NO_STOP = np.zeros((0, 0, 0), bool)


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
    values = np.zeros(len(r) + 1)
    for _ in slices(_back_up, moves, r, rules, ends, steps, values):
        pass
    return values[:-1]


@kernel
def _back_up(
    abandoned: Bools, moves: Moves, r: Floats, rules: Floats, ends: Ints, steps: int, values: Floats
) -> Iterator[int]:
    """Take `values` (S + 1,) back through every segment, in place."""
    (size, n_actions), chain, work = r.shape, blank_chain(moves, len(r)), 0
    income, spare, powers = np.zeros(size + 1), np.empty(size), np.empty((2, size + 1, size + 1))
    power, squared = powers[0], powers[1]
    for segment in range(len(ends) - 1, -1, -1):
        length = min(ends[segment], steps) - (ends[segment - 1] if segment else 0)
        if length <= 0:
            continue
        apply_rule(moves, rules[segment], chain)
        for s in range(size):
            income[s] = 0.0
            for a in range(n_actions):
                income[s] += rules[segment, s, a] * r[s, a]
        n_moves = int(chain.firsts[size])
        sparse = length <= 2 * size and n_moves <= size * size  # not worth a matrix
        if not sparse:
            fill_matrix(chain, power)
        work, row = work + r.size + n_moves, 0  # the next row of the square in progress
        while length > 0:
            if sparse:
                _step_by_moves(chain, income, values, spare)
                length, work = length - 1, work + 4 * n_moves
            elif length % 2 or length <= 2 * size:  # a squaring costs as much as S steps
                _step_by_matrix(power, income, values, spare)
                length, work = length - 1, work + 4 * power.size
            else:
                row, work = square_rows(power, squared, row), work + size * power.size
                if row > size:  # two steps have become one
                    _step_by_matrix(power, income, income, spare)
                    power, squared, length, row = squared, power, length // 2, 0
            if work > SLICE:
                work = 0
                yield 0
                if abandoned[0]:
                    return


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
