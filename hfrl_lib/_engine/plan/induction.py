"""Backward induction over a whole horizon: true backups, and proved jumps between switches."""

import math
from typing import NamedTuple

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import (
    IntVector,
    Vector,
    allocating,
    floats,
    heed,
    inner,
    ints,
    kernel,
)
from hfrl_lib._engine.moves import pairs_of
from hfrl_lib._engine.numerics import Values, copy
from hfrl_lib._engine.plan import guess as guessing
from hfrl_lib._engine.plan.backup import (
    NEGLIGIBLE,
    Backup,
    Model,
    back_up,
    first_backup,
    forget_ceilings,
)
from hfrl_lib._engine.plan.certificate import Walk, certify, empty_walk
from hfrl_lib._engine.plan.guess import Guess, empty_guess
from hfrl_lib._engine.plan.log import IS_FULL, RULES, SEGMENTS, Log, write_repeats, write_step
from hfrl_lib._engine.plan.pattern import (
    MAX_PERIOD,
    Pattern,
    empty_pattern,
    hold,
    moves_fast,
    period_of_choices,
    period_of_cycles,
    signature,
)
from hfrl_lib._engine.plan.polynomials import DEGREE
from hfrl_lib._engine.rules import Rules, pure

TOLERANCE = 4e-9  # Appendix A's τ
TIE = 1e-12
MAX_EFFORT = 20_000_000  # in backups. A longer horizon must be mostly jumped over

# Only speed depends on these.
SETTLING = 3  # the steps taken between jumps, in which a switch reaches the fast states
LEAST_JUMP = 24  # in periods
# By how much a jump may lengthen, if the last one's polynomial had this degree.
GROWTH = tuple(min(0.9 * 1e10 ** (1 / max(d, 1) - 1 / DEGREE), 256.0) for d in range(DEGREE + 1))

DONE, EFFORT, JUMPS, REACH = range(4)  # the entries of `Induction.tally`


class Induction(NamedTuple):
    """A plan in progress."""

    values: Values
    backup: Backup
    log: Log
    tally: IntVector  # steps planned, their cost in backups, jumps made, steps for the next to try
    horizon: int
    tolerance: float


def induct(
    model: Model, terminal: Floats | None, horizon: int, max_entries: int
) -> tuple[Floats, Rules]:
    """Plan `horizon` steps back from the values `terminal` (S,), or from 0.

    Returns the first step's values (S,), and the policy.
    """
    unit = 1.0
    if terminal is None and model.cap == math.inf:  # lift tiny rewards clear of underflow, exactly
        largest = abs(model.rewards.item(np.abs(model.rewards).argmax()))
        unit = 2.0 ** min(math.frexp(largest)[1], 0)
        model = model._replace(rewards=model.rewards / unit)
    terminal = np.zeros(len(model.rewards)) if terminal is None else terminal
    values, rules, jumps = _plan(model, terminal, horizon, max_entries, TOLERANCE)
    if jumps and len(model.spread) and _may_magnify_errors(model):
        for tolerance in (TOLERANCE / 30, TOLERANCE / 900):
            before = values
            values, rules, _ = _plan(model, terminal, horizon, max_entries, tolerance)
            if (abs(values - before) <= 1e-7 * values + 1e-127).all():
                return values, rules
        raise ValueError(
            "cannot plan accurately: with so large a spread, the backup magnifies the smallest "
            "errors. That cannot happen if each entry of r is at least spread²/2"
        )
    return values * unit if unit < 1.0 else values, rules


def _may_magnify_errors(model: Model) -> bool:
    """Whether some pair's Q may fall as a successor's value rises, by more than its reward hides."""
    moves, squares = model.moves, model.spread**2
    pairs = pairs_of(moves)
    may_fall = squares[pairs] * (1 - moves.chances) > moves.chances
    return bool((may_fall & (squares > 2 * model.rewards.ravel())[pairs]).any())


