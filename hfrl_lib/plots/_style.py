"""Figure sizes, colours and legends."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import LogLocator, NullFormatter

from hfrl_lib import _checks

WIDTH = 5.6  # inches: any wider, and labels cannot be read on a phone
INK, GREY = "#222222", "#888888"
# Okabe and Ito's palette, which colour-blind readers can tell apart, with a darker yellow.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, OLIVE = "#CC79A7", "#56B4E9", "#8F8600"
PALETTE = (BLUE, RED, GREEN, ORANGE, PINK, SKY, OLIVE, INK)
PURPLE, BROWN = "#6A3D9A", "#8C510A"
MARKERS = dict(zip((*PALETTE, PURPLE, BROWN, GREY), "os^DP<*pv>X", strict=True))
AGENTS = {
    "HorizonFree": BLUE,
    "RMIS": SKY,
    "MVP": GREEN,
    "UCBVI": RED,
    "UCBVI (shrunk)": ORANGE,
    "UCBVI (Bernstein)": BROWN,
    "PSRL": PINK,
    "QLearning": PURPLE,
    "CollectOnSight": INK,
    "Uniform": GREY,
}


def panels(n: int = 1, height: float = 3.0, *, sharex: bool = False) -> list[Axes]:
    """A new figure of n stacked panels, each `height` inches tall."""
    n, height = _checks.whole(n, "n", 1, 12), _checks.real(height, "height", 0.5, 12)
    _checks.flag(sharex, "sharex")
    size = (WIDTH, n * height)
    _, grid = plt.subplots(n, figsize=size, sharex=sharex, layout="constrained", squeeze=False)
    for ax in grid[:, 0]:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=PALETTE)
        ax.set_axisbelow(True)
        ax.grid(color="#e8e8e8", linewidth=0.7)
    return list(grid[:, 0])


def looks(labels: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each label: up to eleven share neither.

    The built-in agents always get their own. Past eleven, the colours return with other markers.
    """
    names, markers = list(labels), list(MARKERS.values())
    taken = {AGENTS[name] for name in names if name in AGENTS}
    free = cycle(
        (colour, markers[(i + lap) % len(markers)])
        for lap in range(len(markers))
        for i, colour in enumerate(MARKERS)
        if lap or colour not in taken
    )
    return {n: (AGENTS[n], MARKERS[AGENTS[n]]) if n in AGENTS else next(free) for n in names}


def action_colours(n_actions: int) -> list[tuple[float, float, float]]:
    """A colour of its own for each action. Black is left free."""
    if n_actions < len(PALETTE):
        return [to_rgb(colour) for colour in PALETTE[:n_actions]]
    return [to_rgb(plt.get_cmap("turbo", n_actions + 1)(a + 1)) for a in range(n_actions)]


def plain(text: object) -> str:
    """A user's name for something, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def legend(ax: Axes, entries: dict[str, Any]) -> None:
    """A legend above the axes, where it hides no data. It takes the title over, if there is one."""
    entries = {label: artist for label, artist in entries.items() if label}
    if not entries:
        return
    longest = max(len(label.replace("$", "").replace("\\", "")) for label in entries)
    box = ax.legend(
        entries.values(), entries.keys(), loc="lower left", bbox_to_anchor=(0, 1), frameon=False,
        ncols=max(1, min(4, 66 // (longest + 6))), fontsize=9, borderaxespad=0.1, borderpad=0.2,
        columnspacing=1.2, handletextpad=0.5, alignment="left",
    )  # fmt: skip
    if ax.get_title():
        box.set_title(ax.get_title(), FontProperties(size=10, weight="bold"))
        ax.set_title("")


def finish(ax: Axes, entries: dict[str, Any], settings: dict[str, Any]) -> Axes:
    """Apply `Axes.set` settings, such as xlabel or yscale, and the legend unless legend=False."""
    settings = dict(settings)
    _checks.flag(with_legend := settings.pop("legend", True), "legend")
    if unknown := [name for name in settings if not hasattr(ax, f"set_{name}")]:
        raise TypeError(
            f"this chart has no keyword {unknown[0]!r}. Beside its own arguments it takes legend=, "
            "and the settings of Axes.set, such as title, xlabel, ylim and yscale"
        )
    scales = {name: value for name, value in settings.items() if name.endswith("scale")}
    ax.set(**{**scales, **settings})  # scales first, since limits are read in them
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        if axis.get_scale() == "log" and 3 * low < high < 300 * low and 0.005 < low < high < 5e4:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))  # 20 reads better than 2 × 10¹
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
    ax.title.set(fontsize=10, fontweight="bold")
    legend(ax, entries if with_legend else {})
    return ax
