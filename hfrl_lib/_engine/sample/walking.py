"""Walk through a policy's segments, and write down the moves made.

A long wait is skipped with one geometric draw. A chain that moves too often for that is handed to
`halving`. Changing from one to the other midway is exact too, by the Markov property.
"""

import math
from typing import NamedTuple

from hfrl_lib._engine.jit import (
    IntVector,
    Matrix,
    Vector,
    floats,
    heed,
    hot,
    inner,
    ints,
    kernel,
    unset_ints,
)
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.rules import END, FIRST, PERIOD, Rules, actions_of, share_of
from hfrl_lib._engine.sample.draws import Stream, binomial, pick, uniform
from hfrl_lib._engine.sample.halving import chain_counts

BATCH = 64  # draws walked before judging, each time, whether halving would be cheaper
PATIENCE = 4  # steps in one state before the rest of the wait is skipped
ROWS, PIECE, STOP, IS_FULL = range(4)  # the entries of `Diary.marks`


class Diary(NamedTuple):
    """The log being written, and work space."""

    log: IntVector  # rows of four, flattened
    marks: IntVector  # the rows written; the open piece's first; 1 + a stop's cell; a flag
    row_of: IntVector  # by move: its row in the open piece, and otherwise anything
    arrivals: IntVector  # (S + 1,): steps from one state, by where they went, that lack actions
    by_state: Vector  # (S + 1,)
    by_move: Vector  # for the moves of one state


@kernel
def play(
    seed: int, moves: Moves, rules: Rules, state: int, h: int, end: int, price: float,
    log: IntVector,
) -> tuple[int, int, int]:  # fmt: skip
    """Play from step h until `end` or a stop. Halving a chain costs about `price` · S³ log₂ H.

    Returns the rows of the log or −1 if it is too small, the state, which is S after a stop, and
    the step reached.
    """
    (segments, choices, mixtures), size, stream = rules, len(rules.choices[0]), ints(1)
    most_moves = len(moves.firsts) - 1
    diary = Diary(
        log,
        ints(4),
        unset_ints(len(moves.targets)),
        ints(size + 1),
        floats(size + 1),
        floats(most_moves),
    )
    stream[0], i = seed, 0
    while h < end and state < size and not diary.marks[IS_FULL]:
        while segments[i][END] <= h:
            i += 1
        rule = choices[segments[i][FIRST] + h % segments[i][PERIOD]]
        begin, last = h, min(segments[i][END], end) if segments[i][PERIOD] == 1 else h + 1
        cost = price * size * size * size * math.frexp(float(last - h))[1]
        spent, batch = 0.0, BATCH * (16.0 + len(moves.targets) / (len(moves.firsts) - 1))
        while h < last and state < size and not diary.marks[IS_FULL]:
            # Halve once walking has had a fair try, if at its pace that is cheaper.
            if spent >= cost / 20.0 and spent * (last - h) >= cost * (h - begin):
                counts, state = chain_counts(stream, moves, rule, mixtures, state, last - h)
                for s in range(size):
                    for t in range(size + 1):
                        diary.arrivals[t] = counts[s][t]
                    _choose_moves(stream, moves, rule[s], mixtures, diary, s)
                h = last - counts[size][size]  # steps after a stop do not count
            else:
                state, left = _walk(stream, moves, rule, mixtures, diary, state, last - h)
                h, spent = last - left, spent + batch
                heed(int(spent / batch), int(4.0 * batch))
        _close_piece(moves, diary, h, state)
        heed(h, 64)
    return -1 if diary.marks[IS_FULL] else diary.marks[ROWS], state, h