def _plan(
    model: Model, terminal: Floats, horizon: int, max_entries: int, tolerance: float
) -> tuple[Floats, Rules, int]:
    """The values, the policy, and the number of jumps made."""
    size, values = len(terminal), np.empty(len(terminal))
    capacity, most = min(horizon, 512), max_entries // size
    while True:
        segments, choices = np.empty(3 * capacity, np.int64), np.empty(capacity * size, np.int64)
        done, n_segments, n_rules, jumps = _induct(
            model, terminal, horizon, tolerance, segments, choices, values
        )
        if done == horizon:
            by_time = segments[: 3 * n_segments].reshape(-1, 3)[::-1].copy()
            rules = choices[: n_rules * size].reshape(-1, size).copy()
            return values, pure(by_time, rules), jumps
        if done >= 0 or capacity >= most:
            raise ValueError(
                f"cannot plan {horizon:,} steps accurately: the best choices keep changing, and "
                f"repeat in no cycle of up to {MAX_PERIOD:,} steps, so the planner cannot skip "
                f"ahead. Use a horizon of at most {min(MAX_EFFORT, most):,}"
            )
        capacity = min(32 * capacity, most)


@kernel
def _induct(
    model: Model, terminal: Vector, horizon: int, tolerance: float, segments: IntVector,
    choices: IntVector, answer: Vector,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Returns the steps planned, or −1 if the log is full; the log's two sizes; and the jumps."""
    size = len(terminal)
    values, log, tally = (
        Values(floats(size), floats(size)),
        Log(segments, choices, ints(3)),
        ints(4),
    )
    copy(terminal, values.rounded)
    plan = Induction(values, first_backup(model), log, tally, horizon, tolerance)
    # What a jump costs, in backups.
    price = 60 + (size**3 // 8 + 16 * size * size) // (len(model.moves.targets) + 8 * size)
    period = _take_steps(model, plan, horizon if horizon <= 4 * price else price // 3)
    if tally[DONE] < horizon and not log.used[IS_FULL]:
        _jump_and_step(model, plan, period, price)
    for s in range(size):
        answer[s] = min(values.rounded[s], model.cap)
    return (
        -1 if log.used[IS_FULL] else tally[DONE],
        log.used[SEGMENTS],
        log.used[RULES],
        tally[JUMPS],
    )


@allocating
def _jump_and_step(model: Model, plan: Induction, period: int, price: int) -> None:
    """Jump while that pays. Whenever it does not, take twice as many steps before trying again."""
    size, tally, horizon, wait = len(model.rewards), plan.tally, plan.horizon, SETTLING
    guess, walk = empty_guess(size), empty_walk(size)
    while tally[DONE] < horizon and not plan.log.used[IS_FULL]:
        if horizon > MAX_EFFORT and tally[EFFORT] > MAX_EFFORT:
            return
        done, effort, settling = tally[DONE], tally[EFFORT], SETTLING
        if horizon - done > 2 * price * period:
            pattern = _hold_pattern(model, plan, period)
            cycles = period_of_cycles(pattern.chain)
            if cycles > 1 and cycles * period <= min(MAX_PERIOD, (horizon - done) // price):
                pattern = _hold_pattern(model, plan, cycles * period)
            _jump_on(model, plan, pattern, guess, walk, price)
            settling = SETTLING if moves_fast(pattern.chain) else 0
        if tally[DONE] - done > tally[EFFORT] - effort:
            wait = 3 * period if period > 1 else settling
        else:
            wait = min(max(2 * wait, (tally[EFFORT] - effort) // 4, SETTLING), MAX_EFFORT // 4)
        period = _take_steps(model, plan, wait)


@inner
def _back_up(model: Model, plan: Induction, steps: int, signatures: Vector) -> None:
    """Take true backups, up to the horizon. Note the signatures of the last ones, latest first."""
    (values, backup, log, tally, horizon, tolerance), risen = plan, 0.0
    tie, cost = min(TIE, tolerance / (4.0 * horizon + 1.0)), len(backup.rows) + len(backup.ceilings)
    forget_ceilings(backup)
    for to_go in range(steps, 0, -1):
        if tally[DONE] == horizon or log.used[IS_FULL]:
            return
        risen, settled = back_up(model, values, backup, tie, risen)
        write_step(log, backup.actions, horizon - 1 - tally[DONE])
        tally[DONE], tally[EFFORT] = horizon if settled else tally[DONE] + 1, tally[EFFORT] + 1
        if to_go <= len(signatures):
            signatures[to_go - 1] = signature(backup)
        heed(tally[EFFORT], cost)


@allocating
def _take_steps(model: Model, plan: Induction, steps: int) -> int:
    """Take true backups. Returns the period with which their choices ended by repeating."""
    is_last = steps >= plan.horizon - plan.tally[DONE]
    signatures = floats(0 if is_last else min(steps - steps // 3, 2 * MAX_PERIOD))
    _back_up(model, plan, steps, signatures)
    return period_of_choices(signatures)


@allocating
def _hold_pattern(model: Model, plan: Induction, period: int) -> Pattern:
    """Take a period of true backups, and keep their choices."""
    pattern = empty_pattern(period, len(model.rewards))
    for phase in range(period):
        _back_up(model, plan, min(period, 1), pattern.spare[0][:0])
        hold(model, plan.values, plan.backup, pattern, phase)
    return pattern


@inner
def _jump_on(
    model: Model, plan: Induction, pattern: Pattern, guess: Guess, walk: Walk, price: int
) -> None:
    """Jump with one pattern, until a rival leads or no guess is good enough."""
    tally, period, failures = plan.tally, len(pattern.actions), 0
    reach = tally[REACH] if tally[REACH] else 16 * tally[DONE]
    while True:
        n = min(max(reach // period, LEAST_JUMP), (plan.horizon - tally[DONE]) // period)
        if n < LEAST_JUMP:
            return
        tally[EFFORT] += price * period
        degree, excess, periods = _jump(model, plan, pattern, guess, walk, n)
        if excess > 1.0:
            reach = n * period >> min(1 + math.frexp(excess)[1] // 12 + 2 * failures, 10)
            failures += 1
            if reach < LEAST_JUMP * period:
                return
            continue
        reach, failures = int(min(n * period * GROWTH[degree], 1e13)), 0
        tally[REACH] = min(reach, max(8 * periods * period, n * period // 4, LEAST_JUMP))
        if periods == n:
            tally[REACH] = reach
        if periods < n or len(model.spread) > 0:  # a bonus's tangent goes stale
            return


@inner
def _jump(
    model: Model, plan: Induction, pattern: Pattern, guess: Guess, walk: Walk, n: int
) -> tuple[int, float, int]:
    """Guess n periods ahead, and go as far as is proved.

    Returns the guess's degree, its error as a multiple of what is allowed, and the periods gone.
    """
    values, tally, period = plan.values, plan.tally, len(pattern.actions)
    # With t steps to go, the allowance is τ(1/(2√(tH)) + 1/(30t)), which adds up to at most 2τ.
    t = float(tally[DONE] + n * period)
    allowance = plan.tolerance * (0.5 / math.sqrt(t * plan.horizon) + 1.0 / (30.0 * t))
    guessing.begin(guess, values, pattern.chain, n)
    for s in range(len(values.rounded)):
        guess.allowed[s] = period * allowance * max(abs(values.rounded[s]), NEGLIGIBLE)
    degree, before, length, excess = 0, math.inf, 0.0, 0.0
    for attempt in range(12):
        degree, excess, length = certify(
            model, plan.backup, pattern, guess, walk, degree, n, allowance
        )
        if excess <= 1.0 or (attempt > 1 and not excess < before / 3.0):
            break
        before = excess
        degree, estimate = guessing.correct(guess, values, degree, n)
        if estimate > 1.0:
            return degree, estimate, 0
    if excess > 1.0 or length < 0.0:
        return degree, excess, 0
    periods = min(int(length * n) + 1, n)
    # U(0) may differ a little from V. Jump j has a share of τ for that, besides its steps' shares.
    share = 1.5 * plan.tolerance / ((tally[JUMPS] + 10.0) * math.sqrt(tally[JUMPS] + 10.0))
    for s in range(len(values.rounded)):
        start, start_residue = guess.curve.rounded[s][0], guess.curve.residue[s][0]
        slip = abs((start - values.rounded[s]) + (start_residue - values.residue[s]))
        allowed = guess.allowed[s] * (periods + share / (period * allowance))
        if not slip <= allowed:
            return degree, min(2.0 * slip / allowed, 1e300), 0
    write_repeats(plan.log, pattern.actions, plan.horizon - 1 - tally[DONE])
    guessing.land(guess.curve, degree, periods / n, values)
    tally[DONE], tally[JUMPS] = tally[DONE] + periods * period, tally[JUMPS] + 1
    return degree, excess, periods
