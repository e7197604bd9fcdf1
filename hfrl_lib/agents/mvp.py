"""Monotonic Value Propagation: Algorithm 1 of the 2020 paper, whose line numbers these are."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hfrl_lib import _checks
from hfrl_lib.agents.base import (
    Agent,
    Task,
    Ties,
    check_ties,
    no_counts,
    preference,
    refuse_warm_start,
)
from hfrl_lib.episode import Episode, Record
from hfrl_lib.planning import Plan, plan_with_bonus


@dataclass(frozen=True, kw_only=True)
class MVP:
    """Optimism by the bonus c₁√(Var·ι/n) + c₂√(r̂·ι/n) + c₃ι/n (Chapter 4).

    The defaults are practical, and carry no guarantee; `MVP.paper` gives the printed constants.
    `ties` is the action that planning starts from, "least_visited" or "first".
    """

    c1: float = 2.0
    c2: float = 1.0
    c3: float = 4.0
    iota: float = 1.0
    ties: Ties = "least_visited"

    def __post_init__(self) -> None:
        for name in ("c1", "c2", "c3", "iota"):
            _checks.real(getattr(self, name), name, most=1e30)
        check_ties(self.ties)

    @classmethod
    def paper(cls, delta: float = 0.1, **settings: Any) -> Self:
        """The printed constants, with ι = ln(2/δ), and any other settings."""
        iota = math.log(2 / _checks.failure_probability(delta))
        return replace(cls(c1=460 / 9, c2=2 * math.sqrt(2), c3=544 / 9, iota=iota), **settings)

    @staticmethod
    def guaranteed(failure: float = 0.1) -> Agent:
        """The agent of Theorem 4.8, for a total chance of failure of `failure`."""
        from hfrl_lib.agents.guaranteed import GuaranteedMVP

        return GuaranteedMVP(failure)

    def start(self, task: Task, rng: np.random.Generator) -> "MVPLearner":
        """Begin a run."""
        return MVPLearner(self, task)


class MVPLearner:
    """One run of `MVP`. It never looks at `task.r`: it learns the rewards."""

    def __init__(self, agent: MVP, task: Task) -> None:  # lines 1-4
        self.agent, self.horizon = agent, task.horizon
        self.counts = no_counts(task)  # N(s, a, s′)
        self.visits = self.counts.sum(axis=2)  # N(s, a)
        self.frozen_counts = no_counts(task)  # N(s, a, s′) at the last trigger: n(s, a) · P̂
        self.next_trigger = np.ones(self.visits.shape, np.int64)  # 2n(s, a), or 1
        self.recent_reward = np.zeros(self.counts.shape[:2])  # θ(s, a): since the last trigger
        self.reward_estimate = np.zeros(self.counts.shape[:2])  # r̂(s, a)
        self.plan = self.plan_for(self.horizon)  # nothing is visited, so Q = 1

    def play(self, episode: Episode) -> None:
        """Follow the current plan to the end, and replan only if some count doubled."""
        refuse_warm_start(self.counts, self.visits, "MVP")
        episode.note(optimistic_value=self.plan.values[episode.state])
        triggered = self.observe(episode.follow(self.plan.policy))  # lines 6-18
        if triggered:  # line 19
            self.plan = self.plan_for(self.horizon)
        episode.note(replanned=triggered)

    def observe(self, record: Record) -> bool:
        """Lines 11-17 for a whole episode at once. Returns TRIGGERED."""
        before, rewards = self.visits, record.rewards
        after = before + record.visits
        triggered = np.argwhere(after >= self.next_trigger).tolist()  # line 12
        for s, a in triggered:
            # A pair may double many times in one episode; the last time overwrites the others.
            n = 1 << (int(after[s, a]).bit_length() - 1)  # line 15
            self.next_trigger[s, a] = 2 * n
            successors, reward_to_n = record.first_visits(s, a, n - before[s, a])
            if n // 2 > before[s, a]:  # the trigger before it, at n/2, fell in this episode too
                theta = reward_to_n - record.first_visits(s, a, n // 2 - before[s, a])[1]
            else:
                theta = self.recent_reward[s, a] + reward_to_n
            self.reward_estimate[s, a] = max(theta, 0.0) / max(n // 2, 1)  # line 13
            self.frozen_counts[s, a] = self.counts[s, a] + successors  # line 14
            self.recent_reward[s, a] = -reward_to_n  # so that θ restarts from 0 at visit n
        self.recent_reward += rewards  # line 11
        record.add_to(self.counts)
        self.visits = after
        return len(triggered) > 0

    def plan_for(self, steps: int) -> Plan:
        """Lines 20-22: backward induction over `steps` steps, with equations (1) and (2)."""
        agent, r_hat = self.agent, self.reward_estimate
        iota_over_n = agent.iota / np.maximum(self.frozen_counts.sum(axis=2), 1)
        fixed_bonus = agent.c2 * np.sqrt(r_hat * iota_over_n) + agent.c3 * iota_over_n
        spread = agent.c1 * np.sqrt(iota_over_n)  # multiplies √Var(P̂, V)
        order = preference(agent.ties, self.visits)
        return plan_with_bonus(self.frozen_counts, r_hat + fixed_bonus, steps, spread, order)
