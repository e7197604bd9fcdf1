"""What an agent is told about a stretch of an episode."""

from functools import cached_property

import numpy as np

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib.engine.sampling import add_counts
from hfrl_lib.first_visits import Piece, pieces_by_pair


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
