"""To and from Gymnasium's tabular environments (Appendix B)."""

from typing import Any

from hfrl_lib.gym.reading import from_gymnasium
from hfrl_lib.mdp import MDP, require_mdp

__all__ = ["from_gymnasium", "to_gymnasium"]


def to_gymnasium(mdp: MDP) -> Any:
    """`mdp` as a Gymnasium environment, with a table `P` and an `initial_state_distrib`.

    An episode terminates in an absorbing state that pays nothing, or if H = 1, and is otherwise
    truncated after H steps. `from_gymnasium` gives the MDP back. This needs the `gym` extra.
    """
    from hfrl_lib.gym.tabular_env import TabularEnv

    return TabularEnv(require_mdp(mdp))
