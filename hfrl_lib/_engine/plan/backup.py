"""One step of backward induction, for every kind of model that anyone plans in."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import inlined, inner
from hfrl_lib._engine.numerics import ROUNDING, Values, add, gap, precise_gain

NEGLIGIBLE = 1e-130  # a value smaller than this is treated as if it had this size


class Model(NamedTuple):
    """Q(s, a) = rewards + max over allowed p of pV + spread · √Var(p, V), and V = min(max Q, cap).

    The allowed p are `rows` plus `slack` more mass, at most `room` of it on each successor.
    `slack`, `room` and `spread` are empty when unused. With a cap or slack, V must never fall.
    """

    rewards: Floats  # (S, A)
    rows: Floats  # (S, A, S)
    slack: Floats  # (S, A)
    room: Floats  # (S, A, S)
    spread: Floats  # (S, A)
    preference: Ints  # (S, A): each state's actions, the preferred one first
    cap: float
    clips_q: bool  # whether actions tie at the cap (MVP), or are still ranked there (Algorithm 4)


class Backup(NamedTuple):
    """What the latest backup found."""

    successors: NDArray[np.uint16]  # (S, S): row s begins with the degree[s] states that s moves to
    degree: Ints  # (S,)
    order: Ints  # (S,): the states, best first
    weights: Floats  # (S, A, S): the gradient of Q in V. The chance of staying put is unused
    gains: Floats  # (S, A): Q(s, a) − V(s)
    blur: Floats  # (S, A): the rounding error of each gain
    actions: Ints  # (S,)
    capped: Ints  # (S,): 1 where V is at the cap


@inner
def size_of(values: Values, s: int) -> float:
    """The scale that every tolerance at s is relative to."""
    return float(max(abs(values.rounded[s]), NEGLIGIBLE))


@inner
def headroom(values: Values, s: int, cap: float) -> float:
    """How far V(s) is below the cap."""
    return float((cap - values.rounded[s]) - values.residue[s])


@inner
def begin(model: Model, backup: Backup) -> None:
    """Start from the preferred actions, and list the successors so that zeros can be skipped."""
    size, n_actions = model.rewards.shape
    listed = backup.successors
    for s in range(size):
        backup.actions[s], backup.order[s] = model.preference[s, 0], s
        for a in range(n_actions):
            for t in range(size):
                listed[s, t] |= model.rows[s, a, t] != 0.0
        for t in range(size):
            if t != s and (listed[s, t] or model.slack.size > 0):
                listed[s, backup.degree[s]] = t
                backup.degree[s] += 1


@inner
def cost(model: Model, backup: Backup) -> int:
    """Roughly how many multiplications a backup is worth."""
    moves = 0
    for degree in backup.degree:
        moves += degree + 1
    return int(8 * moves * model.rewards.shape[1] + 64)


@inlined
def sort_states(values: Values, order: Ints, tie: float) -> bool:
    """Put the best state first, by insertion, and return whether any moved. Few ever do."""
    moved = False
    for i in range(1, len(order)):
        while i > 0 and gap(values, order[i], order[i - 1]) > tie * size_of(values, order[i]):
            order[i], order[i - 1] = order[i - 1], order[i]
            i, moved = i - 1, True
    return moved


@inner
def pour(model: Model, backup: Backup) -> None:
    """Make the optimistic rows: pour each pair's slack into the best states."""
    size, n_actions = model.slack.shape
    for s in range(size):
        for a in range(n_actions):
            left = model.slack[s, a]
            for i in range(size):
                t = backup.order[i]
                extra = min(left, model.room[s, a, t])
                backup.weights[s, a, t] = model.rows[s, a, t] + extra
                left -= extra


@inner
def tilt(model: Model, values: Values, backup: Backup) -> None:
    """Fold the variance bonus into the rows: a standard deviation equals its own tangent at V."""
    size, n_actions = model.spread.shape
    for s in range(size):
        for a in range(n_actions):
            mean = 0.0
            for i in range(backup.degree[s]):
                t = backup.successors[s, i]
                mean += model.rows[s, a, t] * gap(values, t, s)
            variance = model.rows[s, a, s] * mean**2
            for i in range(backup.degree[s]):
                t = backup.successors[s, i]
                variance += model.rows[s, a, t] * (gap(values, t, s) - mean) ** 2
            slope = model.spread[s, a] / math.sqrt(variance) if variance > 0.0 else 0.0
            for i in range(backup.degree[s]):
                t = backup.successors[s, i]
                lean = slope * (gap(values, t, s) - mean)
                backup.weights[s, a, t] = model.rows[s, a, t] * (1.0 + lean)


@inlined
def measure(model: Model, values: Values, backup: Backup, tie: float) -> None:
    """Fill in every pair's gain, with a rounding error too small to decide anything."""
    size, n_actions = model.rewards.shape
    for s in range(size):
        decisive = tie * size_of(values, s)
        for a in range(n_actions):
            gain, terms = model.rewards[s, a], abs(model.rewards[s, a])
            for i in range(backup.degree[s]):
                t = backup.successors[s, i]
                term = backup.weights[s, a, t] * gap(values, t, s)
                gain, terms = gain + term, terms + abs(term)
            if ROUNDING * (terms - 2.0 * abs(gain)) > decisive:  # they cancel
                gain = precise_gain(values, s, model.rewards[s, a], backup.weights[s, a])
                terms = abs(gain) + ROUNDING * terms
            backup.gains[s, a], backup.blur[s, a] = gain, ROUNDING * terms


@inlined
def decide(model: Model, values: Values, backup: Backup, tie: float) -> bool:
    """Keep each state's action unless another beats it by more than a tie. Did any change?"""
    size, n_actions = model.rewards.shape
    gains, blur, switched = backup.gains, backup.blur, False
    for s in range(size):
        best, room, scale = backup.actions[s], headroom(values, s, model.cap), size_of(values, s)
        for i in range(n_actions):
            a = model.preference[s, i]
            if model.clips_q and gains[s, a] >= room:
                best = a
                break
            if gains[s, a] - gains[s, best] > blur[s, a] + blur[s, best] + tie * scale:
                best = a
        switched |= best != backup.actions[s]
        backup.actions[s], backup.capped[s] = best, gains[s, best] >= room
    return switched


@inlined
def step(model: Model, values: Values, backup: Backup) -> bool:
    """Add the chosen gains to V. Returns whether any value changed."""
    changed = False
    for s in range(len(backup.actions)):
        if backup.capped[s]:
            changed |= headroom(values, s, model.cap) != 0.0
            values.rounded[s], values.residue[s] = model.cap, 0.0
        else:
            changed |= backup.gains[s, backup.actions[s]] != 0.0
            add(values, s, backup.gains[s, backup.actions[s]])
    return changed
