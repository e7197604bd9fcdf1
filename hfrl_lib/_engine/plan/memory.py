"""Where an induction keeps its state between calls of the kernel.

It is packed into a few arrays, since handing a kernel thirty takes longer than a short plan.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import inner
from hfrl_lib._engine.numerics import Values
from hfrl_lib._engine.plan.backup import Backup, Model
from hfrl_lib._engine.plan.held import Held
from hfrl_lib._engine.plan.trends import ORDER, Trends


class Memory(NamedTuple):
    """Use `unpack` to reach the parts by name."""

    reals: Floats
    wholes: Ints
    successors: NDArray[np.uint16]
    weights: Floats
    by_pair: Floats
    tables: Floats
    ladder: Floats


def new_memory(model: Model, terminal: Floats, levels: int) -> Memory:
    """Start from V = `terminal`. Levels of the ladder that are never written to take no memory."""
    size, rows_vary = len(terminal), model.slack.size > 0 or model.spread.size > 0
    reals = np.zeros((9 + size, size))
    reals[0] = terminal
    return Memory(
        reals, np.zeros((7 + size, size), np.int64), np.zeros((size, size), np.uint16),
        np.zeros(model.rows.shape) if rows_vary else model.rows,
        np.zeros((2, *model.rewards.shape)), np.zeros((5, max(size, 2), ORDER + 1)),
        np.empty((levels, size, 2 * size)),
    )  # fmt: skip


@inner
def unpack(memory: Memory) -> tuple[Values, Values, Backup, Held, Trends]:
    """V now, V when the present period began, the latest backup, the held map and its trends."""
    reals, wholes, successors, weights, by_pair, tables, ladder = memory
    return (
        Values(reals[0], reals[1]),
        Values(reals[2], reals[3]),
        Backup(
            successors, wholes[0], wholes[1], weights, by_pair[0], by_pair[1], wholes[2], wholes[3]
        ),
        Held(reals[4], reals[9:], wholes[7:], reals[5], ladder, reals[6], wholes[4:7]),
        Trends(tables[0], tables[1], tables[2], tables[3], tables[4], reals[7], reals[8]),
    )
