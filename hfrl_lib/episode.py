"""An episode in progress: all that an agent may touch of the MDP."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib.engine.evaluation import values_over
from hfrl_lib.engine.moves import possible_moves, with_stops
from hfrl_lib.engine.rough import allowing_rough_plans
from hfrl_lib.engine.sampling import add_counts, sample_policy
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.policy import Policy, arrays_of, fitted, fitted_exactly
from hfrl_lib.record import Record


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
