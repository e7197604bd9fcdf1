"""The main algorithm: Algorithm 1 of the 2022 paper, whose line numbers these are."""

import math
import warnings
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from hfrl_lib import _checks, chains
from hfrl_lib.agents.base import Agent, Task, Ties, check_ties, no_counts, preference
from hfrl_lib.agents.constants import Constants, practical, printed, stage1_fills_run_until
from hfrl_lib.agents.exploration import collect_samples, explicit_exploration
from hfrl_lib.agents.rmis import RMIS, RMISLearner
from hfrl_lib.bounds import ConfidenceSet
from hfrl_lib.episode import Episode
from hfrl_lib.planning import plan_to_reach
from hfrl_lib.policy import Policy


@dataclass(frozen=True, kw_only=True)
class HorizonFree:
    """Collect initial samples with stationary policies, then plan optimistically (Chapter 11).

    By default the constants are practical, and carry no guarantee; `HorizonFree.paper` gives the
    printed ones. Each argument that is not None replaces one constant of either set.

    Args:
        iota: ι in the confidence set. Practical: 1.
        stage1_episodes: K₁. Practical: 10√K.
        end_stage1_early: end Stage 1 once the omitted set is empty. Practical: True.
        known_count: N₀, the sightings that make a triple known. Practical: 3.
        repeats: the runs of Algorithm 3 that take a pair out of the omitted set. Practical: 5.
        min_reach: the least u that Algorithm 2 goes after. Practical: 0.05.
        explore_factor: Algorithm 2 explores while n ≤ this × N₀uv. Practical: 2.
        ties: the action that planning starts from, "least_visited" or "first".
        printed_delta: δ for the printed constants, or None for the practical ones.
        learn_rewards: estimate the rewards, with a bonus. This is our extension of the paper.
    """

    iota: float | None = None
    stage1_episodes: int | None = None
    end_stage1_early: bool | None = None
    known_count: float | None = None
    repeats: float | None = None
    min_reach: float | None = None
    explore_factor: float | None = None
    ties: Ties = "least_visited"
    printed_delta: float | None = None
    learn_rewards: bool = False

    def __post_init__(self) -> None:
        for name in ("iota", "known_count", "repeats", "min_reach", "explore_factor"):
            if getattr(self, name) is not None:
                _checks.real(getattr(self, name), name)
        if self.stage1_episodes is not None:
            _checks.whole(self.stage1_episodes, "stage1_episodes")
        if self.end_stage1_early is not None:
            _checks.flag(self.end_stage1_early, "end_stage1_early")
        if self.printed_delta is not None:
            _checks.failure_probability(self.printed_delta)
        check_ties(self.ties)
        _checks.flag(self.learn_rewards, "learn_rewards")

    @classmethod
    def paper(cls, delta: float = 0.1, **settings: Any) -> Self:
        """The printed constants, with C₁ = 1, and any other settings."""
        return cls(printed_delta=_checks.failure_probability(delta), **settings)

    @staticmethod
    def guaranteed(failure: float = 0.1) -> Agent:
        """The agent of Corollary 11.8(b), for a total chance of failure of `failure`."""
        from hfrl_lib.agents.guaranteed import GuaranteedHorizonFree

        return GuaranteedHorizonFree(failure)

    def constants(self, task: Task) -> Constants:
        """The numbers that this agent uses on `task` (line 2)."""
        base = practical(task) if self.printed_delta is None else printed(task, self.printed_delta)
        given = {field.name: getattr(self, field.name, None) for field in fields(Constants)}
        return replace(base, **{name: value for name, value in given.items() if value is not None})

    def start(self, task: Task, rng: np.random.Generator) -> "HorizonFreeLearner":
        """Begin a run."""
        constants = self.constants(task)
        fills_run = constants.stage1_episodes >= task.episodes
        if fills_run and self.printed_delta is not None and self.stage1_episodes is None:
            least = math.floor(stage1_fills_run_until(task, self.printed_delta)) + 1
            warnings.warn(
                f"the printed K₁ is {constants.stage1_episodes:,}, so Stage 1 fills all "
                f"{task.episodes:,} episodes. Stage 2 needs at least {least:,} episodes",
                stacklevel=3,
            )
        stage2 = RMIS(iota=constants.iota, ties=self.ties, learn_rewards=self.learn_rewards)
        return HorizonFreeLearner(task, constants, stage2)


class HorizonFreeLearner:
    """One run of `HorizonFree`."""

    def __init__(self, task: Task, constants: Constants, stage2: RMIS) -> None:  # line 2
        self.constants, self.ties, self.episodes_played = constants, stage2.ties, 0
        self.counts = no_counts(task)  # N(s, a, s′)
        self.omitted = np.ones((task.n_states, task.n_actions), bool)  # 𝒪
        self.collections = np.zeros(self.omitted.shape, np.int64)  # m(s, a)
        self.random_policy = Policy.uniform(task.n_states, task.n_actions)
        self.stage2 = RMISLearner(stage2, task, self.counts)
        self.observe = self.stage2.observe  # all that Stage 1 sees is Stage 2's initial samples

    def play(self, episode: Episode) -> None:
        """Play an episode of whichever stage the run is in."""
        self.episodes_played += 1
        self.stage2.counts = self.counts  # one table, even if a warm start has replaced it
        n_omitted = np.count_nonzero(self.omitted)
        n_known = np.count_nonzero(self.counts >= self.constants.known_count)
        ended_early = self.constants.end_stage1_early and n_omitted == 0
        if self.episodes_played <= self.constants.stage1_episodes and not ended_early:  # line 4
            episode.note(stage=1, omitted=n_omitted, known=n_known)
            self.play_stage1(episode)
        else:
            episode.note(stage=2, omitted=n_omitted, known=n_known, branch="exploit")
            self.stage2.play(episode)  # line 32

    def play_stage1(self, episode: Episode) -> None:
        """Lines 5-29: reach an omitted pair, sample from there, and finish at random."""
        plausible = ConfidenceSet(self.counts, self.constants.iota)  # line 5
        targets, d = self.omitted.any(axis=1), self.constants.reach_steps
        order = preference(self.ties, self.counts.sum(axis=2))
        plan = plan_to_reach(plausible, targets, d, order)  # line 6
        episode.note(optimistic_value=plan.values[episode.state], replanned=True)
        record = episode.follow(plan.policy, d, until=targets)  # lines 7-10
        self.observe(record)
        episode.note(branch="miss", reach_steps=record.steps)
        if record.stopped:
            self.sample_from_omitted_state(episode)
        if episode.remaining:
            self.observe(episode.follow(self.random_policy))  # line 29

    def sample_from_omitted_state(self, episode: Episode) -> None:
        """Lines 11-24: improve the reference model if it needs it, and otherwise collect."""
        s, constants = episode.state, self.constants
        order = preference(self.ties, self.counts.sum(axis=2))
        candidates = np.flatnonzero(self.omitted[s])
        start = (s, int(candidates[order[s, candidates].argmin()]))  # line 11: (s₁*, a₁*)
        reference = chains.reference_model(self.counts, constants.known_count)  # lines 13-16
        triggered = explicit_exploration(
            episode, start, reference, self.counts, constants, order, self.observe
        )
        if not triggered:  # line 18
            collect_samples(episode, start, reference, constants, order, self.observe)  # line 19
            self.collections[start] += 1  # line 20
            if self.collections[start] >= constants.repeats:  # line 21
                self.omitted[start] = False  # line 22
        episode.note(branch="explore" if triggered else "collect", target=start)
