"""Backward induction over a whole horizon: true backups, and proved jumps between switches."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfrl_lib._arrays import Floats, Ints
from hfrl_lib._engine.jit import SLICE, inner, kernel
from hfrl_lib._engine.numerics import copy_values, square_row
from hfrl_lib._engine.plan import backup as backups
from hfrl_lib._engine.plan import held as holding
from hfrl_lib._engine.plan import proof, schedule
from hfrl_lib._engine.plan import trends as trending
from hfrl_lib._engine.plan.backup import Model
from hfrl_lib._engine.plan.memory import Memory, new_memory, unpack
from hfrl_lib._engine.plan.schedule import CHECKING, HOLDING, LEAST_JUMP, PROVING, SHORT, STEPPING
from hfrl_lib._engine.plan.trends import Trends

# With t steps to go, a rival may lead by TOLERANCE · |V(s)| / √(tH). Over an episode that adds up
# to at most 2 · TOLERANCE for each of the three kinds of rival, which keeps the promised 1e-7.
TOLERANCE = 1.5e-8
TIE = 1e-12  # the same for a true backup. It is fixed, so TOLERANCE does not decide ties
MAX_EFFORT = 20_000_000  # in backups. A longer horizon must be mostly jumped over
MANY_SEGMENTS = 1000  # from here on, it is worth some accuracy to switch less


class TooIrregularError(ValueError):
    """The backup changes too often to be jumped over, and the horizon is too long to walk."""


class Log(NamedTuple):
    """Segments of the policy. They are found last first, so the arrays fill from the back."""

    rules: Floats  # (n, S, A)
    ends: Ints  # (n,): the step at which each rule stops


def induct(
    model: Model, terminal: Floats, horizon: int, max_segments: int
) -> tuple[Floats, Log, Memory]:
    """Plan `horizon` steps back from the values `terminal` (S,).

    Returns the first step's values (S,), the policy, and the memory as the last backup left it.
    """
    memory = new_memory(model, terminal, horizon.bit_length() + 1 if horizon > SHORT else 0)
    log = Log(np.zeros((16, *model.rewards.shape)), np.zeros(16, np.int64))
    progress = np.zeros(1, schedule.PROGRESS)
    while not advance(model, memory, log, progress, horizon, TOLERANCE):
        if len(log.ends) >= MANY_SEGMENTS and model.slack.size == 0 and model.cap == math.inf:
            _spare_rare_states(model, unpack(memory)[4], horizon)
        if horizon > MAX_EFFORT and progress["effort"][0] > MAX_EFFORT:
            raise TooIrregularError(
                f"cannot plan {horizon:,} steps accurately: the backup changes too often to jump "
                f"ahead, as it can in a periodic MDP. Use a horizon of at most {MAX_EFFORT:,}"
            )
        if progress["logged"][0] == len(log.ends) > max_segments:
            raise TooIrregularError(
                f"cannot plan {horizon:,} steps: the best policy switches over {max_segments:,} "
                f"times, as it can in a periodic MDP. Use a horizon of at most {max_segments:,}, "
                "or give the states on the cycle a self-loop"
            )
        if progress["logged"][0] == len(log.ends):
            more = min(len(log.ends), max_segments + 1 - len(log.ends))
            log = Log._make(np.concatenate([np.zeros_like(old[:more]), old]) for old in log)
    first = len(log.ends) - progress["logged"][0]
    return np.minimum(memory.reals[0], model.cap), Log(log.rules[first:], log.ends[first:]), memory


def _spare_rare_states(model: Model, trends: Trends, horizon: int) -> None:
    """Allow a larger lead at a state that no policy can visit often, so as to switch less there."""
    most_visits = 1 + horizon * model.rows.max(axis=(0, 1))
    trends.leeway[:] = TOLERANCE / len(most_visits) / most_visits


@kernel
def advance(
    model: Model, memory: Memory, log: Log, progress: NDArray[Any], horizon: int, tolerance: float
) -> bool:
    """Work until the plan is finished, the log is full, or it is time to listen for Ctrl-C."""
    now, size, curved, work = progress[0], len(model.rewards), model.spread.size > 0, 0
    values, start, backup, held, trends = unpack(memory)
    if now["done"] == 0:
        backups.begin(model, backup)
    backup_cost = backups.cost(model, backup)
    now["patience"] = 24 + 4 * size**3 // backup_cost
    now["next_hold"] = max(now["next_hold"], now["patience"])
    while now["done"] < horizon and work < SLICE and now["logged"] < len(log.ends):
        mode, phase = now["mode"], now["phase"]
        if mode == PROVING and phase == 0:  # get ready to prove a jump
            rows = schedule.rows_to_build(now, size, horizon)
            if rows > 0:
                for row in range(now["built"], now["built"] + rows):
                    square_row(held.ladder, row // size - 1, row // size, row % size)
                now["built"], work = now["built"] + rows, work + rows * 2 * size * size
                continue
            if now["done"] == now["held_at"]:
                trending.differentiate(held, values, trends.at_start, True)
            trending.look_ahead(held, trends, now["ceiling"])
        if phase == 0 and mode in (HOLDING, PROVING):
            copy_values(values, start)

        # Make this turn's true backup.
        tie = TIE / math.sqrt((now["done"] + 1.0) * horizon)
        if model.slack.size > 0:
            moved = now["done"] == 0
            if mode == STEPPING or (mode == HOLDING and phase < size):
                moved |= backups.sort_states(values, backup.order, tie / size)
            if mode != STEPPING and phase < size:
                moved |= holding.keep_order(held, backup.order, phase, mode == HOLDING)
            if moved:
                backups.pour(model, backup)
        if curved:
            backups.tilt(model, values, backup)
        backups.measure(model, values, backup, tie)
        now["effort"] += 1 if mode == STEPPING else LEAST_JUMP
        work += backup_cost if mode == STEPPING else 10 * backup_cost + 200 * size * size

        # Put it to the mode's use.
        if mode == STEPPING:
            if backups.decide(model, values, backup, tie) or now["done"] == 0:
                _write_rule(log, backup.actions, now, horizon)
            if backups.step(model, values, backup) or tie * horizon > tolerance:
                schedule.count_step(now, horizon)
            else:  # a fixed point, with no tie that could add up
                now["done"] = horizon
            continue
        if mode == HOLDING and (holding.freeze(model, backup, held) or now["period"] != 1):
            now["period"] = now["period"] if phase else holding.period_of(held, backup)
            holding.append_step(held, phase == 0)
            now["built"], work = size, work + size * backup_cost // 8
        if mode == PROVING:
            n = float(now["length"])
            allowance = tolerance / math.sqrt((now["done"] + n * now["period"]) * horizon)
            n = proof.against_actions(model, values, backup, trends, allowance, n)
            if model.slack.size > 0:
                n = proof.against_orders(model, values, backup, trends, allowance, n)
            now["length"] = int(n)
        if mode == CHECKING:
            proof.subtract_true_step(model, values, backup, held.drift)
        now["phase"] = (phase + 1) % now["period"]
        if now["phase"] > 0 and (mode == HOLDING or now["length"] >= LEAST_JUMP):
            holding.freeze(model, backup, held)
            trending.carry(held.chain, trends.at_phase, trends.spare)
            trending.carry(held.chain, trends.totals, trends.spare)
            backups.step(model, values, backup)
            continue

        # The period is over. It was only a rehearsal: go back to its start, and jump if we may.
        copy_values(start, values)
        passed = mode == CHECKING and proof.staleness(held, now["length"]) <= tolerance / 3
        if mode == CHECKING and not passed:
            now["length"], now["stale"] = now["length"] // 2, True
        if mode == HOLDING:
            schedule.begin_proving(now)
        elif now["length"] < LEAST_JUMP:
            schedule.count_jump(now, 0)
        else:
            periods = schedule.rounded_down(now["length"])
            holding.jump(held, values, periods)
            if curved and not passed:
                holding.find_drift(held, values)
                now["mode"] = CHECKING
            else:
                trending.differentiate(held, start, trends.at_start, False)
                for level in range(holding.top_digit(periods), -1, -1):
                    if periods >> level & 1:
                        trending.carry(held.ladder[level], trends.at_start, trends.spare)
                schedule.count_jump(now, periods)
    return bool(now["done"] >= horizon)


@inner
def _write_rule(log: Log, actions: Ints, now: schedule.Progress, horizon: int) -> None:
    now["logged"] += 1
    row = len(log.ends) - now["logged"]
    log.ends[row] = horizon - now["done"]
    for s in range(len(actions)):
        log.rules[row, s, actions[s]] = 1.0
