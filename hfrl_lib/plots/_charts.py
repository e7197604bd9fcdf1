"""General charts. They take `legend=False`, and the keywords of `Axes.set`, such as xlabel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from hfrl_lib.plots._style import BLUE, INK, finish, looks, panels

DASHES = ("--", ":", "-.")
FEW_POINTS = 16  # up to this many, each is marked


def curves(
    x: ArrayLike,
    lines: Mapping[str, ArrayLike],
    *,
    guides: Mapping[str, ArrayLike] | None = None,
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """A labelled line for each entry of `lines`.

    An entry of shape (seeds, len(x)) is drawn as its mean, in a band from the lowest seed to the
    highest. `guides` are bounds or reference levels, dashed in black; each may be one number.
    """
    ax, xs = ax or panels()[0], np.asarray(x, float)
    entries = {}
    for label, (colour, marker) in looks(lines).items():
        rows = np.atleast_2d(np.asarray(lines[label], float))
        band = rows.min(axis=0), rows.max(axis=0)
        entries[label] = spread_line(ax, xs, rows.mean(axis=0), band, colour, marker)
    for (label, y), dashes in zip((guides or {}).items(), cycle(DASHES)):
        level = np.broadcast_to(np.asarray(y, float), xs.shape)
        (entries[label],) = ax.plot(xs, level, color=INK, linestyle=dashes, linewidth=1.1)
    return finish(ax, entries, settings)


def spread_line(
    ax: Axes, x: ArrayLike, mean: ArrayLike, band: tuple[ArrayLike, ArrayLike], colour: str,
    marker: str,
) -> Line2D:  # fmt: skip
    """A line inside a band that runs from band[0] up to band[1]."""
    ax.fill_between(x, *band, color=colour, alpha=0.18, linewidth=0)
    if np.size(x) == 1:  # the band has no width
        ax.vlines(x, *band, color=colour, alpha=0.5)
    marker = marker if np.size(x) <= FEW_POINTS else ""
    return ax.plot(x, mean, color=colour, marker=marker, markersize=4.5)[0]


def bars(
    categories: Sequence[object],
    heights: Mapping[str, ArrayLike],
    *,
    guides: Mapping[str, float] | None = None,
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """A group of bars for each category. An entry (seeds, categories) shows each seed as a dot."""
    ax, centres, width = ax or panels()[0], np.arange(len(categories)), 0.8 / len(heights)
    entries: dict[str, object] = {}
    for i, (label, (colour, _)) in enumerate(looks(heights).items()):
        rows = np.atleast_2d(np.asarray(heights[label], float))
        x = centres - 0.4 + (i + 0.5) * width
        entries[label] = ax.bar(x, rows.mean(axis=0), 0.92 * width, color=colour)
        if len(rows) > 1:
            fanned = x + np.linspace(-0.25, 0.25, len(rows))[:, None] * width
            ax.scatter(fanned, rows, s=5, color=INK, linewidths=0, zorder=3)
    for (label, y), dashes in zip((guides or {}).items(), cycle(DASHES)):
        entries[label] = ax.axhline(y, color=INK, linestyle=dashes, linewidth=1.1)
    ax.set_xticks(centres, [str(category) for category in categories])
    ax.grid(False, axis="x")
    return finish(ax, entries, settings)


def histogram(
    samples: Mapping[str, ArrayLike],
    bins: ArrayLike = 30,
    *,
    guides: Mapping[str, float] | None = None,
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """The share of each sample that falls in each bin. `guides` are vertical lines."""
    ax = ax or panels()[0]
    data = {label: np.ravel(np.asarray(sample, float)) for label, sample in samples.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(data.values())), bins)
    entries: dict[str, object] = {}
    for label, (colour, _) in looks(data).items():
        shares = np.histogram(data[label], edges)[0] / len(data[label])
        entries[label] = ax.stairs(
            shares, edges, fill=True, facecolor=(colour, 0.4), edgecolor=colour, linewidth=1.2
        )
    for (label, x), dashes in zip((guides or {}).items(), cycle(DASHES)):
        entries[label] = ax.axvline(x, color=INK, linestyle=dashes, linewidth=1.1)
    return finish(ax, entries, {"ylabel": "share of samples", **settings})


def heatmap(
    table: ArrayLike,
    rows: Sequence[object],
    columns: Sequence[object],
    *,
    fmt: str = ".2g",
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """A small table, shaded by size, with each entry written in the format `fmt`. NaN is blank."""
    values = np.asarray(table, float)
    ax = ax or panels(1, 0.9 + 0.32 * len(values))[0]
    shades = LinearSegmentedColormap.from_list("shades", ["#f6f9fc", BLUE])
    low, high = min(0.0, np.nanmin(values)), np.nanmax(values)
    ax.imshow(values, cmap=shades, aspect="auto", vmin=low)
    for (i, j), value in np.ndenumerate(values):
        if not np.isnan(value):
            colour = "white" if value - low > 0.65 * (high - low) else INK
            ax.text(j, i, format(value, fmt), ha="center", va="center", color=colour, fontsize=9)
    ax.set_xticks(range(len(columns)), [str(column) for column in columns])
    ax.set_yticks(range(len(rows)), [str(row) for row in rows])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return finish(ax, {}, settings)
