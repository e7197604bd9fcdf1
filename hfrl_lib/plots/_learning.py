"""Pictures of sweeps, runs and policies."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hfrl_lib import _checks
from hfrl_lib._engine.rules import chances_of
from hfrl_lib._fitting import fitted_exactly
from hfrl_lib.mdp import MDP
from hfrl_lib.plots._charts import FEW_POINTS, spread_line
from hfrl_lib.plots._style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    action_colours,
    finish,
    looks,
    panels,
    plain,
)
from hfrl_lib.policy import Policy, rules_of
from hfrl_lib.runs import Result

COLUMNS = ["agent", "horizon", "seed", "episode", "cumulative_regret"]
BRANCHES = {
    "miss": ("miss", GREY),
    "explore": ("expedition", ORANGE),
    "collect": ("collection", GREEN),
    "exploit": ("Stage 2", BLUE),
}


def regret_by_episode(
    table: pd.DataFrame, horizon: float | None = None, *, confidence: float | None = None,
    ax: Axes | None = None, **settings: Any,
) -> Axes:  # fmt: skip
    """Each agent's cumulative regret at one horizon: the mean and the range over seeds.

    `table` comes from `sweep`. `horizon` is needed if it holds several. With a `confidence` such
    as 0.95, the band is Student's interval for the mean at each point, and not the range.
    """
    horizons = _checked(table)["horizon"].unique().tolist()
    if horizon is None and len(horizons) == 1:
        horizon = horizons[0]
    if horizon not in horizons:
        raise ValueError(f"horizon must be one of the table's, {horizons}, not {horizon}")
    labels = {"xlabel": "episode", "ylabel": "cumulative regret"}
    runs = table[table["horizon"] == horizon]
    return _by_agent(runs, "episode", confidence, ax, labels | settings)


def regret_by_horizon(
    table: pd.DataFrame, *, confidence: float | None = None, ax: Axes | None = None, **settings: Any
) -> Axes:
    """Each agent's final regret against the horizon, with a band as in `regret_by_episode`."""
    last = _checked(table).groupby(["agent", "horizon", "seed"])["episode"].transform("max")
    if last.nunique() > 1:
        raise ValueError("table mixes runs of different lengths: plot one number of episodes")
    labels = {"xlabel": "horizon $H$", "ylabel": f"regret after {last.iloc[0]:,} episodes"}
    final = table[table["episode"] == last.iloc[0]]
    return _by_agent(final, "horizon", confidence, ax, {"xscale": "log"} | labels | settings)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not set(COLUMNS) <= set(table.columns):
        raise TypeError(f"table must come from sweep, with the columns {', '.join(COLUMNS)}")
    if table.empty:
        raise ValueError("table has no rows")
    if "task" in table and table["task"].nunique(dropna=False) > 1:
        raise ValueError("table holds several tasks: plot one, as in table[table.task == name]")
    if table.duplicated(COLUMNS[:4]).any():
        raise ValueError("table holds a run twice: give the agents of joined sweeps distinct names")
    return table


def _by_agent(
    table: pd.DataFrame, x: str, confidence: float | None, ax: Axes | None, settings: dict[str, Any]
) -> Axes:
    stats = table.groupby(["agent", x])["cumulative_regret"].agg(
        ["mean", "min", "max", "sem", "size"]
    )
    low, high = stats["min"], stats["max"]
    if confidence is not None:
        level = _checks.real(confidence, "confidence", 0.5, 0.999)
        if stats["size"].min() < 2:
            raise ValueError("a confidence band needs at least two seeds for every agent")
        radius = stats["sem"] * stats["size"].map({n: _student(level, n) for n in {*stats["size"]}})
        low, high = stats["mean"] - radius, stats["mean"] + radius
    ax, entries, styles = ax or panels()[0], {}, looks(table["agent"].unique())
    for i, (agent, (colour, marker)) in enumerate(styles.items()):
        mean = stats["mean"][agent]
        line = spread_line(ax, mean.index, mean, (low[agent], high[agent]), colour, marker)
        if len(mean) > FEW_POINTS:  # a few staggered markers, which survive printing in grey
            line.set(marker=marker, markevery=(0.2 * (i + 0.5) / len(styles), 0.2))
        entries[plain(agent)] = line
    return finish(ax, entries, settings)


