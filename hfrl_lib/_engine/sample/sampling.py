"""Exact samples of an episode's transition counts, at a cost that grows like log H.

A chain is walked, and a long wait is skipped with one geometric draw. A chain that moves too often
for that is sampled by halving. Changing from one to the other midway is exact too, by the Markov
property.

A *log* keeps what is known of the order. It is cut into *pieces*, stretches in which any path with
the same counts is equally likely. Its rows are (the step at which the piece ends, the state in
which it ends, a move's cell, how often that move was made).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import SLICE, inner, kernel
from hfrl_lib._engine.moves import Moves, apply_rule, empty_chain
from hfrl_lib._engine.sample.draws import Stream, binomial, pick, uniform
from hfrl_lib._engine.sample.halving import chain_counts

BATCH = 64  # draws walked before judging, each time, whether halving would be cheaper
PATIENCE = 8  # steps in one state before the rest of the wait is skipped
PAGE = 1024  # rows of the log that are worth handing over to Python
FINISHED, PAUSED, HALVE = range(3)
PROGRESS = np.dtype(
    [
        ("state", np.int64),  # S, after a stop
        ("taken", np.int64),  # steps in all
        ("left", np.int64),  # steps left in the present segment
        ("segments", np.int64),  # begun so far
        ("batches", np.int64),  # walked in the present segment
        ("rows", np.int64),  # written to the page
    ]
)


class Tally(NamedTuple):
    """The piece in progress, on a chain of n moves."""

    made: Ints  # (n,): how often each move was made
    arrivals: Ints  # (S + 1,): steps from one state, by where they went, that still lack actions
    by_move: Floats  # (n,): work space
    by_state: Floats  # (S + 1,): work space


def sample_policy(
    rng: np.random.Generator, moves: Moves, rules: Floats, ends: Ints, state: int, steps: int,
    always_halve: bool,
) -> tuple[Ints, int, int, bool]:  # fmt: skip
    """Play rule i of `rules` (n, S, A) until step `ends[i]`, for `steps` steps or until a stop.

    Returns the log (rows, 4), the last state, the steps taken and whether it stopped.
    """
    size, stream = rules.shape[1], rng.random(1).view(np.uint64)
    if steps == 0:
        return np.empty((0, 4), np.int64), state, 0, False
    made = np.zeros(len(moves.cells), np.int64)  # a plain int has 32 bits in a browser
    page = np.empty((PAGE + len(moves.cells), 4), np.int64)
    progress, pages, status = np.array([(state, 0, 0, 0, 0, 0)], PROGRESS), [], PAUSED
    while status != FINISHED:
        status = _play(stream, moves, rules, ends, steps, always_halve, made, page, progress)
        state, taken, left, segments, batches, rows = progress.item()
        if status == HALVE:
            counts, state = chain_counts(stream, moves, rules[segments - 1], state, left)
            _choose_all_moves(stream, moves, rules[segments - 1], made, counts)
            taken += left - counts.item(size, size)  # steps after a stop do not count
            progress[0] = state, taken, 0, segments, batches, rows
        else:
            pages.append(page[:rows].copy())
        if status == PAUSED:
            progress["rows"] = 0
    log = pages[0] if len(pages) == 1 else np.concatenate(pages)
    return log, log.item(-1, 1), taken, state == size


@kernel
def add_counts(log: Ints, counts: Ints) -> None:
    """Add the moves in a log to `counts` (S, A, S)."""
    for row in range(len(log)):
        counts.flat[log[row, 2]] += log[row, 3]


@kernel
def _play(
    stream: Stream, moves: Moves, rules: Floats, ends: Ints, steps: int, always_halve: bool,
    made: Ints, page: Ints, progress: NDArray[Any],
) -> int:  # fmt: skip
    """Walk on through the segments, until one is better halved or it is time to pause."""
    now, size, work = progress[0], rules.shape[1], 0.0
    chain, tally = empty_chain(moves, size), _tally_for(made, size)
    if now["segments"] > 0:  # resume after a pause
        apply_rule(moves, rules[now["segments"] - 1], chain)
    while work < SLICE and now["rows"] < PAGE:
        if now["left"] == 0 or now["state"] == size:
            now["rows"] = _close_piece(
                chain, tally.made, now["taken"], now["state"], page, now["rows"]
            )
            if now["taken"] == steps or now["state"] == size:
                return FINISHED
            apply_rule(moves, rules[now["segments"]], chain)
            now["left"] = min(ends[now["segments"]], steps) - now["taken"]
            now["segments"], now["batches"] = now["segments"] + 1, 0
            work += 4.0 * (chain.firsts[size] + rules.shape[2] * size)
        walked = now["taken"] - (ends[now["segments"] - 2] if now["segments"] > 1 else 0)
        batch_cost = BATCH * (16.0 + chain.firsts[size] / size)  # in multiplications, roughly
        halving_cost = 8.0 * size * size * size * math.log2(walked + now["left"] + 1.0)
        spent = now["batches"] * batch_cost
        # Halve once walking has had a fair try, if at its pace that is cheaper.
        if always_halve or (
            spent > halving_cost / 20 and spent / walked * now["left"] > halving_cost
        ):
            return HALVE
        state, left = _walk(stream, chain, tally, now["state"], now["left"])
        now["taken"] += now["left"] - left
        now["state"], now["left"], now["batches"] = state, left, now["batches"] + 1
        work += 4.0 * batch_cost
    return PAUSED


@inner
def _tally_for(made: Ints, size: int) -> Tally:
    return Tally(made, np.zeros(size + 1, np.int64), np.empty(len(made)), np.empty(size + 1))


@inner
def _walk(stream: Stream, chain: Moves, tally: Tally, state: int, left: int) -> tuple[int, int]:
    """Walk for a batch of draws, `left` steps at most. Returns the state and the steps left."""
    (firsts, _, targets, chances), (made, arrivals, weights, _), idle = chain, tally, 0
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
            _choose_moves(stream, chain, tally, state)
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
def _choose_moves(stream: Stream, chain: Moves, tally: Tally, s: int) -> None:
    """Given where the steps from s arrived, draw their actions, and count the moves as made."""
    (firsts, _, targets, chances), (made, arrivals, earlier, masses) = chain, tally
    for move in range(firsts[s], firsts[s + 1]):
        masses[targets[move]] = 0.0
    for move in range(firsts[s], firsts[s + 1]):
        earlier[move] = masses[targets[move]]
        masses[targets[move]] += chances[move]
    for move in range(firsts[s + 1] - 1, firsts[s] - 1, -1):
        times = binomial(stream, arrivals[targets[move]], chances[move], earlier[move])
        made[move] += times
        arrivals[targets[move]] -= times


@kernel
def _choose_all_moves(stream: Stream, moves: Moves, rule: Floats, made: Ints, counts: Ints) -> None:
    """The same for the steps from every state: counts (S + 1, S + 1)."""
    chain, tally = empty_chain(moves, len(rule)), _tally_for(made, len(rule))
    apply_rule(moves, rule, chain)
    for s in range(len(rule)):
        for t in range(len(counts)):
            tally.arrivals[t] = counts[s, t]
        _choose_moves(stream, chain, tally, s)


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
