"""The book's figures. Each function draws on `ax`, or on a new figure, and returns the axes.

matplotlib's global settings are left alone.
"""

from hfrl_lib.plots._charts import bars, curves, heatmap, histogram
from hfrl_lib.plots._dependencies import draw_dependencies
from hfrl_lib.plots._diagrams import draw_mdp
from hfrl_lib.plots._grid import draw_grid
from hfrl_lib.plots._learning import draw_policy, regret_by_episode, regret_by_horizon, stage_one
from hfrl_lib.plots._map import draw_map
from hfrl_lib.plots._output import show
from hfrl_lib.plots._simplex import simplex
from hfrl_lib.plots._style import panels

__all__ = [
    "bars",
    "curves",
    "draw_dependencies",
    "draw_grid",
    "draw_map",
    "draw_mdp",
    "draw_policy",
    "heatmap",
    "histogram",
    "panels",
    "regret_by_episode",
    "regret_by_horizon",
    "show",
    "simplex",
    "stage_one",
]
