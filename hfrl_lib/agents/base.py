"""What every agent is given, and what it must provide (Appendix B)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib.episode import Episode

Ties = Literal["least_visited", "first"]


@dataclass(frozen=True, eq=False)
class Task:
    """All that an agent knows before it plays: S, A, H, K and the mean rewards r, (S, A)."""

    n_states: int
    n_actions: int
    horizon: int
    episodes: int
    r: Floats


class Learner(Protocol):
    """The state of one run."""

    def play(self, episode: Episode, /) -> object:
        """Play the episode to its end."""


class Agent(Protocol):
    """An unchanging description of an algorithm, so that one object can serve many runs."""

    def start(self, task: Task, rng: np.random.Generator, /) -> Learner:
        """A learner that has seen nothing yet. Any randomness of its own comes from `rng`."""


def no_counts(task: Task) -> Ints:
    """N(s, a, s′) = 0, (S, A, S)."""
    return np.zeros((task.n_states, task.n_actions, task.n_states), np.int64)


def refuse_warm_start(counts: Ints, own_visits: Ints, name: str) -> None:
    """Refuse counts (S, A, S) that hold more than the learner's own visits (S, A)."""
    if not np.array_equal(counts.sum(axis=2), own_visits):
        raise ValueError(
            f"counts was changed, but {name} also needs what each visit paid. For a warm start, "
            "use RMIS, HorizonFree, PSRL, or UCBVI with learn_rewards=False"
        )


def require_own_counts(counts: Ints, steps_played: int) -> None:
    """Refuse a warm start, for a learner whose theorem knows nothing of one."""
    if counts.sum() != steps_played:
        raise ValueError(
            "counts was changed, and this learner's guarantee covers only its own samples. For a "
            "warm start, use RMIS() or HorizonFree()"
        )


def check_ties(ties: Ties) -> None:
    """Refuse an unknown tie rule."""
    if ties not in ("least_visited", "first"):
        raise ValueError(f"ties must be 'least_visited' or 'first', not {ties!r}")


def preference(ties: Ties, visits: Ints) -> Ints:
    """A score for each pair, (S, A): of equally good actions, planners start from the lowest."""
    return visits if ties == "least_visited" else np.zeros_like(visits)
