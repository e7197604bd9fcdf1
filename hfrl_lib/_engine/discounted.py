"""Discounted values of stationary policies, and policy iteration.

The discount is given as `lifetime` = 1/(1 − γ), because γ = 1 − 1e-12 keeps only four digits of it.
"""

import numpy as np

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import IntVector, Matrix, Tensor, Vector, inner, kernel
from hfrl_lib._engine.numerics import Values, add_weighted_gap, solve_leaky

ROUNDING = 1e-14  # relative error allowed for in the values that two actions are compared by
TOLERANCE = 1e-8  # the share of a value that may be lost to near-ties, in all S states together


def rule_values(P: Floats, income: Floats, actions: Ints, lifetime: float) -> Floats:
    """W_γ of the rule `actions` (S,), from each state. P and `income` are (S, A, S) and (S, A)."""
    states, leak = np.arange(len(P)), 1 / lifetime
    flow = (1 - leak) * P[states, actions]
    return solve_leaky(flow, np.full(len(P), leak), income[states, actions])


def policy_iteration(P: Floats, r: Floats, actions: Ints, lifetime: float) -> tuple[Floats, Ints]:
    """Optimal values and actions, both (S,), starting from `actions`. r is not negative."""
    actions, improved = actions.copy(), True
    while improved:
        values = rule_values(P, r, actions, lifetime)
        improved, is_close = _improve(P, r, values, actions, lifetime)
    if is_close and ROUNDING * lifetime * len(P) > TOLERANCE:
        finer_values, finer_actions = _settle_close_calls(P, r, actions, lifetime)
        if (finer_values > values * (1 + TOLERANCE)).any():  # or else they were true ties
            return finer_values, finer_actions
    return values, actions


@kernel
def _improve(
    P: Tensor, r: Matrix, values: Vector, actions: IntVector, lifetime: float
) -> tuple[bool, bool]:
    """Switch to clearly better actions. Returns whether there were any, and any too close to call.

    An action is scored by playing it until the chain leaves s, and earning `values` from there.
    That ranks actions as Q(s, a) does, but its differences do not shrink with the rate of leaving.
    """
    discount, improved, is_close = 1.0 - 1.0 / lifetime, False, False
    for s in range(len(actions)):
        kept, best = actions[s], 0.0
        for turn in range(-1, len(r[s])):
            a = kept if turn < 0 else turn
            row, earned, leaving = P[s][a], r[s][a], 1.0 / lifetime
            for t in range(len(values)):
                if t != s:
                    earned += discount * row[t] * values[t]
                    leaving += discount * row[t]
            if turn < 0 or earned / leaving > best * (1.0 + ROUNDING):
                actions[s], best = a, earned / leaving
            elif a != kept and earned / leaving > best * (1.0 - ROUNDING):
                is_close = is_close or r[s][a] != r[s][kept] or _differ(row, P[s][kept])
        improved |= actions[s] != kept
    return improved, is_close


@inner
def _differ(one: Vector, other: Vector) -> bool:
    differ = False
    for t in range(len(one)):
        differ = differ or one[t] != other[t]
    return differ


def _settle_close_calls(
    P: Floats, r: Floats, actions: Ints, lifetime: float
) -> tuple[Floats, Ints]:
    """Go on with twice the digits: an advantage below rounding adds up over a long lifetime."""
    states, gains, seen = np.arange(len(P)), np.empty(r.shape), set()
    while True:
        seen.add(actions.tobytes())
        values = Values(rule_values(P, r, actions, lifetime), np.zeros(len(P)))
        for _ in range(2):  # what the rule still gains is the income of its values' error
            _gains(P, r, values, lifetime, gains)
            error = rule_values(P, gains, actions, lifetime)
            values.residue[:] += error
        _gains(P, r, values, lifetime, gains)
        lead = gains.max(axis=1) - gains[states, actions]
        better = np.where(
            lead * lifetime * len(P) > TOLERANCE * values.rounded, gains.argmax(axis=1), actions
        )
        if better.tobytes() in seen:
            return values.rounded, actions
        actions = better


@kernel
def _gains(P: Tensor, r: Matrix, values: Values, lifetime: float, gains: Matrix) -> None:
    """gains(s, a) = r + γPV − V(s), right to its last digit even if the terms cancel."""
    rounded, residue = values
    for s in range(len(r)):
        for a in range(len(r[s])):
            row, gain, rest = P[s][a], r[s][a], 0.0
            for t in range(len(r)):
                gain, dropped = add_weighted_gap(
                    gain, row[t], rounded[t], rounded[s], residue[t] - residue[s]
                )
                rest += dropped
            gain += rest
            gains[s][a] = gain - (rounded[s] + gain - r[s][a]) / lifetime
