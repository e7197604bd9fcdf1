"""Play an agent for K episodes, and measure its regret (Chapter 1)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from hfrl_lib import _checks, _display
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._running import Reservoir, play_episode, require_runnable, task_of
from hfrl_lib._world import World
from hfrl_lib.agents.base import Agent
from hfrl_lib.mdp import MDP, as_agents_see
from hfrl_lib.planning import solve
from hfrl_lib.policy import Policy

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` returns.

    Attributes:
        regret: each episode's regret, (K,).
        counts: how often each transition was made in all, (S, A, S).
        learner: the learner, as the last episode left it.
    """

    regret: Floats
    counts: Ints
    learner: Any
    _notes: dict[str, list[object]]
    _policies: list[Policy] | None

    @cached_property
    def trace(self) -> pd.DataFrame:
        """A row for each episode, numbered from 1, of what the agent passed to `Episode.note`."""
        import pandas as pd

        return pd.DataFrame(self._columns(), pd.RangeIndex(1, len(self.regret) + 1, name="episode"))

    def _columns(self) -> dict[str, list[object]]:
        K = len(self.regret)
        return {name: column + [None] * (K - len(column)) for name, column in self._notes.items()}

    @property
    def policies(self) -> list[Policy]:
        """A uniform sample, without replacement, of the episodes played as one whole policy."""
        if self._policies is None:
            raise ValueError("no policies were kept: call run(..., keep_policies=n)")
        if not self._policies:
            raise ValueError(
                "no episode was played as one whole policy, so there is none to keep. Only a "
                "single episode.follow(policy), with no `until`, counts"
            )
        return list(self._policies)

    def __repr__(self) -> str:
        return f"<Result: regret {self.regret.sum():.4g} over {len(self.regret):,} episodes>"

    def _repr_html_(self) -> str:
        ends = np.unique(np.ceil(len(self.regret) * np.arange(5) / 4).astype(int))
        rows = []
        for start, end in pairwise(ends):
            quarter = self.regret[start:end]
            rows.append(
                (f"{start + 1:,} to {end:,}", f"{quarter.sum():.4g}", f"{quarter.mean():.3g}")
            )
        header = ("episodes", "regret", "per episode")
        return _display.table(repr(self)[1:-1], header, rows, len(rows))


def run(
    agent: Agent,
    mdp: MDP,
    episodes: float,
    seed: int = 0,
    *,
    keep_policies: int = 0,
    after_episode: Callable[[int, Any], object] | None = None,
) -> Result:
    """Play `episodes` episodes of `mdp`, and measure regret in the units of its rewards.

    Agents assume rewards that are not negative, with a total of at most 1. If the task's are not
    so, then the agent sees those of `rescaled(mdp)`.

    An episode's regret is V*(s₁) minus the exact expected reward of each `follow` or `step`, from
    the state where that call began. For an episode played as one policy, this is the papers'
    definition. For one played in several calls it is unbiased, and can be negative.

    Args:
        keep_policies: how many of the episodes' policies to keep in `Result.policies`.
        after_episode: called with the episode's number, from 1, and the learner.
    """
    K = require_runnable(agent, mdp, episodes)
    keep = _checks.whole(keep_policies, "keep_policies")
    # Separate streams: neither the agent's coins nor keeping policies shifts the world's.
    world_rng, agent_rng, keeper_rng = np.random.default_rng(_checks.whole(seed, "seed")).spawn(3)
    shown = as_agents_see(mdp)
    learner = agent.start(task_of(shown, K), agent_rng)
    if not callable(getattr(learner, "play", None)):
        raise TypeError(f"agent.start must return a learner with play(episode), not {learner!r}")
    best, reservoir = solve(mdp).values.tolist(), Reservoir(keep, keeper_rng)
    regret, world = np.empty(K), World(mdp, shown)
    notes: dict[str, list[object]] = {}
    for k in range(K):
        first, earned, policy, facts = play_episode(learner.play, world, world_rng, k + 1)
        regret[k] = best[first] - earned
        for name, fact in facts.items():
            column = notes.setdefault(name, [])
            if len(column) < k:
                column += [None] * (k - len(column))
            column.append(fact)
        if keep and policy is not None:
            reservoir.offer(policy)
        if after_episode is not None:
            after_episode(k + 1, learner)
    return Result(regret, world.counts, learner, notes, reservoir.kept if keep else None)
