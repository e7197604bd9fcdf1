"""The 2022 paper's functions of a transition model: W, X, Clip and Cut (Chapters 6, 7 and 9).

Each takes a bare model P, (S, A, S), and gives its answer for every start state, (S,). A discount
γ is given as its `lifetime` 1/(1 − γ), the paper's d₂. Clip and Cut add two states to a model of S
states: z is number S, and z′ is number S + 1.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib._engine import discounted
from hfrl_lib._engine.evaluation import policy_values
from hfrl_lib._engine.moves import Moves, possible_moves, with_stops
from hfrl_lib._engine.rules import FOREVER, in_turn, pure
from hfrl_lib._fitting import fitted_exactly
from hfrl_lib.planning import Plan, plan, ranked
from hfrl_lib.policy import Policy, from_rules, rules_of

__all__ = [
    "best_discounted_reach",
    "best_discounted_value",
    "best_reach",
    "best_value",
    "clip",
    "cut",
    "discounted_value",
    "indicator",
    "reach",
    "reference_model",
    "value",
]


def indicator(P: ArrayLike, s: int, a: int | None = None) -> Floats:
    """The reward 1_{s,a}, or 1_s, for the model P: (S, A). Its value counts visits."""
    S, A = _checks.sizes(*np.shape(P)[:2])
    r = np.zeros((S, A))
    actions = slice(None) if a is None else _checks.whole(a, "a", 0, A - 1)
    r[_checks.whole(s, "s", 0, S - 1), actions] = 1.0
    return r


def value(P: ArrayLike, r: ArrayLike, policy: Policy | ArrayLike, steps: float) -> Floats:
    """W_d^π(r, P, ·): the expected total of r, (S, A), over d = `steps` steps."""
    P = _checks.transitions(P)
    return _value(P, _checks.table(r, "r", P.shape[:2]), policy, steps, possible_moves(P))


def best_value(
    P: ArrayLike, r: ArrayLike, steps: float, preference: ArrayLike | None = None
) -> Plan:
    """The largest W_d^π(r, P, ·) over all policies, and a policy that attains it.

    `preference` (S, A) breaks ties, as in `planning`.
    """
    P = _checks.transitions(P)
    return plan(_checks.table(r, "r", P.shape[:2]), possible_moves(P), _steps(steps), preference)


def reach(P: ArrayLike, target: object, policy: Policy | ArrayLike, steps: float) -> Floats:
    """X_d^π(target, P, ·): the probability of meeting `target` within d = `steps` transitions.

    `target` lists states or triples (s, a, s′), or is a mask (S,) or (S, A, S). A target state is
    met if it is any of s₁ … s_{d+1}.
    """
    P = _checks.transitions(P)
    already, hits = _target(P, target)
    moves = with_stops(possible_moves(P), hits)
    return np.where(already, 1.0, _value(P, (P * hits).sum(axis=2), policy, steps, moves))


def best_reach(P: ArrayLike, target: object, steps: float) -> Plan:
    """The largest X_d^π(target, P, ·) over all policies, and a policy that attains it."""
    P = _checks.transitions(P)
    already, hits = _target(P, target)
    size = len(P)
    arrived = np.append(np.zeros(size), [1.0, 1.0])  # in z or z′
    clipped = possible_moves(_clip(P, hits))
    best = plan(np.zeros((size + 2, P.shape[1])), clipped, _steps(steps), terminal=arrived)
    segments, actions, _ = rules_of(best.policy)
    policy = from_rules(pure(segments, actions[:, :size].copy()), P.shape[1])
    return Plan(np.where(already, 1.0, best.values[:size]), policy)


def discounted_value(P: ArrayLike, r: ArrayLike, actions: ArrayLike, lifetime: float) -> Floats:
    """W_γ^π(r, P, ·) of the stationary policy `actions`, (S,). r: (S, A), not negative."""
    P = _checks.transitions(P)
    rule = _checks.table(actions, "actions", P.shape[:1])
    rule_actions = _checks.indices(rule, "actions", P.shape[1], "actions")
    rewards = _checks.table(r, "r", P.shape[:2], least=0)
    return discounted.rule_values(P, rewards, rule_actions, _lifetime(lifetime))


def best_discounted_value(
    P: ArrayLike, r: ArrayLike, lifetime: float, preference: ArrayLike | None = None
) -> Plan:
    """The largest W_γ^π(r, P, ·), and a stationary policy that attains it. r is not negative."""
    P = _checks.transitions(P)
    rewards = _checks.table(r, "r", P.shape[:2], least=0)
    actions = ranked(preference, rewards.shape)[:, 0].copy()
    values, actions = discounted.policy_iteration(P, rewards, actions, _lifetime(lifetime))
    return Plan(values, _stationary(actions, P.shape[1]))


def best_discounted_reach(
    P: ArrayLike,
    state: int,
    lifetime: float,
    preference: ArrayLike | None = None,
    forced: tuple[int, int] | None = None,
) -> Plan:
    """The largest X_γ^π({state}, P, ·) = E[γ^(transitions until `state`)], and its policy.

    With `forced` = (s₁, a₁), only stationary policies that play a₁ in s₁ compete.
    """
    P, lifetime = _checks.transitions(P), _lifetime(lifetime)
    S, A = P.shape[:2]
    state = _checks.whole(state, "state", 0, S - 1)
    actions = ranked(preference, (S, A))[:, 0].copy()
    if forced is not None:
        if np.shape(forced) != (2,):
            raise ValueError(f"forced must be a pair (state, action), not {forced!r}")
        s1 = _checks.whole(forced[0], "the state in forced", 0, S - 1)
        actions[s1] = _checks.whole(forced[1], "the action in forced", 0, A - 1)
        P[s1] = P[s1, actions[s1]].copy()  # all its actions now tie, so the current one is kept
    P[state] = np.arange(S) == state  # stay there, earning 1 − γ a step: 1 in all
    rewards = indicator(P, state) / lifetime
    values, actions = discounted.policy_iteration(P, rewards, actions, lifetime)
    return Plan(values, _stationary(actions, A))


def clip(P: ArrayLike, unknown: object) -> Floats:
    """Clip(P, unknown): send the `unknown` triples to z. Returns (S + 2, A, S + 2).

    `unknown` lists triples, or is a mask (S, A, S). A set of states means every triple into them.
    """
    P = _checks.transitions(P)
    return _clip(P, _target(P, unknown)[1])


def cut(clipped: ArrayLike) -> Floats:
    """Cut: condition each row of a clipped model on avoiding z, unless it always goes there."""
    model = _checks.transitions(clipped, "clipped")
    z = len(model) - 2
    if z < 1 or not (model[z:, :, -1] == 1).all() or model[:z, :, -1].any():
        raise ValueError("clipped must end with the states z and z′: make it with clip(P, unknown)")
    return _normalised(model[:z, :, :z])


def reference_model(counts: ArrayLike, known_count: float) -> Floats:
    """P^ref, HF Algorithm 1, lines 13-16: the cut empirical model. Returns (S + 2, A, S + 2).

    A triple is known once it has been seen N₀ = `known_count` times. counts: (S, A, S).
    """
    n = _checks.counts(counts)
    return _normalised(np.where(n >= _checks.real(known_count, "known_count"), n, 0.0))


def _with_z(rows: Floats, to_z: Floats | Bools) -> Floats:
    """Add z, entered with probability `to_z` (S, A), and the sink z′ that follows it."""
    S, A, _ = rows.shape
    model = np.zeros((S + 2, A, S + 2))
    model[:S, :, :S], model[:S, :, S], model[S:, :, S + 1] = rows, to_z, 1.0
    return model


def _clip(P: Floats, unknown: Bools) -> Floats:
    return _with_z(P * ~unknown, (P * unknown).sum(axis=2))


def _normalised(weights: Floats) -> Floats:
    """Rows in proportion to `weights`; a pair with no weight goes to z."""
    totals = weights.sum(axis=2)
    return _with_z(weights / np.where(totals > 0, totals, 1.0)[:, :, None], totals == 0)


def _target(P: Floats, target: object) -> tuple[Bools, Bools]:
    """The states that are in `target` from the start, (S,), and the moves that meet it."""
    members = _checks.mask(target, "target", *P.shape[:2])
    if members.ndim == 3:
        return np.zeros(len(P), bool), members
    return members, np.broadcast_to(members, P.shape).copy()


def _value(P: Floats, r: Floats, policy: Policy | ArrayLike, steps: float, moves: Moves) -> Floats:
    steps = _steps(steps)
    policy = fitted_exactly(policy, P, r, steps)
    return policy_values(moves, r, rules_of(policy), steps)


def _stationary(actions: Ints, n_actions: int) -> Policy:
    return from_rules(pure(in_turn([FOREVER]), actions[None]), n_actions)


def _steps(steps: float) -> int:
    return _checks.whole(steps, "steps", 0, _checks.MAX_HORIZON)


def _lifetime(lifetime: float) -> float:
    return _checks.real(lifetime, "lifetime", 1, _checks.MAX_HORIZON)
