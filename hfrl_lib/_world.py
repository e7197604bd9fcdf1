"""The true MDP behind a run's episodes, in the forms that the engine needs."""

from functools import lru_cache

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.evaluation import policy_values
from hfrl_lib._engine.moves import possible_moves
from hfrl_lib.mdp import MDP
from hfrl_lib.policy import Policy, rules_of


class World:
    """What all the episodes of a run share. Agents are paid the rewards of `shown`."""

    def __init__(self, mdp: MDP, shown: MDP) -> None:
        self.P, self.r, self.horizon = mdp.P, mdp.r, mdp.horizon
        self.paid, self.moves = shown.transition_rewards, possible_moves(mdp.P)
        self.start, self.starts = mdp.start, np.flatnonzero(mdp.start).tolist()
        self.counts = np.zeros(mdp.P.shape, np.int64)  # of all the episodes
        self._latest: tuple[Policy | None, int, Floats] = (None, 0, np.zeros(0))

    def values(self, policy: Policy, steps: int) -> Floats:
        """The policy's expected rewards, (S,). Many agents play one for many episodes in a row."""
        played, played_for, values = self._latest
        if played is not policy or played_for != steps:
            values = policy_values(self.moves, self.r, rules_of(policy), steps)
            self._latest = policy, steps, values
        return values


@lru_cache(maxsize=1)
def world_of(mdp: MDP) -> World:
    """The world of episodes that a user makes one by one."""
    return World(mdp, mdp)
