"""Exact samples of an episode's transition counts, at a cost that grows like log H.

A chain is walked, and a long wait is skipped with one geometric draw. A chain that moves too often
for that is sampled by halving. Changing from one to the other midway is exact too, by the Markov
property.

A *log* keeps what is known of the order. It is cut into *pieces*, stretches in which any path with
the same counts is equally likely. Its rows are (the step at which the piece ends, the state in
which it ends, a move's cell, how often that move was made).
"""

import math
from collections.abc import Iterator

import numpy as np

from hfrl_lib._arrays import Bools, Floats, Ints
from hfrl_lib.engine.draws import Stream, binomial, pick, uniform
from hfrl_lib.engine.jit import SLICE, inner, kernel, slices
from hfrl_lib.engine.matrices import fill_matrix, square_rows
from hfrl_lib.engine.moves import Moves, apply_rule, blank_chain

BATCH = 64  # draws walked before judging, each time, whether halving would be cheaper
PATIENCE = 8  # steps in one state before the rest of the wait is skipped
PAGE = 1024  # rows of the log that are worth handing over to Python


def sample_policy(
    rng: np.random.Generator, moves: Moves, rules: Floats, ends: Ints, state: int, steps: int,
    always_halve: bool,
) -> tuple[Ints, int, int, bool]:  # fmt: skip
    """Play rule i of `rules` (n, S, A) until step `ends[i]`, for `steps` steps or until a stop.

    Returns the log (rows, 4), the last state, the steps taken and whether it stopped.
    """
    page, pages = np.empty((PAGE + len(moves.cells), 4), np.int64), []
    game = rng.random(1).view(np.uint64), moves, rules, ends, state, steps, always_halve
    for rows, stopped in slices(_play, *game, page):  # noqa: B007
        if rows:
            pages.append(page[:rows].copy())
    if not pages:
        return page[:0], state, 0, False
    log = pages[0] if len(pages) == 1 else np.concatenate(pages)
    return log, log.item(-1, 1), log.item(-1, 0), stopped


@kernel
def add_counts(log: Ints, counts: Ints) -> None:
    """Add the moves in a log to `counts` (S, A, S)."""
    for row in range(len(log)):
        counts.flat[log[row, 2]] += log[row, 3]


@kernel
def _play(
    abandoned: Bools, stream: Stream, moves: Moves, rules: Floats, ends: Ints, state: int,
    steps: int, always_halve: bool, page: Ints,
) -> Iterator[tuple[int, bool]]:  # fmt: skip
    """Yields the number of rows of `page` for Python to take away, and whether it has stopped."""
    size, chain = rules.shape[1], blank_chain(moves, rules.shape[1])
    made = np.zeros(len(moves.cells), np.int64)  # how often each of the chain's moves was made
    weights, masses = np.empty(len(made)), np.empty(size + 1)  # work space, by move and by state
    arrivals, worked, taken, rows = np.zeros(size + 1, np.int64), np.zeros(1), 0, 0
    for segment in range(len(ends)):
        if taken == steps or state == size or abandoned[0]:
            break
        apply_rule(moves, rules[segment], chain)
        length = min(ends[segment], steps) - taken
        left, spent = length, 0.0
        batch_cost = BATCH * (16.0 + chain.firsts[size] / size)  # in multiplications, roughly
        halving_cost = 8.0 * size * size * size * math.log2(length + 1.0)
        while left > 0 and state < size and not always_halve and not abandoned[0]:
            if spent > halving_cost / 20 and spent / (length - left) * left > halving_cost:
                break  # walking has had a fair try, and at its pace halving is cheaper
            state, left = _walk(stream, chain, state, left, made, weights, arrivals, masses)
            spent += batch_cost
            if _slice_is_up(worked, 4.0 * batch_cost):
                yield 0, False
        if left > 0 and state < size and not abandoned[0]:
            levels = math.frexp(float(left))[1]  # the binary digits of `left`
            powers = np.empty((levels, size + 1, size + 1))  # the chain over 1, 2, 4, … steps
            fill_matrix(chain, powers[0])
            for level in range(1, levels):
                row = 0
                while row <= size and not abandoned[0]:
                    row = square_rows(powers[level - 1], powers[level], row)
                    if _slice_is_up(worked, 1.0 * size * size * size):
                        yield 0, False
            blocks = np.zeros((2, size + 1, size + 1), np.int64)  # by where they start and end
            for level in range(levels - 1, -1, -1):
                wholes, halves, power = blocks[1 - level % 2], blocks[level % 2], powers[level]
                for s in range(size + 1):
                    if abandoned[0]:
                        return
                    _split_blocks(stream, s, wholes, power, halves, masses)
                    if _slice_is_up(worked, 50.0 * size * size):
                        yield 0, False
                if left >> level & 1:  # each binary digit of `left` adds a block of that length
                    end = pick(uniform(stream), power[state], 0, size + 1)
                    halves[state, end] += 1
                    state = end
            for s in range(size):  # the blocks are single steps now
                _choose_moves(stream, chain, s, blocks[0, s], made, weights, masses)
            left = blocks[0, size, size]  # the steps spent in state S, after a stop
        taken += length - left
        rows = _close_piece(chain, made, taken, state, page, rows)
        if rows >= PAGE or _slice_is_up(worked, 4.0 * (chain.firsts[size] + rules[0].size)):
            yield rows, state == size
            rows = 0
    yield rows, state == size


