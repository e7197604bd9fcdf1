"""The environment that `to_gymnasium` makes. It is apart, since it imports Gymnasium."""

from typing import Any

import gymnasium
import numpy as np

from hfrl_lib.mdp import MDP


class TabularEnv(gymnasium.Env[Any, Any]):
    """An MDP played one step at a time. An observation is the state's number."""

    def __init__(self, mdp: MDP) -> None:
        S, A, P, paid = mdp.n_states, mdp.n_actions, mdp.P, mdp.transition_rewards
        ended = [bool((P[s, :, s] == 1).all() and not paid[s, :, s].any()) for s in range(S)]
        self.P: dict[int, dict[int, list[Any]]] = {s: {a: [] for a in range(A)} for s in range(S)}
        for s, a, t in np.argwhere(P).tolist():
            self.P[s][a].append((P.item(s, a, t), t, paid.item(s, a, t), ended[t]))
        self.observation_space, self.action_space = map(gymnasium.spaces.Discrete, (S, A))
        self.initial_state_distrib, self._hfrl_state_names = mdp.start, mdp.state_names
        self._max_episode_steps, self.s, self._remaining = mdp.horizon, 0, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        """Begin an episode."""
        super().reset(seed=seed)
        self.s = int(self.np_random.choice(len(self.P), p=self.initial_state_distrib))
        self._remaining = self._max_episode_steps
        return self.s, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Play one action. Returns the state, the reward, terminated, truncated and no info."""
        if not self._remaining:
            raise gymnasium.error.ResetNeeded("no episode is in progress: call reset()")
        if not self.action_space.contains(action):
            raise ValueError(f"action must be from 0 to {len(self.P[0]) - 1}, not {action!r}")
        outcomes = self.P[self.s][int(action)]
        drawn = self.np_random.choice(len(outcomes), p=[outcome[0] for outcome in outcomes])
        _, self.s, reward, terminated = outcomes[drawn]
        self._remaining -= 1
        terminated |= self._max_episode_steps == 1  # Gymnasium forbids truncating at once
        return self.s, reward, terminated, not (terminated or self._remaining), {}
