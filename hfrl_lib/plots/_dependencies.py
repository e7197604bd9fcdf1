"""A picture of which result rests on which, for the opening of a notebook of proofs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from hfrl_lib.plots._style import BLUE, GREY, INK, panels, plain

MOST_IN_A_ROW = 4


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
    places: dict[str, tuple[float, float]] = {}
    for y, results in enumerate(rows):
        results.sort(key=lambda x: np.mean([places[s][0] for s in rests_on.get(x, ())] or [9]))
        for i, result in enumerate(results):
            x, is_own = i - (len(results) - 1) / 2, result in rests_on
            places[result], (number, _, name) = (x, y), plain(result).partition(": ")
            face, edge = ("#dcecf7", BLUE) if is_own else ("#f4f4f4", GREY)
            style = "round,pad=0,rounding_size=0.05"
            ax.add_patch(FancyBboxPatch((x - 0.46, y - 0.32), 0.92, 0.64, style, fc=face, ec=edge))
            for text, dy, weight in ((number, -0.18, "bold"), (fill(name, 18), 0.09, "normal")):
                ax.text(x, y + dy, text, ha="center", va="center", size=8, c=INK, weight=weight)
    for result, (x, y) in places.items():
        for start_x, start_y in (places[support] for support in rests_on.get(result, ())):
            # An arrow that skips rows bends, so as not to hide behind the boxes between.
            bend = 0 if y - start_y == 1 else 0.75 / (y - start_y) * (1 if x + start_x <= 0 else -1)
            ends = (start_x, start_y + 0.32), (x + 0.2 * np.sign(start_x - x), y - 0.32)
            look = {"color": GREY, "mutation_scale": 10, "connectionstyle": f"arc3,rad={bend}"}
            ax.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", zorder=0, **look))  # type: ignore[arg-type]
    return ax
