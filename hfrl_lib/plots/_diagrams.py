"""A small MDP as states and arrows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._arrays import Floats
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.plots._style import INK, WIDTH, action_colours, finish, panels, plain

MAX_STATES, MAX_ARROWS = 12, 60
RADIUS = 0.13  # of a state, where neighbours are 1 apart
ALL = -1  # in place of an action: every action does this
ALONG = np.linspace(0, 1, 81)[:, None]


class _Arrow(NamedTuple):
    source: int
    target: int
    action: int
    label: str


def draw_mdp(
    mdp: MDP, positions: ArrayLike | None = None, *, ax: Axes | None = None, **settings: Any
) -> Axes:
    """An MDP of up to 12 states. Arrows are coloured by action and labelled with probabilities.

    Self-loops are left out: they take whatever probability remains. The start has a thick rim,
    and mean rewards are written by their states. `positions`, (S, 2), places the states by hand,
    with neighbours about 1 apart.
    """
    _checks.whole(require_mdp(mdp).n_states, "the number of states to draw", 1, MAX_STATES)
    arrows = list(_arrows(mdp))
    _checks.whole(len(arrows), "the number of arrows to draw", 0, MAX_ARROWS)
    shape = (mdp.n_states, 2)
    spots = _layout(mdp) if positions is None else _checks.table(positions, "positions", shape)
    routes = _routes(arrows, spots)
    drawn = np.vstack([spots, *routes])
    low, high = drawn.min(axis=0) - (0.4, 0.3), drawn.max(axis=0) + np.array([0.4, 0.36])
    inches = min(WIDTH / (high - low)[0], 1.45)  # to one unit
    ax = ax or panels(1, min(8.0, 0.45 + inches * (high - low)[1]))[0]
    taken = [*spots]
    for s, spot in enumerate(spots):
        _draw_state(ax, mdp, s, spot, -1 if spot[1] < spots[:, 1].mean() - 0.01 else 1)
    for arrow, route in zip(arrows, routes, strict=True):
        others = [other for other in routes if other is not route]
        taken.append(_label_spot(route, np.array(taken), np.vstack([spots, *others])))
        _draw_arrow(ax, arrow, route, taken[-1], _colour(arrow.action, mdp))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    paying = {a for paid in mdp.r for a in _paying(paid)} - {ALL}
    used = sorted({arrow.action for arrow in arrows} | paying, key=lambda a: (a == ALL, a))
    names = {a: "any action" if a == ALL else f"action {a}" for a in used}
    entries = {names[a]: Line2D([], [], color=_colour(a, mdp)) for a in used if mdp.n_actions > 1}
    return finish(ax, entries, settings)


def _colour(action: int, mdp: MDP) -> Any:
    return INK if action == ALL else action_colours(mdp.n_actions)[action]


def _amount(x: float, horizon: int) -> str:
    """A probability or reward; in units of 1/H if it is that small."""
    slow = horizon >= 1000 and 0.01 <= abs(x) * horizon < 20
    return f"{x * horizon:.3g}/H" if slow else f"{x:.3g}"


def _paying(paid: Floats) -> list[int]:
    """The actions whose rewards, (A,), are worth writing beside a state."""
    return [ALL] if paid.all() and (paid == paid[0]).all() else np.flatnonzero(paid).tolist()


def _arrows(mdp: MDP) -> Iterator[_Arrow]:
    for s, t in np.argwhere(mdp.P.any(axis=1) & ~np.eye(mdp.n_states, dtype=bool)).tolist():
        chances = mdp.P[s, :, t]
        for a in [ALL] if (chances == chances[0]).all() else np.flatnonzero(chances).tolist():
            yield _Arrow(s, t, a, _amount(chances[a], mdp.horizon))


def _layout(mdp: MDP) -> Floats:
    """A row, with absorbing states below it; or a ring, if the row would have long arrows."""
    S, links = mdp.n_states, mdp.P.any(axis=1) & ~np.eye(mdp.n_states, dtype=bool)
    moving = links.any(axis=1)
    sources, targets = np.nonzero(links[moving][:, moving])
    if not moving.any() or (np.abs(sources - targets) > 1).any():
        angles = np.pi - 2 * np.pi * np.arange(S) / S
        size = max(0.8, S / 5)
        return np.column_stack([1.25 * size * np.cos(angles), size * np.sin(angles)])
    spots = np.zeros((S, 2))
    for group, y in ((moving, 0.0), (~moving, -1.1)):
        spots[group, 0] = 1.2 * (np.arange(group.sum()) - (group.sum() - 1) / 2)
        spots[group, 1] = y
    return spots


def _routes(arrows: Sequence[_Arrow], spots: Floats) -> list[Floats]:
    """Points along each arrow. Those between one pair of states fan out."""
    routes = []
    for arrow in arrows:
        ends = sorted(arrow[:2])
        siblings = [other for other in arrows if sorted(other[:2]) == ends]
        first, last = spots[ends]
        sideways = (last - first)[::-1] * (-1, 1) / max(np.hypot(*(last - first)), 1e-9)
        bend = 0.22 * (siblings.index(arrow) - (len(siblings) - 1) / 2)
        straight = spots[arrow.source] + ALONG * (spots[arrow.target] - spots[arrow.source])
        bystanders = np.delete(spots, ends, axis=0)
        if len(bystanders) and _clearance(straight, bystanders).min() < 1.5 * RADIUS:
            bend += 0.3 + 0.11 * len(siblings)  # go round a state that is in the way
        routes.append(straight + 4 * ALONG * (1 - ALONG) * bend * sideways)
    return routes


def _clearance(points: Floats, obstacles: Floats) -> Floats:
    """Each point's distance from the nearest obstacle."""
    return np.asarray(np.linalg.norm(points[:, None] - obstacles, axis=2).min(axis=1))


