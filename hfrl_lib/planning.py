"""Backward induction: in the true MDP, in a confidence set, and with a bonus.

Ties change what an agent learns, so the rule is fixed. Planning runs backwards from the last step.
Each state begins with its preferred action, and keeps its current one until another beats it by
more than a tie, which is at most 1e-12 of its value. `preference` (S, A) scores the actions, lowest
first; by default, and between equal scores, the lower-numbered action is preferred.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.evaluation import policy_values
from hfrl_lib._engine.moves import Moves, all_moves, possible_moves
from hfrl_lib._engine.plan.backup import Model
from hfrl_lib._engine.plan.induction import induct
from hfrl_lib._fitting import fitted_exactly
from hfrl_lib.bounds import ConfidenceSet, box_of
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.policy import Policy, from_rules, rules_of

__all__ = [
    "Plan",
    "Solution",
    "plan_optimistically",
    "plan_pessimistically",
    "plan_to_reach",
    "plan_with_bonus",
]

_UNUSED = np.zeros(0)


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
    return np.ascontiguousarray(scores.argsort(axis=1, kind="stable"), np.int64)


def plan(
    rewards: Floats, moves: Moves, horizon: float, preference: ArrayLike | None = None, *,
    slack: Floats = _UNUSED, room: Floats = _UNUSED, spread: Floats = _UNUSED, outlook: float = 1.0,
    cap: float = math.inf, clips_q: bool = False, terminal: Floats | None = None,
) -> Plan:  # fmt: skip
    """Plan back from the values `terminal`, in the engine's `Model` made of these checked parts."""
    steps = _checks.whole(horizon, "horizon", 0, _checks.MAX_HORIZON)
    order = ranked(preference, rewards.shape)
    model = Model(rewards, moves, slack, room, spread, order, outlook, cap, clips_q)
    values, rules = induct(model, terminal, steps)
    return Plan(values, from_rules(rules, rewards.shape[1]))


@dataclass(frozen=True, eq=False)
class Solution(Plan):
    """An optimal policy, V*₁(s) by state, and `value`, their mean over the start distribution."""

    value: float
    _mdp: MDP = field(repr=False)

    def V(self, h: float) -> Floats:
        """The optimal values after h steps, (S,): h counts from 0, and V(H) is 0."""
        steps_left = self._mdp.horizon - _checks.whole(h, "h", 0, self._mdp.horizon)
        return plan(self._mdp.r, possible_moves(self._mdp.P), steps_left).values

    def Q(self, h: float) -> Floats:
        """The optimal action values after h steps, (S, A): h counts from 0 to H − 1.

        At long horizons one action changes little, perhaps less than these values' accuracy. So
        read the best action from `policy`.
        """
        mdp = self._mdp
        return mdp.r + mdp.P @ self.V(_checks.whole(h, "h", 0, mdp.horizon - 1) + 1)


def solve(mdp: MDP) -> Solution:
    """The optimal values and an optimal policy, for any finite rewards (Chapter 1)."""
    best = plan(require_mdp(mdp).r, possible_moves(mdp.P), mdp.horizon)
    return Solution(best.values, best.policy, float(mdp.start @ best.values), mdp)


def evaluate(mdp: MDP, policy: Policy | ArrayLike) -> float:
    """The exact expected total reward of a Policy, or of actions (S,) or (H, S) (Chapter 1)."""
    policy = fitted_exactly(policy, require_mdp(mdp).P, mdp.r, mdp.horizon)
    values = policy_values(possible_moves(mdp.P), mdp.r, rules_of(policy), mdp.horizon)
    return float(mdp.start @ values)


def plan_optimistically(
    plausible: ConfidenceSet,
    r: ArrayLike,
    horizon: float,
    preference: ArrayLike | None = None,
    *,
    cap_q: bool = False,
) -> Plan:
    """HF Algorithm 4, lines 5-7: plan with the best rows in a confidence set (Chapter 8).

    V is clipped at 1, and the argmax is not. r: (S, A). With `cap_q`, Q is clipped as in MVP, and
    ties at 1 go to the preferred action: one of Chapter 5's cheap cures.
    """
    lower, slack, room = box_of(plausible)
    rewards, clips_q = _checks.table(r, "r", slack.shape, least=0), _checks.flag(cap_q, "cap_q")
    return plan(
        rewards, all_moves(lower), horizon, preference, slack=slack.ravel(), room=room.ravel(),
        cap=1.0, clips_q=clips_q,
    )  # fmt: skip


def plan_pessimistically(
    plausible: ConfidenceSet, r: ArrayLike, horizon: float, preference: ArrayLike | None = None
) -> Plan:
    """Plan with the worst rows in a confidence set. r: (S, A). Nothing is clipped.

    In every plausible model, the policy is worth at least the plan's values.
    """
    lower, slack, room = box_of(plausible)
    rewards = _checks.table(r, "r", slack.shape, least=0)
    return plan(
        rewards, all_moves(lower), horizon, preference, slack=slack.ravel(), room=room.ravel(),
        outlook=-1.0,
    )  # fmt: skip


def plan_to_reach(
    plausible: ConfidenceSet, target: object, steps: float, preference: ArrayLike | None = None
) -> Plan:
    """HF Algorithm 1, line 6: the best plausible chance of reaching `target` (Chapter 8).

    `target` lists states, or is a mask (S,). It is reached if any of s₁ … s_{steps+1} is in it.
    """
    lower, slack, room = box_of(plausible)
    goal = _checks.mask(target, "target", *slack.shape)
    if goal.ndim != 1:
        raise ValueError("target must be a set of states, not of triples")
    lower, slack = lower.copy(), slack.copy()
    lower[goal], slack[goal] = 0.0, 0.0  # once there, stay: the value 1 is kept
    return plan(
        np.zeros(slack.shape), all_moves(lower), steps, preference, slack=slack.ravel(),
        room=room.ravel(), terminal=goal.astype(float),
    )  # fmt: skip


def plan_with_bonus(
    counts: ArrayLike,
    r: ArrayLike,
    horizon: float,
    spread: ArrayLike | None = None,
    preference: ArrayLike | None = None,
) -> Plan:
    """Plan with Q = min(r + P̂V + spread·√Var(P̂, V), 1), as UCBVI and MVP do (Chapters 2 and 4).

    counts: (S, A, S), from which P̂ is made; an unvisited pair has Q = 1. r: (S, A), including any
    bonus that does not depend on V. spread: (S, A), or one number for all pairs. Ties at Q = 1 go
    to the preferred action.
    """
    n = _checks.count_table(counts)
    moves = possible_moves(n)
    rewards = _checks.table(r, "r", n.shape[:2], least=0)
    rewards.ravel()[moves.firsts[1:] == moves.firsts[:-1]] = 1.0  # the unvisited pairs
    if spread is None:
        return plan(rewards, moves, horizon, preference, cap=1.0, clips_q=True)
    weights = _checks.numeric(spread, "spread")
    weights = np.full(rewards.shape, weights) if weights.ndim == 0 else weights
    weights = _checks.table(weights, "spread", rewards.shape, least=0).ravel()
    return plan(rewards, moves, horizon, preference, spread=weights, cap=1.0, clips_q=True)
