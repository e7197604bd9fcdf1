"""Backups frozen into an affine map, and many steps of that map at once (Appendix A).

While the actions, optimistic rows and caps stay as they are, a backup is V ← rewards + MV. If M
runs round cycles, we hold a whole period of backups: V ← income + BV. Otherwise the period is 1.
Let d be the *drift*, what the next period adds to V. Then n periods add (I + B + … + Bⁿ⁻¹) d, and
a ladder of squarings gives that matrix for n = 1, 2, 4, …
"""

import math
from typing import NamedTuple

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import inlined, inner
from hfrl_lib._engine.numerics import Values, add, precise_gain
from hfrl_lib._engine.plan.backup import Backup, Model

LIKELY = 0.01  # a move rarer than this hardly disturbs a cycle, so the period ignores it
MAX_PERIOD = 100_000  # each jump walks through one period


class Held(NamedTuple):
    """The map."""

    rewards: Floats  # (S,): of the latest step
    chain: Floats  # (S, S): M, of the latest step
    orders: Ints  # (S, S): the order of the states at each of the period's first S steps
    income: Floats  # (S,)
    ladder: Floats  # (levels, S, 2S): at level k, Bⁿ beside I + B + … + Bⁿ⁻¹, for n = 2ᵏ
    drift: Floats  # (S,): d
    search: Ints  # (3, S): work space for `period_of`


@inner
def freeze(model: Model, backup: Backup, held: Held) -> bool:
    """Take M and the rewards from the latest backup. Returns whether they have changed."""
    differs = False
    for s in range(len(held.rewards)):
        a, moves, staying = backup.actions[s], 1 - backup.capped[s], 1.0  # the capped stay put
        for i in range(backup.degree[s]):
            t = backup.successors[s, i]
            weight = backup.weights[s, a, t] * moves
            differs |= weight != held.chain[s, t]
            held.chain[s, t], staying = weight, staying - weight
        differs |= held.rewards[s] != model.rewards[s, a] * moves
        held.chain[s, s], held.rewards[s] = staying, model.rewards[s, a] * moves
    return differs


@inner
def keep_order(held: Held, order: Ints, phase: int, is_new: bool) -> bool:
    """Store a new order of the states for this phase, or bring its own back. Did `order` change?"""
    changed = False
    for i in range(len(order)):
        if is_new:
            held.orders[phase, i] = order[i]
        changed |= order[i] != held.orders[phase, i]
        order[i] = held.orders[phase, i]
    return changed


@inner
def period_of(held: Held, backup: Backup) -> int:
    """The least common multiple of the periods of the closed classes of likely moves.

    The proof holds for any number. This is the one with which it succeeds.
    """
    chain, queue, depth, found_from = held.chain, held.search[0], held.search[1], held.search[2]
    size, period, likely = len(chain), 1, min(LIKELY, 0.5 / len(chain))
    for s in range(size):
        found_from[s] = -1
    for root in range(size):  # search each class breadth first, from its lowest state
        queue[0], depth[root], found_from[root], searched, found, divisor = root, 0, root, 0, 1, 0
        while searched < found and divisor != 1:
            s, searched = queue[searched], searched + 1
            divisor = 1 if s < root or chain[s, s] >= likely else divisor
            for i in range(backup.degree[s]):
                t = backup.successors[s, i]
                if chain[s, t] >= likely and found_from[t] != root:
                    queue[found], depth[t], found_from[t], found = t, depth[s] + 1, root, found + 1
                elif chain[s, t] >= likely:
                    divisor = math.gcd(divisor, depth[s] + 1 - depth[t])
        period *= max(divisor, 1) // math.gcd(period, max(divisor, 1))
        if period > MAX_PERIOD:
            return 1
    return period


@inner
def append_step(held: Held, is_first: bool) -> None:
    """Lengthen B and the income by the latest step."""
    size, bottom, scratch = len(held.chain), held.ladder[0], held.ladder[1]
    for s in range(size):
        held.drift[s] = held.rewards[s]
        for t in range(size):
            scratch[s, t] = held.chain[s, t] if is_first else 0.0
        for middle in range(0 if is_first else size):
            weight = held.chain[s, middle]
            if weight != 0.0:
                held.drift[s] += weight * held.income[middle]
                for t in range(size):
                    scratch[s, t] += weight * bottom[middle, t]
    for s in range(size):
        held.income[s] = held.drift[s]
        for t in range(size):
            bottom[s, t], bottom[s, size + t] = scratch[s, t], s == t


@inlined
def find_drift(held: Held, values: Values) -> None:
    """Set d from V."""
    size = len(held.drift)
    for s in range(size):
        held.drift[s] = precise_gain(values, s, held.income[s], held.ladder[0, s])


@inner
def top_digit(n: int) -> int:
    """The level of n's highest binary digit."""
    return math.frexp(float(n))[1] - 1


@inner
def jump(held: Held, values: Values, n: int) -> None:
    """Take n periods: one stride for each binary digit of n, the longest first."""
    size = len(held.drift)
    for level in range(top_digit(n), -1, -1):
        if n >> level & 1:
            find_drift(held, values)
            for s in range(size):
                change = 0.0
                for t in range(size):
                    change += held.ladder[level, s, size + t] * held.drift[t]
                add(values, s, change)
