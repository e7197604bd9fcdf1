"""Posterior sampling for reinforcement learning, after Osband, Russo and Van Roy (2013)."""

from dataclasses import dataclass

import numpy as np

from hfrl_lib import _checks, chains
from hfrl_lib.agents.base import Task, Ties, check_ties, no_counts, preference
from hfrl_lib.episode import Episode


@dataclass(frozen=True, kw_only=True)
class PSRL:
    """Draw a model from a Dirichlet posterior, and play its optimal policy (Chapter 12).

    Args:
        prior_mass: the prior's total weight on each row, spread evenly over the next states.
        ties: the action that planning starts from, "least_visited" or "first".
    """

    prior_mass: float = 1.0
    ties: Ties = "least_visited"

    def __post_init__(self) -> None:
        _checks.real(self.prior_mass, "prior_mass", 0.05)  # with less, a whole row can underflow
        check_ties(self.ties)

    def start(self, task: Task, rng: np.random.Generator) -> "PSRLLearner":
        """Begin a run."""
        return PSRLLearner(self, task, rng)


class PSRLLearner:
    """One run of `PSRL`. `counts` is N(s, a, s′), and `plan` is the latest episode's."""

    def __init__(self, agent: PSRL, task: Task, rng: np.random.Generator) -> None:
        self.agent, self.task, self.rng, self.counts = agent, task, rng, no_counts(task)

    def play(self, episode: Episode) -> None:
        """Act as if one draw from the posterior were the truth."""
        draws = self.rng.standard_gamma(self.counts + self.agent.prior_mass / self.task.n_states)
        model = draws / draws.sum(axis=2, keepdims=True)  # normalised gammas are Dirichlet
        order = preference(self.agent.ties, self.counts)
        self.plan = chains.best_value(model, self.task.r, self.task.horizon, order)
        episode.note(sampled_value=self.plan.values[episode.state], replanned=True)
        self.counts += episode.follow(self.plan.policy).counts
