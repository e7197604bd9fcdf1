"""How far a guess may be trusted. Appendix A has the proof.

The guess is taken through one period of the held backups, as a polynomial. It must come back to
itself, one period on: what is missing is its *defect*. And on the way no *rival* may lead by more
than the allowance: another action, the cap, or another placing of the slack. Each of these says
that some polynomial is not positive.
"""

from typing import NamedTuple

from hfrl_lib._engine.jit import Vector, allocating, floats, heed, hot, inner
from hfrl_lib._engine.numerics import add_weighted_gap, clear, copy, long_sum, two_sum
from hfrl_lib._engine.plan import bonus as bonuses
from hfrl_lib._engine.plan.backup import (
    NEGLIGIBLE,
    NOISE,
    PLAIN,
    Backup,
    Model,
    forget_rows,
    has_bonus,
    place_slack,
)
from hfrl_lib._engine.plan.bonus import Bonus, empty_bonus
from hfrl_lib._engine.plan.guess import Curve, Guess, empty_curve
from hfrl_lib._engine.plan.pattern import Pattern
from hfrl_lib._engine.plan.polynomials import DEGREE, WIDTH, largest_size, size_of, stays_negative


class Walk(NamedTuple):
    """Work space for one walk through the period."""

    now: Curve  # U at the present phase
    gains: Curve  # of the held actions
    sizes: Vector  # (S,): bounds on U
    allowed: Vector  # (S,): the error allowed in one step
    noise: Vector  # (S,): the rounding of bonuses so far in the period
    by_state: Vector  # (S,)
    lead: Vector  # (WIDTH,)
    rest: Vector  # (WIDTH,)
    bonus: Bonus


@allocating
def empty_walk(size: int) -> Walk:
    """Room for walks."""
    return Walk(
        empty_curve(size), empty_curve(size), floats(size), floats(size), floats(size),
        floats(size), floats(WIDTH), floats(WIDTH), empty_bonus(),
    )  # fmt: skip


@inner
def certify(
    model: Model, backup: Backup, pattern: Pattern, guess: Guess, walk: Walk, degree: int, n: int,
    allowance: float,
) -> tuple[int, float, float]:  # fmt: skip
    """Fill in the defect of a guess for n periods, with `allowance` · |V(s)| for a step at s.

    Returns the defect's degree, and its size as a multiple of what is allowed. If that is at most
    1, the third result is the share of the jump in which no rival leads, or −1 if one does at once.
    """
    size, period, length, excess = len(walk.sizes), len(pattern.actions), 1.0, 0.0
    for s in range(size):
        copy(guess.curve.rounded[s], walk.now.rounded[s])
        copy(guess.curve.residue[s], walk.now.residue[s])
        walk.noise[s] = 0.0
    for phase in range(period):
        _enter_phase(model, backup, pattern, phase, walk, degree, allowance)
        degree, length = _held_gains(model, backup, pattern, phase, walk, degree, length)
        if phase == period - 1:
            excess = _find_defect(model, pattern, guess, walk, degree, n)
            if not excess <= 1.0:
                break
        length = _against_actions(model, backup, pattern, phase, walk, degree, length)
        if len(model.slack) > 0:
            length = _against_placings(model, backup, walk, degree, allowance, length)
        for s in range(size if phase < period - 1 else 0):
            _advance(model, pattern.capped[phase][s], walk, s, degree)
            for j in range(degree + 1):
                walk.now.rounded[s][j], walk.now.residue[s][j] = walk.lead[j], walk.rest[j]
        heed(phase, DEGREE * len(backup.rows))
    return degree, excess, length


@inner
def _enter_phase(
    model: Model, backup: Backup, pattern: Pattern, phase: int, walk: Walk, degree: int,
    allowance: float,
) -> None:  # fmt: skip
    """Bring back the phase's rows, and work out each state's allowance."""
    (firsts, targets, _), size, n_actions = model.moves, len(walk.sizes), len(model.rewards[0])
    order, moved = pattern.orders[phase], False
    for s in range(size):
        walk.sizes[s] = size_of(walk.now.rounded[s], degree)
        moved, backup.order[s] = moved or backup.order[s] != order[s], order[s]
    if moved:
        forget_rows(backup)
    for pair in range(len(model.slack)):
        place_slack(model, backup, pair)
    for s in range(size):
        pair, ahead, noise = s * n_actions + pattern.actions[phase][s], 0.0, 0.0
        for move in range(firsts[pair], firsts[pair + 1]):
            ahead += backup.rows[move] * abs(walk.now.rounded[targets[move]][0])
            noise += backup.rows[move] * walk.noise[targets[move]]
        # Rewards of both signs can make a value 0 by cancelling. It still needs some allowance.
        walk.allowed[s] = allowance * max(abs(walk.now.rounded[s][0]), 1e-6 * ahead, NEGLIGIBLE)
        walk.by_state[s] = noise
    copy(walk.by_state, walk.noise)


