"""Policies as lists of segments, so that their size does not grow with H (Chapter 1)."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hfrl_lib import _checks, _display
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.rules import FOREVER, Rules, after, chances_of, in_turn, packed


class Policy:
    """Rules played one after another, each for a number of steps.

    Args:
        segments: pairs (steps, rule). A rule holds an action for each state, (S,), or the
            probabilities of the actions, (S, A).
    """

    _rules: Rules
    _n_actions: int
    _open_width = False  # rules given as actions do not tell A, so `_n_actions` may be too few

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
        rules = {f"segment {i}'s rule": rule for i, (_, rule) in enumerate(pairs)}
        self._take(rules, in_turn(np.cumsum(lengths, dtype=np.int64)))

    @classmethod
    def stationary(cls, rule: ArrayLike) -> Self:
        """One rule, of shape (S,) or (S, A), for as long as it is needed."""
        return cls.__new__(cls)._take({"rule": rule}, in_turn([FOREVER]))

    @classmethod
    def repeating(cls, rules: Iterable[ArrayLike]) -> Self:
        """A list of rules, played for one step each, over and over for as long as needed."""
        named = {f"rule {i}": rule for i, rule in enumerate(rules)}
        if not named:
            raise ValueError("rules is empty: give at least one rule")
        return cls.__new__(cls)._take(named, np.array([[FOREVER, 0, len(named)]], np.int64))

    @classmethod
    def uniform(cls, n_states: int, n_actions: int) -> Self:
        """Every action equally likely, always."""
        S, A = _checks.sizes(n_states, n_actions)
        return cls.stationary(np.full((S, A), 1 / A))

    def _take(self, named_rules: dict[str, ArrayLike], segments: Ints) -> Self:
        rules = {name: _checks.rule(rule, name) for name, rule in named_rules.items()}
        S = len(next(iter(rules.values())))
        A = max(rule.shape[1] if rule.ndim == 2 else int(rule.max()) + 1 for rule in rules.values())
        for name, rule in rules.items():
            if rule.shape not in ((S,), (S, A)):
                raise ValueError(
                    f"{name} has shape {rule.shape}, but the others need {S} states and {A} actions"
                )
        entries = sum(rule.size for rule in rules.values())
        _checks.whole(entries, "the number of entries in a policy", 1, _checks.MAX_ENTRIES)
        self._rules, self._n_actions = packed(segments, list(rules.values())), A
        self._open_width = all(rule.ndim == 1 for rule in rules.values())
        return self

    @property
    def horizon(self) -> int | None:
        """The number of steps that the policy covers; None if it goes on for ever."""
        total = self._rules.segments.item(-1, 0) if len(self._rules.segments) else 0
        return None if total == FOREVER else total

    @property
    def segments(self) -> list[tuple[int | None, NDArray[Any]]]:
        """The pairs (steps, rule). A rule with no randomness is given as actions, (S,).

        Rules that repeat are written out step by step; if they do so for ever, just once.
        """
        pairs: list[tuple[int | None, NDArray[Any]]] = []
        for begin, end, rules in self._stretches():
            if len(rules) == 1:
                pairs.append((None if end == FOREVER else end - begin, rules[0]))
                continue
            steps = len(rules) if end == FOREVER else end - begin
            if (len(pairs) + steps) * len(rules[0]) > _checks.MAX_ENTRIES:
                raise ValueError(
                    f"this policy repeats {len(rules)} rules for {steps:,} steps, too many to "
                    "list. Display it to see them, or ask for action(h, s)"
                )
            pairs += ([(1, rule) for rule in rules] * (steps // len(rules) + 1))[:steps]
        return pairs

    def _stretches(self) -> Iterable[tuple[int, int, list[NDArray[Any]]]]:
        """Each segment's first step, its end, and the rules that it plays in turn."""
        begin = 0
        for end, first, period in self._rules.segments.tolist():
            rows = [self._rules.choices[first + h % period] for h in range(begin, begin + period)]
            yield begin, end, [self._chances(x) if x.min() < 0 else x.copy() for x in rows]
            begin = end

    def _chances(self, choices: Ints) -> Floats:
        return chances_of(choices, self._rules.mixtures, self._n_actions)

    def probabilities(self, h: int, s: int) -> Floats:
        """The probability of each action in state s after h steps: h counts from 0."""
        segments, choices, _ = self._rules
        h = _checks.whole(h, "h", 0, (FOREVER if self.horizon is None else self.horizon) - 1)
        s = _checks.whole(s, "s", 0, choices.shape[1] - 1)
        _, first, period = segments[segments[:, 0].searchsorted(h, side="right")].tolist()
        return np.array(self._chances(choices[first + h % period, [s]])[0])

    def action(self, h: int, s: int) -> int:
        """The action in state s after h steps: h counts from 0."""
        probabilities = self.probabilities(h, s)
        if probabilities.max() < 1:
            raise ValueError(f"the action at h={h}, s={s} is random: use probabilities(h, s)")
        return int(probabilities.argmax())

    def last(self, steps: float) -> Policy:
        """The policy of the last `steps` steps."""
        if self.horizon is None:
            raise ValueError("this policy goes on for ever, so it has no last steps")
        tail, steps = copy(self), _checks.whole(steps, "steps", 1, self.horizon)
        tail._rules = after(self._rules, self.horizon - steps)
        return tail

    def __repr__(self) -> str:
        (n_rules, S), n_segments = self._rules.choices.shape, len(self._rules.segments)
        kind = "stationary" if n_rules == 1 else f"repeating {n_rules:,} rules"
        if self.horizon is not None:
            kind = f"{n_segments:,} segment(s) over {self.horizon:,} steps"
        return f"<Policy: {S} states, {kind}>"

    def _repr_html_(self) -> str:
        def row(begin: int, end: int, rules: list[NDArray[Any]]) -> tuple[str, str]:
            steps = "all" if end == FOREVER else f"{begin:,} to {end - 1:,}"
            shown = [np.array2string(rule, precision=2, threshold=64) for rule in rules[:12]]
            shown += ["…"] * (len(rules) > 12)
            return steps + f", {len(rules):,} rules in turn" * (len(rules) > 1), ", ".join(shown)

        rows = (row(*stretch) for stretch in self._stretches())
        header = ("steps", "action in each state")
        return _display.table(repr(self)[1:-1], header, rows, len(self._rules.segments))


def from_rules(rules: Rules, n_actions: int) -> Policy:
    """The policy with the engine's `rules`, which are not checked."""
    policy = Policy.__new__(Policy)
    policy._rules, policy._n_actions = rules, n_actions
    return policy


def rules_of(policy: Policy) -> Rules:
    """A policy as the engine takes it."""
    return policy._rules