@inner
def _slice_is_up(worked: Floats, work: float) -> bool:
    """Add `work` to the tally `worked` (1,), and say whether it is time to yield to Python."""
    worked[0] = work + (worked[0] if worked[0] < SLICE else 0.0)
    return bool(worked[0] >= SLICE)


@inner
def _walk(
    stream: Stream, chain: Moves, state: int, left: int, made: Ints, weights: Floats,
    arrivals: Ints, masses: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Walk for a batch of draws, `left` steps at most. Returns the state and the steps left."""
    firsts, _, targets, chances = chain
    idle = 0
    for _draw in range(BATCH):
        if left == 0 or state == len(firsts) - 1:
            break
        first, last = firsts[state], firsts[state + 1]
        if idle < PATIENCE:
            move = pick(uniform(stream), chances, first, last)
        else:
            leaving = 0.0
            for move in range(first, last):
                leaving += chances[move] if targets[move] != state else 0.0
            wait = left
            if leaving > 0.0:
                rate = math.log1p(-min(leaving, 1.0 - 1e-16))
                wait = int(min(math.log1p(-uniform(stream)) / rate, float(left)))
            arrivals[state], left = wait, left - wait
            _choose_moves(stream, chain, state, arrivals, made, weights, masses)
            if left == 0:
                break
            for move in range(first, last):
                weights[move] = chances[move] if targets[move] != state else 0.0
            move = pick(uniform(stream) * leaving, weights, first, last)
        made[move] += 1
        idle = idle + 1 if targets[move] == state else 0
        state, left = targets[move], left - 1
    return state, left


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


@inner
def _choose_moves(
    stream: Stream, chain: Moves, s: int, arrivals: Ints, made: Ints, earlier: Floats,
    masses: Floats,
) -> None:  # fmt: skip
    """Empty `arrivals` (S + 1,), steps from s by where they went, into `made`: draw the actions."""
    firsts, _, targets, chances = chain
    for move in range(firsts[s], firsts[s + 1]):
        masses[targets[move]] = 0.0
    for move in range(firsts[s], firsts[s + 1]):
        earlier[move] = masses[targets[move]]
        masses[targets[move]] += chances[move]
    for move in range(firsts[s + 1] - 1, firsts[s] - 1, -1):
        times = binomial(stream, arrivals[targets[move]], chances[move], earlier[move])
        made[move] += times
        arrivals[targets[move]] -= times


@inner
def _close_piece(chain: Moves, made: Ints, step: int, state: int, page: Ints, rows: int) -> int:
    """Empty `made` into `page`, as a piece ending at `step` in `state`. Returns the next row."""
    size, first_row, stop = len(chain.firsts) - 1, rows, -1
    for s in range(size):
        for move in range(chain.firsts[s], chain.firsts[s + 1]):
            if made[move] > 0 and chain.targets[move] == size:
                stop, step, state = chain.cells[move], step - 1, s
            elif made[move] > 0:
                page[rows, 2], page[rows, 3], rows = chain.cells[move], made[move], rows + 1
            made[move] = 0
    for row in range(first_row, rows):
        page[row, 0], page[row, 1] = step, state
    if stop >= 0:  # a stop is known to come last, so it is a piece by itself
        page[rows, 0], page[rows, 1], page[rows, 2], page[rows, 3] = step + 1, stop % size, stop, 1
    return rows + (stop >= 0)
