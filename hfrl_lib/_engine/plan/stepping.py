"""True backups, taken one after another."""

from typing import NamedTuple

from hfrl_lib._engine.jit import (
    IntVector,
    Vector,
    allocating,
    floats,
    heed,
    inner,
)
from hfrl_lib._engine.numerics import Values
from hfrl_lib._engine.plan.backup import (
    Backup,
    Model,
    back_up,
    forget_ceilings,
)
from hfrl_lib._engine.plan.log import IS_FULL, Log, write_step
from hfrl_lib._engine.plan.pattern import (
    MAX_PERIOD,
    Pattern,
    empty_pattern,
    hold,
    period_of_choices,
    signature,
)

# A tie is at most TIE of a state's value, and those of an episode add up to at most ALL_TIES. These
# are fixed, so that the tolerance does not decide which action is played.
TIE, ALL_TIES = 1e-12, 1e-9
DONE, EFFORT, JUMPS, REACH = range(4)  # the entries of `Induction.tally`


class Induction(NamedTuple):
    """A plan in progress."""

    values: Values
    backup: Backup
    log: Log
    tally: IntVector  # steps planned, their cost in backups, jumps made, steps for the next to try
    horizon: int
    tolerance: float


@inner
def tie_of(plan: Induction) -> float:
    """The lead, relative to a state's value, that is too small to switch for."""
    return min(TIE, ALL_TIES / max(plan.horizon, 1))


@inner
def step_back(model: Model, plan: Induction, steps: int, signatures: Vector) -> None:
    """Take true backups, up to the horizon. Note the signatures of the last ones, latest first."""
    (values, backup, log, tally, horizon, _), risen = plan, 0.0
    tie, cost = tie_of(plan), len(backup.rows) + len(backup.ceilings)
    forget_ceilings(backup)
    for to_go in range(steps, 0, -1):
        if tally[DONE] == horizon or log.used[IS_FULL]:
            return
        risen, settled = back_up(model, values, backup, tie, risen)
        write_step(log, backup.actions, horizon - 1 - tally[DONE], settled)
        tally[DONE], tally[EFFORT] = horizon if settled else tally[DONE] + 1, tally[EFFORT] + 1
        if to_go <= len(signatures):
            signatures[to_go - 1] = signature(backup)
        heed(tally[EFFORT], cost)


@allocating
def take_steps(model: Model, plan: Induction, steps: int) -> int:
    """Take true backups. Returns the period with which their choices ended by repeating."""
    is_last = steps >= plan.horizon - plan.tally[DONE]
    signatures = floats(0 if is_last else min(steps - steps // 3, 2 * MAX_PERIOD))
    step_back(model, plan, steps, signatures)
    return period_of_choices(signatures)


@allocating
def hold_pattern(model: Model, plan: Induction, period: int) -> Pattern:
    """Take a period of true backups, and keep their choices."""
    pattern = empty_pattern(period, len(model.rewards))
    for phase in range(period):
        step_back(model, plan, min(period, 1), floats(0))
        hold(model, plan.values, plan.backup, pattern, phase)
    return pattern
