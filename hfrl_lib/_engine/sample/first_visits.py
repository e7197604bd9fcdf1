"""The order of a pair's visits, drawn only as far as someone asks (Appendix A)."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from hfrl_lib._arrays import Ints
from hfrl_lib._engine.numerics import solve_leaky
from hfrl_lib._engine.sample.draws import without_replacement
from hfrl_lib._engine.sample.repeats import Stretch


def pieces_by_pair(
    log: Ints, stretches: Mapping[int, Stretch], shape: tuple[int, ...], rng: np.random.Generator
) -> dict[tuple[int, int], list["Piece | Stretch"]]:
    """For each pair, the pieces of the sampler's log that visit it, in order. shape: (S, A, S)."""
    rows = np.column_stack([log[:, :2], *np.unravel_index(log[:, 2], shape), log[:, 3]])
    pieces = defaultdict(list)
    for (end, last_state), group in groupby(rows.tolist(), key=lambda row: row[:2]):
        moves = [row[2:] for row in group]
        piece = stretches.get(end) or Piece(np.array(moves), last_state, shape[0], rng)
        for pair in {(s, a) for s, a, _, _ in moves}:
            pieces[pair].append(piece)
    return pieces


class Piece:
    """A stationary stretch, given as rows (s, a, s′, count).

    All paths with the stretch's counts are equally likely. In such a path, a state's exits come in
    uniformly random order, except that its last exit must lead on to the final state.
    """

    def __init__(self, rows: Ints, last_state: int, n_states: int, rng: np.random.Generator):
        self.sources, self.actions, self.targets, self.counts = rows.T
        self.last_state, self.n_states, self.rng = last_state, n_states, rng
        self.last_exits: dict[int, int] = {}  # state → row
        self.prefixes: dict[tuple[int, int], dict[int, Ints]] = {}  # pair → n → successors

    def first_visits(self, s: int, a: int, n: int) -> Ints:
        """The successors (S,) of the first n visits to (s, a), or of all if there are fewer."""
        mine = (self.sources == s) & (self.actions == a)
        total = np.zeros(self.n_states, np.int64)
        total[self.targets[mine]] = self.counts[mine]
        if n >= total.sum() or mine.sum() == 1:
            return np.minimum(total, n)
        if (s, a) not in self.prefixes:
            shuffled = total.copy()
            if s != self.last_state and mine[last := self.last_exit(s)]:
                shuffled[self.targets[last]] -= 1
            self.prefixes[s, a] = {0: np.zeros_like(total), int(shuffled.sum()): shuffled}
        known = self.prefixes[s, a]
        if n not in known:
            below, above = max(m for m in known if m < n), min(m for m in known if m > n)
            between = known[above] - known[below]
            known[n] = known[below] + without_replacement(self.rng, between, n - below)
        return known[n]

    def last_exit(self, s: int) -> int:
        """The row by which s was left for good.

        Its weight is its count times the probability that the count-weighted chain goes on from
        there to the final state without returning to s. Last exits already drawn are kept to.
        """
        if s not in self.last_exits:
            weights = self.counts.astype(float)
            for state, row in self.last_exits.items():
                weights[self.sources == state] = 0.0
                weights[row] = 1.0
            flow = np.zeros((self.n_states, self.n_states))
            np.add.at(flow, (self.sources, self.targets), weights)
            ends, arrived = np.zeros(self.n_states), np.zeros(self.n_states)
            flow[[s, self.last_state]] = 0.0
            ends[[s, self.last_state]] = arrived[self.last_state] = 1.0
            odds = (
                (self.sources == s) * self.counts * solve_leaky(flow, ends, arrived)[self.targets]
            )
            self.last_exits[s] = int(self.rng.choice(len(odds), p=odds / odds.sum()))
        return self.last_exits[s]
