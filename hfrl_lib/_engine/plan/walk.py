"""A guess on its way through a period of held backups."""

from typing import NamedTuple

from hfrl_lib._engine.jit import Vector, allocating, floats, heed, hot
from hfrl_lib._engine.numerics import add_weighted_gap, clear
from hfrl_lib._engine.plan.backup import (
    NOISE,
    PLAIN,
    Backup,
    Model,
)
from hfrl_lib._engine.plan.bonus import Bonus, empty_bonus
from hfrl_lib._engine.plan.guess import Curve, empty_curve
from hfrl_lib._engine.plan.polynomials import (
    DEGREE,
    WIDTH,
)


class Walk(NamedTuple):
    """Work space for one walk through the period."""

    now: Curve  # U at the present phase
    gains: Curve  # of the held actions
    sizes: Vector  # (S,): bounds on U
    scale: Vector  # (S,): what errors at the period's start are relative to
    allowed: Vector  # (S,): the error allowed in one step
    noise: Vector  # (S,): the rounding of bonuses so far in the period
    sway: Vector  # (S,): bounds on how far U(s) − U(0) moves
    by_state: Vector  # (S,)
    trails: Vector  # by pair: by how much it trails the held action throughout, at least
    lead: Vector  # (WIDTH,)
    rest: Vector  # (WIDTH,)
    bonus: Bonus


@allocating
def empty_walk(size: int, n_pairs: int) -> Walk:
    """Room for walks."""
    return Walk(
        empty_curve(size), empty_curve(size), floats(size), floats(size), floats(size),
        floats(size), floats(size), floats(size), floats(n_pairs), floats(WIDTH), floats(WIDTH),
        empty_bonus(),
    )  # fmt: skip


@hot
def gain_of(
    model: Model, backup: Backup, walk: Walk, degree: int, s: int, a: int, gain: Vector,
    rest: Vector,
) -> float:  # fmt: skip
    """Write reward + Σ p(t) (U(t) − U(s)) as gain + rest. Returns its rounding error."""
    (firsts, targets, _), (rounded, residue) = model.moves, walk.now
    pair, here, here_residue, noise = s * len(model.rewards[0]) + a, rounded[s], residue[s], 0.0
    plain = PLAIN * walk.allowed[s] / (firsts[pair + 1] - firsts[pair] + 1)
    clear(gain)
    clear(rest)
    gain[0] = model.rewards[s][a]
    for move in range(firsts[pair], firsts[pair + 1]):
        t, weight = targets[move], backup.rows[move]
        if t == s or weight == 0.0:
            continue
        there, bulk = rounded[t], weight * (walk.sizes[t] + walk.sizes[s])
        if bulk <= plain:
            for j in range(degree + 1):
                rest[j] += weight * (there[j] - here[j])
        else:
            there_residue, noise = residue[t], noise + NOISE * bulk
            for j in range(degree + 1):
                gain[j], dropped = add_weighted_gap(
                    gain[j], weight, there[j], here[j], there_residue[j] - here_residue[j]
                )
                rest[j] += dropped
    heed(pair, DEGREE * (firsts[pair + 1] - firsts[pair]))
    return noise
