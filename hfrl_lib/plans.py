"""What every planner shares: its result, its order of preference and its call to the engine."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib.engine.backup import Model
from hfrl_lib.engine.rough import induct_or_guess
from hfrl_lib.policy import Policy, from_arrays

_UNUSED, _UNUSED_ROOM = np.zeros((0, 0)), np.zeros((0, 0, 0))


@dataclass(frozen=True, eq=False)
class Plan:
    """A greedy policy and the values V₁(s), (S,), that its planner expects of it."""

    values: Floats
    policy: Policy


def ranked(preference: ArrayLike | None, shape: tuple[int, ...]) -> Ints:
    """Each state's actions, the preferred one first: (S, A)."""
    scores = np.zeros(shape) if preference is None else _checks.numeric(preference, "preference")
    if scores.shape != shape:
        raise ValueError(f"preference must have shape {shape}, not {scores.shape}")
    return np.ascontiguousarray(scores.argsort(axis=1, kind="stable"))


def plan(
    rewards: Floats, rows: Floats, horizon: float, preference: ArrayLike | None = None, *,
    slack: Floats = _UNUSED, room: Floats = _UNUSED_ROOM, spread: Floats | None = None,
    cap: float = math.inf, clips_q: bool = False, terminal: Floats | None = None,
) -> Plan:  # fmt: skip
    """Plan back from the values `terminal`, in the engine's `Model` made of these checked parts."""
    steps, unit = _checks.whole(horizon, "horizon", 0, _checks.MAX_HORIZON), 1.0
    if terminal is None and cap == math.inf:  # lift tiny rewards clear of underflow, exactly
        largest = abs(rewards.item(np.abs(rewards).argmax()))
        unit = 2.0 ** min(math.frexp(largest)[1], 0)
        rewards = rewards / unit
    spread, order = _UNUSED if spread is None else spread, ranked(preference, rewards.shape)
    model = Model(rewards, rows, slack, room, spread, order, cap, clips_q)
    terminal = np.zeros(len(rewards)) if terminal is None else terminal
    values, log = induct_or_guess(model, terminal, steps, _checks.MAX_ENTRIES // rewards.size)
    return Plan(values * unit, from_arrays(*log))
