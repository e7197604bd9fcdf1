"""Small MDPs that each test one idea, and two of the field's standard tasks.

The first seven have two actions and start in state 0. Their rates are of order 1/H, so that they
stay equally hard as H grows, and they need H ≥ 10. The goal G pays once and moves to the sink Z.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib.mdp import MDP

__all__ = [
    "bandit", "deadline", "deep_sea", "door", "fork", "lock", "race", "random", "river",
    "river_swim", "snooze",
]  # fmt: skip

_G, _Z = -2, -1  # the last two states
_Moves = Mapping[tuple[int, int], Mapping[int, float]]  # (s, a) → s′ → probability


def race(horizon: float, gap: float = 1.0) -> MDP:
    """A slow bandit. Action 0 moves to G at the rate (2 − gap)/H and to Z at (2 + gap)/H.

    Action 1 has the rates the other way round.
    """
    H = _horizon(horizon)
    return _goal_mdp(_race_moves(0, H, _checks.real(gap, "gap", 0, 2)), 1, H)


def deadline(horizon: float) -> MDP:
    """Action 1 is slow and safe, action 0 quick and risky: the best policy watches the clock."""
    H = _horizon(horizon)
    return _goal_mdp({(0, 0): {_G: 4 / H, _Z: 6 / H}, (0, 1): {_G: 1 / H}}, 1, H)


def lock(horizon: float) -> MDP:
    """A combination lock: actions 1, 0, 1 advance 0 → 1 → 2 → G, and the others lead to Z."""
    H = _horizon(horizon)
    moves = {}
    for s, key in enumerate((1, 0, 1)):
        moves[s, key], moves[s, 1 - key] = {s + 1: 6 / H}, {_Z: 3 / H}
    return _goal_mdp(moves, 3, H)


def river(horizon: float) -> MDP:
    """Four states in a row. Drifting left pays a little; swimming right pays ten times more."""
    H = _horizon(horizon)
    moves = {}
    for s in range(4):
        moves[s, 0], moves[s, 1] = (
            {max(s - 1, 0): 8 / H},
            {max(s - 1, 0): 1 / H, min(s + 1, 3): 8 / H},
        )
    r = np.zeros((4, 2))
    r[0, 0], r[3, 1] = 0.1 / H, 1 / H
    return MDP(_table(moves, 4), r, H)


def door(horizon: float) -> MDP:
    """A door that opens one time in four, and behind it a long wait for the goal."""
    H = _horizon(horizon)
    return _goal_mdp({(0, 1): {1: 0.25, _Z: 0.75}, (1, 0): {_G: 3 / H}, (1, 1): {_Z: 1.0}}, 2, H)


def fork(horizon: float) -> MDP:
    """One choice made once an episode, between odds of 0.4 and 0.7, and then `race`."""
    H = _horizon(horizon)
    moves = {(0, 0): {1: 0.4, _Z: 0.6}, (0, 1): {1: 0.7, _Z: 0.3}, **_race_moves(1, H, 1.0)}
    return _goal_mdp(moves, 2, H)


def snooze(horizon: float) -> MDP:
    """Stay in bed for 1/(4H) a step, or get up, earn 1/4, and work for a slow prize of 1/2.

    Action 0 stays in bed, or keeps working. RMIS pays log H here, unless Stage 1 comes first.
    """
    H = _horizon(horizon)
    bed, up, work = range(3)
    moves = {(bed, 1): {up: 1.0}, (work, 0): {_G: 3 / H}, (work, 1): {_Z: 1.0}}
    for a in range(2):
        moves[up, a], moves[_G, a] = {work: 1.0}, {_Z: 1.0}
    r = np.zeros((5, 2))
    r[bed, 0], r[up], r[_G] = 1 / (4 * H), 1 / 4, 1 / 2
    return MDP(_table(moves, 5), r, H, state_names=["bed", "up", "work", "G", "Z"])


def bandit(means: ArrayLike) -> MDP:
    """A Bernoulli bandit with means (A,), or a contextual one with means (contexts, A), as H = 1.

    The context is uniform. Two more states, "win" and "lose", carry the reward.
    """
    array = _checks.numeric(means, "means")
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"means must have shape (A,) or (contexts, A), not {array.shape}")
    contexts, n_actions = np.atleast_2d(array).shape
    size, _ = _checks.sizes(contexts + 2, n_actions)
    wins = _checks.finite(array, "means", least=0)
    if wins.max() > 1:
        where, index = _checks.place("means", wins > 1)
        raise ValueError(f"{where} is {wins[index]}, but means are probabilities, at most 1")
    P, r = np.zeros((size, n_actions, size)), np.zeros((size, n_actions, size))
    P[:-2, :, -2], P[:-2, :, -1], P[-2, :, -2], P[-1, :, -1] = wins, 1 - wins, 1.0, 1.0
    r[:-2, :, -2] = 1.0
    start = [1 / contexts] * contexts + [0.0, 0.0]
    return MDP(P, r, 1, start, state_names=[*map(str, range(contexts)), "win", "lose"])


def random(horizon: float, n_states: int = 5, n_actions: int = 2, seed: int = 0) -> MDP:
    """A random slow MDP: each pair moves at a rate of 1/H to 8/H, and pays up to 1/H a step.

    One seed gives the same rates and rewards, in units of 1/H, at every horizon.
    """
    H, (S, A) = _horizon(horizon), _checks.sizes(n_states, n_actions)
    rng = _checks.generator(seed)
    rates = rng.uniform(1, 8, (S, A, 1)) / H
    P = rates * rng.dirichlet(np.full(S, 0.5), (S, A)) + (1 - rates) * np.eye(S)[:, None, :]
    return MDP(P, rng.random((S, A)) ** 3 / H, H)


def river_swim(horizon: float) -> MDP:
    """RiverSwim, with the six states and the numbers that are usual after Osband et al. (2013).

    Action 0 goes left, and action 1 struggles right against the current. Unlike `river`'s, these
    probabilities do not depend on H. The usual rewards, 0.005 and 1, are divided by H.
    """
    H = _checks.whole(horizon, "horizon", 1, _checks.MAX_HORIZON)
    moves = {(s, 0): {s - 1: 1.0} for s in range(1, 6)}
    moves |= {(s, 1): {s - 1: 0.05, s + 1: 0.35} for s in range(1, 5)}
    moves |= {(0, 1): {1: 0.6}, (5, 1): {4: 0.4}}
    r = np.zeros((6, 2))
    r[0, 0], r[5, 1] = 0.005 / H, 1 / H
    return MDP(_table(moves, 6), r, H)


def deep_sea(size: int, seed: int = 0) -> MDP:
    """DeepSea, as in bsuite: sink through `size` rows, and find treasure by always going right.

    H = `size`. The states are the cells that can be reached, row by row, and then the sink Z. In
    each cell, `seed` decides which action goes right. The usual cost of 0.01/H for going right
    becomes a reward for going left, which adds 0.01 to every policy's value. The treasure pays 1.
    """
    H = _checks.whole(size, "size", 1, 62)  # a larger one has too many states
    cells = [(row, column) for row in range(H) for column in range(row + 1)]
    number, rng = {cell: s for s, cell in enumerate(cells)}, _checks.generator(seed)
    moves, r = {}, np.zeros((len(cells) + 1, 2))
    for s, (row, column) in enumerate(cells):
        left, right = rng.permutation(2).tolist()
        moves[s, left] = {number.get((row + 1, max(column - 1, 0)), _Z): 1.0}
        moves[s, right] = {number.get((row + 1, column + 1), _Z): 1.0}
        r[s, left], r[s, right] = 0.01 / H, float(column == H - 1)
    names = [*(f"{row},{column}" for row, column in cells), "Z"]
    return MDP(_table(moves, len(names)), r, H, state_names=names)


def _horizon(horizon: float) -> int:
    return _checks.whole(horizon, "horizon", 10, _checks.MAX_HORIZON)


def _race_moves(s: int, H: int, gap: float) -> _Moves:
    slow, fast = (2 - gap) / H, (2 + gap) / H
    return {(s, 0): {_G: slow, _Z: fast}, (s, 1): {_G: fast, _Z: slow}}


def _table(moves: _Moves, n_states: int) -> Floats:
    """P, with whatever probability `moves` leaves over as a self-loop."""
    P = np.zeros((n_states, 2, n_states))
    for (s, a), row in moves.items():
        P[s, a, list(row)] = list(row.values())
    P += np.eye(n_states)[:, None, :] * np.maximum(1 - P.sum(axis=2, keepdims=True), 0)
    return P


def _goal_mdp(moves: _Moves, n_inner: int, H: int) -> MDP:
    names: Sequence[str] = [*map(str, range(n_inner)), "G", "Z"]
    r = np.zeros((len(names), 2))
    r[_G] = 1.0
    P = _table({**moves, (_G, 0): {_Z: 1.0}, (_G, 1): {_Z: 1.0}}, len(names))
    return MDP(P, r, H, state_names=names)
