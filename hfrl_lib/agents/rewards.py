"""What an agent believes about the mean rewards: it is told them, or it estimates them.

The 2022 paper takes the rewards as known. Learning them is our extension, which its theorem and
ours do not cover.
"""

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib.agents.base import Task
from hfrl_lib.episode import Record


class KnownRewards:
    """The mean rewards r(s, a), as the task gives them. There is nothing to learn."""

    def __init__(self, task: Task) -> None:
        self.r = task.r

    def observe(self, record: Record) -> None:
        """Ignore what was paid."""

    def optimistic(self, iota: float) -> Floats:
        """r, (S, A)."""
        return self.r

    def sampled(self, prior_mass: float, rng: np.random.Generator) -> Floats:
        """r, (S, A)."""
        return self.r


class LearntRewards:
    """An estimate r̂(s, a), from what each pair has paid. It never looks at `task.r`."""

    def __init__(self, task: Task) -> None:
        self.visits = np.zeros((task.n_states, task.n_actions), np.int64)  # n(s, a)
        self.paid = np.zeros(self.visits.shape)  # n(s, a) · r̂(s, a)

    def observe(self, record: Record) -> None:
        """Count a stretch of play."""
        self.visits += record.visits
        self.paid += record.rewards

    def optimistic(self, iota: float) -> Floats:
        """min(r̂ + √(r̂ι/n) + ι/n, 1), and 1 where n = 0: (S, A).

        A reward in [0, 1] has a variance of at most its mean, so this is a Bernstein bonus, as in
        MVP. Hoeffding's √(ι/n), added at every step, would bring back the curse of horizon.
        """
        n = np.maximum(self.visits, 1)
        r_hat = self.paid / n
        upper = r_hat + np.sqrt(r_hat * iota / n) + iota / n
        return np.where(self.visits > 0, np.minimum(upper, 1.0), 1.0)

    def sampled(self, prior_mass: float, rng: np.random.Generator) -> Floats:
        """A draw from a Beta posterior, (S, A), in which a reward of 0.3 is 0.3 of a success."""
        unpaid = np.maximum(self.visits - self.paid, 0.0)
        return rng.beta(self.paid + prior_mass / 2, unpaid + prior_mass / 2)


Rewards = KnownRewards | LearntRewards


def rewards_of(task: Task, learn_rewards: bool) -> Rewards:
    """The beliefs with which a run begins."""
    return LearntRewards(task) if learn_rewards else KnownRewards(task)
