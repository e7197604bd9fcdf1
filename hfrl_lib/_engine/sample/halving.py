"""A Markov chain's transition counts, drawn by halving its path again and again (Appendix A)."""

import numpy as np

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import SLICE, inner, kernel
from hfrl_lib._engine.moves import Moves, apply_rule, empty_chain
from hfrl_lib._engine.numerics import fill_matrix, square_row
from hfrl_lib._engine.sample.draws import Stream, binomial, pick, uniform


def chain_counts(
    stream: Stream, moves: Moves, rule: Floats, state: int, steps: int
) -> tuple[Ints, int]:
    """The transition counts (S + 1, S + 1) and the last state of `steps` steps from `state`."""
    size, levels = len(rule) + 1, steps.bit_length()
    powers = np.empty((levels, size, size))  # the chain over 1, 2, 4, … steps
    blocks = np.zeros((2, size, size), np.int64)  # stretches of path, by where they start and end
    rows, at_once = levels * size, 1 + SLICE // (50 * size * size)
    for first in range(0, rows, at_once):
        _fill_powers(moves, rule, powers, first, min(first + at_once, rows))
    for first in range(0, rows, at_once):
        last = min(first + at_once, rows)
        state = _halve(stream, powers, blocks, np.empty(size), state, steps, first, last)
    return blocks[0], state


@kernel
def _fill_powers(moves: Moves, rule: Floats, powers: Floats, first: int, last: int) -> None:
    """Fill the rows from `first` up to `last`, counted through all the levels."""
    size = powers.shape[1]
    if first == 0:
        chain = empty_chain(moves, len(rule))
        apply_rule(moves, rule, chain)
        fill_matrix(chain, powers[0])
    for row in range(max(first, size), last):
        square_row(powers, row // size - 1, row // size, row % size)


@kernel
def _halve(
    stream: Stream, powers: Floats, blocks: Ints, spare: Floats, state: int, steps: int,
    first: int, last: int,
) -> int:  # fmt: skip
    """Split the blocks in these rows, counted from the top level. Returns the path's last state."""
    levels, size, _ = powers.shape
    for row in range(first, last):
        level, s = levels - 1 - row // size, row % size
        wholes, halves = blocks[1 - level % 2], blocks[level % 2]
        _split_blocks(stream, s, wholes, powers[level], halves, spare)
        if s == size - 1 and steps >> level & 1:  # each binary digit adds a block of that length
            end = pick(uniform(stream), powers[level, state], 0, size)
            halves[state, end] += 1
            state = end
    return state


@inner
def _split_blocks(
    stream: Stream, s: int, blocks: Ints, half: Floats, halves: Ints, earlier: Floats
) -> None:
    """Cut the blocks from s in two, and move them to `halves`. `half` spans half of a block."""
    for t in range(len(half)):
        left, blocks[s, t] = blocks[s, t], 0
        if left > 0:
            earlier[0] = 0.0  # the weight of the midpoints before each: sums, so nothing cancels
            for m in range(1, len(half)):
                earlier[m] = earlier[m - 1] + half[s, m - 1] * half[m - 1, t]
            for m in range(len(half) - 1, -1, -1):
                if left > 0 and half[s, m] * half[m, t] > 0.0:
                    through_m = binomial(stream, left, half[s, m] * half[m, t], earlier[m])
                    halves[s, m] += through_m
                    halves[m, t] += through_m
                    left -= through_m
