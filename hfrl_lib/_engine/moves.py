"""Transitions listed without their zeros, so that a sparse MDP costs what it holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib._engine.jit import inner


class Moves(NamedTuple):
    """The n possible moves (s, a, s′): an MDP's, grouped by pair, or a chain's, by state."""

    firsts: Ints  # (groups + 1,): group i is the moves from firsts[i] up to firsts[i + 1]
    cells: NDArray[np.int32]  # (n,): each move's place in a flattened (S, A, S) array
    targets: NDArray[np.int32]  # (n,): s′, or the extra state S if the move is a stop
    chances: Floats  # (n,)


def possible_moves(P: Floats) -> Moves:
    """The moves of P (S, A, S), grouped by pair."""
    found = (P.ravel() > 0.0).nonzero()[0]
    firsts, cells = found.searchsorted(np.arange(0, P.size + 1, len(P))), found.astype(np.int32)
    return Moves(firsts, cells, cells % np.int32(len(P)), P.take(found))


def with_stops(moves: Moves, stop: Bools) -> Moves:
    """Send to the extra state S the moves that a mask of states (S,) or triples (S, A, S) stops."""
    stops = stop.take(moves.targets if stop.ndim == 1 else moves.cells)
    return moves._replace(targets=np.where(stops, np.int32(len(stop)), moves.targets))


@inner
def empty_chain(moves: Moves, size: int) -> Moves:
    """Room for the chain of any rule, on `size` states."""
    n, firsts = len(moves.cells), np.zeros(size + 1, np.int64)
    return Moves(firsts, np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n))


@inner
def apply_rule(moves: Moves, rule: Floats, chain: Moves) -> None:
    """Fill `chain` with the moves that `rule` (S, A) can make, and their chances under it."""
    (size, n_actions), n = rule.shape, 0
    for s in range(size):
        for a in range(n_actions):
            if rule[s, a] > 0.0:
                pair = s * n_actions + a
                for move in range(moves.firsts[pair], moves.firsts[pair + 1]):
                    chain.cells[n], chain.targets[n] = moves.cells[move], moves.targets[move]
                    chain.chances[n] = rule[s, a] * moves.chances[move]
                    n += 1
        chain.firsts[s + 1] = n
