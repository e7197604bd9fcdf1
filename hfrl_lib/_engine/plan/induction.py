"""Backward induction over a whole horizon: true backups, and proved jumps between switches."""

import math

import numpy as np

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import (
    IntVector,
    Vector,
    allocating,
    floats,
    inner,
    ints,
    kernel,
)
from hfrl_lib._engine.moves import pairs_of
from hfrl_lib._engine.numerics import Values, copy
from hfrl_lib._engine.plan.backup import (
    Model,
    first_backup,
)
from hfrl_lib._engine.plan.jumping import jump_and_step
from hfrl_lib._engine.plan.log import IS_FULL, RULES, SEGMENTS, Log
from hfrl_lib._engine.plan.pattern import (
    MAX_PERIOD,
)
from hfrl_lib._engine.plan.stepping import DONE, JUMPS, Induction, step_back
from hfrl_lib._engine.rules import Rules, pure

TOLERANCE = 4e-9  # Appendix A's τ
MAX_EFFORT = 20_000_000  # in backups. A longer horizon must be mostly jumped over
_NO_TERMINAL = np.zeros(0)


def induct(model: Model, terminal: Floats | None, horizon: int) -> tuple[Floats, Rules]:
    """Plan `horizon` steps back from the values `terminal` (S,), or from 0.

    Returns the first step's values (S,), and the policy.
    """
    unit = 1.0
    if terminal is None and model.cap == math.inf:  # lift tiny rewards clear of underflow, exactly
        largest = abs(model.rewards.item(np.abs(model.rewards).argmax()))
        unit = 2.0 ** min(math.frexp(largest)[1], 0)
        model = model._replace(rewards=model.rewards / unit)
    terminal = _NO_TERMINAL if terminal is None else terminal
    values, rules, jumps = _plan(model, terminal, horizon, TOLERANCE)
    if jumps and len(model.spread) and _may_magnify_errors(model):
        for tolerance in (TOLERANCE / 30, TOLERANCE / 900):
            before = values
            values, rules, _ = _plan(model, terminal, horizon, tolerance)
            if (abs(values - before) <= 1e-7 * values + 1e-127).all():
                return values, rules
        raise ValueError(
            "cannot plan accurately: with so large a spread, the backup magnifies the smallest "
            "errors. That cannot happen if each entry of r is at least spread²/2"
        )
    return values * unit if unit < 1.0 else values, rules


def _may_magnify_errors(model: Model) -> bool:
    """Whether some Q may fall as a successor's value rises, by more than its reward outweighs."""
    moves, squares = model.moves, model.spread**2
    pairs = pairs_of(moves)
    may_fall = squares[pairs] * (1 - moves.chances) > moves.chances
    return bool((may_fall & (squares > 2 * model.rewards.ravel())[pairs]).any())


def _plan(
    model: Model, terminal: Floats, horizon: int, tolerance: float
) -> tuple[Floats, Rules, int]:
    """The values, the policy, and the number of jumps made."""
    size, values = len(model.rewards), np.empty(len(model.rewards))
    price = 60 + (size**3 // 8 + 16 * size * size) // (len(model.moves.targets) + 8 * size)
    run = _by_steps if horizon <= 4 * price else _by_jumps  # a jump costs about `price` backups
    capacity, most = min(horizon, 512), _checks.MAX_ENTRIES // size
    while True:
        segments, choices = np.empty(3 * capacity, np.int64), np.empty(capacity * size, np.int64)
        done, n_segments, n_rules, jumps = run(
            model, terminal, horizon, tolerance, price, MAX_EFFORT, segments, choices, values
        )
        if done == horizon:
            by_time = segments.reshape(-1, 3)[:n_segments][::-1].copy()
            return values, pure(by_time, choices.reshape(-1, size)[:n_rules].copy()), jumps
        if done >= 0 or capacity >= most:
            raise ValueError(
                f"cannot plan {horizon:,} steps accurately: the best choices keep changing, and "
                f"repeat in no cycle of up to {MAX_PERIOD:,} steps, so the planner cannot skip "
                f"ahead. Use a horizon of at most {min(MAX_EFFORT, most):,}"
            )
        capacity = min(32 * capacity, most)


@kernel
def _by_steps(
    model: Model, terminal: Vector, horizon: int, tolerance: float, price: int, max_effort: int,
    segments: IntVector, choices: IntVector, answer: Vector,
) -> tuple[int, int, int, int]:  # fmt: skip
    """A kernel of its own, since it is compiled long before the next."""
    plan = _begin(model, terminal, horizon, tolerance, segments, choices)
    step_back(model, plan, horizon, floats(0))
    return _finish(plan, model.cap, answer)


@kernel
def _by_jumps(
    model: Model, terminal: Vector, horizon: int, tolerance: float, price: int, max_effort: int,
    segments: IntVector, choices: IntVector, answer: Vector,
) -> tuple[int, int, int, int]:  # fmt: skip
    plan = _begin(model, terminal, horizon, tolerance, segments, choices)
    jump_and_step(model, plan, price, max_effort)
    return _finish(plan, model.cap, answer)


@allocating
def _begin(
    model: Model, terminal: Vector, horizon: int, tolerance: float, segments: IntVector,
    choices: IntVector,
) -> Induction:  # fmt: skip
    values = Values(floats(len(model.rewards)), floats(len(model.rewards)))
    copy(terminal, values.rounded)
    log = Log(segments, choices, ints(3))
    return Induction(values, first_backup(model), log, ints(4), horizon, tolerance)


@inner
def _finish(plan: Induction, cap: float, answer: Vector) -> tuple[int, int, int, int]:
    """Returns the steps planned, or −1 if the log is full; the log's two sizes; and the jumps."""
    for s in range(len(answer)):
        answer[s] = min(plan.values.rounded[s], cap)
    used, tally = plan.log.used, plan.tally
    return -1 if used[IS_FULL] else tally[DONE], used[SEGMENTS], used[RULES], tally[JUMPS]
