"""How good is the best policy that some counts support? Bounds that need no P (Chapter 13)."""

from __future__ import annotations

from typing import NamedTuple

from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._engine.moves import all_moves
from hfrl_lib.bounds import BettingSet, box_of
from hfrl_lib.planning import plan, plan_optimistically, plan_pessimistically
from hfrl_lib.policy import Policy

PLANNING_ERROR = 2e-7  # a plan's values and its policy's are each within 1e-7 of the optimum


class Certificate(NamedTuple):
    """`policy` is worth at least `lower`, and no policy is worth more than `upper`."""

    policy: Policy
    lower: float
    upper: float


def certify(
    counts: ArrayLike, r: ArrayLike, horizon: float, start: ArrayLike = 0, failure: float = 0.1,
    *, max_total: float | None = None,
) -> Certificate:  # fmt: skip
    """Bound the values of a policy and of the best one, from counts (S, A, S) and means r (S, A).

    Except with probability `failure`, all the certificates that are ever made from one growing
    table of counts are true, whoever chose the actions. `start` is a state or a distribution (S,).

    Rewards may be any finite numbers, so a paying pair with few samples might pay at every step.
    If no reward is negative and no path earns more than `max_total`, say so for a lower `upper`.
    A least reward of −c moves each end outwards by about 2e-7 c H, for the planner's error.
    """
    plausible, H = BettingSet(counts, failure), _checks.whole(horizon, "horizon", 1)
    low, slack, room = box_of(plausible)
    rewards, first = _checks.table(r, "r", slack.shape), _checks.start(start, len(slack))
    least = min(float(rewards.min()), 0.0)  # the planners need rewards that are not negative
    worst = plan_pessimistically(plausible, rewards - least, H)
    lower = H * least + float(first @ worst.values) * (1 - PLANNING_ERROR)
    if max_total is None:
        best = plan(rewards - least, all_moves(low), H, slack=slack.ravel(), room=room.ravel())
        upper = H * least + float(first @ best.values) * (1 + PLANNING_ERROR)
    else:
        most = _checks.real(max_total, "max_total", least=1e-100)
        if least < 0 or lower > most:
            raise ValueError(f"max_total needs r ≥ 0, and at least the {lower:g} that is certified")
        best = plan_optimistically(plausible, rewards / most, H)
        upper = most * min(float(first @ best.values) * (1 + PLANNING_ERROR), 1.0)
    return Certificate(worst.policy, lower, upper)
