"""The agents of Theorem 4.8 and Corollary 11.8(b): every constant follows from the task."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hfrl_lib import _checks
from hfrl_lib.agents.base import Task, require_own_counts
from hfrl_lib.agents.horizon_free import HorizonFree
from hfrl_lib.agents.mvp import MVP
from hfrl_lib.agents.rmis import RMIS
from hfrl_lib.episode import Episode


@dataclass(frozen=True)
class GuaranteedMVP:
    """What `MVP.guaranteed` returns."""

    failure: float

    def __post_init__(self) -> None:
        _checks.failure(self.failure)

    def agent_for(self, task: Task) -> MVP:
        """The printed constants, with δ so small that 8S²AHℓδ is `failure`."""
        S, A, H = task.n_states, task.n_actions, task.horizon
        triggers = (task.episodes * H).bit_length()  # ℓ
        return MVP.paper(self.failure / (8 * S**2 * A * H * triggers))

    def start(self, task: Task, rng: np.random.Generator) -> "Covered":
        """Begin a run."""
        return Covered(self.agent_for(task).start(task, rng), task)


@dataclass(frozen=True)
class GuaranteedHorizonFree:
    """What `HorizonFree.guaranteed` returns."""

    failure: float

    def __post_init__(self) -> None:
        _checks.failure(self.failure)

    def agent_for(self, task: Task) -> HorizonFree | MVP | RMIS:
        """Algorithm 11.1 with the proof's constants; or MVP, if an episode is too short for it."""
        S, A, K = task.n_states, task.n_actions, task.episodes
        if S == 1:  # there is only one model, so RMIS plays the best mean reward
            return RMIS()
        if HorizonFree().constants(task).sampling_steps < 20 * S * math.log(S):  # d₂ < 1
            return GuaranteedMVP(self.failure).agent_for(task)
        C = 90 * S * (S + 2) * math.log(S)  # (P11.1)
        delta = (self.failure / (C * K * S**2 * A)) ** 2
        L, iota, quota_factor = math.log(1 / delta), math.log(2 / delta), 810 * S**2
        y_run = 2 * S**2 * A * iota * (math.log2(C * K / delta) + L)  # (P11.2)
        expeditions = 620 * S**3 * A**2 * quota_factor * 256 * S**2 * L * math.log(1200 * S)
        Gamma = 4 * (expeditions + S * A * math.ceil(400 * L) + L) + 65 * y_run  # (P11.5)
        K1 = min(math.ceil(math.sqrt(17 * Gamma * K)), K)
        return HorizonFree.paper(delta, explore_factor=quota_factor, stage1_episodes=K1)

    def start(self, task: Task, rng: np.random.Generator) -> "Covered":
        """Begin a run."""
        return Covered(self.agent_for(task).start(task, rng), task)


class Covered:
    """A learner, `inner`, held to the run for which its constants were chosen."""

    def __init__(self, inner: Any, task: Task) -> None:
        self.inner, self.task, self.counts, self.episodes_played = inner, task, inner.counts, 0

    def play(self, episode: Episode) -> None:
        """Play one of the K episodes."""
        if self.episodes_played == self.task.episodes:
            raise ValueError(f"the guarantee was set for {self.task.episodes:,} episodes, no more")
        require_own_counts(self.counts, self.episodes_played * self.task.horizon)
        self.episodes_played += 1
        self.inner.play(episode)
