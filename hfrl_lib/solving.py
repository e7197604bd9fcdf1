"""The true MDP's optimal values, and the value of any policy in it (Chapter 1)."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from hfrl_lib.engine.evaluation import NO_STOP, policy_values
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.plans import Plan, plan
from hfrl_lib.policy import Policy, arrays_of, fitted_exactly


@dataclass(frozen=True, eq=False)
class Solution(Plan):
    """An optimal policy, V*₁(s) by state, and `value`, their mean over the start distribution."""

    value: float


def solve(mdp: MDP) -> Solution:
    """The optimal values and an optimal policy, for any finite rewards (Chapter 1)."""
    best = plan(require_mdp(mdp).r.copy(), mdp.P.copy(), mdp.horizon)
    return Solution(best.values, best.policy, float(mdp.start @ best.values))


def evaluate(mdp: MDP, policy: Policy | ArrayLike) -> float:
    """The exact expected total reward of a Policy, or of actions (S,) or (H, S) (Chapter 1)."""
    policy = fitted_exactly(policy, require_mdp(mdp).n_states, mdp.n_actions, mdp.horizon)
    values = policy_values(mdp.P, mdp.r.copy(), *arrays_of(policy), mdp.horizon, NO_STOP)
    return float(mdp.start @ values)
