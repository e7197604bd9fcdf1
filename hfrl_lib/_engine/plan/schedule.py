"""What the induction does next. Only its speed depends on the choices made here.

Each turn of the induction makes one true backup, in one of four modes.

- STEPPING keeps it, and takes a step back in time.
- HOLDING freezes a period of backups into one map.
- PROVING walks through a period, to find how long a jump that map allows.
- CHECKING walks through the period after a jump, to see if a variance bonus has drifted.
"""

from typing import Any

import numpy as np

from hfrl_lib._engine.jit import SLICE, inner
from hfrl_lib._engine.plan.held import top_digit

STEPPING, HOLDING, PROVING, CHECKING = range(4)
SHORT = 256  # this few steps cost less than holding a map
LEAST_JUMP = 8  # a jump costs about as much as this many steps
CLIMB = 6  # the levels by which jumps may lengthen at once
DIGITS = 7  # a jump's leading binary digits that are worth a stride each
# A stride leaves a rounding error of 1e-16 of what it adds, enough to tip a tie between actions.
# A stride this many levels shorter lets the chain smooth that out, and leaves far less.
SETTLE = 14

PROGRESS = np.dtype(
    [
        ("done", np.int64),  # steps planned
        ("effort", np.int64),  # what they have cost, in backups
        ("logged", np.int64),  # rules in the log
        ("mode", np.int64),
        ("patience", np.int64),  # the backups that holding a map costs
        ("wait", np.int64),  # steps between holds: doubled whenever one does not pay
        ("next_hold", np.int64),  # the step from which to hold again
        ("held_at", np.int64),  # the step at which the present map was held
        ("period", np.int64),
        ("phase", np.int64),  # steps walked of the present period
        ("built", np.int64),  # rows of the ladder, counted through all its levels
        ("ceiling", np.int64),  # the next jump is at most 2 to this power
        ("length", np.int64),  # its length in periods, as far as nothing has ruled it out
        ("stale", np.int64),  # whether the tangent to a variance bonus has failed a check
    ]
)
Progress = Any  # one record of that type


@inner
def count_step(now: Progress, horizon: int) -> None:
    """Count a step, and hold the map if it is time to."""
    now["done"] += 1
    if now["done"] >= now["next_hold"] and horizon - now["done"] > SHORT + 4 * now["patience"]:
        now["mode"] = HOLDING


@inner
def begin_proving(now: Progress) -> None:
    """Try a first jump a little longer than the past, during which any transient has shrunk."""
    now["mode"], now["held_at"] = PROVING, now["done"]
    now["ceiling"] = top_digit(now["length"] if now["stale"] else now["done"]) + 2
    now["stale"] = False


@inner
def rows_to_build(now: Progress, size: int, horizon: int) -> int:
    """Fit the next jump into the horizon, and return how many ladder rows to build for it now."""
    periods_left = (horizon - now["done"]) // now["period"]
    now["ceiling"] = min(now["ceiling"], top_digit(periods_left) + 1)
    now["length"] = min(1 << now["ceiling"], periods_left)
    return int(min((now["ceiling"] + 1) * size - now["built"], 1 + SLICE // (2 * size * size)))


@inner
def rounded_down(n: int) -> int:
    """A length of jump near n, and no more, that takes few strides and ends on short ones."""
    top, settling = top_digit(n), 0
    for level in range(top - SETTLE, -1, -SETTLE):
        settling += 1 << level
    dropped = max(top + 1 - DIGITS, 0)
    return ((n - settling) >> dropped << dropped) + settling


@inner
def count_jump(now: Progress, periods: int) -> None:
    """Count a jump, or with 0 periods the failure to prove one, and choose what to try next."""
    now["done"] += periods * now["period"]
    now["mode"], now["phase"] = PROVING, 0
    if periods > 0 and not now["stale"]:
        now["ceiling"] = top_digit(periods) + (CLIMB if 2 * periods >> now["ceiling"] else 2)
    elif periods == 0 and now["ceiling"] > CLIMB and not now["stale"]:
        now["ceiling"] = CLIMB  # the bound is tighter for a shorter reach
    else:
        cost = now["patience"] * now["period"]
        paid = now["done"] - now["held_at"] > 4 * cost
        now["wait"] = 0 if paid else min(2 * now["wait"] + cost, now["done"] // 2)
        now["next_hold"] = now["done"] + now["wait"] + (0 if periods else LEAST_JUMP)
        now["mode"], now["stale"] = STEPPING, periods > 0