@hot
def _gain(
    model: Model, backup: Backup, walk: Walk, degree: int, s: int, a: int, gain: Vector,
    rest: Vector,
) -> float:  # fmt: skip
    """Write reward + Σ p(t) (U(t) − U(s)) as gain + rest. Returns its rounding error."""
    (firsts, targets, _), (rounded, residue) = model.moves, walk.now
    pair, here, here_residue, noise = s * len(model.rewards[0]) + a, rounded[s], residue[s], 0.0
    plain = PLAIN * walk.allowed[s] / (firsts[pair + 1] - firsts[pair] + 1)
    clear(gain)
    clear(rest)
    gain[0] = model.rewards[s][a]
    for move in range(firsts[pair], firsts[pair + 1]):
        t, weight = targets[move], backup.rows[move]
        if t == s or weight == 0.0:
            continue
        there, bulk = rounded[t], weight * (walk.sizes[t] + walk.sizes[s])
        if bulk <= plain:
            for j in range(degree + 1):
                rest[j] += weight * (there[j] - here[j])
        else:
            there_residue, noise = residue[t], noise + NOISE * bulk
            for j in range(degree + 1):
                gain[j], dropped = add_weighted_gap(
                    gain[j], weight, there[j], here[j], there_residue[j] - here_residue[j]
                )
                rest[j] += dropped
    heed(pair, DEGREE * (firsts[pair + 1] - firsts[pair]))
    return noise


@inner
def _held_gains(
    model: Model, backup: Backup, pattern: Pattern, phase: int, walk: Walk, degree: int,
    length: float,
) -> tuple[int, float]:  # fmt: skip
    """Fill in the held actions' gains. Returns their degree, and how long their bonuses are right.

    At the cap Q need only be high enough, so the bonus's tangent will do.
    """
    top = degree
    for s in range(len(walk.sizes)):
        a, gain, rest = pattern.actions[phase][s], walk.gains.rounded[s], walk.gains.residue[s]
        walk.noise[s] += _gain(model, backup, walk, degree, s, a, gain, rest)
        pair = s * len(model.rewards[0]) + a
        if has_bonus(model, pair):
            bonuses.measure(model, walk.now, degree, pair, walk.bonus)
            bent = degree
            if not pattern.capped[phase][s]:
                bent = bonuses.bend(walk.bonus, degree, walk.allowed[s])
                length = bonuses.stays_near(walk.bonus, bent, walk.allowed[s], length)
            for j in range(bent + 1):
                gain[j], dropped = two_sum(gain[j], walk.bonus.near[j])
                rest[j] += dropped
            walk.noise[s] += bonuses.ROUNDING * size_of(walk.bonus.near, bent)
            top = max(top, bent)
    return top, length


@hot
def _advance(model: Model, capped: int, walk: Walk, s: int, degree: int) -> None:
    """Write U(s) after this phase's step as `walk.lead` + `walk.rest`."""
    now, gains = walk.now, walk.gains
    for j in range(degree + 1):
        if capped:
            walk.lead[j], walk.rest[j] = 0.0 if j else model.cap, 0.0
        else:
            walk.lead[j], walk.rest[j] = long_sum(
                now.rounded[s][j], now.residue[s][j], gains.rounded[s][j], gains.residue[s][j]
            )


