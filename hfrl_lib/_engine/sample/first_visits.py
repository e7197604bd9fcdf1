"""The order of a pair's visits, drawn only as far as someone asks (Appendix A)."""

from collections import defaultdict
from itertools import groupby

import numpy as np

from hfrl_lib._arrays import Ints
from hfrl_lib._engine.numerics import solve_leaky
from hfrl_lib._engine.sample.draws import without_replacement
from hfrl_lib._engine.sample.repeats import Stretch
from hfrl_lib._engine.sample.sampling import Path


class Order:
    """What has been drawn of the order of a path's moves. shape: (S, A, S)."""

    def __init__(self, path: Path, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self.log, self.shape, self.rng = path.log, shape, rng
        self.pieces: dict[int, Piece | Stretch] = dict(path.stretches)  # by the step they end at
        self.rows: dict[int, list[list[int]]] = defaultdict(list)  # of the log, by pair
        for row in path.log.tolist():
            self.rows[row[2] // shape[0]].append(row)

    def visits(self, s: int, a: int) -> int:
        """How often the pair was visited."""
        return sum(row[3] for row in self.rows[s * self.shape[1] + a])

    def first_visits(self, s: int, a: int, n: int) -> Ints:
        """The successors (S,) of the first n visits to (s, a)."""
        successors = np.zeros(self.shape[0], np.int64)
        for end, group in groupby(self.rows[s * self.shape[1] + a], key=lambda row: row[0]):
            rows = list(group)
            if len(rows) > 1 and 0 < n < sum(row[3] for row in rows):  # only now does order matter
                return successors + self._piece(end).first_visits(s, a, n)
            for _, _, cell, times in rows:
                successors[cell % self.shape[0]] += min(times, n)
                n -= min(times, n)
        return successors

    def _piece(self, end: int) -> "Piece | Stretch":
        if end not in self.pieces:
            _, last_states, cells, times = self.log[self.log[:, 0] == end].T
            moves = np.column_stack([*np.unravel_index(cells.astype(np.intp), self.shape), times])
            self.pieces[end] = Piece(moves, int(last_states[0]), self.shape[0], self.rng)
        return self.pieces[end]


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
        """The successors (S,) of the first n visits to (s, a), which has more than n."""
        mine = (self.sources == s) & (self.actions == a)
        total = np.zeros(self.n_states, np.int64)
        total[self.targets[mine]] = self.counts[mine]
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
