"""V's differences in time under the held map: ΔV = d, Δ²V = (B − I)d, and so on.

They are carried beside V, since at H = 10¹² subtracting values would leave no digit of them.
"""

from typing import NamedTuple

from hfrl_lib._arrays import Floats
from hfrl_lib._engine.jit import inner
from hfrl_lib._engine.numerics import Values, two_sum
from hfrl_lib._engine.plan.held import Held, find_drift

# Between two actions that tie, the lead must be bounded to twenty digits. At this order, a jump in
# which the values move by a twentieth does that.
ORDER = 10
RESIDUE = ORDER  # in a table of trends, column j is Δʲ⁺¹V. This one is what rounding drops from ΔV


class Trends(NamedTuple):
    """Tables of trends, (S, ORDER + 1), and work space for the proof."""

    at_start: Floats  # when the coming jump begins
    at_phase: Floats  # at the step of its first period that is being examined
    totals: Floats  # for that step of the period, bounds on their sizes' sums over the whole jump
    spare: Floats
    lead: Floats  # its first two rows: the trends of one rival's lead, and their totals
    leverage: Floats  # (S,): see `proof.against_orders`
    leeway: Floats  # (S,): an allowance for states that no policy can visit often


@inner
def drift_gap(table: Floats, t: int, s: int) -> float:
    """ΔV(t) − ΔV(s), which can be 10⁻¹² of ΔV and still decide a switch."""
    return float((table[t, 0] - table[s, 0]) + (table[t, RESIDUE] - table[s, RESIDUE]))


@inner
def carry(power: Floats, table: Floats, spare: Floats) -> None:
    """table ← power @ table: move the trends as many steps on as `power` spans."""
    size = len(power)
    for s in range(size):
        for j in range(ORDER + 1):
            spare[s, j] = 0.0
        change = table[s, RESIDUE]
        for t in range(size):
            weight = power[s, t]
            if weight != 0.0:
                change += weight * drift_gap(table, t, s)
                for j in range(ORDER + 1):
                    spare[s, j] += weight * table[t, j]
        spare[s, 0], spare[s, RESIDUE] = two_sum(table[s, 0], change)
    for s in range(size):
        for j in range(ORDER + 1):  # subnormal numbers are slow to multiply
            table[s, j] = spare[s, j] if abs(spare[s, j]) > 1e-290 else 0.0


@inner
def differentiate(held: Held, values: Values, table: Floats, afresh: bool) -> None:
    """Take the first difference from V, and each other from the one before it.

    Differencing magnifies rounding errors, and `carry` smooths them. So unless starting `afresh`,
    each is taken from the one before it as `carry` left that one.
    """
    size = len(held.drift)
    find_drift(held, values)
    for turn in range(ORDER):
        j = turn if afresh else ORDER - 1 - turn
        for s in range(size):
            total = 0.0 if j else held.drift[s]
            for t in range(size if j else 0):
                total += held.ladder[0, s, t] * (table[t, j - 1] - table[s, j - 1])
            table[s, j], table[s, RESIDUE] = total, 0.0


@inner
def look_ahead(held: Held, trends: Trends, level: int) -> None:
    """Begin `at_phase`, and make the totals cover 2^level periods."""
    size = len(held.drift)
    for s in range(size):
        for j in range(ORDER + 1):
            trends.at_phase[s, j], trends.totals[s, j] = trends.at_start[s, j], 0.0
        for t in range(size):
            visits = abs(held.ladder[level, s, size + t])
            if visits != 0.0:
                for j in range(1, ORDER):
                    trends.totals[s, j] += visits * abs(trends.at_start[t, j])
