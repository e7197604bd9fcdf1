"""How long nothing overtakes the held choices: another action, the cap, or other rows."""

from hfrl_lib._engine.jit import heed, hot, inner
from hfrl_lib._engine.plan import bonus as bonuses
from hfrl_lib._engine.plan.backup import (
    NEGLIGIBLE,
    Backup,
    Model,
    has_bonus,
)
from hfrl_lib._engine.plan.pattern import Pattern
from hfrl_lib._engine.plan.polynomials import (
    DEGREE,
    highest,
    stays_negative,
)
from hfrl_lib._engine.plan.walk import Walk, gain_of


@inner
def against_actions(
    model: Model, backup: Backup, pattern: Pattern, phase: int, walk: Walk, degree: int,
    allowances: float, length: float,
) -> float:  # fmt: skip
    """How long no other action leads by so many allowances, and no state crosses the cap."""
    lead, rest, n_actions = walk.lead, walk.rest, len(model.rewards[0])
    for s in range(len(walk.sizes)):
        here, first, sway = walk.now.rounded[s], walk.now.rounded[0], 1e-12 * walk.sizes[s]
        for j in range(1, degree + 1):
            sway += abs(here[j] - first[j])
        walk.sway[s] = sway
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
                lead[j] = -here[j] if j else -here[0] / 10.0 - NEGLIGIBLE
            length = stays_negative(lead, degree, length)
        least_gain = (gain[0] + gain_rest[0]) - 1e-15 * (abs(gain[0]) + abs(gain_rest[0]))
        for j in range(1, degree + 1):
            least_gain -= abs(gain[j] + gain_rest[j])
        clipped = model.clips_q and capped == 1  # then only a preferred action can take over
        for a in range(n_actions):
            walk.trails[s * n_actions + a] = 0.0
        for a in model.preference[s]:
            if a == kept and clipped:
                break
            if a == kept:
                continue
            if not (clipped or has_bonus(model, s * n_actions + a)):
                trail = least_gain - _most_gain(model, backup, walk, s, a)
                walk.trails[s * n_actions + a] = max(trail, 0.0)
                if trail > 0.0:
                    continue
            noise = gain_of(model, backup, walk, degree, s, a, lead, rest)
            for j in range(degree + 1):
                if clipped:
                    lead[j] += here[j] - (0.0 if j else model.cap)
                    lead[j] += rest[j] + here_residue[j]
                else:
                    lead[j] = (lead[j] - gain[j]) + (rest[j] - gain_rest[j])
            lead[0] -= allowances * allowed + noise
            walk.trails[s * n_actions + a] = max(-highest(lead, degree, length), 0.0)
            if has_bonus(model, s * n_actions + a):
                bonuses.measure(model, walk.now, degree, s * n_actions + a, walk.bonus)
                length = bonuses.stays_below(walk.bonus, lead, degree, length)
            length = stays_negative(lead, degree, length)
    return length


@inner
def against_placings(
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
            harmless = walk.allowed[pair // n_actions] + walk.trails[pair]
            leeway[last] = min(leeway[last], harmless / model.slack[pair])
    for place in range(size):
        last = backup.order[place]
        if leeway[last] == 1e300:
            continue
        high, low = rounded[last], residue[last]
        allowed = max(leeway[last], allowance * max(abs(high[0]), NEGLIGIBLE)) / 2.0
        for other in range(size):
            t, sign = backup.order[other], model.outlook if other > place else -model.outlook
            there, there_residue = rounded[t], residue[t]
            nearest = sign * (there[0] - high[0]) + 1e-15 * (walk.sizes[t] + walk.sizes[last])
            for j in range(1, degree + 1):
                nearest += abs(there[j] - high[j])
            if nearest < allowed or t == last:  # most states stay well clear
                continue
            for j in range(degree + 1):
                lead[j] = sign * ((there[j] - high[j]) + (there_residue[j] - low[j]))
            lead[0] -= allowed
            length = stays_negative(lead, degree, length)
        heed(place, DEGREE * size)
    return length


@hot
def _most_gain(model: Model, backup: Backup, walk: Walk, s: int, a: int) -> float:
    """A quick upper bound on that gain, which is enough for most rivals."""
    (firsts, targets, _), rounded, sway = model.moves, walk.now.rounded, walk.sway
    pair, total = s * len(model.rewards[0]) + a, 0.0
    here = rounded[s][0] - sway[s]
    for move in range(firsts[pair], firsts[pair + 1]):
        t = targets[move]
        total += backup.rows[move] * ((rounded[t][0] + sway[t]) - here) if t != s else 0.0
    return float(model.rewards[s][a] + 1e-15 * abs(model.rewards[s][a]) + total)
