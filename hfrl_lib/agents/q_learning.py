"""Q-learning with a Hoeffding bonus, after Jin, Allen-Zhu, Bubeck and Jordan (2018)."""

import math
from dataclasses import dataclass

import numpy as np

from hfrl_lib import _checks
from hfrl_lib.agents.base import Task
from hfrl_lib.episode import Episode

MAX_HORIZON = 10_000


@dataclass(frozen=True, kw_only=True)
class QLearning:
    """Keep no model, and nudge Q_h(s, a) towards each reward and value seen (Chapter 12).

    It plays step by step and has a table for each step, so H may be at most 10,000. It always
    learns the rewards. Ties go to the first action.

    Args:
        scale: c in the bonus c√(H/n). This is the paper's c√(H³ι/n), for a total reward of 1 in
            place of H, and with ι = 1. The default is practical, and carries no guarantee.
    """

    scale: float = 0.1

    def __post_init__(self) -> None:
        _checks.real(self.scale, "scale")

    def _require_within_limits(self, task: Task) -> None:
        most = min(MAX_HORIZON, _checks.MAX_ENTRIES // (task.n_states * task.n_actions))
        if task.horizon > most:
            raise ValueError(
                f"QLearning plays step by step, with a table for each step, so here its horizon "
                f"may be at most {most:,}, not {task.horizon:,}. Other agents have no such limit"
            )

    def start(self, task: Task, rng: np.random.Generator) -> "QLearner":
        """Begin a run."""
        self._require_within_limits(task)
        return QLearner(self, task)


class QLearner:
    """One run of `QLearning`. `Q` and `visits` have the shape (H, S, A)."""

    def __init__(self, agent: QLearning, task: Task) -> None:
        H, S, A = task.horizon, task.n_states, task.n_actions
        self.scale, self.horizon = agent.scale, H
        self.Q, self.visits = np.ones((H, S, A)), np.zeros((H, S, A), np.int64)

    def value(self, h: int, s: int) -> float:
        """V_h(s), read from Q."""
        return float(min(max(self.Q[h, s].tolist()), 1.0)) if h < self.horizon else 0.0

    def play(self, episode: Episode) -> None:
        """Act greedily, and update after every step."""
        H, s = self.horizon, episode.state
        episode.note(optimistic_value=self.value(0, s))
        for h in range(H):
            q = self.Q[h, s]
            a = int(q.argmax())
            reward, next_state = episode.step(a)
            self.visits[h, s, a] = n = self.visits.item(h, s, a) + 1
            target = reward + self.value(h + 1, next_state) + self.scale * math.sqrt(H / n)
            # α = (H + 1)/(H + n) is larger than an average's 1/n, to forget inflated targets.
            q[a] += (H + 1) / (H + n) * (target - q[a])
            s = next_state
