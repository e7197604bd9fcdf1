"""A plan with no guarantee, for an agent whose own model the engine has refused."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.plan.backup import Model
from hfrl_lib._engine.plan.induction import Log, TooIrregularError, induct
from hfrl_lib._engine.plan.memory import unpack

STRETCHES = 64  # no rule is held for more than one part in this many of the horizon
_refusals: ContextVar[list[str] | None] = ContextVar("refusals", default=None)


def allowing_rough_plans(work: Callable[[], object]) -> list[str]:
    """Call `work`, in which a refusal becomes a rough plan. Returns the refusals' reasons."""
    reasons: list[str] = []
    context = copy_context()  # a copy needs no undoing, which a Ctrl-C could cut short
    context.run(_refusals.set, reasons)
    context.run(work)
    return reasons


def induct_or_guess(
    model: Model, terminal: Floats, horizon: int, max_segments: int
) -> tuple[Floats, Log]:
    """The values and policy of `induct`, or rough ones if it refuses and they are allowed."""
    try:
        return induct(model, terminal, horizon, max_segments)[:2]
    except TooIrregularError as refusal:
        if (reasons := _refusals.get()) is None:
            raise
        reasons.append(str(refusal))
    return _induct_roughly(model, terminal, horizon)


def _induct_roughly(model: Model, terminal: Floats, horizon: int) -> tuple[Floats, Log]:
    """As `induct`, but each true backup's rule, rows and bonus are held with no proof."""
    size, values, done, rules, ends = len(terminal), terminal, 0, [], []
    while done < horizon:
        after, log, memory = induct(model, values, 1, 1)
        backup = unpack(memory)[2]
        length = min(1 + done // 2, 1 + horizon // STRETCHES, horizon - done)
        rows = backup.weights if model.slack.size else model.rows
        affine = np.eye(size + 1)  # its n-th power ends in the column (I + M + … + Mⁿ⁻¹) d
        affine[:size, :size] = rows[np.arange(size), backup.actions]
        affine[:size, :size] += np.diag(1 - affine[:size, :size].sum(axis=1))
        affine[:size, size] = after - values
        values = np.minimum(values + np.linalg.matrix_power(affine, length)[:size, size], model.cap)
        rules.append(log.rules[0])
        ends.append(horizon - done)
        done += length
    return values, Log(np.array(rules[::-1]), np.array(ends[::-1]))
