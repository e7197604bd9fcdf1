"""Exact samples of an episode's transition counts, at a cost that grows like log H.

A *log* keeps what is known of the order. It is cut into *pieces*, in each of which one rule is
played, or one cycle of rules. Its rows are (the step at which the piece ends, the state in which it
ends, a move's cell, how often that move was made).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Bools, Ints
from hfrl_lib._engine.jit import IntVector, kernel
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.rules import Rules
from hfrl_lib._engine.sample.draws import new_seed
from hfrl_lib._engine.sample.repeats import Stretch, draw_stretch
from hfrl_lib._engine.sample.walking import play

HALVING_PRICE = 8.0  # see `play`
LONGEST_WALK = 2_000  # steps of a repeating policy


class Path(NamedTuple):
    """What was drawn."""

    log: Ints  # (rows, 4)
    stretches: dict[int, Stretch]  # the pieces that repeat, by the step at which they end
    steps: int
    stopped: bool


def sample_path(
    rng: np.random.Generator, moves: Moves, rules: Rules, state: int, steps: int
) -> Path:
    """Play `rules` from `state`, for `steps` steps or until a stop."""
    size, h, logs, stretches = rules.choices.shape[1], 0, [], {}
    if len(rules.choices) > len(rules.segments):  # some segment has several rules
        begins = [0, *rules.segments[:-1, 0].tolist()]
        for begin, (end, first, period) in zip(begins, rules.segments.tolist(), strict=True):
            if period == 1 or min(end, steps) - begin <= LONGEST_WALK:
                continue
            log, state, h = _walk(rng, moves, rules, state, h, begin)
            logs.append(log)
            if state < size:
                cycle, length = rules.choices[first : first + period], min(end, steps) - h
                stretch = draw_stretch(rng, moves, cycle, rules.mixtures, state, h, length)
                cells, times = np.array(list(stretch.counts.items()), np.int64).T
                h, state = h + int(times.sum()), stretch.ends[1]
                last = state if state < size else stretch.stop % size
                logs.append(np.column_stack(np.broadcast_arrays(h, last, cells, times)))
                stretches[h] = stretch
    log, state, h = _walk(rng, moves, rules, state, h, steps)
    return Path(np.concatenate([*logs, log]) if logs else log, stretches, h, state == size)


def _walk(
    rng: np.random.Generator, moves: Moves, rules: Rules, state: int, h: int, end: int
) -> tuple[Ints, int, int]:
    seed, room = new_seed(rng), 256
    while h < end:
        log = np.empty(4 * room, np.int64)
        rows, last_state, reached = play(seed, moves, rules, state, h, end, HALVING_PRICE, log)
        if rows >= 0:
            return log[: 4 * rows].reshape(rows, 4), last_state, reached
        room *= 16  # the same seed gives the same path again
    return np.empty((0, 4), np.int64), state, h


def taken_back(path: Path, pairs: Bools) -> tuple[Path, int]:
    """A path that stopped by playing one of `pairs` (S, A), without that move; and its state then.

    The last piece keeps the number of its end, which only names it.
    """
    (S, A), log = pairs.shape, path.log.copy()
    played = log[:, 2] // S
    is_stop = pairs.ravel()[played]
    state = played[is_stop].item() // A
    log[log[:, 0] == log[-1, 0], 1] = state
    return path._replace(log=log[~is_stop], steps=path.steps - 1), state


def add_counts(log: Ints, counts: NDArray[Any]) -> None:
    """Add the moves in a log to `counts` (S, A, S)."""
    if counts.dtype == np.int64 and counts.flags.carray:
        _add_counts(log.ravel(), counts.ravel())
    else:
        np.add.at(counts, np.unravel_index(log[:, 2].astype(np.intp), counts.shape), log[:, 3])


@kernel
def _add_counts(log: IntVector, counts: IntVector) -> None:
    for at in range(2, len(log), 4):
        counts[log[at]] += log[at + 1]
