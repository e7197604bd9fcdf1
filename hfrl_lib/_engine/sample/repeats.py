"""Exact samples of a long stretch in which a cycle of rules repeats.

This is halving again. But steps now differ by their phase, so a block's law depends on its *kind*:
the phase at which it starts, and its length. A pair may be played at several phases, so the counts
alone do not tell the law of their order. We keep every count of midpoints, which does.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from heapq import heappop, heappush

import numpy as np

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import IntMatrix, IntVector, Matrix, floats, heed, ints, kernel
from hfrl_lib._engine.moves import Moves, pairs_of
from hfrl_lib._engine.sample.draws import multinomial, new_seed, without_replacement

KEPT_ENTRIES = 50_000_000  # of the blocks' matrices. Any others are worked out again

Kind = tuple[int, int]  # (phase, length)
Ends = tuple[int, int]  # the states in which a block starts and ends
Urn = tuple[Ints, Ints]  # some midpoints, or for single steps some cells, and the count of each
Urns = dict[Kind, dict[Ends, Urn]]


def _halves(kind: Kind, period: int) -> tuple[Kind, Kind]:
    """Long blocks are cut between periods, so that there are few kinds."""
    phase, length = kind
    early = max(length // period // 2, 1) * period if length > period else length // 2
    return (phase, early), ((phase + early) % period, length - early)


def _descend(
    kind: Kind, ends: Ends, period: int, draw: Callable[[Kind, Counter[Ends]], Iterator[Urn]]
) -> Urns:
    """Cut one block down to single steps. `draw` gives the midpoints of some blocks of a kind."""
    urns: Urns = {}
    blocks: dict[Kind, Counter[Ends]] = defaultdict(Counter, {kind: Counter([ends])})
    waiting = [(-kind[1], kind)]  # the longest first
    while waiting:
        kind = heappop(waiting)[1]
        urns[kind] = dict(zip(blocks[kind], draw(kind, blocks[kind]), strict=True))
        if kind[1] > 1:
            early, late = _halves(kind, period)
            for half in {early, late} - blocks.keys():
                heappush(waiting, (-half[1], half))
            for (s, t), (middles, counts) in urns[kind].items():
                for m, count in zip(middles.tolist(), counts.tolist(), strict=True):
                    if count:
                        blocks[early][s, m] += count
                        blocks[late][m, t] += count
    return urns


@dataclass
class Stretch:
    """One block of the path, with the midpoints of all the blocks inside it."""

    kind: Kind
    ends: Ends
    urns: Urns
    period: int
    shape: tuple[int, int]  # (S, A)
    rng: np.random.Generator

    @cached_property
    def counts(self) -> Counter[int]:
        """How often each move was made, by its cell."""
        counts: Counter[int] = Counter()
        for (_, length), urns in self.urns.items():
            for cells, times in urns.values() if length == 1 else ():
                counts.update(dict(zip(cells.tolist(), times.tolist(), strict=True)))
        return +counts

    @property
    def stop(self) -> int:
        """The cell of the move that stopped the stretch, if one did."""
        steps = (urns.items() for (_, length), urns in self.urns.items() if length == 1)
        [stops] = (urn for urns in steps for (s, t), urn in urns if s < t == self.shape[0])
        return int(stops[0][stops[1].argmax()])

    def first_visits(self, s: int, a: int, n: int) -> Ints:
        """The successors (S,) of the first n visits to (s, a), or of all if there are fewer."""
        S, A = self.shape
        total = np.array([self.counts[(s * A + a) * S + t] for t in range(S)], np.int64)
        if n == 0 or n >= total.sum() or np.count_nonzero(total) == 1:
            return np.minimum(total, n)
        early, late = self._split
        first = early.first_visits(s, a, n)
        return first + late.first_visits(s, a, n - int(first.sum()))

    @cached_property
    def _split(self) -> tuple["Stretch", "Stretch"]:
        """Like blocks got their midpoints in random order, so the early half draws its own."""
        left = {kind: dict(urns) for kind, urns in self.urns.items() if kind != self.kind}

        def draw(kind: Kind, blocks: Counter[Ends]) -> Iterator[Urn]:
            for ends, n in blocks.items():
                middles, counts = left[kind][ends]
                drawn = np.full(len(counts), n)  # the steps after a stop have an empty urn
                if len(counts) > 1:
                    drawn = without_replacement(self.rng, counts, n)
                left[kind][ends] = middles, counts - drawn
                yield middles, drawn

        (early, late), (s, t) = _halves(self.kind, self.period), self.ends
        middles, counts = self.urns[self.kind][self.ends]
        m, rest = int(middles[counts.argmax()]), (self.period, self.shape, self.rng)
        urns = _descend(early, (s, m), self.period, draw)
        return Stretch(early, (s, m), urns, *rest), Stretch(late, (m, t), left, *rest)


def draw_stretch(
    rng: np.random.Generator, moves: Moves, cycle: Ints, mixtures: Floats, state: int, h: int,
    length: int,
) -> Stretch:  # fmt: skip
    """Play `length` steps from step h. `cycle` (period, S) holds choices, as in `Rules`."""
    (period, S), n_pairs = cycle.shape, len(moves.firsts) - 1
    pairs, targets = pairs_of(moves), np.minimum(moves.targets, S)
    (sources, actions), cells = np.divmod(pairs, n_pairs // S), pairs * S + moves.targets % S

    def chances(phase: int) -> Floats:
        choices = cycle[phase, sources]
        shares = (choices == actions).astype(float)
        shares[choices < 0] = mixtures[-1 - choices[choices < 0], actions[choices < 0]]
        return np.asarray(shares * moves.chances)

    @lru_cache(int(KEPT_ENTRIES // (S + 1) ** 2))
    def matrix(kind: Kind) -> Floats:
        if kind[1] > 1:
            early, late = _halves(kind, period)
            product = matrix(early) @ matrix(late)
            product[product < 1e-150] = 0.0
        else:
            product = np.zeros((S + 1, S + 1))
            np.add.at(product, (sources, targets), chances(kind[0]))
            product[S, S] = 1.0
        return np.asarray(product / product.sum(axis=1, keepdims=True))

    def draw(kind: Kind, blocks: Counter[Ends]) -> Iterator[Urn]:
        if kind[1] > 1:
            (early, late), (starts, ends) = _halves(kind, period), np.array(list(blocks)).T
            odds = matrix(early)[starts] * matrix(late).T[ends]
            for counts in _multinomials(rng, list(blocks.values()), odds):
                yield counts.nonzero()[0], counts[counts > 0]
            return
        weights = chances(kind[0])
        for (s, t), n in blocks.items():  # steps after a stop make no move
            own = np.arange(*sources.searchsorted([s, s + 1]))
            own = own[(targets[own] == t) & (weights[own] > 0)]
            yield cells[own], _multinomials(rng, [n], weights[None, own])[0]

    kind = (h % period, length)
    ends = (state, int(_multinomials(rng, [1], matrix(kind)[[state]]).argmax()))
    return Stretch(kind, ends, _descend(kind, ends, period, draw), period, (S, n_pairs // S), rng)


def _multinomials(rng: np.random.Generator, trials: list[int], odds: Floats) -> Ints:
    drawn = np.zeros(odds.shape, np.int64)
    _draw_rows(new_seed(rng), np.array(trials, np.int64), np.ascontiguousarray(odds), drawn)
    return drawn


@kernel
def _draw_rows(seed: int, trials: IntVector, odds: Matrix, drawn: IntMatrix) -> None:
    stream, spare = ints(1), floats(len(odds[0]))
    stream[0] = seed
    for i in range(len(trials)):
        multinomial(stream, trials[i], odds[i], spare, drawn[i])
        heed(i, 20 * len(spare))
