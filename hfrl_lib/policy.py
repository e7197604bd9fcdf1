"""Policies as lists of stationary segments, so that their size does not grow with H (Chapter 1)."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hfrl_lib import _checks, _display
from hfrl_lib._arrays import Floats, Ints

_FOREVER = _checks.MAX_STEPS


class Policy:
    """Rules played one after another, each for a number of steps.

    Args:
        segments: pairs (steps, rule). A rule holds an action for each state, (S,), or the
            probabilities of the actions, (S, A).
    """

    _rules: Floats  # (segments, S, A): action probabilities
    _ends: Ints  # (segments,): the step at which each rule stops
    _open_width = False  # rules given as actions do not tell A, so `_rules` may be too narrow

    def __init__(self, segments: Iterable[tuple[float, ArrayLike]]) -> None:
        try:
            pairs = [(steps, rule) for steps, rule in segments]
        except (TypeError, ValueError) as error:
            raise TypeError(
                "segments must be pairs (steps, rule); for one rule, use Policy.stationary(rule)"
            ) from error
        if not pairs:
            raise ValueError("segments is empty: give at least one pair (steps, rule)")
        lengths = [
            _checks.whole(n, f"the steps of segment {i}", 1) for i, (n, _) in enumerate(pairs)
        ]
        _checks.whole(sum(lengths), "the segments' total length", 1, _checks.MAX_HORIZON)
        rules = [_checked_rule(rule, f"segment {i}'s rule") for i, (_, rule) in enumerate(pairs)]
        self._rules, self._ends = _stack(rules), np.cumsum(lengths, dtype=np.int64)
        self._open_width = all(rule.ndim == 1 for rule in rules)

    @classmethod
    def stationary(cls, rule: ArrayLike) -> Self:
        """One rule, of shape (S,) or (S, A), for as long as it is needed."""
        checked = _checked_rule(rule, "rule")
        policy = cls._trusted(_stack([checked]), np.array([_FOREVER]))
        policy._open_width = checked.ndim == 1
        return policy

    @classmethod
    def uniform(cls, n_states: int, n_actions: int) -> Self:
        """Every action equally likely, always."""
        S, A = _checks.sizes(n_states, n_actions)
        return cls._trusted(np.full((1, S, A), 1 / A), np.array([_FOREVER]))

    @classmethod
    def _trusted(cls, rules: Floats, ends: Ints) -> Self:
        policy = cls.__new__(cls)
        policy._rules, policy._ends = rules, ends
        return policy

    @property
    def horizon(self) -> int | None:
        """The number of steps that the policy covers; None for a stationary one."""
        total = int(self._ends[-1]) if len(self._ends) else 0
        return None if total == _FOREVER else total

    @property
    def segments(self) -> list[tuple[int | None, NDArray[Any]]]:
        """The pairs (steps, rule). A rule with no randomness is given as actions, (S,)."""
        lengths = np.diff(self._ends, prepend=0).tolist() if self.horizon is not None else [None]
        return [
            (steps, rule.argmax(axis=1) if (rule.max(axis=1) == 1).all() else rule.copy())
            for steps, rule in zip(lengths, self._rules, strict=True)
        ]

    def probabilities(self, h: int, s: int) -> Floats:
        """The probability of each action in state s after h steps: h counts from 0."""
        h = _checks.whole(h, "h", 0, _FOREVER - 1 if self.horizon is None else self.horizon - 1)
        s = _checks.whole(s, "s", 0, self._rules.shape[1] - 1)
        return np.array(self._rules[np.searchsorted(self._ends, h, side="right"), s])

    def action(self, h: int, s: int) -> int:
        """The action in state s after h steps: h counts from 0."""
        probabilities = self.probabilities(h, s)
        if probabilities.max() < 1:
            raise ValueError(f"the action at h={h}, s={s} is random: use probabilities(h, s)")
        return int(probabilities.argmax())

    def __repr__(self) -> str:
        span = f"{len(self._ends):,} segment(s) over {self.horizon or 0:,} steps"
        kind = "stationary" if self.horizon is None else span
        return f"<Policy: {self._rules.shape[1]} states, {kind}>"

    def _repr_html_(self) -> str:
        def row(start: int, end: int, rule: Floats) -> tuple[str, str]:
            shown = rule.argmax(axis=1) if (rule.max(axis=1) == 1).all() else rule
            steps = "all" if end == _FOREVER else f"{start:,} to {end - 1:,}"
            return steps, np.array2string(shown, precision=2, threshold=64)

        rows = map(row, [0, *self._ends], self._ends, self._rules)
        header = ("steps", "action in each state")
        return _display.table(repr(self)[1:-1], header, rows, len(self._ends))


def _checked_rule(rule: ArrayLike, name: str) -> NDArray[Any]:
    array = _checks.numeric(rule, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be actions (S,) or probabilities (S, A), not {array.shape}")
    _checks.sizes(len(array), array.shape[1] if array.ndim == 2 else 1)
    if array.ndim == 2:
        return _checks.distributions(array, name)
    if ((array > 0) & (array < 1)).any():
        raise ValueError(
            f"{name} has one number for each state, so these must be whole actions. Probabilities "
            "need a row for each state, (S, A), as in [[0.1, 0.9], [0.5, 0.5]] for two states"
        )
    return _checks.indices(array, name, _checks.MAX_ACTIONS, "possible actions")


def _blank_rules(n_segments: int, n_states: int, n_actions: int) -> Floats:
    if n_segments * n_states * n_actions > _checks.MAX_ENTRIES:
        raise ValueError(
            f"the policy has {n_segments:,} segments, and segments × states × actions may be at "
            f"most {_checks.MAX_ENTRIES:,}: change its rule less often"
        )
    return np.zeros((n_segments, n_states, n_actions))


def _stack(rules: list[NDArray[Any]]) -> Floats:
    """Checked rules of either kind, as probabilities (segments, S, A)."""
    n_states = len(rules[0])
    n_actions = max(rule.shape[1] if rule.ndim == 2 else int(rule.max()) + 1 for rule in rules)
    stacked = _blank_rules(len(rules), n_states, n_actions)
    for i, rule in enumerate(rules):
        if rule.shape == (n_states,):
            stacked[i, np.arange(n_states), rule] = 1.0
        elif rule.shape == (n_states, n_actions):
            stacked[i] = rule
        else:
            raise ValueError(
                f"segment {i}'s rule has shape {rule.shape}, but the others need {n_states} "
                f"states and {n_actions} actions"
            )
    return stacked


def _from_actions(actions: ArrayLike, P: Floats, r: Floats) -> Policy:
    """A policy from actions of shape (S,) or (H, S)."""
    array, (S, n_actions) = _checks.numeric(actions, "policy"), P.shape[:2]
    by_action = array.shape == (S, n_actions) and n_actions != S  # probabilities, by their shape
    if array.ndim not in (1, 2) or by_action or not (array.size and _covers(array.shape[-1], P, r)):
        raise ValueError(
            f"policy must be a Policy, or actions of shape ({S},) or (H, {S}), not "
            f"{array.shape}. For action probabilities, use Policy.stationary(probabilities)"
        )
    n_states = array.shape[-1]
    _checks.whole(array.size, "the number of entries in policy", 1, _checks.MAX_ENTRIES)
    if array.shape == (n_states, n_actions) and ((array > 0) & (array < 1)).any():
        raise ValueError("policy holds probabilities, not actions: use Policy.stationary(policy)")
    by_step = np.atleast_2d(_checks.indices(array, "policy", n_actions, "actions"))
    last_steps = np.flatnonzero(np.append((by_step[1:] != by_step[:-1]).any(axis=1), True))
    rules = _blank_rules(len(last_steps), n_states, n_actions)
    np.put_along_axis(rules, by_step[last_steps, :, None], 1.0, axis=2)
    return Policy._trusted(rules, last_steps + 1 if array.ndim == 2 else np.array([_FOREVER]))


def from_arrays(rules: Floats, ends: Ints) -> Policy:
    """The policy with the engine's rules (n, S, A) and ends (n,), which are not checked."""
    return Policy._trusted(rules, ends)


