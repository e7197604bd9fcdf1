"""The plumbing of `run`: its checks, one episode's bookkeeping, and the kept policies."""

from collections.abc import Callable

import numpy as np

from hfrl_lib import _checks
from hfrl_lib._world import World
from hfrl_lib.agents.base import Task
from hfrl_lib.episode import Episode
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.policy import Policy


def require_runnable(agent: object, mdp: MDP, episodes: object) -> int:
    """Refuse a run that cannot work, before any of it is done. Returns K."""
    if isinstance(agent, type):
        raise TypeError(f"agent must be an object, not a class: write {agent.__name__}()")
    if not callable(getattr(agent, "start", None)):
        raise TypeError(f"agent must have a method start(task, rng), and {agent!r} has none")
    K = _checks.whole(episodes, "episodes", 1, _checks.MAX_EPISODES)
    if K * require_mdp(mdp).horizon > _checks.MAX_STEPS:
        raise ValueError(
            f"episodes × horizon must fit in 64 bits: at this horizon, play at most "
            f"{_checks.MAX_STEPS // mdp.horizon:,} episodes"
        )
    if limited := getattr(agent, "_require_within_limits", None):
        limited(task_of(mdp, K))
    return K


def task_of(mdp: MDP, episodes: int) -> Task:
    """What an agent is told of a run."""
    return Task(mdp.n_states, mdp.n_actions, mdp.horizon, episodes, mdp.r)


def play_episode(
    play: Callable[[Episode], object], world: World, rng: np.random.Generator, number: int
) -> tuple[int, float, Policy | None, dict[str, object]]:
    """Have `play` play a new episode.

    Returns its first state, its expected reward, its policy if it had just one, and its notes.
    """
    episode = Episode.__new__(Episode)
    episode._begin(world, rng)
    first_state = episode._state
    play(episode)
    if episode._remaining:
        raise ValueError(
            f"the agent left episode {number:,} unfinished, with {episode.remaining:,} step(s) "
            "to go. play(episode) must go on until episode.remaining is 0"
        )
    return first_state, episode._expected_reward, episode._whole_policy, episode._notes


class Reservoir:
    """Holds up to `size` of the policies offered so far, each as likely as any other."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.size, self.rng, self.offered = size, rng, 0
        self.kept: list[Policy] = []

    def offer(self, policy: Policy) -> None:
        """Consider the next policy."""
        self.offered += 1
        if len(self.kept) < self.size:
            self.kept.append(policy)
        elif (slot := self.rng.integers(self.offered)) < self.size:
            self.kept[slot] = policy
