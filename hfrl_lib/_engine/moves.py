"""Transitions listed without their zeros, so that a sparse MDP costs what it holds."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib import _checks
from hfrl_lib._arrays import Bools, Floats
from hfrl_lib._engine.jit import IndexVector, IntVector, Vector, heed, inner, kernel


class Moves(NamedTuple):
    """The n possible moves (s, a, s′), grouped by pair. The pair (s, a) has the number sA + a."""

    firsts: IntVector  # (SA + 1,): pair i has the moves from firsts[i] up to firsts[i + 1]
    targets: IndexVector  # (n,): s′, or S + s′ if the move is a stop
    chances: Vector  # (n,)


def possible_moves(table: NDArray[Any]) -> Moves:
    """The moves of P, or the empirical model of counts N(s, a, s′). Either is (S, A, S)."""
    (S, A, _), flat = table.shape, table.ravel()
    firsts = np.empty(S * A + 1, np.int64)
    targets, chances = np.empty(flat.size, np.uint32), np.empty(flat.size)  # mostly never touched
    if flat.dtype == np.int64:
        n = _list_counts(flat, firsts, targets, chances)
    else:
        n = _list_weights(flat.astype(float, copy=False), firsts, targets, chances)
    if n < 0:
        _checks.finite(table, "counts", least=0)  # to say which entry is wrong
    return Moves(firsts, targets[:n], chances[:n])


@kernel
def _list_counts(flat: IntVector, firsts: IntVector, targets: IndexVector, chances: Vector) -> int:
    return _list(flat, firsts, targets, chances)


@kernel
def _list_weights(flat: Vector, firsts: IntVector, targets: IndexVector, chances: Vector) -> int:
    return _list(flat, firsts, targets, chances)


@inner
def _list(
    flat: Vector | IntVector, firsts: IntVector, targets: IndexVector, chances: Vector
) -> int:
    """Returns the number of moves, or −1 if an entry is negative or not finite."""
    size, n = len(flat) // (len(firsts) - 1), 0
    for pair in range(len(firsts) - 1):
        row, firsts[pair], total, found = flat[pair * size : (pair + 1) * size], n, 0.0, 0
        for t in range(size):  # this loop is quick, and saves most of the next on a sparse table
            found += row[t] != 0
        for t in range(size):
            if found == 0:
                break
            if row[t] != 0:
                if not 0 < row[t] <= 1e100:
                    return -1
                targets[n], chances[n] = t, row[t]
                total, n, found = total + row[t], n + 1, found - 1
        for move in range(firsts[pair], n):
            chances[move] /= total
        heed(pair, size)
    firsts[len(firsts) - 1] = n
    return n


def all_moves(rows: Floats) -> Moves:
    """Every move of `rows` (S, A, S), even those with no chance. The rows are taken as they are."""
    return Moves(*_every_move(*rows.shape[:2]), rows.ravel())


@lru_cache(maxsize=1)
def _every_move(S: int, A: int) -> tuple[IntVector, IndexVector]:
    return S * np.arange(S * A + 1, dtype=np.int64), np.tile(np.arange(S, dtype=np.uint32), S * A)


def pairs_of(moves: Moves) -> NDArray[np.intp]:
    """The pair to which each move belongs, (n,)."""
    return np.arange(len(moves.firsts) - 1).repeat(np.diff(moves.firsts).astype(np.intp))


def with_stops(moves: Moves, stop: Bools) -> Moves:
    """Mark the moves that a mask of states (S,), pairs (S, A) or triples (S, A, S) stops."""
    S, targets = len(stop), moves.targets
    if stop.ndim == 1:
        stops = stop[targets]
    else:
        stops = stop.ravel()[pairs_of(moves) if stop.ndim == 2 else pairs_of(moves) * S + targets]
    return moves._replace(targets=np.where(stops, targets + np.uint32(S), targets))
