"""Collect on sight: Algorithm 13.3 of the book, whose line numbers these are."""

import math
from dataclasses import dataclass

import numpy as np

from hfrl_lib import _checks, chains
from hfrl_lib._arrays import Bools
from hfrl_lib._engine.graphs import can_recur
from hfrl_lib.agents.base import Task, no_counts, require_own_counts
from hfrl_lib.bounds import BettingSet
from hfrl_lib.episode import Episode
from hfrl_lib.planning import plan_optimistically
from hfrl_lib.policy import Policy


@dataclass(frozen=True)
class CollectOnSight:
    """An optimist that keeps a reserve of steps, and spends it on a pair that lacks samples.

    It has nothing to tune, and ignores K. Except with probability `failure`, its regret in the
    units that it sees obeys Theorem 13.9. That bound has no H, but is above K in any real run.
    """

    failure: float = 0.1

    def __post_init__(self) -> None:
        _checks.failure(self.failure)

    def start(self, task: Task, rng: np.random.Generator) -> "CollectOnSightLearner":
        """Begin a run."""
        return CollectOnSightLearner(task, delta=self.failure / 7)  # the proof has seven δs


class CollectOnSightLearner:
    """One run of `CollectOnSight`. `counts` is N(s, a, s′), and `plan` is the latest episode's."""

    def __init__(self, task: Task, delta: float) -> None:
        self.r, self.horizon, self.delta, self.episodes_played = task.r, task.horizon, delta, 0
        self.counts = no_counts(task)
        self.next_collection = np.ones(task.r.shape, np.int64)  # the n that ends a collected level

    def play(self, episode: Episode) -> None:
        """Follow an optimistic plan, but stop to collect if it comes to a hungry pair."""
        require_own_counts(self.counts, self.episodes_played * self.horizon)
        self.episodes_played += 1
        reserve = math.ceil(self.horizon / (2 * math.sqrt(self.episodes_played)))  # line 1: d
        steps, visits = self.horizon - reserve + 1, self.counts.sum(axis=2)
        plausible = BettingSet(self.counts, self.delta)
        self.plan = plan_optimistically(plausible, self.r, steps, preference=visits)  # line 2
        episode.note(optimistic_value=self.plan.values[episode.state], target=None)
        hungry, collectors = self.hungry_pairs(reserve)  # line 3
        stop = hungry if hungry.any() else None
        records = [episode.follow(self.plan.policy, steps, until=stop)]  # line 4
        if records[0].stopped:  # line 5
            target = episode.state, self.plan.policy.action(records[0].steps, episode.state)
            records.append(episode.follow(collectors[target], reserve))
            self.next_collection[target] = 1 << max(int(visits[target]), 1).bit_length()
            episode.note(target=target)
        if episode.remaining:  # line 6
            records.append(episode.follow(self.plan.policy.last(episode.remaining)))
        for record in records:
            record.add_to(self.counts)

    def hungry_pairs(self, reserve: int) -> tuple[Bools, dict[tuple[int, int], Policy]]:
        """Line 3: the pairs with v > 4n that may be collected, (S, A), and their policies."""
        n, collectors = np.maximum(self.counts.sum(axis=2), 1), {}
        hungry = (n >= self.next_collection) & (n < reserve / 4)  # v is at most d …
        if hungry.any():
            hungry &= can_recur(self.counts)  # … and it is 1 for a pair that cannot recur
        for s, a in np.argwhere(hungry).tolist():
            reference = chains.reference_model(self.counts, known_count=1)
            best = chains.best_discounted_value(
                reference, chains.indicator(reference, s, a), lifetime=reserve
            )
            hungry[s, a] = best.values[s] / 4 > n[s, a]
            collectors[s, a] = Policy.stationary(best.policy.segments[0][1][:-2])  # no z or z′
        return hungry, collectors
