"""A policy drawn on the map of a grid world."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib._fitting import fitted_exactly
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.plots._style import BLUE, INK, WIDTH, finish, panels, plain
from hfrl_lib.policy import Policy

DIRECTIONS = {"L": (-1, 0), "R": (1, 0), "U": (0, -1), "D": (0, 1)}


def draw_grid(
    mdp: MDP, policy: Policy | ArrayLike, grid: Any, moves: str, h: float = 0, *,
    ax: Axes | None = None, **settings: Any,
) -> Axes:  # fmt: skip
    """What `policy` plays after h steps, as an arrow in each cell of a map.

    A likelier action has a longer arrow. A cell where no arrow would matter, because it is never
    reached or its actions are all alike, is grey.

    Args:
        grid: the map's rows, with a character for each state, as in `["SF", "HG"]` or FrozenLake's
            `env.unwrapped.desc`. The first states fill it row by row.
        moves: each action's direction, of L, R, U and D. FrozenLake's are "LDRU", and
            CliffWalking's "URDL".
    """
    policy = fitted_exactly(policy, require_mdp(mdp).P, mdp.r, mdp.horizon)
    cells, h = _cells(grid, mdp), _checks.whole(h, "h", 0, mdp.horizon - 1)
    if len(moves) != mdp.n_actions or not set(moves) <= set(DIRECTIONS):
        raise ValueError(
            f"moves must be one of L, R, U and D for each of {mdp.n_actions} actions, as in "
            f"'LDRU', not {moves!r}"
        )
    rows, columns = cells.shape
    ax = ax or panels(1, 0.5 + min(0.7, WIDTH / max(rows, columns)) * rows)[0]
    matters = _reachable(mdp) & ~_indifferent(mdp)
    for s, (y, x) in enumerate(np.ndindex(rows, columns)):
        fill = "white" if matters[s] else "#dddddd"
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="#999999"))
        ax.text(x - 0.44, y - 0.44, plain(cells[y, x]), va="top", fontsize=8, color=INK)
        for move, chance in zip(moves, policy.probabilities(h, s), strict=True):
            if chance > 0 and matters[s]:
                dx, dy = 0.5 * chance * np.array(DIRECTIONS[move])
                lead = 0.5 if chance == 1 else 0.0  # a lone arrow is centred, and several fan out
                ax.arrow(
                    x - lead * dx, y - lead * dy, dx, dy, width=0.04 * chance**0.5, color=BLUE,
                    head_length=0.2 * chance**0.5, length_includes_head=True,
                )  # fmt: skip
    ax.set(xlim=(-0.52, columns - 0.48), ylim=(rows - 0.48, -0.52), aspect="equal")
    ax.set_axis_off()
    return finish(ax, {}, settings)


def _cells(grid: Any, mdp: MDP) -> Any:
    """The map's characters, (rows, columns). It may leave out only end states."""
    try:
        cells = np.array([list(row) for row in grid]).astype(str)
    except (TypeError, ValueError):
        cells = np.array([])
    if isinstance(grid, str) or cells.ndim != 2 or not cells.size:
        raise ValueError("grid must list the map's rows, all of one length, as in ['SF', 'HG']")
    if cells.size > mdp.n_states or not _indifferent(mdp)[cells.size :].all():
        raise ValueError(f"grid has {cells.size} cells, but the MDP has {mdp.n_states} states")
    return cells


def _indifferent(mdp: MDP) -> Any:
    """The states whose actions are all alike, (S,)."""
    return (mdp.P[:, :1] == mdp.P).all(axis=(1, 2)) & (mdp.r == mdp.r[:, :1]).all(axis=1)


def _reachable(mdp: MDP) -> Any:
    """The states that some path from the start visits, (S,)."""
    links, seen = mdp.P.max(axis=1) > 0, mdp.start > 0
    while (new := links[seen].any(axis=0) & ~seen).any():
        seen |= new
    return seen