@hot
def _walk(
    stream: Stream, moves: Moves, rule: IntVector, mixtures: Matrix, diary: Diary, state: int,
    left: int,
) -> tuple[int, int]:  # fmt: skip
    """Walk for a batch of draws, `left` steps at most. Returns the state and the steps left."""
    (firsts, targets, chances), size, idle = moves, len(rule), 0
    n_actions, exits = (len(firsts) - 1) // size, diary.by_move
    for _draw in range(BATCH):
        if left == 0 or state == size:
            break
        choice, base = rule[state], state * n_actions
        if idle < PATIENCE:
            a = (
                choice
                if choice >= 0
                else pick(uniform(stream), mixtures[-1 - choice], 0, n_actions)
            )
            move, last = firsts[base + a], firsts[base + a + 1]
            if last > move + 1:
                move = pick(uniform(stream), chances, move, last)
        else:
            (low, high), leaving = actions_of(choice, n_actions), 0.0
            first = firsts[base + low]
            for a in range(low, high):
                share = share_of(choice, a, mixtures)
                for move in range(firsts[base + a], firsts[base + a + 1]):
                    exits[move - first] = share * chances[move] if targets[move] != state else 0.0
                    leaving += exits[move - first]
            wait, move = left, 0
            if leaving > 0.0:
                rate = math.log1p(-min(leaving, 1.0 - 1e-16))
                wait = int(min(math.log1p(-uniform(stream)) / rate, float(left)))
                move = first + pick(
                    uniform(stream) * leaving, exits, 0, firsts[base + high] - first
                )
            a = low
            while firsts[base + a + 1] <= move:
                a += 1
            diary.arrivals[state], left = wait, left - wait
            _choose_moves(stream, moves, choice, mixtures, diary, state)
            if left == 0:
                break
        _note(moves, diary, base + a, move, 1)
        idle = idle + 1 if targets[move] == state else 0
        state, left = min(targets[move], size), left - 1
    return state, left


@inner
def _choose_moves(
    stream: Stream, moves: Moves, choice: int, mixtures: Matrix, diary: Diary, s: int
) -> None:
    """Given where the steps from s arrived, draw their actions, and note the moves."""
    (firsts, targets, chances), (_, _, _, arrivals, masses, earlier) = moves, diary
    size = len(arrivals) - 1
    n_actions = (len(firsts) - 1) // size
    (low, high), base = actions_of(choice, n_actions), s * n_actions
    first = firsts[base + low]
    for move in range(first, firsts[base + high]):
        masses[min(targets[move], size)] = 0.0
    for a in range(low, high):
        for move in range(firsts[base + a], firsts[base + a + 1]):
            earlier[move - first] = masses[min(targets[move], size)]
            masses[min(targets[move], size)] += share_of(choice, a, mixtures) * chances[move]
    for a in range(high - 1, low - 1, -1):
        for move in range(firsts[base + a + 1] - 1, firsts[base + a] - 1, -1):
            if arrivals[min(targets[move], size)] > 0:
                weight = share_of(choice, a, mixtures) * chances[move]
                times = binomial(
                    stream, arrivals[min(targets[move], size)], weight, earlier[move - first]
                )
                arrivals[min(targets[move], size)] -= times
                if times > 0:
                    _note(moves, diary, base + a, move, times)


@hot
def _note(moves: Moves, diary: Diary, pair: int, move: int, times: int) -> None:
    """Count a move in the open piece. A stop is kept for later."""
    log, marks, row, size = diary.log, diary.marks, diary.row_of[move], len(diary.arrivals) - 1
    cell = pair * size + moves.targets[move]
    if moves.targets[move] >= size:
        marks[STOP] = cell - size + 1
    elif marks[PIECE] <= row < marks[ROWS] and log[4 * row + 2] == cell:
        log[4 * row + 3] += times
    elif 4 * marks[ROWS] + 8 > len(log):  # one row is kept for a stop
        marks[IS_FULL] = 1
    else:
        diary.row_of[move] = row = marks[ROWS]
        log[4 * row + 2], log[4 * row + 3], marks[ROWS] = cell, times, row + 1


@hot
def _close_piece(moves: Moves, diary: Diary, h: int, state: int) -> None:
    """End the open piece at step h. A stop is known to come last, so it is a piece by itself."""
    log, marks, size, stop = diary.log, diary.marks, len(diary.arrivals) - 1, diary.marks[STOP] - 1
    if stop >= 0:
        h, state = h - 1, stop // (len(moves.firsts) - 1)
    for row in range(marks[PIECE], marks[ROWS]):
        log[4 * row], log[4 * row + 1] = h, state
    if stop >= 0:
        at, marks[ROWS] = 4 * marks[ROWS], marks[ROWS] + 1
        log[at], log[at + 1], log[at + 2], log[at + 3] = h + 1, stop % size, stop, 1
    marks[PIECE] = marks[ROWS]
