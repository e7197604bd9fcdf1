"""An episodic MDP, and the most that an episode in it can earn (Chapter 1)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks, _display
from hfrl_lib._arrays import Floats, read_only
from hfrl_lib._engine.max_plus import max_total

TOTAL_ROUNDING = 1e-6  # H rewards of float32(1/H) can add up to a little over 1


class MDP:
    """A tabular MDP whose transitions and rewards are the same at every step.

    Args:
        P: (S, A, S). P[s, a, s′] is the probability of moving to s′ after playing a in s.
        r: (S, A), or (S, A, S) for a reward that depends on the next state and so is random.
        horizon: H, the number of steps in an episode.
        start: the first state, or its distribution μ, of shape (S,).
        state_names: labels for tables and diagrams. By default "0", "1", …

    The MDP copies its arguments and cannot be changed afterwards.
    """

    def __init__(
        self,
        P: ArrayLike,
        r: ArrayLike,
        horizon: float,
        start: ArrayLike = 0,
        *,
        state_names: Sequence[str] | None = None,
    ) -> None:
        self._horizon = _checks.whole(horizon, "horizon", 1, _checks.MAX_HORIZON)
        self._P = _checks.transitions(P)
        self._rewards, self._r = _checks.rewards(r, self._P)
        self._start = _checks.start(start, self.n_states)
        names = range(self.n_states) if state_names is None else state_names
        self._state_names = tuple(map(str, names))
        if len(self._state_names) != self.n_states:
            raise ValueError(f"state_names must have one name for each of {self.n_states} states")

    @property
    def P(self) -> Floats:
        """Transition probabilities, (S, A, S)."""
        return read_only(self._P)

    @property
    def r(self) -> Floats:
        """Mean rewards r(s, a), (S, A)."""
        return read_only(self._r)

    @property
    def transition_rewards(self) -> Floats:
        """The reward paid on each transition, (S, A, S)."""
        return np.broadcast_to(self._rewards, self._P.shape)

    @property
    def start(self) -> Floats:
        """The first state's distribution μ, (S,)."""
        return read_only(self._start)

    @property
    def horizon(self) -> int:
        """H."""
        return self._horizon

    @property
    def n_states(self) -> int:
        """S."""
        return int(self._P.shape[0])

    @property
    def n_actions(self) -> int:
        """A."""
        return int(self._P.shape[1])

    @property
    def state_names(self) -> tuple[str, ...]:
        """A label for each state."""
        return self._state_names

    def __repr__(self) -> str:
        return f"<MDP: {self.n_states} states, {self.n_actions} actions, horizon {self.horizon:,}>"

    def _repr_html_(self) -> str:
        names, paid, possible = self.state_names, self.transition_rewards, np.argwhere(self._P)
        rows = (
            (names[s], a, names[t], f"{self._P[s, a, t]:.10g}", f"{paid[s, a, t]:.4g}")
            for s, a, t in possible
        )
        header = ("state", "action", "next state", "probability", "reward")
        return _display.table(repr(self)[1:-1], header, rows, len(possible))


def require_mdp(mdp: object) -> MDP:
    """`mdp` itself, or an error that says how to make one."""
    if not isinstance(mdp, MDP):
        raise TypeError(
            f"mdp must be an MDP, not {type(mdp).__name__}: make one with MDP(P, r, horizon), "
            "envs.lock(horizon) or from_gymnasium(env, horizon)"
        )
    return mdp


def max_total_reward(mdp: MDP) -> float:
    """The most that any path of positive probability earns: Assumption 1 asks for at most 1."""
    return max_total(require_mdp(mdp).P > 0, mdp.transition_rewards, mdp.horizon, mdp.start)


def rescaled(mdp: MDP) -> MDP:
    """`mdp` with the rewards that `run` shows to an agent: none negative, and a total of at most 1.

    If the least reward is −c < 0, then c is added to all of them, an end state's included. Every
    episode has H steps, so that adds cH to every policy's value. They are then divided by the most
    that a path earns. Neither step changes which policies are optimal.
    """
    possible = require_mdp(mdp).P > 0
    least = min(mdp.transition_rewards[possible].min(), 0.0)
    shifted = np.where(possible, mdp.transition_rewards - least, 0.0)
    total = max_total(possible, shifted, mdp.horizon, mdp.start)
    return MDP(mdp.P, shifted / (total or 1), mdp.horizon, mdp.start, state_names=mdp.state_names)


def as_agents_see(mdp: MDP) -> MDP:
    """`mdp` itself if it meets Assumption 1 of both papers, and otherwise `rescaled(mdp)`."""
    is_negative = mdp._rewards.min() < 0 and mdp.transition_rewards[mdp.P > 0].min() < 0
    is_small = mdp._rewards.max() * mdp.horizon <= 1  # then no path need be looked at
    if is_negative or not (is_small or max_total_reward(mdp) <= 1 + TOTAL_ROUNDING):
        return rescaled(mdp)
    return mdp
