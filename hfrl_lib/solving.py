"""The true MDP's optimal values, and the value of any policy in it (Chapter 1)."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib.engine.evaluation import NO_STOP, policy_values
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.plans import Plan, plan
from hfrl_lib.policy import Policy, arrays_of, fitted_exactly


@dataclass(frozen=True, eq=False)
class Solution(Plan):
    """An optimal policy, V*₁(s) by state, and `value`, their mean over the start distribution."""

    value: float
    _mdp: MDP | None = field(default=None, repr=False)

    def V(self, h: float) -> Floats:
        """The optimal values after h steps, (S,): h counts from 0, and V(H) is 0."""
        mdp = require_mdp(self._mdp)
        steps_left = mdp.horizon - _checks.whole(h, "h", 0, mdp.horizon)
        return plan(mdp.r.copy(), mdp.P.copy(), steps_left).values

    def Q(self, h: float) -> Floats:
        """The optimal action values after h steps, (S, A): h counts from 0 to H − 1.

        At long horizons one action changes little, perhaps less than these values' accuracy. So
        read the best action from `policy`.
        """
        mdp = require_mdp(self._mdp)
        return mdp.r + mdp.P @ self.V(_checks.whole(h, "h", 0, mdp.horizon - 1) + 1)


def solve(mdp: MDP) -> Solution:
    """The optimal values and an optimal policy, for any finite rewards (Chapter 1)."""
    best = plan(require_mdp(mdp).r.copy(), mdp.P.copy(), mdp.horizon)
    return Solution(best.values, best.policy, float(mdp.start @ best.values), mdp)


def evaluate(mdp: MDP, policy: Policy | ArrayLike) -> float:
    """The exact expected total reward of a Policy, or of actions (S,) or (H, S) (Chapter 1)."""
    policy = fitted_exactly(policy, require_mdp(mdp).P, mdp.r, mdp.horizon)
    values = policy_values(mdp.P, mdp.r.copy(), *arrays_of(policy), mdp.horizon, NO_STOP)
    return float(mdp.start @ values)
