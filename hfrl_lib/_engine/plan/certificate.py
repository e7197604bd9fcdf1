"""How far a guess may be trusted. Appendix A has the proof.

The guess is taken through one period of the held backups, as a polynomial. It must come back to
itself, one period on: what is missing is its *defect*. And on the way no *rival* may lead by more
than the allowance: another action, the cap, or another placing of the slack. Each of these says
that some polynomial is not positive.
"""

from hfrl_lib._engine.jit import heed, hot, inner
from hfrl_lib._engine.numerics import copy, long_sum, two_sum
from hfrl_lib._engine.plan import bonus as bonuses
from hfrl_lib._engine.plan.backup import (
    NEGLIGIBLE,
    Backup,
    Model,
    forget_rows,
    has_bonus,
    place_slack,
)
from hfrl_lib._engine.plan.guess import Guess
from hfrl_lib._engine.plan.pattern import Pattern
from hfrl_lib._engine.plan.polynomials import (
    DEGREE,
    largest_size,
    size_of,
)
from hfrl_lib._engine.plan.rivals import against_actions, against_placings
from hfrl_lib._engine.plan.walk import Walk, gain_of


@inner
def certify(
    model: Model, backup: Backup, pattern: Pattern, guess: Guess, walk: Walk, degree: int, n: int,
    allowance: float, lead: float,
) -> tuple[int, float, float]:  # fmt: skip
    """Fill in the defect of a guess for n periods, with `allowance` · |V(s)| for a step at s.

    A rival may lead by `lead` · |V(s)|, which is the same unless the tolerance has been tightened.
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
            excess = _find_defect(model, pattern, guess, walk, degree, n, allowance)
            if not excess <= 1.0:
                break
        length = against_actions(
            model, backup, pattern, phase, walk, degree, lead / allowance, length
        )
        if len(model.slack) > 0:
            length = against_placings(model, backup, walk, degree, lead, length)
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
        scale = max(abs(walk.now.rounded[s][0]), 1e-6 * ahead, NEGLIGIBLE)
        walk.allowed[s], walk.by_state[s] = allowance * scale, noise
        if phase == 0:
            walk.scale[s] = scale
    copy(walk.by_state, walk.noise)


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
        walk.noise[s] += gain_of(model, backup, walk, degree, s, a, gain, rest)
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
    model: Model, pattern: Pattern, guess: Guess, walk: Walk, degree: int, n: int, allowance: float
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
        guess.allowed[s] = allowed = max(period * allowance * walk.scale[s], walk.noise[s])
        bound = size_of(after, degree)
        if not bound <= allowed:
            bound = largest_size(after, degree)
        excess = max(excess, min(bound / allowed, 1e300))
    return excess
