"""Values with twice the usual digits.

At H = 10¹² a step adds 10⁻¹² to a value near 1, and actions must be ranked by what they add. So a
value is kept as a float and the residue that rounding it would drop, and a backup is computed from
the *gaps* V(s′) − V(s). Its result is a *gain*, Q(s, a) − V(s).
"""

from typing import NamedTuple

from hfrl_lib._arrays import Floats
from hfrl_lib.engine.jit import inlined, inner

ROUNDING = 1e-15  # a plain sum is trusted to this fraction of the size of its terms


class Values(NamedTuple):
    """V = rounded + residue."""

    rounded: Floats  # (S,)
    residue: Floats  # (S,)


@inner
def two_sum(x: float, y: float) -> tuple[float, float]:
    """x + y, rounded, and exactly what the rounding dropped (Knuth)."""
    total = x + y
    kept = total - x
    return total, (x - (total - kept)) + (y - kept)


@inner
def two_product(x: float, y: float) -> tuple[float, float]:
    """x · y, rounded, and exactly what the rounding dropped (Dekker)."""
    splitter = 2.0**27 + 1.0  # cuts a float into two halves whose products are exact
    x_high, y_high = splitter * x - (splitter * x - x), splitter * y - (splitter * y - y)
    x_low, y_low, product = x - x_high, y - y_high, x * y
    return product, ((x_high * y_high - product) + x_high * y_low + x_low * y_high) + x_low * y_low


@inner
def add(values: Values, s: int, change: float) -> None:
    """V(s) += change."""
    total, dropped = two_sum(values.rounded[s], change)
    values.rounded[s], values.residue[s] = two_sum(total, dropped + values.residue[s])


@inner
def gap(values: Values, t: int, s: int) -> float:
    """V(t) − V(s)."""
    return float((values.rounded[t] - values.rounded[s]) + (values.residue[t] - values.residue[s]))


@inlined
def precise_gain(values: Values, s: int, reward: float, row: Floats) -> float:
    """reward + Σ row(t) · (V(t) − V(s)), right to its last digit even if the terms cancel."""
    total, small = reward, 0.0
    for t in range(len(values.rounded)):
        if row[t] != 0.0 and t != s:
            rise, rest = two_sum(values.rounded[t], -values.rounded[s])
            term, dropped = two_product(row[t], rise)
            total, lost = two_sum(total, term)
            small += lost + dropped + row[t] * (rest + (values.residue[t] - values.residue[s]))
    return total + small


@inner
def copy_values(source: Values, target: Values) -> None:
    """target ← source."""
    for s in range(len(source.rounded)):
        target.rounded[s], target.residue[s] = source.rounded[s], source.residue[s]
