"""UCBVI with a Hoeffding or a Bernstein bonus, after Azar, Osband and Munos (2017)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib.agents.base import Task, Ties, check_ties, no_counts, preference, refuse_warm_start
from hfrl_lib.agents.rewards import LearntRewards, rewards_of
from hfrl_lib.episode import Episode
from hfrl_lib.planning import plan_with_bonus


@dataclass(frozen=True, kw_only=True)
class UCBVI:
    """Plan in the empirical model, with the bonus scale/√n added at every step (Chapter 2).

    Args:
        scale: the bonus's constant. The default is practical, and carries no guarantee.
        shrink: use scale/√(Hn) instead. This is a heuristic, and gives up optimism.
        ties: the action that planning starts from, "least_visited" or "first".
        bonus: "hoeffding", or "bernstein" for a bonus that depends on the variance (Chapter 12).
        learn_rewards: estimate the rewards, instead of being told their means.
    """

    scale: float = 0.5
    shrink: bool = False
    ties: Ties = "least_visited"
    bonus: Literal["hoeffding", "bernstein"] = "hoeffding"
    learn_rewards: bool = False

    def __post_init__(self) -> None:
        _checks.real(self.scale, "scale")
        _checks.flag(self.shrink, "shrink")
        check_ties(self.ties)
        _checks.flag(self.learn_rewards, "learn_rewards")
        if self.bonus not in ("hoeffding", "bernstein"):
            raise ValueError(f"bonus must be 'hoeffding' or 'bernstein', not {self.bonus!r}")

    def start(self, task: Task, rng: np.random.Generator) -> "UCBVILearner":
        """Begin a run."""
        return UCBVILearner(self, task)


class UCBVILearner:
    """One run of `UCBVI`. `counts` is N(s, a, s′), and `plan` is the latest episode's."""

    def __init__(self, agent: UCBVI, task: Task) -> None:
        self.agent, self.task, self.counts = agent, task, no_counts(task)
        self.rewards = rewards_of(task, agent.learn_rewards)
        self.scale = agent.scale / np.sqrt(task.horizon) if agent.shrink else agent.scale

    def play(self, episode: Episode) -> None:
        """Plan afresh, and follow the plan."""
        if isinstance(self.rewards, LearntRewards):  # one radius serves both r̂ and P̂
            refuse_warm_start(self.counts, self.rewards.visits, "UCBVI(learn_rewards=True)")
        visits = self.counts.sum(axis=2)
        n = np.maximum(visits, 1)
        radius = self.scale / np.sqrt(n)
        if self.agent.bonus == "hoeffding":  # it allows for the error in r̂ as well as in P̂V
            r, spread = self.rewards.optimistic(0.0) + radius, None
        else:  # radius · √Var(P̂, V), which the planner adds, and two terms that do not involve V
            fixed_bonus = radius**2 + radius * np.sqrt(self.counts @ self.value_errors() / n)
            r, spread = self.rewards.optimistic(self.scale**2) + fixed_bonus, radius
        order = preference(self.agent.ties, visits)
        self.plan = plan_with_bonus(self.counts, r, self.task.horizon, spread, order)
        episode.note(optimistic_value=self.plan.values[episode.state], replanned=True)
        record = episode.follow(self.plan.policy)
        record.add_to(self.counts)
        self.rewards.observe(record)

    def value_errors(self) -> Floats:
        """An allowance for (V − V*)² at each state, (S,), since Var(P̂, V) stands in for V*'s.

        The paper's is min(10⁴HS²AL²/N′_h(s), 1), in our units, where N′_h counts the visits at
        step h. We keep its power of H, drop the other factors, and take the mean of N′_h over h.
        This is the term that MVP does without, and it is why the bonus is not free of H.
        """
        H = float(self.task.horizon)
        visits_a_step = self.counts.sum(axis=(1, 2)) / H
        return np.asarray(H / np.maximum(visits_a_step, H))
