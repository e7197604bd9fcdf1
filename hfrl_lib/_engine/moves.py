"""Transitions listed without their zeros, so that a sparse MDP costs what it holds."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib import _checks
from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib._engine.jit import IntVector, Vector


class Moves(NamedTuple):
    """The n possible moves (s, a, s′), grouped by pair. The pair (s, a) has the number sA + a."""

    firsts: IntVector  # (SA + 1,): pair i has the moves from firsts[i] up to firsts[i + 1]
    cells: IntVector  # (n,): each move's place in a flattened (S, A, S) array
    targets: IntVector  # (n,): s′, or the extra state S if the move is a stop
    chances: Vector  # (n,)


def possible_moves(P: NDArray[Any]) -> Moves:
    """The moves of P (S, A, S). If it holds counts, then so do their `chances`."""
    flat = P.ravel()
    cells = flat.astype(bool).nonzero()[0].astype(np.int64, copy=False)  # 32 bits in a browser
    firsts = cells.searchsorted(_first_cells(flat.size, len(P))).astype(np.int64, copy=False)
    return Moves(firsts, cells, cells % len(P), flat.take(cells).astype(float, copy=False))


def empirical_moves(counts: NDArray[Any]) -> tuple[Moves, Floats]:
    """The moves of the empirical model of `counts` (S, A, S), and each pair's visits (SA,)."""
    moves = possible_moves(counts)
    if not _checks.within(moves.chances, 0.0):
        _checks.finite(counts, "counts", least=0)  # to say which
    pairs = moves.cells // len(counts)
    visits = np.bincount(pairs.astype(np.intp, copy=False), moves.chances, len(moves.firsts) - 1)
    np.divide(moves.chances, visits.take(pairs), out=moves.chances)
    return moves, visits.astype(float, copy=False)


def all_moves(rows: Floats) -> Moves:
    """Every move of `rows` (S, A, S), even those with no chance."""
    cells = np.arange(rows.size, dtype=np.int64)
    return Moves(_first_cells(rows.size, len(rows)), cells, cells % len(rows), rows.ravel())


@lru_cache(maxsize=8)
def _first_cells(n_cells: int, n_states: int) -> Ints:
    return np.arange(0, n_cells + 1, n_states, dtype=np.int64)


def with_stops(moves: Moves, stop: Bools) -> Moves:
    """Send to the extra state S the moves that a mask of states (S,) or triples (S, A, S) stops."""
    stops = stop.take(moves.targets if stop.ndim == 1 else moves.cells)
    return moves._replace(targets=np.where(stops, len(stop), moves.targets))
