"""Regret Minimization with Initial Samples: Algorithm 4 of the 2022 paper."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hfrl_lib import _checks
from hfrl_lib._arrays import Ints
from hfrl_lib.agents.base import Task, Ties, check_ties, no_counts, preference
from hfrl_lib.agents.rewards import rewards_of
from hfrl_lib.bounds import ConfidenceSet
from hfrl_lib.episode import Episode, Record
from hfrl_lib.planning import plan_optimistically


@dataclass(frozen=True, kw_only=True)
class RMIS:
    """Algorithm 4 alone, with no initial samples (Chapter 8).

    Args:
        iota: ι in the confidence set. The default is practical, and carries no guarantee.
        ties: the action that planning starts from, "least_visited" or "first".
        learn_rewards: estimate the rewards, with a bonus. This is our extension of the paper.
    """

    iota: float = 1.0
    ties: Ties = "least_visited"
    learn_rewards: bool = False

    def __post_init__(self) -> None:
        _checks.real(self.iota, "iota")
        check_ties(self.ties)
        _checks.flag(self.learn_rewards, "learn_rewards")

    @classmethod
    def paper(cls, delta: float = 0.1, **settings: Any) -> Self:
        """The printed radius, with ι = ln(2/δ), and any other settings."""
        return replace(cls(iota=math.log(2 / _checks.failure_probability(delta))), **settings)

    def start(self, task: Task, rng: np.random.Generator) -> "RMISLearner":
        """Begin a run."""
        return RMISLearner(self, task, no_counts(task))


class RMISLearner:
    """One run of Algorithm 4. `counts` is N(s, a, s′), and `plan` is the latest episode's."""

    def __init__(self, agent: RMIS, task: Task, counts: Ints) -> None:
        self.agent, self.task, self.counts = agent, task, counts  # line 1
        self.rewards = rewards_of(task, agent.learn_rewards)

    def play(self, episode: Episode) -> None:
        """One pass through the loop of line 3."""
        plausible = ConfidenceSet(self.counts, self.agent.iota)  # line 4
        r = self.rewards.optimistic(self.agent.iota)
        order = preference(self.agent.ties, self.counts.sum(axis=2))
        self.plan = plan_optimistically(plausible, r, self.task.horizon, order)  # lines 5-7
        episode.note(optimistic_value=self.plan.values[episode.state], replanned=True)
        self.observe(episode.follow(self.plan.policy))  # lines 8-11

    def observe(self, record: Record) -> None:
        """Count a stretch of play."""
        record.add_to(self.counts)
        self.rewards.observe(record)