@inner
def _find_defect(
    model: Model, pattern: Pattern, guess: Guess, walk: Walk, degree: int, n: int
) -> float:
    """At the period's last phase: fill in the defect, and return its size over what is allowed."""
    period, excess, after, rest = len(pattern.actions), 0.0, walk.lead, walk.rest
    for s in range(len(walk.sizes)):
        _advance(model, pattern.capped[period - 1][s], walk, s, degree)
        high, low, defect = guess.curve.rounded[s], guess.curve.residue[s], guess.defect[s]
        for i in range(degree + 1):
            total, weight = (after[i] - high[i]) + (rest[i] - low[i]), 1.0
            for j in range(i + 1, degree + 1):  # what going from u to u + 1/n adds
                weight *= j / ((j - i) * float(n))
                total -= weight * high[j]
                if weight * n < 1e-17:
                    break
            defect[i] = after[i] = total
        scale = walk.allowed[s] if period == 1 else guess.allowed[s]
        guess.allowed[s] = allowed = max(scale, walk.noise[s])
        bound = size_of(after, degree)
        if not bound <= allowed:
            bound = largest_size(after, degree)
        excess = max(excess, min(bound / allowed, 1e300))
    return excess


@inner
def _against_actions(
    model: Model, backup: Backup, pattern: Pattern, phase: int, walk: Walk, degree: int,
    length: float,
) -> float:  # fmt: skip
    """How long no other action leads, and no state crosses the cap."""
    lead, rest, n_actions = walk.lead, walk.rest, len(model.rewards[0])
    for s in range(len(walk.sizes)):
        kept, capped, allowed = pattern.actions[phase][s], pattern.capped[phase][s], walk.allowed[s]
        gain, gain_rest = walk.gains.rounded[s], walk.gains.residue[s]
        here, here_residue = walk.now.rounded[s], walk.now.residue[s]
        if model.cap < 1e300:
            for j in range(degree + 1):  # how far Q is above the cap
                above = ((here[j] - (0.0 if j else model.cap)) + gain[j]) + gain_rest[j]
                lead[j] = -(above + here_residue[j]) if capped else above + here_residue[j]
            lead[0] -= allowed + walk.noise[s]
            length = stays_negative(lead, degree, length)
        if len(model.spread) > 0:  # a bonus could make U fall, and its allowance with it
            for j in range(degree + 1):
                lead[j] = -here[j] if j else -here[0] / 2.0 - NEGLIGIBLE
            length = stays_negative(lead, degree, length)
        clipped = model.clips_q and capped == 1  # then only a preferred action can take over
        for a in model.preference[s]:
            if a == kept and clipped:
                break
            if a == kept:
                continue
            noise = _gain(model, backup, walk, degree, s, a, lead, rest)
            for j in range(degree + 1):
                if clipped:
                    lead[j] += here[j] - (0.0 if j else model.cap)
                    lead[j] += rest[j] + here_residue[j]
                else:
                    lead[j] = (lead[j] - gain[j]) + (rest[j] - gain_rest[j])
            lead[0] -= allowed + noise
            if has_bonus(model, s * n_actions + a):
                bonuses.measure(model, walk.now, degree, s * n_actions + a, walk.bonus)
                length = bonuses.stays_below(walk.bonus, lead, degree, length)
            length = stays_negative(lead, degree, length)
    return length


@inner
def _against_placings(
    model: Model, backup: Backup, walk: Walk, degree: int, allowance: float, length: float
) -> float:
    """How long slack stays well placed: no state may pass the last one to get some of a row's."""
    (rounded, residue), leeway, lead = walk.now, walk.by_state, walk.lead
    size, n_actions = len(leeway), len(model.rewards[0])
    for s in range(size):
        leeway[s] = 1e300
    for pair in range(len(model.slack)):
        if model.slack[pair] > 0.0:
            last = backup.marginal[pair]
            leeway[last] = min(leeway[last], walk.allowed[pair // n_actions] / model.slack[pair])
    for place in range(size):
        last = backup.order[place]
        if leeway[last] == 1e300:
            continue
        high, low = rounded[last], residue[last]
        allowed = max(leeway[last], allowance * max(abs(high[0]), NEGLIGIBLE)) / 2.0
        for other in range(size):
            t, sign = backup.order[other], model.outlook if other > place else -model.outlook
            there, there_residue = rounded[t], residue[t]
            highest = sign * (there[0] - high[0]) + 1e-15 * (walk.sizes[t] + walk.sizes[last])
            for j in range(1, degree + 1):
                highest += abs(there[j] - high[j])
            if highest < 0.0 or t == last:  # most states stay well clear
                continue
            for j in range(degree + 1):
                lead[j] = sign * ((there[j] - high[j]) + (there_residue[j] - low[j]))
            lead[0] -= allowed
            length = stays_negative(lead, degree, length)
        heed(place, DEGREE * size)
    return length
