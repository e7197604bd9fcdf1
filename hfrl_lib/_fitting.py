"""Turn what a user gives as a policy into a `Policy` for one MDP, or say why it does not fit."""

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib._engine.rules import FOREVER, in_turn, pure
from hfrl_lib.policy import Policy, from_rules


def _from_actions(actions: ArrayLike, P: Floats, r: Floats) -> Policy:
    """A policy from actions of shape (S,) or (H, S)."""
    array, (S, n_actions) = _checks.numeric(actions, "policy"), P.shape[:2]
    by_action = array.shape == (S, n_actions) and n_actions != S  # probabilities, by their shape
    if array.ndim not in (1, 2) or by_action or not (array.size and _covers(array.shape[-1], P, r)):
        raise ValueError(
            f"policy must be a Policy, or actions of shape ({S},) or (H, {S}), not "
            f"{array.shape}. For action probabilities, use Policy.stationary(probabilities)"
        )
    n_states = array.shape[-1]
    _checks.whole(array.size, "the number of entries in policy", 1, _checks.MAX_ENTRIES)
    if array.shape == (n_states, n_actions) and ((array > 0) & (array < 1)).any():
        raise ValueError("policy holds probabilities, not actions: use Policy.stationary(policy)")
    by_step = np.atleast_2d(_checks.indices(array, "policy", n_actions, "actions"))
    last_steps = np.flatnonzero(np.append((by_step[1:] != by_step[:-1]).any(axis=1), True))
    ends = last_steps + 1 if array.ndim == 2 else [FOREVER]
    return from_rules(pure(in_turn(ends), by_step[last_steps]), n_actions)


def _covers(n_states: int, P: Floats, r: Floats) -> bool:
    """Whether the first `n_states` states are all that need an action.

    The others must be ends, such as `from_gymnasium` adds: never left, and paying alike whatever
    is played.
    """
    if n_states >= len(P):
        return n_states == len(P)
    rest = np.arange(n_states, len(P))
    never_left = (P[rest, :, rest] > 0).all() and np.count_nonzero(P[rest]) == P[rest, :, 0].size
    return bool(never_left and (r[rest] == r[rest, :1]).all())


def fitted(policy: Policy | ArrayLike, P: Floats, r: Floats, steps: int) -> Policy:
    """`policy` as a Policy with just the states and actions of P, that lasts at least `steps`."""
    if not isinstance(policy, Policy):
        policy = _from_actions(policy, P, r)
    rules, (n_states, n_actions) = policy._rules, r.shape
    S, A = rules.choices.shape[1], policy._n_actions
    fits = n_states == S and n_actions == A
    if not fits and (
        not _covers(S, P, r) or n_actions < A or (n_actions > A and not policy._open_width)
    ):
        raise ValueError(
            f"policy is for {S} states and actions 0 to {A - 1}, but the MDP has {n_states} states "
            f"and actions 0 to {n_actions - 1}"
        )
    if (horizon := policy.horizon) is not None and horizon < steps:
        raise ValueError(f"policy covers {horizon:,} steps, but {steps:,} are to be played")
    if not fits:
        choices = np.zeros((len(rules.choices), n_states), np.int64)
        choices[:, :S] = rules.choices
        return from_rules(rules._replace(choices=choices), n_actions)
    return policy


def fitted_exactly(policy: Policy | ArrayLike, P: Floats, r: Floats, steps: int) -> Policy:
    """As `fitted`, but a policy made for a longer horizon is refused too."""
    policy = fitted(policy, P, r, steps)
    if policy.horizon not in (None, steps):
        raise ValueError(
            f"policy covers {policy.horizon:,} steps, but the horizon is {steps:,}: give a "
            "stationary policy or one of that length"
        )
    return policy
