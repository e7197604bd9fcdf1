"""One step of backward induction, for every kind of model that anyone plans in."""

import math
from typing import NamedTuple

from hfrl_lib._engine.jit import (
    IntMatrix,
    IntVector,
    Matrix,
    Vector,
    allocating,
    floats,
    hot,
    inner,
    ints,
)
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.numerics import Values, add_weighted_gap, gap, long_sum, two_sum

NEGLIGIBLE = 1e-130  # a value smaller than this is treated as if it had this size
PLAIN = 1e13  # a term up to this many times the error allowed needs no extra digits
NOISE = 1e-30  # the relative error of a term that has them


class Model(NamedTuple):
    """Q(s, a) = reward + pV + spread · √Var(p, V), and V = min(max Q, cap).

    The row p is that of `moves`, and a pair that has none stays put. If there is `slack`, then
    `moves` lists every successor, and that much more mass goes to the best of them, or to the
    worst, at most `room` of it to each. `slack`, `room` and `spread` are empty when unused.
    """

    rewards: Matrix  # (S, A)
    moves: Moves
    slack: Vector  # by pair
    room: Vector  # by move
    spread: Vector  # by pair
    preference: IntMatrix  # (S, A): each state's actions, the preferred one first
    outlook: float  # 1 if slack goes to the best states, and −1 if to the worst
    cap: float
    clips_q: bool  # whether actions tie at the cap (MVP), or are still ranked there (Algorithm 4)


class Backup(NamedTuple):
    """What the latest backup chose, and what it leaves for the next."""

    actions: IntVector  # (S,)
    capped: IntVector  # (S,): 1 where V is at the cap
    order: IntVector  # (S,): the states, in the order in which they get slack
    rows: Vector  # by move: p
    marginal: IntVector  # by pair: the last state to get slack, or −1 if `rows` is out of date
    gains: Values  # (S,): the chosen Q(s, a) − V(s)
    ceilings: Vector  # by pair: Q when it was last computed, less V's greatest rise until then


@allocating
def first_backup(model: Model) -> Backup:
    """Start from the preferred actions."""
    size, pairs = len(model.rewards), len(model.moves.firsts) - 1
    rows = floats(len(model.room)) if len(model.slack) else model.moves.chances
    gains = Values(floats(size), floats(size))
    backup = Backup(
        ints(size), ints(size), ints(size), rows, ints(len(model.slack)), gains, floats(pairs)
    )
    for s in range(size):
        backup.actions[s], backup.order[s] = model.preference[s][0], s
    forget_rows(backup)
    forget_ceilings(backup)
    return backup


@hot
def forget_rows(backup: Backup) -> None:
    """The order has changed, so slack must be placed again."""
    for pair in range(len(backup.marginal)):
        backup.marginal[pair] = -1


@inner
def forget_ceilings(backup: Backup) -> None:
    """Have the next backup compute every Q."""
    for pair in range(len(backup.ceilings)):
        backup.ceilings[pair] = math.inf


@hot
def place_slack(model: Model, backup: Backup, pair: int) -> None:
    """Bring a pair's row up to date, by giving its slack to the states in their order."""
    if backup.marginal[pair] < 0:
        first, left, marginal = model.moves.firsts[pair], model.slack[pair], backup.order[0]
        rows, lower, room = backup.rows, model.moves.chances, model.room
        for t in backup.order:
            extra = min(left, room[first + t])
            rows[first + t], left = lower[first + t] + extra, left - extra
            marginal = t if extra > 0.0 else marginal
        backup.marginal[pair] = marginal


@hot
def _sort_states(model: Model, values: Values, backup: Backup, tie: float) -> None:
    """Sort by insertion, since few states ever move."""
    order, moved = backup.order, False
    for place in range(1, len(order)):
        s, i = order[place], place
        margin = tie / len(order) * max(abs(values.rounded[s]), NEGLIGIBLE)
        while i > 0 and model.outlook * gap(values, s, order[i - 1]) > margin:
            order[i], i, moved = order[i - 1], i - 1, True
        order[i] = s
    if moved:
        forget_rows(backup)


@inner
def likeliest_target(moves: Moves, pair: int) -> int:
    """Deviations are measured from this state, so that equal values give exactly no variance."""
    likeliest = moves.firsts[pair]
    for move in range(likeliest + 1, moves.firsts[pair + 1]):
        likeliest = move if moves.chances[move] > moves.chances[likeliest] else likeliest
    return int(moves.targets[likeliest])


@hot
def has_bonus(model: Model, pair: int) -> bool:
    """Whether the variance can add to this pair's Q."""
    firsts = model.moves.firsts
    return (
        len(model.spread) > 0 and model.spread[pair] > 0.0 and firsts[pair + 1] > firsts[pair] + 1
    )


