"""Posterior sampling for reinforcement learning, after Osband, Russo and Van Roy (2013)."""

from dataclasses import dataclass

import numpy as np

from hfrl_lib import _checks, chains
from hfrl_lib._arrays import Floats
from hfrl_lib.agents.base import Task, Ties, check_ties, no_counts, preference
from hfrl_lib.agents.rewards import rewards_of
from hfrl_lib.episode import Episode


@dataclass(frozen=True, kw_only=True)
class PSRL:
    """Draw a model from a Dirichlet posterior, and play its optimal policy (Chapter 12).

    Args:
        prior_mass: the prior's total weight on each row, spread evenly over the next states.
        ties: the action that planning starts from, "least_visited" or "first".
        learn_rewards: draw the rewards too, from a Beta posterior whose prior has the same weight.
    """

    prior_mass: float = 1.0
    ties: Ties = "least_visited"
    learn_rewards: bool = False

    def __post_init__(self) -> None:
        _checks.real(self.prior_mass, "prior_mass", 1e-6)
        check_ties(self.ties)
        _checks.flag(self.learn_rewards, "learn_rewards")

    def start(self, task: Task, rng: np.random.Generator) -> "PSRLLearner":
        """Begin a run."""
        return PSRLLearner(self, task, rng)


class PSRLLearner:
    """One run of `PSRL`. `counts` is N(s, a, s′), and `plan` is the latest episode's."""

    def __init__(self, agent: PSRL, task: Task, rng: np.random.Generator) -> None:
        self.agent, self.task, self.rng, self.counts = agent, task, rng, no_counts(task)
        self.rewards = rewards_of(task, agent.learn_rewards)

    def play(self, episode: Episode) -> None:
        """Act as if one draw from the posterior were the truth."""
        mass = self.agent.prior_mass
        model = _dirichlet(self.counts.astype(float) + mass / self.task.n_states, self.rng)
        r = self.rewards.sampled(mass, self.rng)
        order = preference(self.agent.ties, self.counts.sum(axis=2))
        self.plan = chains.best_value(model, r, self.task.horizon, order)
        episode.note(sampled_value=self.plan.values[episode.state], replanned=True)
        record = episode.follow(self.plan.policy)
        record.add_to(self.counts)
        self.rewards.observe(record)


def _dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """A Dirichlet draw for each row of `weights`, (S, A, S): gamma draws, normalised.

    With small weights a whole row of gamma draws can underflow to 0. So we take logarithms, and use
    that Gamma(w) has the law of Gamma(w + 1) · exp(−E/w), where E is exponential.
    """
    logs = np.log(rng.standard_gamma(weights + 1))
    logs -= rng.standard_exponential(weights.shape) / weights
    draws = np.exp(logs - logs.max(axis=2, keepdims=True))
    return np.asarray(draws / draws.sum(axis=2, keepdims=True))
