"""The most that any path earns."""

import numpy as np

from hfrl_lib._arrays import Bools, Floats


def max_total(possible: Bools, paid: Floats, steps: int, start: Floats) -> float:
    """A power of a matrix in max-plus algebra, where max takes the place of + and + of ×."""
    best_step = np.where(possible, paid, -np.inf).max(axis=1)  # (S, S)
    totals = np.zeros(len(start))  # the best total from each state, over the steps so far
    while steps:
        for _ in range(min(steps, len(start) + (steps - len(start)) % 2)):
            before, totals = totals, (best_step + totals).max(axis=1)
            steps -= 1
            if np.array_equal(before, totals):  # more steps would change nothing
                steps = 0
                break
        if steps:  # an even number is left: take two at a time
            best_step = np.array([(row[:, None] + best_step).max(axis=0) for row in best_step])
            steps //= 2
    return float(totals[start > 0].max())
