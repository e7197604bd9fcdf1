"""When to jump, and how far."""

import math

from hfrl_lib._engine.jit import (
    allocating,
    inner,
)
from hfrl_lib._engine.plan import guess as guessing
from hfrl_lib._engine.plan.backup import (
    Model,
)
from hfrl_lib._engine.plan.certificate import certify
from hfrl_lib._engine.plan.guess import Guess, empty_guess
from hfrl_lib._engine.plan.log import IS_FULL, write_repeats
from hfrl_lib._engine.plan.pattern import (
    MAX_PERIOD,
    Pattern,
    moves_fast,
    period_of_cycles,
)
from hfrl_lib._engine.plan.polynomials import DEGREE
from hfrl_lib._engine.plan.stepping import (
    DONE,
    EFFORT,
    JUMPS,
    REACH,
    Induction,
    hold_pattern,
    take_steps,
    tie_of,
)
from hfrl_lib._engine.plan.walk import Walk, empty_walk

# Only speed depends on these.
SETTLING = 3  # the steps taken between jumps, in which a switch reaches the fast states
LEAST_JUMP = 24  # in periods
# By how much a jump may lengthen, if the last one's polynomial had this degree.
GROWTH = tuple(min(0.9 * 1e10 ** (1 / max(d, 1) - 1 / DEGREE), 256.0) for d in range(DEGREE + 1))


@allocating
def jump_and_step(model: Model, plan: Induction, price: int, max_effort: int) -> None:
    """Jump while that pays. Whenever it does not, take twice as many steps before trying again.

    A jump costs about `price` backups. A horizon over `max_effort` is given up at that cost.
    """
    size, tally, horizon, wait = len(model.rewards), plan.tally, plan.horizon, price // 3
    guess, walk = empty_guess(size), empty_walk(size, len(plan.backup.ceilings))
    while True:
        period = take_steps(model, plan, wait)
        if (
            tally[DONE] == horizon
            or plan.log.used[IS_FULL]
            or min(horizon, tally[EFFORT]) > max_effort
        ):
            return
        done, effort, settling = tally[DONE], tally[EFFORT], SETTLING
        if horizon - done > 2 * price * period:
            pattern = hold_pattern(model, plan, period)
            cycles = period_of_cycles(pattern.chain)
            if cycles > 1 and cycles * period <= min(MAX_PERIOD, (horizon - done) // price):
                pattern = hold_pattern(model, plan, cycles * period)
            _jump_on(model, plan, pattern, guess, walk, price)
            settling = SETTLING if moves_fast(pattern.chain) else 0
        if tally[DONE] - done > tally[EFFORT] - effort:
            wait = 3 * period if period > 1 else settling
        else:
            wait = min(max(2 * wait, (tally[EFFORT] - effort) // 4, SETTLING), max_effort // 4)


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
        if periods < n:  # where rivals are many, a shorter reach saves some degrees
            reach = min(reach, max(8 * periods, n // 4, LEAST_JUMP) * period)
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
    lead = max(allowance, 2.0 * tie_of(plan))  # a rival must not stop jumps and yet never win
    guessing.begin(guess, values, pattern.chain, n)
    degree, before, length, excess = 0, math.inf, 0.0, 0.0
    for attempt in range(12):
        degree, excess, length = certify(
            model, plan.backup, pattern, guess, walk, degree, n, allowance, lead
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
        allowed = walk.scale[s] * (periods * period * allowance + share)
        if not slip <= allowed:
            return degree, min(2.0 * slip / allowed, 1e300), 0
    write_repeats(plan.log, pattern.actions, plan.horizon - 1 - tally[DONE])
    guessing.land(guess.curve, degree, periods / n, values)
    tally[DONE], tally[JUMPS] = tally[DONE] + periods * period, tally[JUMPS] + 1
    return degree, excess, periods
