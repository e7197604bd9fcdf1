"""Walk through a policy's segments, and write down the moves made.

A long wait is skipped with one geometric draw. A chain that moves too often for that is handed to
`halving`. Changing from one to the other midway is exact too, by the Markov property.
"""

import math
from typing import NamedTuple

from hfrl_lib._engine.jit import IntVector, Matrix, Vector, floats, heed, inner, ints, kernel
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.rules import END, FIRST, PERIOD, Rules, actions_of, share_of
from hfrl_lib._engine.sample.draws import Stream, binomial, pick, uniform
from hfrl_lib._engine.sample.halving import chain_counts

BATCH = 64  # draws walked before judging, each time, whether halving would be cheaper
PATIENCE = 4  # steps in one state before the rest of the wait is skipped
ROWS, PIECE, STOP = range(3)  # the entries of `Diary.marks`


class Diary(NamedTuple):
    """The log being written, and work space."""

    log: IntVector  # rows of four, flattened. Those that do not fit are only counted
    marks: IntVector  # the rows written; the open piece's first; 1 + the move that stopped, or 0
    row_of: IntVector  # by move: 1 + its latest row
    arrivals: IntVector  # (S + 1,): steps from one state, by where they went, that lack actions
    by_state: Vector  # (S + 1,)
    by_move: Vector  # for the moves of one state


@kernel
def play(
    seed: int, moves: Moves, rules: Rules, state: int, h: int, end: int, price: float,
    log: IntVector,
) -> tuple[int, int, int]:  # fmt: skip
    """Play from step h until `end` or a stop. Halving a chain costs about `price` · S³ log₂ H.

    Returns the rows of the log, the state, which is S after a stop, and the step reached.
    """
    (segments, choices, mixtures), size, stream = rules, len(rules.choices[0]), ints(1)
    most_moves = min(len(moves.cells), len(moves.firsts) - 1)
    diary = Diary(
        log, ints(3), ints(len(moves.cells)), ints(size + 1), floats(size + 1), floats(most_moves)
    )
    stream[0], i = seed, 0
    while h < end and state < size:
        while segments[i][END] <= h:
            i += 1
        rule = choices[segments[i][FIRST] + h % segments[i][PERIOD]]
        begin, last = h, min(segments[i][END], end) if segments[i][PERIOD] == 1 else h + 1
        cost = price * size * size * size * math.frexp(float(last - h))[1]
        spent, batch = 0.0, BATCH * (16.0 + len(moves.cells) / (len(moves.firsts) - 1))
        while h < last and state < size:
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
    return diary.marks[ROWS], state, h


@inner
def _walk(
    stream: Stream, moves: Moves, rule: IntVector, mixtures: Matrix, diary: Diary, state: int,
    left: int,
) -> tuple[int, int]:  # fmt: skip
    """Walk for a batch of draws, `left` steps at most. Returns the state and the steps left."""
    (firsts, _, targets, chances), size, idle = moves, len(rule), 0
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
            diary.arrivals[state], left = wait, left - wait
            _choose_moves(stream, moves, choice, mixtures, diary, state)
            if left == 0:
                break
        _note(moves, diary, move, 1)
        idle = idle + 1 if targets[move] == state else 0
        state, left = targets[move], left - 1
    return state, left


@inner
def _choose_moves(
    stream: Stream, moves: Moves, choice: int, mixtures: Matrix, diary: Diary, s: int
) -> None:
    """Given where the steps from s arrived, draw their actions, and note the moves."""
    (firsts, _, targets, chances), (_, _, _, arrivals, masses, earlier) = moves, diary
    n_actions = (len(firsts) - 1) // (len(arrivals) - 1)
    (low, high), base = actions_of(choice, n_actions), s * n_actions
    first = firsts[base + low]
    for move in range(first, firsts[base + high]):
        masses[targets[move]] = 0.0
    for a in range(low, high):
        for move in range(firsts[base + a], firsts[base + a + 1]):
            earlier[move - first] = masses[targets[move]]
            masses[targets[move]] += share_of(choice, a, mixtures) * chances[move]
    for a in range(high - 1, low - 1, -1):
        for move in range(firsts[base + a + 1] - 1, firsts[base + a] - 1, -1):
            if arrivals[targets[move]] > 0:
                weight = share_of(choice, a, mixtures) * chances[move]
                times = binomial(stream, arrivals[targets[move]], weight, earlier[move - first])
                arrivals[targets[move]] -= times
                if times > 0:
                    _note(moves, diary, move, times)


@inner
def _note(moves: Moves, diary: Diary, move: int, times: int) -> None:
    """Count a move in the open piece. A stop is kept for later."""
    log, marks, row_of = diary.log, diary.marks, diary.row_of
    if moves.targets[move] == len(diary.arrivals) - 1:
        marks[STOP] = move + 1
    elif row_of[move] <= marks[PIECE]:
        marks[ROWS] = row_of[move] = marks[ROWS] + 1
        if 4 * marks[ROWS] <= len(log):
            log[4 * marks[ROWS] - 2], log[4 * marks[ROWS] - 1] = moves.cells[move], times
    elif 4 * row_of[move] <= len(log):
        log[4 * row_of[move] - 1] += times


@inner
def _close_piece(moves: Moves, diary: Diary, h: int, state: int) -> None:
    """End the open piece at step h. A stop is known to come last, so it is a piece by itself."""
    log, marks, size, cell = diary.log, diary.marks, len(diary.arrivals) - 1, -1
    if marks[STOP]:
        cell = moves.cells[marks[STOP] - 1]
        h, state = h - 1, cell // (len(moves.firsts) - 1)
    for row in range(marks[PIECE], min(marks[ROWS], len(log) // 4)):
        log[4 * row], log[4 * row + 1] = h, state
    if cell >= 0:
        marks[ROWS], at = marks[ROWS] + 1, 4 * marks[ROWS]
        if at < len(log):
            log[at], log[at + 1], log[at + 2], log[at + 3] = h + 1, cell % size, cell, 1
    marks[PIECE] = marks[ROWS]
