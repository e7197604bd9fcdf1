"""The exact expected reward of a policy, one segment at a time."""

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import (
    IntVector,
    Matrix,
    Vector,
    allocating,
    float_rows,
    floats,
    heed,
    hot,
    inner,
    kernel,
)
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.numerics import add_multiple, copy, multiply
from hfrl_lib._engine.rules import (
    END,
    FIRST,
    PERIOD,
    Rules,
    actions_of,
    count_moves,
    fill_matrix,
    share_of,
)

MOST_STEPS = 100_000  # periods taken one by one, so that their rounding errors stay below 1e-11
MOST_EVENTS = 300  # for `_by_events`, whose first weight is about e to minus this power


def policy_values(moves: Moves, r: Floats, rules: Rules, steps: int) -> Floats:
    """The expected total of r (S, A) from each state, over `steps` steps or until a stop: (S,)."""
    values = np.empty(len(r))
    _evaluate(moves, r, rules, steps, values)
    return values


@kernel
def _evaluate(moves: Moves, r: Matrix, rules: Rules, steps: int, answer: Vector) -> None:
    (segments, choices, mixtures), size = rules, len(r)
    values, spare = floats(size + 1), floats(size + 1)  # the extra state, of a stop, is worth 0
    for i in range(len(segments) - 1, -1, -1):
        first, period = segments[i][FIRST], segments[i][PERIOD]
        begin, h = segments[i - 1][END] if i else 0, min(segments[i][END], steps)
        periods = (h - begin) // period
        if periods > 2 * size and periods > min(
            size**3 // (count_moves(moves, choices[first]) + 1), MOST_STEPS
        ):
            _take_periods(moves, r, rules, i, h, periods, values)
            h -= periods * period
        for step in range(h - 1, begin - 1, -1):
            _take_step(moves, r, choices[first + step % period], mixtures, values, spare)
            heed(step, len(moves.targets))
    for s in range(size):
        answer[s] = values[s]


@hot
def _take_step(
    moves: Moves, r: Matrix, rule: IntVector, mixtures: Matrix, values: Vector, spare: Vector
) -> None:
    """V ← r + PV, under one rule."""
    (firsts, targets, chances), n_actions = moves, len(r[0])
    for s in range(len(rule)):
        value, (low, high) = 0.0, actions_of(rule[s], n_actions)
        for a in range(low, high):
            q, pair = r[s][a], s * n_actions + a
            for move in range(firsts[pair], firsts[pair + 1]):
                q += chances[move] * values[min(targets[move], len(rule))]
            value += share_of(rule[s], a, mixtures) * q
        spare[s] = value
    for s in range(len(rule)):
        values[s] = spare[s]


@allocating
def _take_periods(
    moves: Moves, r: Matrix, rules: Rules, segment: int, end: int, periods: int, values: Vector
) -> None:
    """Take V back over the whole periods that end at step `end`. Each is V ← income + MV."""
    (segments, choices, mixtures), size = rules, len(values)
    first, period = segments[segment][FIRST], segments[segment][PERIOD]
    matrix, other, factor = float_rows(size, size), float_rows(size, size), float_rows(size, size)
    income, spare = floats(size), floats(size)
    for phase in range(period):
        rule = choices[first + (end - 1 - phase) % period]
        _take_step(moves, r, rule, mixtures, income, spare)
        fill_matrix(moves, rule, mixtures, factor if phase else matrix)
        if phase:
            multiply(factor, matrix, other)
            matrix, other = other, matrix
            heed(phase, size * size)
    while periods > 0:
        rate = _fastest_rate(matrix)
        if periods > 8 and rate <= 0.5 and rate * periods < min(size - 8, MOST_EVENTS):
            _by_events(matrix, rate, income, periods, values)
            return
        if periods % 2 == 1 or periods <= size:  # a squaring costs as much as S steps
            _apply(matrix, income, values, spare)
            heed(periods, size * size)
            periods -= 1
        else:
            _apply(matrix, income, income, spare)
            multiply(matrix, matrix, other)
            matrix, other, periods = other, matrix, periods // 2


@inner
def _apply(matrix: Matrix, income: Vector, values: Vector, spare: Vector) -> None:
    """V ← income + MV."""
    for s in range(len(values)):
        row, total = matrix[s], income[s]
        for t in range(len(values)):
            total += row[t] * values[t]
        spare[s] = total
    copy(spare, values)


@inner
def _fastest_rate(matrix: Matrix) -> float:
    """A bound on the chance that any state is left, allowing for the rounding of the diagonal."""
    rate = 0.0
    for s in range(len(matrix)):
        rate = max(rate, 1.0 - matrix[s][s])
    return rate + 1e-13


@allocating
def _by_events(matrix: Matrix, rate: float, income: Vector, n: int, values: Vector) -> None:
    """Take n steps of a slow chain, with no squaring. `matrix` is overwritten.

    Write M = (1 − rate) I + rate · Q. The chain then moves by Q at a binomial number of *events*,
    and each event is worth income / rate. So V is a short binomial mixture of steps of Q.
    """
    size = len(values)
    worth, after, spare = floats(size), floats(size), floats(size)
    for s in range(size):
        row, leaving = matrix[s], 0.0
        for t in range(size):
            row[t] = 0.0 if t == s else row[t] / rate
            leaving += row[t]
        row[s], worth[s], after[s], values[s] = 1.0 - leaving, income[s] / rate, values[s], 0.0
    weight, total, events = 1.0, 0.0, 0
    while weight > 1e-140 * total:
        add_multiple(weight, after, values)
        total += weight
        weight *= (n - events) / (events + 1.0) * rate / (1.0 - rate)
        _apply(matrix, worth, after, spare)
        heed(events, size * size)
        events += 1
    for s in range(size):
        values[s] /= total