def _student(confidence: float, n: int) -> float:
    """The standard errors in a two-sided interval for the mean of n samples.

    Student's t with ν = n − 1 is √ν·tan θ, where θ has a density in proportion to cos^(ν−1) θ.
    """
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (n - 2)))
    return float(np.sqrt(n - 1) * np.tan(np.interp(confidence * mass[-1], mass, edges)))


def draw_policy(mdp: MDP, policy: Policy, *, ax: Axes | None = None, **settings: Any) -> Axes:
    """The action in each state as the episode goes by. Random or rapid changes blend colours."""
    policy = fitted_exactly(policy, mdp.P, mdp.r, mdp.horizon)
    ax = ax or panels(1, min(1.1 + 0.25 * mdp.n_states, 6))[0]
    colours = np.array(action_colours(mdp.n_actions))
    segments, choices, mixtures = rules_of(policy)
    chances, rules, begin = chances_of(choices, mixtures, mdp.n_actions), [], 0
    ends: list[int] = []
    for end, first, period in np.minimum(segments, mdp.horizon).tolist():
        if period > 1 and mdp.horizon <= 200:  # single steps are wide enough to see
            ends += range(begin + 1, end + 1)
            rules += [chances[first + h % period] for h in range(begin, end)]
        else:
            ends.append(end)
            rules.append(chances[first : first + period].mean(axis=0))
        begin = end
    edges = np.append(0, ends) / mdp.horizon
    cells = (np.array(rules) @ colours).transpose(1, 0, 2).clip(0, 1)
    ax.pcolormesh(edges, np.arange(mdp.n_states + 1) - 0.5, cells)
    if mdp.n_states <= 24:
        ax.set_yticks(range(mdp.n_states), [plain(name) for name in mdp.state_names])
        ax.hlines(np.arange(1, mdp.n_states) - 0.5, 0, 1, color="white")
    ax.invert_yaxis()
    entries = {f"action {a}": Patch(color=tuple(colours[a])) for a in range(mdp.n_actions)}
    labels = {"xlabel": "share of the episode gone, $h/H$", "ylabel": "state"}
    return finish(ax, entries, labels | settings)


def stage_one(result: Result, episodes: int | None = None, *, legend: bool = True) -> list[Axes]:
    """A run of `HorizonFree` in three panels: its branches, its two sets, and its regret.

    It shows the first `episodes` episodes: by default, Stage 1 and half as many again.
    """
    if "branch" not in result.trace:
        raise ValueError("result must be a run of HorizonFree: its trace has no branches")
    in_stage1 = int((result.trace["stage"] == 1).sum())
    trace = result.trace.iloc[: episodes or max(20, 3 * in_stage1 // 2)]
    branches, sets, regret = axes = panels(3, 1.9, sharex=True)
    for row, (branch, (_, colour)) in enumerate(BRANCHES.items()):
        taken = trace.index[trace["branch"] == branch]
        branches.broken_barh([(k - 0.5, 1) for k in taken], (row - 0.35, 0.7), color=colour, lw=0)
    branches.set_yticks(range(len(BRANCHES)), [label for label, _ in BRANCHES.values()], fontsize=9)
    branches.invert_yaxis()
    lines = {
        "omitted pairs": sets.step(trace.index, trace["omitted"], where="mid")[0],
        "known triples": sets.step(trace.index, trace["known"], where="mid")[0],
    }
    sets.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    finish(sets, lines, {"ylabel": "size", "ylim": (0, None), "legend": legend})
    regret.plot(trace.index, result.regret[: len(trace)].cumsum())
    finish(regret, {}, {"xlabel": "episode", "ylabel": "cumulative regret"})
    return axes