def _label_spot(route: Floats, labels: Floats, lines: Floats) -> Floats:
    """The point of `route` nearest its middle that is clear of other labels and arrows."""
    room = np.minimum(_clearance(route, labels), 0.25) + np.minimum(_clearance(route, lines), 0.15)
    return np.asarray(route[np.argmax(room - 0.05 * np.abs(ALONG[:, 0] - 0.5))])


def _draw_arrow(ax: Axes, arrow: _Arrow, route: Floats, label_spot: Floats, colour: Any) -> None:
    outside = _clearance(route, route[[0, -1]]) > 1.1 * RADIUS
    path = Path(route[outside][::2]) if outside.sum() > 2 else Path(route)
    ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=11, color=colour))
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    x, y = label_spot
    ax.text(x, y, arrow.label, color=colour, ha="center", va="center", fontsize=9, bbox=box)


def _draw_state(ax: Axes, mdp: MDP, s: int, spot: Floats, side: int) -> None:
    """A circle with its name. Its rewards go above it if `side` is 1, and below if it is −1."""
    (x, y), paid, rim = spot, mdp.r[s], 2.2 if mdp.start[s] else 0.9
    fill = "#fdf0c8" if paid.any() else "#f2f2f2"
    ax.add_patch(Circle((x, y), RADIUS, facecolor=fill, edgecolor=INK, linewidth=rim, zorder=4))
    name = mdp.state_names[s]
    size = 10 if len(name) <= 2 else 7.5
    ax.text(x, y, plain(name), ha="center", va="center", fontsize=size, zorder=5)
    for line, a in enumerate(_paying(paid)):
        ax.annotate(
            f"r = {_amount(paid[a], mdp.horizon)}", (x, y + side * RADIUS),
            (0, side * (8 + 10 * line)), va="center",
            textcoords="offset points", ha="center", color=_colour(a, mdp), fontsize=9,
        )  # fmt: skip