def arrays_of(policy: Policy) -> tuple[Floats, Ints]:
    """A policy as the engine takes it: its rules (n, S, A), and the step where each ends (n,)."""
    return policy._rules, policy._ends


def _covers(n_states: int, P: Floats, r: Floats) -> bool:
    """Whether the first `n_states` states are all that need an action.

    The others must be ends, such as `from_gymnasium` adds: never left, and paying alike whatever
    is played.
    """
    if n_states >= len(P):
        return n_states == len(P)
    rest = np.arange(n_states, len(P))
    never_left = (P[rest, :, rest] > 0).all() and np.count_nonzero(P[rest]) == P[rest, :, 0].size
    return bool(never_left and (r[rest] == r[rest, :1]).all())


def fitted(policy: Policy | ArrayLike, P: Floats, r: Floats, steps: int) -> Policy:
    """`policy` as a Policy with just the states and actions of P, that lasts at least `steps`."""
    if not isinstance(policy, Policy):
        policy = _from_actions(policy, P, r)
    (n_segments, S, A), (n_states, n_actions) = policy._rules.shape, P.shape[:2]
    if not _covers(S, P, r) or n_actions < A or (n_actions > A and not policy._open_width):
        raise ValueError(
            f"policy is for {S} states and actions 0 to {A - 1}, but the MDP has {n_states} states "
            f"and actions 0 to {n_actions - 1}"
        )
    if steps and (not n_segments or policy._ends[-1] < steps):
        raise ValueError(f"policy covers {policy.horizon:,} steps, but {steps:,} are to be played")
    if n_actions > A or n_states > S:
        widened = _blank_rules(n_segments, n_states, n_actions)
        widened[:, :S, :A], widened[:, S:, 0] = policy._rules, 1.0
        return Policy._trusted(widened, policy._ends)
    return policy


def fitted_exactly(policy: Policy | ArrayLike, P: Floats, r: Floats, steps: int) -> Policy:
    """As `fitted`, but a policy made for a longer horizon is refused too."""
    policy = fitted(policy, P, r, steps)
    if policy.horizon not in (None, steps):
        raise ValueError(
            f"policy covers {policy.horizon:,} steps, but the horizon is {steps:,}: give a "
            "stationary policy or one of that length"
        )
    return policy
