"""An episode in progress, and its records: all that an agent may touch of the MDP."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.evaluation import values_over
from hfrl_lib._engine.moves import possible_moves, with_stops
from hfrl_lib._engine.plan.rough import allowing_rough_plans
from hfrl_lib._engine.sample.first_visits import Piece, pieces_by_pair
from hfrl_lib._engine.sample.sampling import add_counts, sample_policy
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.policy import Policy, arrays_of, fitted, fitted_exactly


class Record:
    """The outcome of `Episode.follow`.

    Attributes:
        counts: how often each transition was made, (S, A, S).
        steps: how many steps were taken.
        stopped: whether the `until` condition was met.
    """

    def __init__(
        self, log: Ints, steps: int, stopped: bool, paid: Floats, rng: np.random.Generator
    ) -> None:
        self.counts: Ints = np.zeros(paid.shape, np.int64)
        self.steps, self.stopped, self._log, self._paid, self._rng = steps, stopped, log, paid, rng
        add_counts(log, self.counts)

    @property
    def rewards(self) -> Floats:
        """The total reward observed at each pair, (S, A)."""
        (S, A, _), cells = self.counts.shape, self._log[:, 2]
        totals = np.bincount(cells // S, self._log[:, 3] * self._paid.flat[cells], S * A)
        return totals.reshape(S, A).astype(float, copy=False)

    def first_visits(self, s: int, a: int, n: int) -> tuple[Ints, float]:
        """Where the first n visits to (s, a) led, as counts (S,), and their total reward.

        Answers for different n and different pairs all describe one and the same path.
        """
        S, A, _ = self.counts.shape
        s, a = _checks.whole(s, "s", 0, S - 1), _checks.whole(a, "a", 0, A - 1)
        n = _checks.whole(n, f"n, for the pair ({s}, {a}),", 0, int(self.counts[s, a].sum()))
        successors = np.zeros(S, np.int64)
        for piece in self._pieces[s, a]:
            if n == successors.sum():
                break
            successors += piece.first_visits(s, a, n - int(successors.sum()))
        return successors, float((successors * self._paid[s, a]).sum())

    @cached_property
    def _pieces(self) -> dict[tuple[int, int], list[Piece]]:
        return pieces_by_pair(self._log, self.counts.shape, self._rng)


class _World:
    """An MDP in the form that episodes use, worked out once for all of them."""

    def __init__(self, mdp: MDP) -> None:
        self.P, self.r, self.paid = mdp.P, mdp.r.copy(), mdp.transition_rewards
        self.start, self.starts = mdp.start, np.flatnonzero(mdp.start).tolist()
        self.moves = possible_moves(mdp.P)


_world_of = lru_cache(maxsize=1)(_World)


class Episode:
    """One episode of `mdp`. `run` makes these; make your own to try a learner out.

    `seed` is a whole number or a NumPy generator.
    """

    _always_halve = False  # tests set this, to send short paths down the long-horizon route

    def __init__(self, mdp: MDP, seed: int | np.random.Generator = 0) -> None:
        self._world = world = _world_of(require_mdp(mdp))
        self._rng = _checks.generator(seed)
        self._state = world.starts[0] if len(world.starts) == 1 else self._draw(world.start)
        self._horizon = self._remaining = mdp.horizon
        self._expected_reward = 0.0  # summed over calls, each from the state where it began
        self._whole_policy: Policy | None = None
        self._notes: dict[str, object] = {}

    @cached_property
    def _counts(self) -> Ints:
        return np.zeros(self._world.P.shape, np.int64)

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
        (S, A, S), it stops just after one of those transitions.
        """
        world, start, (S, A) = self._world, self._state, self._world.r.shape
        steps = self._remaining if steps is None else _checks.whole(steps, "steps")
        self._require(steps)
        policy = fitted(policy, world.P, world.r, steps)
        (rules, ends), moves, arrived = arrays_of(policy), world.moves, False
        if until is None:
            values = _expected_rewards(world, policy, steps)
            if steps == self._horizon and policy.horizon in (None, steps):
                self._whole_policy = policy
        else:
            stop = _checks.mask(until, "until", S, A)
            moves, arrived = with_stops(moves, stop), stop.ndim == 1 and bool(stop[start])
            steps = 0 if arrived else steps
            values = values_over(moves, world.r, rules, ends, steps)
        log, self._state, taken, stopped = sample_policy(
            self._rng, moves, rules, ends, start, steps, self._always_halve
        )
        self._remaining -= taken
        add_counts(log, self._counts)
        self._expected_reward += values[start]
        return Record(log, taken, stopped or arrived, world.paid, self._rng)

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
        self._counts[s, action, self._state] += 1
        self._expected_reward += world.r[s, action]
        return float(world.paid[s, action, self._state]), self._state

    def note(self, **facts: object) -> None:
        """Add columns to this episode's row of `Result.trace`."""
        self._notes.update(facts)

    def _require(self, steps: int) -> None:
        if steps > self._remaining:
            raise ValueError(
                f"the agent overran the episode: it asked for {steps:,} more step(s) with "
                f"{self._remaining:,} left. Stop when episode.remaining is 0"
            )

    def _draw(self, probabilities: Floats) -> int:
        cumulative = probabilities.cumsum()
        return int(cumulative.searchsorted(self._rng.random() * cumulative[-1], side="right"))


@lru_cache(maxsize=1)  # many agents play one policy for many episodes in a row
def _expected_rewards(world: _World, policy: Policy, steps: int) -> Floats:
    return values_over(world.moves, world.r, *arrays_of(policy), steps)


def play_episode(
    play: Callable[[Episode], object], mdp: MDP, rng: np.random.Generator, counts: Ints, number: int
) -> tuple[int, float, Policy | None, dict[str, object]]:
    """Have `play` play a new episode, and add its transitions to `counts` (S, A, S).

    Returns its first state, its expected reward, its policy if it had just one, and its notes.
    """
    episode = Episode(mdp, rng)
    first_state, episode._counts = episode.state, counts
    # A run must outlive its agent's own guesses.
    if reasons := allowing_rough_plans(lambda: play(episode)):
        episode.note(rough_plan=reasons[0])
    if episode.remaining:
        raise ValueError(
            f"the agent left episode {number:,} unfinished, with {episode.remaining:,} step(s) "
            "to go. play(episode) must go on until episode.remaining is 0"
        )
    return first_state, episode._expected_reward, episode._whole_policy, episode._notes


def simulate(mdp: MDP, policy: Policy | ArrayLike, seed: int | np.random.Generator = 0) -> Ints:
    """Play one episode, and return how often it made each transition: (S, A, S)."""
    episode = Episode(mdp, seed)
    return episode.follow(fitted_exactly(policy, mdp.P, mdp.r, mdp.horizon)).counts
