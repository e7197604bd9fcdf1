"""A policy as the engine takes it, and the Markov chain that one of its rules makes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import IntMatrix, IntVector, Matrix, inner
from hfrl_lib._engine.moves import Moves
from hfrl_lib._engine.numerics import clear

END, FIRST, PERIOD = range(3)  # the columns of `Rules.segments`
FOREVER = 2**63 - 1
_NO_MIXTURES = np.zeros((0, 0))


class Rules(NamedTuple):
    """Segments, one after another. At step h, a segment plays rule FIRST + h mod PERIOD."""

    segments: IntMatrix  # (m, 3)
    choices: IntMatrix  # (n, S): each rule's action in each state, or −1 − i for mixture i
    mixtures: Matrix  # (k, A): probabilities of the actions


def in_turn(ends: Sequence[int] | Ints) -> Ints:
    """The segments in which rule i is played until step ends[i]."""
    segments = np.ones((len(ends), 3), np.int64)
    segments[:, END], segments[:, FIRST] = ends, np.arange(len(ends))
    return segments


def pure(segments: Ints, actions: Ints) -> Rules:
    """Rules with no randomness. actions: (n, S)."""
    return Rules(segments, actions, _NO_MIXTURES)


def packed(segments: Ints, rules: list[NDArray[Any]]) -> Rules:
    """Rules from a list of actions (S,) and probabilities (S, A)."""
    choices, mixtures, n_mixtures = np.empty((len(rules), len(rules[0])), np.int64), [], 0
    for row, rule in zip(choices, rules, strict=True):
        row[:] = rule if rule.ndim == 1 else rule.argmax(axis=1)
        if rule.ndim == 2 and (mixed := np.count_nonzero(rule, axis=1) > 1).any():
            mixtures.append(rule[mixed])
            row[mixed] = -1 - n_mixtures - np.arange(mixed.sum())
            n_mixtures += len(mixtures[-1])
    return Rules(segments, choices, np.concatenate(mixtures) if mixtures else _NO_MIXTURES)


def after(rules: Rules, steps: int) -> Rules:
    """What is left of finite rules once `steps` steps have been played."""
    segments, rows = [], list[int]()
    for end, first, period in rules.segments.tolist():
        if end > steps:
            segments.append((end - steps, len(rows), period))
            rows += [first + (steps + h) % period for h in range(period)]
    return Rules(np.array(segments, np.int64), rules.choices[rows], rules.mixtures)


def chances_of(choices: Ints, mixtures: Floats, n_actions: int) -> Floats:
    """The probabilities (…, A) that an array of choices stands for."""
    chances: Floats = (choices[..., None] == np.arange(n_actions)).astype(float)
    if len(mixtures):
        chances[choices < 0] = mixtures[-1 - choices[choices < 0]]
    return chances


@inner
def actions_of(choice: int, n_actions: int) -> tuple[int, int]:
    """The range of actions that a choice may play."""
    return (choice, choice + 1) if choice >= 0 else (0, n_actions)


@inner
def share_of(choice: int, a: int, mixtures: Matrix) -> float:
    """The probability with which a choice plays an action in its range."""
    return 1.0 if choice >= 0 else float(mixtures[-1 - choice][a])


@inner
def fill_matrix(moves: Moves, rule: IntVector, mixtures: Matrix, matrix: Matrix) -> None:
    """Write the rule's transition matrix (S + 1, S + 1), in which state S absorbs every stop."""
    (firsts, targets, chances), size = moves, len(rule)
    n_actions = (len(firsts) - 1) // size
    for s in range(size):
        row, (low, high) = matrix[s], actions_of(rule[s], n_actions)
        clear(row)
        for a in range(low, high):
            share, pair = share_of(rule[s], a, mixtures), s * n_actions + a
            for move in range(firsts[pair], firsts[pair + 1]):
                row[min(targets[move], size)] += share * chances[move]
    clear(matrix[size])
    matrix[size][size] = 1.0


@inner
def count_moves(moves: Moves, rule: IntVector) -> int:
    """How many moves the rule can make, at most."""
    firsts, n_actions, total = moves.firsts, (len(moves.firsts) - 1) // len(rule), 0
    for s in range(len(rule)):
        low, high = actions_of(rule[s], n_actions)
        total += firsts[s * n_actions + high] - firsts[s * n_actions + low]
    return total
