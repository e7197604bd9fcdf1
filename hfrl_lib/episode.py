"""An episode in progress, and its records: all that an agent may touch of the MDP."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.evaluation import policy_values
from hfrl_lib._engine.moves import with_stops
from hfrl_lib._engine.sample.first_visits import Order
from hfrl_lib._engine.sample.sampling import Path, add_counts, sample_path, taken_back
from hfrl_lib._fitting import fitted, fitted_exactly
from hfrl_lib._world import World, world_of
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.policy import Policy, rules_of


class Record:
    """The outcome of `Episode.follow`.

    Attributes:
        steps: how many steps were taken.
        stopped: whether the `until` condition was met.
    """

    def __init__(self, path: Path, stopped: bool, paid: Floats, rng: np.random.Generator) -> None:
        self.steps, self.stopped = path.steps, stopped
        self._path, self._paid, self._rng = path, paid, rng

    @cached_property
    def counts(self) -> Ints:
        """How often each transition was made, (S, A, S)."""
        counts = np.zeros(self._paid.shape, np.int64)
        self.add_to(counts)
        return counts

    def add_to(self, counts: NDArray[Any]) -> None:
        """The same as `counts += record.counts`, and quicker when there are many states."""
        if counts.shape != self._paid.shape:
            raise ValueError(f"counts must have shape {self._paid.shape}, not {counts.shape}")
        add_counts(self._path.log, counts)

    @property
    def visits(self) -> Ints:
        """How often each pair was played, (S, A)."""
        (S, A, _), log = self._paid.shape, self._path.log
        visits = np.bincount(log[:, 2].astype(np.intp) // S, log[:, 3], S * A)  # exact, below 2⁵³
        return visits.astype(np.int64).reshape(S, A)

    @property
    def rewards(self) -> Floats:
        """The total reward observed at each pair, (S, A)."""
        (S, A, _), log = self._paid.shape, self._path.log
        cells = log[:, 2].astype(np.intp)
        totals = np.bincount(cells // S, log[:, 3] * self._paid.flat[cells], S * A)
        return totals.reshape(S, A).astype(float, copy=False)

    def first_visits(self, s: int, a: int, n: int) -> tuple[Ints, float]:
        """Where the first n visits to (s, a) led, as counts (S,), and their total reward.

        Answers for different n and different pairs all describe one and the same path.
        """
        S, A, _ = self._paid.shape
        s, a = _checks.whole(s, "s", 0, S - 1), _checks.whole(a, "a", 0, A - 1)
        n = _checks.whole(n, f"n, for the pair ({s}, {a}),", 0, self._order.visits(s, a))
        successors = self._order.first_visits(s, a, n)
        return successors, float((successors * self._paid[s, a]).sum())

    @cached_property
    def _order(self) -> Order:
        return Order(self._path, self._paid.shape, self._rng)


class Episode:
    """One episode of `mdp`. `run` makes these; make your own to try a learner out.

    `seed` is a whole number or a NumPy generator.
    """

    def __init__(self, mdp: MDP, seed: int | np.random.Generator = 0) -> None:
        self._begin(world_of(require_mdp(mdp)), _checks.generator(seed))

    def _begin(self, world: World, rng: np.random.Generator) -> None:
        self._world, self._rng, self._remaining = world, rng, world.horizon
        self._state = world.starts[0] if len(world.starts) == 1 else self._draw(world.start)
        self._expected_reward = 0.0  # summed over calls, each from the state where it began
        self._whole_policy: Policy | None = None
        self._notes: dict[str, object] = {}

    @property
    def state(self) -> int:
        """The current state."""
        return self._state

    @property
    def remaining(self) -> int:
        """The number of steps left."""
        return self._remaining

    def follow(
        self, policy: Policy | ArrayLike, steps: float | None = None, until: object = None
    ) -> Record:
        """Play `policy`, from its own first step, for `steps` steps: by default, all that remain.

        `until` ends the call early. Given states, as a list or a mask (S,), it stops as soon as
        the episode is in one, which may be at once. Given triples (s, a, s′), as a list or a mask
        (S, A, S), it stops just after one of those transitions. Given a mask of pairs (S, A), it
        stops just before it would play one.
        """
        world, start = self._world, self._state
        steps = self._remaining if steps is None else self._require(_checks.whole(steps, "steps"))
        policy = fitted(policy, world.P, world.r, steps)
        moves, arrived, pairs = world.moves, False, None
        if until is None:
            values = world.values(policy, steps)
            if steps == world.horizon and policy.horizon in (None, steps):
                self._whole_policy = policy
        else:
            stop = _checks.mask(until, "until", *world.r.shape, pairs=True)
            moves, arrived = with_stops(moves, stop), stop.ndim == 1 and bool(stop[start])
            steps = 0 if arrived else steps
            pairs, r = (stop, world.r * ~stop) if stop.ndim == 2 else (None, world.r)
            values = policy_values(moves, r, rules_of(policy), steps)
        path = sample_path(self._rng, moves, rules_of(policy), start, steps)
        self._state = path.log.item(-1, 1) if path.steps else start
        if path.stopped and pairs is not None:
            path, self._state = taken_back(path, pairs)
        self._remaining -= path.steps
        self._expected_reward += values.item(start)
        add_counts(path.log, world.counts)
        return Record(path, path.stopped or arrived, world.paid, self._rng)

    def step(self, action: int) -> tuple[float, int]:
        """Play one action. Returns the reward and the next state."""
        world, s, A = self._world, self._state, self._world.r.shape[1]
        self._require(1)
        if type(action) not in (int, np.int64) or not 0 <= action < A:
            action = _checks.whole(action, "action", -_checks.MAX_STEPS)
            if not 0 <= action < A:
                raise ValueError(f"action {action} does not exist: the actions are 0 to {A - 1}")
        self._state = self._draw(world.P[s, action])
        self._remaining -= 1
        world.counts[s, action, self._state] += 1
        self._expected_reward += world.r[s, action]
        return float(world.paid[s, action, self._state]), self._state

    def note(self, **facts: object) -> None:
        """Add columns to this episode's row of `Result.trace`."""
        self._notes.update(facts)

    def _require(self, steps: int) -> int:
        if steps > self._remaining:
            raise ValueError(
                f"the agent overran the episode: it asked for {steps:,} more step(s) with "
                f"{self._remaining:,} left. Stop when episode.remaining is 0"
            )
        return steps

    def _draw(self, probabilities: Floats) -> int:
        cumulative = probabilities.cumsum()
        return int(cumulative.searchsorted(self._rng.random() * cumulative[-1], side="right"))


def simulate(mdp: MDP, policy: Policy | ArrayLike, seed: int | np.random.Generator = 0) -> Ints:
    """Play one episode, and return how often it made each transition: (S, A, S)."""
    episode = Episode(mdp, seed)
    return episode.follow(fitted_exactly(policy, mdp.P, mdp.r, mdp.horizon)).counts
