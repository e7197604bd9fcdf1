"""A picture of which result rests on which, for the opening of a notebook of proofs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import product
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from hfrl_lib.plots._style import BLUE, GREY, INK, panels, plain

MOST_IN_A_ROW = 4
Place = tuple[float, float]


def draw_dependencies(rests_on: Mapping[str, Sequence[str]]) -> Axes:
    """Draw each result below those that it rests on, on a new figure.

    A result is written "Lemma 4.4: optimism". One that is no key is proved elsewhere, and is grey.
    """
    rows: list[list[str]] = [[]]
    row_of: dict[str, int] = {}
    for result in (x for x in TopologicalSorter(rests_on).static_order() if x in rests_on):
        row = 1 + max((row_of.get(support, 0) for support in rests_on[result]), default=0)
        while row < len(rows) and len(rows[row]) == MOST_IN_A_ROW:
            row += 1
        rows += [[]] * (row == len(rows))
        rows[row].append(result)
        row_of[result] = row
    for result in list(row_of):  # what is proved elsewhere goes just above its first use
        for support in (support for support in rests_on[result] if support not in row_of):
            free = [y for y in range(row_of[result]) if len(rows[y]) < MOST_IN_A_ROW]
            if not free:
                rows.insert(0, [])
                row_of = {other: y + 1 for other, y in row_of.items()}
            row_of[support] = max(free, default=0)
            rows[row_of[support]].append(support)
    rows = [row for row in rows if row]
    ax = panels(1, 0.2 + 0.95 * len(rows))[0]
    ax.set(xlim=(-2.02, 2.02), ylim=(len(rows) - 0.6, -0.4))
    ax.set_axis_off()
    places: dict[str, Place] = {}
    for y, results in enumerate(rows):
        results.sort(key=lambda x: np.mean([places[s][0] for s in rests_on.get(x, ())] or [9]))
        for i, result in enumerate(results):
            x, is_own = i - (len(results) - 1) / 2, result in rests_on
            places[result], (number, _, name) = (x, y), plain(result).partition(": ")
            face, edge = ("#dcecf7", BLUE) if is_own else ("#f4f4f4", GREY)
            style = "round,pad=0,rounding_size=0.05"
            ax.add_patch(FancyBboxPatch((x - 0.42, y - 0.32), 0.84, 0.64, style, fc=face, ec=edge))
            for text, dy, weight in ((number, -0.18, "bold"), (fill(name, 17), 0.09, "normal")):
                ax.text(x, y + dy, text, ha="center", va="center", size=8, c=INK, weight=weight)
    for result, end in places.items():
        for support in rests_on.get(result, ()):
            path = _route(places[support], end, list(places.values()))
            ax.add_patch(
                FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=10, color=GREY)
            )
    return ax


def _route(start: Place, end: Place, boxes: list[Place]) -> Path:
    """Of some curves from one box down to another, the straightest that crosses fewest others."""
    share = np.linspace(0, 1, 60)[:, None]
    between = np.array([box for box in boxes if start[1] < box[1] < end[1]]).reshape(-1, 1, 2)
    routes = []
    for side, bend in product((-0.4, -0.2, 0, 0.2, 0.4), np.linspace(-2, 2, 41)):
        first, last = np.add(start, (side, 0.32)), np.add(end, (side, -0.32))
        middle = (first + last) / 2 + (bend, 0)
        curve = (1 - share) ** 2 * first + 2 * share * (1 - share) * middle + share**2 * last
        hidden = (abs(curve - between) < (0.45, 0.34)).all(axis=2).sum()
        outside = (abs(curve[:, 0]) > 2).sum()
        routes.append((hidden + outside + abs(bend) + abs(side), [first, middle, last]))
    points = min(routes, key=lambda route: route[0])[1]
    return Path(np.array(points), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
