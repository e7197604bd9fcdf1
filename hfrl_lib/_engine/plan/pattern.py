"""The choices of a period of backups, held fixed. The period is 1 unless something repeats.

The proof holds for any period. This file looks for the one with which it succeeds: both the choices
and the cycles of the chain that they make must have come round.
"""

import math
from typing import NamedTuple

from hfrl_lib._engine.jit import (
    IntMatrix,
    Matrix,
    Vector,
    allocating,
    float_rows,
    heed,
    hot,
    inner,
    int_rows,
    ints,
)
from hfrl_lib._engine.numerics import Values, add_multiple, clear, copy, gap
from hfrl_lib._engine.plan.backup import Backup, Model, has_bonus, moments

LIKELY = 0.01  # a move rarer than this hardly disturbs a cycle, so the period ignores it
MAX_PERIOD = 100_000  # each jump walks through one period


class Pattern(NamedTuple):
    """Row φ of the first three holds the choices of phase φ, counted back in time."""

    actions: IntMatrix  # (period, S)
    capped: IntMatrix  # (period, S)
    orders: IntMatrix  # (period, S)
    chain: Matrix  # (S, S): how V after a period depends on V before it
    spare: Matrix  # (S, S)


@allocating
def empty_pattern(period: int, size: int) -> Pattern:
    """Room for a period."""
    return Pattern(
        int_rows(period, size), int_rows(period, size), int_rows(period, size),
        float_rows(size, size), float_rows(size, size),
    )  # fmt: skip


@inner
def hold(model: Model, values: Values, backup: Backup, pattern: Pattern, phase: int) -> None:
    """Make the latest backup this phase of the pattern."""
    (firsts, targets, _), (actions, capped, orders, chain, spare) = model.moves, pattern
    size, n_actions = len(chain), len(model.rewards[0])
    for s in range(size):
        actions[phase][s], capped[phase][s] = backup.actions[s], backup.capped[s]
        orders[phase][s], pair = backup.order[s], s * n_actions + backup.actions[s]
        row, staying, reference, mean, slope = spare[s], 1.0, s, 0.0, 0.0
        clear(row)
        if has_bonus(model, pair):  # take the bonus's tangent
            reference, mean, deviation = moments(model.moves, values, pair)
            slope = model.spread[pair] / deviation if deviation > 0.0 else 0.0
        for move in range(firsts[pair], firsts[pair if backup.capped[s] else pair + 1]):
            t, weight = targets[move], backup.rows[move]
            if t != s and weight != 0.0:
                if slope > 0.0:
                    weight *= 1.0 + slope * (gap(values, t, reference) - mean)
                staying -= weight
                if phase == 0:
                    row[t] = weight
                else:
                    add_multiple(weight, chain[t], row)
        if phase == 0:
            row[s] = staying
        else:
            add_multiple(staying, chain[s], row)
            heed(s, size * (firsts[pair + 1] - firsts[pair]))
    for s in range(size):
        copy(spare[s], chain[s])


@inner
def moves_fast(chain: Matrix) -> bool:
    """Whether some state is likely to be left."""
    for s in range(len(chain)):  # noqa: SIM110 (numba has no generator expressions)
        if chain[s][s] < 1.0 - LIKELY:
            return True
    return False


@hot
def signature(backup: Backup) -> float:
    """A number that is very likely to differ between backups whose choices differ."""
    total = 0.0
    for s in range(len(backup.actions)):
        total = 0.99917 * total + (backup.actions[s] + 0.37 * backup.capped[s])
        total += 0.113 * backup.order[s]
    return total


@allocating
def period_of_choices(signatures: Vector) -> int:
    """The least period of a sequence that runs through it twice or more, and otherwise 1."""
    n = len(signatures)
    border, matched = ints(n + 1), 0  # Knuth, Morris and Pratt's table
    for i in range(1, n):
        while matched > 0 and signatures[i] != signatures[matched]:
            matched = border[matched]
        if signatures[i] == signatures[matched]:
            matched += 1
        border[i + 1] = matched
    return n - matched if 0 < 2 * (n - matched) <= n else 1


@allocating
def period_of_cycles(chain: Matrix) -> int:
    """The least common multiple of the periods of the closed classes of likely moves."""
    size, period = len(chain), 1
    queue, depth, found_from, likely = ints(size), ints(size), ints(size), min(LIKELY, 0.5 / size)
    for root in range(size):  # search each class breadth first, from its lowest state
        queue[0], depth[root], found_from[root], searched, found, divisor = (
            root,
            0,
            root + 1,
            0,
            1,
            0,
        )
        while searched < found:
            s, searched = queue[searched], searched + 1
            row = chain[s]
            if divisor == 1 or s < root or row[s] >= likely:
                divisor = 1
                break
            for t in range(size):
                if row[t] >= likely and found_from[t] != root + 1:
                    queue[found], depth[t], found_from[t] = t, depth[s] + 1, root + 1
                    found += 1
                elif row[t] >= likely:
                    divisor = math.gcd(divisor, depth[s] + 1 - depth[t])
        period *= max(divisor, 1) // math.gcd(period, max(divisor, 1))
        heed(root, size * size)
        if period > MAX_PERIOD:
            return 1
    return period
