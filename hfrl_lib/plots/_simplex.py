"""Distributions over three states, as points in a triangle (Chapter 8)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib.plots._style import INK, SKY, finish, looks, panels, plain

CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, np.sqrt(3) / 2]])


def simplex(
    lower: ArrayLike,
    upper: ArrayLike,
    points: Mapping[str, ArrayLike] | None = None,
    *,
    state_names: Sequence[str] = ("0", "1", "2"),
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """Shade the distributions p with lower ≤ p ≤ upper, both (3,), and mark `points` on them.

    Each entry of `points` is one distribution, (3,), or several, (n, 3).
    """
    region = _vertices(_checks.table(lower, "lower", (3,)), _checks.table(upper, "upper", (3,)))
    ax = ax or panels(1, 3.6)[0]
    ax.fill(*CORNERS.T, facecolor="none", edgecolor=INK, linewidth=1)
    entries: dict[str, object] = {}
    (entries["confidence set"],) = ax.fill(*region.T, facecolor=(SKY, 0.35), edgecolor=SKY)
    for label, (colour, marker) in looks(points or {}).items():
        x, y = (np.atleast_2d(np.asarray((points or {})[label], float)) @ CORNERS).T
        size = 45 if len(x) == 1 else 9
        entries[label] = ax.scatter(x, y, s=size, color=colour, marker=marker, zorder=3)
    for corner, name, lift in zip(CORNERS, state_names, (-0.07, -0.07, 0.06), strict=True):
        ax.text(corner[0], corner[1] + lift, plain(name), ha="center", va="center")
    ax.set(xlim=(-0.35, 1.35), ylim=(-0.12, 0.98), aspect="equal")
    ax.set_axis_off()
    return finish(ax, entries, settings)


def _vertices(lower: Floats, upper: Floats) -> Floats:
    """The region's corners in the plane, in order. Each fills the states in some order."""
    if not lower.sum() - 1e-9 <= 1 <= upper.sum() + 1e-9:
        raise ValueError("no distribution lies between lower and upper")
    rows = np.tile(lower, (6, 1))
    for row, order in zip(rows, permutations(range(3)), strict=True):
        for state in order:
            row[state] += min(1 - row.sum(), upper[state] - lower[state])
    spots: Floats = rows @ CORNERS
    x, y = (spots - spots.mean(axis=0)).T
    return spots[np.argsort(np.arctan2(y, x))]