@inner
def moments(moves: Moves, values: Values, pair: int) -> tuple[int, float, float]:
    """A reference state, the mean of V(s′) above that state's, and V(s′)'s standard deviation."""
    (firsts, targets, chances), reference = moves, likeliest_target(moves, pair)
    mean = variance = 0.0
    for move in range(firsts[pair], firsts[pair + 1]):
        mean += chances[move] * gap(values, targets[move], reference)
    for move in range(firsts[pair], firsts[pair + 1]):
        deviation = gap(values, targets[move], reference) - mean
        variance += chances[move] * deviation * deviation
    return reference, mean, math.sqrt(variance)


@hot
def back_up(
    model: Model, values: Values, backup: Backup, tie: float, risen: float
) -> tuple[float, bool]:
    """Take one step back in time. A state keeps its action unless another wins by over a tie.

    No Q can have risen by more than V has anywhere, unless there is a variance bonus. So an action
    that trailed by more than that is not looked at. `risen` adds up the greatest rise of each step.

    Returns the new `risen`, and whether V is a fixed point.
    """
    (firsts, targets, _), (rounded, residue), rows = model.moves, values, backup.rows
    size, n_actions, settled = len(rounded), len(model.rewards[0]), True
    boxed, skips = len(model.slack) > 0, len(model.spread) == 0
    if boxed:
        _sort_states(model, values, backup, tie)
    for s in range(size):
        here, here_residue, kept = rounded[s], residue[s], backup.actions[s]
        headroom, margin = (model.cap - here) - here_residue, tie * max(abs(here), NEGLIGIBLE)
        best, best_gain, best_rest, best_noise, kept_caps = kept, 0.0, 0.0, 0.0, False
        kept_gain = kept_rest = 0.0
        for turn in range(-1, n_actions):  # the kept action, and then all by preference
            a = kept if turn < 0 else model.preference[s][turn]
            pair = s * n_actions + a
            if turn >= 0 and a == kept:
                if kept_caps:
                    best, best_gain, best_rest = kept, kept_gain, kept_rest
                    break
                continue
            ceiling = backup.ceilings[pair] + risen + 1e-8 * (risen + abs(here) + abs(best_gain))
            if skips and turn >= 0 and ceiling < here + min(best_gain, headroom):
                continue
            if boxed:
                place_slack(model, backup, pair)
            gain, rest, noise = model.rewards[s][a], 0.0, 0.0
            plain = PLAIN * margin / (firsts[pair + 1] - firsts[pair] + 1)
            for move in range(firsts[pair], firsts[pair + 1]):
                t = targets[move]
                term = rows[move] * ((rounded[t] - here) + (residue[t] - here_residue))
                if abs(term) > plain:
                    noise += NOISE * abs(term)
                    gain, term = add_weighted_gap(
                        gain, rows[move], rounded[t], here, residue[t] - here_residue
                    )
                rest += term
            if not skips and has_bonus(model, pair):
                bonus = model.spread[pair] * moments(model.moves, values, pair)[2]
                gain, dropped = two_sum(gain, bonus)
                rest += dropped
            gain, rest = two_sum(gain, rest)
            backup.ceilings[pair] = here + gain - risen
            caps, lead = model.clips_q and gain >= headroom, (gain - best_gain) + (rest - best_rest)
            if turn < 0:
                kept_gain, kept_rest, kept_caps = gain, rest, caps
            if turn < 0 or caps or lead > margin + noise + best_noise:
                best, best_gain, best_rest, best_noise = a, gain, rest, noise
                if caps and turn >= 0:
                    break
            elif lead > 0.0:  # too small to switch for, but it could add up
                settled = False
        backup.actions[s], backup.capped[s] = best, 1 if best_gain >= headroom else 0
        backup.gains.rounded[s], backup.gains.residue[s] = best_gain, best_rest
    rise, changed = _add_gains(model.cap, values, backup)
    return risen + rise, settled and not changed


@hot
def _add_gains(cap: float, values: Values, backup: Backup) -> tuple[float, bool]:
    """Returns the greatest rise, or 0 if there is none, and whether any value changed."""
    (rounded, residue), (gains, rests), rise, changed = values, backup.gains, 0.0, False
    for s in range(len(rounded)):
        if backup.capped[s]:
            gain, rounded[s], residue[s] = (cap - rounded[s]) - residue[s], cap, 0.0
        else:
            gain = gains[s]
            rounded[s], residue[s] = long_sum(rounded[s], residue[s], gain, rests[s])
        rise, changed = max(rise, gain), changed or gain != 0.0
    return rise, changed
