"""How far the held map may be trusted. Appendix A proves the bound.

The held map is right until a *rival* overtakes it: another action, the cap, or another order of
the states. A rival's lead is affine in V, so Newton's formula gives it after any number of periods
from V's differences now, up to a remainder that the next difference bounds.
"""

import math

import numpy as np

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import inlined, inner
from hfrl_lib._engine.numerics import ROUNDING, Values, gap
from hfrl_lib._engine.plan.backup import Backup, Model, headroom, size_of
from hfrl_lib._engine.plan.held import Held, top_digit
from hfrl_lib._engine.plan.trends import ORDER, Trends, drift_gap

NOW, TOTAL = 0, 1  # the rows of `Trends.lead`


@inlined
def safe_length(margin: float, lead: Floats, n: float) -> float:
    """A number of periods, n at most, in which a lead with these trends gains at most `margin`.

    Newton's formula may stop at any order. Low orders are the less hurt by rounding errors.
    """
    longer = 0.0  # the bound for twice the present n
    while n >= 1.0:
        bound, polynomial, choose = math.inf, 0.0, 1.0
        for j in range(1, ORDER):
            choose *= n * (1.0 / j)  # nʲ/j! is at least "n choose j"
            polynomial += choose * max(lead[NOW, j - 1], 0.0)
            bound = min(bound, polynomial + choose * lead[TOTAL, j])
        if bound <= margin:  # the bound shrinks at least in proportion to n
            return max(n, 2.0 * n * margin / longer) if longer > 0.0 else n
        n, longer = n / 2.0, bound
    return 0.0


@inlined
def start_lead(trends: Trends, s: int, weight: float) -> None:
    """Make `lead` the trends of weight · V(s)."""
    for j in range(ORDER):
        trends.lead[NOW, j] = weight * trends.at_phase[s, j]
        trends.lead[TOTAL, j] = abs(weight) * trends.totals[s, j]


@inlined
def add_move(trends: Trends, weight: float, t: int, s: int) -> None:
    """Add the trends of weight · (V(t) − V(s)) to `lead`, but for s's share of the totals."""
    table, lead = trends.at_phase, trends.lead
    lead[NOW, 0] += weight * drift_gap(table, t, s)
    lead[NOW, 1] += ROUNDING * abs(weight * table[t, 1])  # what its rounding could hide
    for j in range(1, ORDER):
        lead[NOW, j] += weight * (table[t, j] - table[s, j])
        lead[TOTAL, j] += abs(weight) * trends.totals[t, j]


@inner
def against_actions(
    model: Model, values: Values, backup: Backup, trends: Trends, allowance: float, n: float
) -> float:
    """Lower n until, within n periods, no action or cap can lead by over allowance · |V(s)|."""
    size, n_actions = model.rewards.shape
    for s in range(size):
        allowed, kept = max(allowance, trends.leeway[s]) * size_of(values, s), backup.actions[s]
        # Where Q is clipped, an action wins by reaching the cap, and only if it is preferred.
        share = 0.0 if model.clips_q and backup.capped[s] else 1.0
        for i in range(n_actions):
            a = model.preference[s, i]
            if a == kept and share == 0.0:
                break
            if a == kept:
                continue
            start_lead(trends, s, 0.0)
            leaving = 0.0
            for k in range(backup.degree[s]):
                t = int(np.int64(backup.successors[s, k]))  # so that add_move is compiled once
                weight = backup.weights[s, a, t] - share * backup.weights[s, kept, t]
                if weight != 0.0:
                    add_move(trends, weight, t, s)
                    leaving += weight
            add_move(trends, leaving, s, s)
            margin = allowed + share * (backup.gains[s, kept] + backup.blur[s, kept])
            n = safe_length(margin - (backup.gains[s, a] - backup.blur[s, a]), trends.lead, n)
        if model.cap < math.inf and not backup.capped[s]:
            start_lead(trends, s, 1.0)
            n = safe_length(allowed + headroom(values, s, model.cap), trends.lead, n)
    return n


@inner
def against_orders(
    model: Model, values: Values, backup: Backup, trends: Trends, allowance: float, n: float
) -> float:
    """The same for the optimistic rows, which go stale if two neighbours in the order swap."""
    size, n_actions = model.slack.shape
    leverage = trends.leverage
    for i in range(size):
        leverage[i] = 1e-100
    for s in range(size):
        scale = size / size_of(values, s)
        for a in range(n_actions):
            poured, vacant = model.slack[s, a] * (1.0 + ROUNDING), 0.0
            for i in range(size - 1, 0, -1):  # how much mass could cross from above place i?
                t = backup.order[i]
                extra = backup.weights[s, a, t] - model.rows[s, a, t]
                poured, vacant = poured - extra, vacant + (model.room[s, a, t] - extra)
                leverage[i] = max(leverage[i], min(poured, vacant) * scale)
    for i in range(1, size):
        above, below = backup.order[i - 1], backup.order[i]
        start_lead(trends, above, 0.0)
        add_move(trends, 1.0, below, above)
        add_move(trends, 1.0, above, above)
        n = safe_length(allowance / leverage[i] + gap(values, above, below), trends.lead, n)
    return n


@inner
def subtract_true_step(model: Model, values: Values, backup: Backup, drift: Floats) -> None:
    """Take what a true backup adds to V away from `drift`."""
    for s in range(len(drift)):
        best = backup.gains[s, 0]
        for a in range(backup.gains.shape[1]):
            best = max(best, backup.gains[s, a])
        drift[s] -= min(best, headroom(values, s, model.cap))


@inner
def staleness(held: Held, n: int) -> float:
    """What holding the tangent to a variance bonus has cost a jump. An estimate, not a bound.

    `held.drift` is by now the map's disagreement with true backups, where the jump landed. Each
    state's is charged at every visit to that state.
    """
    size, level, error = len(held.drift), top_digit(n), 0.0
    for s in range(size):
        visits = 1.0
        for origin in range(size):
            visits = max(visits, abs(held.ladder[level, origin, size + s]))
        error += visits * abs(held.drift[s])
    return error
