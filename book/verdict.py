"""Chapter 12's comparison, which is too long for the build: `make verdict` runs it.

Every learner gets the same seven multiples of its main constant. Its best on the tuning tasks is
then used on all the reported ones, which share no task, horizon or seed with them.
`CollectOnSight` has nothing to tune, and enters as it comes.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd

import hfrl_lib as hf

TABLE = Path(hf.__file__).with_name("verdict.csv")
CACHE = Path(__file__).parents[1] / ".verdict_cache"
EPISODES = 1000
POWERS = range(-5, 2)  # the grid: the default times 5 to each of these
TUNING_SEEDS, GRID_SEEDS, HORIZON_SEEDS, FINAL_SEEDS = (
    range(100, 105), range(5), range(10), range(20)
)  # fmt: skip
SLOW = ("lock", "river", "fork", "snooze")
LEARNERS: dict[str, tuple[Any, str]] = {  # each at its default, and its main constant
    "HorizonFree": (hf.HorizonFree(iota=1.0), "iota"),
    "RMIS": (hf.RMIS(), "iota"),
    "MVP": (hf.MVP(), "iota"),
    "PSRL": (hf.PSRL(), "prior_mass"),
    "UCBVI": (hf.UCBVI(), "scale"),
    "UCBVI (shrunk)": (hf.UCBVI(scale=1.6, shrink=True), "scale"),
    "UCBVI (Bernstein)": (hf.UCBVI(bonus="bernstein"), "scale"),
    "QLearning": (hf.QLearning(), "scale"),
}
Tasks = list[tuple[str, hf.MDP]]


class Setting(NamedTuple):
    """One agent at one point of its grid."""

    agent: str
    rewards: str  # "told" or "learnt"
    power: int

    def built(self) -> Any:
        """The agent itself."""
        if self.agent == "Uniform":
            return hf.Uniform()
        if self.agent == "CollectOnSight":
            return hf.CollectOnSight()
        default, constant = LEARNERS[self.agent]
        changes = {constant: getattr(default, constant) * 5.0**self.power}
        if hasattr(default, "learn_rewards"):
            changes["learn_rewards"] = self.rewards == "learnt"
        return replace(default, **changes)


UNIFORM = Setting("Uniform", "told", 0)
UNTUNED = Setting("CollectOnSight", "told", 0)
VERSIONS = [  # MVP and Q-learning always learn the rewards
    (name, rewards)
    for name, (default, _) in LEARNERS.items()
    for rewards in (("told", "learnt") if hasattr(default, "learn_rewards") else ("learnt",))
]


def maze(seed: int) -> hf.MDP:
    """A random task with a goal and a pit, whose moves are quick, as in the standard tasks."""
    rng, n, n_actions = np.random.default_rng(seed), 10, 3
    goal, pit = n, n + 1
    P, r = np.zeros((n + 2, n_actions, n + 2)), np.zeros((n + 2, n_actions))
    for s, a in np.ndindex(n, n_actions):
        nearby = [*range(max(s - 3, 0), min(s + 3, goal) + 1), pit]
        P[s, a, rng.choice(nearby, 3, replace=False)] = rng.dirichlet(np.ones(3))
    P[goal:, :, pit], r[goal] = 1.0, 1.0
    return hf.MDP(P, r, 30)


def tuning_tasks() -> Tasks:
    """Four slow families at a short and a long horizon, and two mazes."""
    families = ("race", "deadline", "door", "random")
    slow = [(name, getattr(hf.envs, name)(H)) for name in families for H in (30, 10**7)]
    return [*slow, ("maze 0", maze(0)), ("maze 1", maze(1))]


def slow_tasks(horizons: Iterable[int]) -> Tasks:
    """The book's own reported tasks."""
    return [(name, getattr(hf.envs, name)(H)) for H in horizons for name in SLOW]


def reported_tasks() -> Tasks:
    """Four tasks of ours at a billion steps, and three standard ones at their usual horizons."""
    return [
        *slow_tasks([10**9]),
        ("RiverSwim", hf.envs.river_swim(20)),
        ("DeepSea", hf.envs.deep_sea(8)),
        ("FrozenLake", hf.from_gymnasium(gymnasium.make("FrozenLake-v1"), 100)),
    ]


def play(stage: str, settings: Iterable[Setting], tasks: Tasks, seeds: range) -> pd.DataFrame:
    """A row for each run, with its final regret. Q-learning sits out the long horizons."""
    by_name, rows = {str(setting): setting for setting in (*settings, UNIFORM)}, []
    for task, mdp in tasks:
        print(f"{stage}: {task}, H = {mdp.horizon:,}", flush=True)
        agents = {
            name: setting.built()
            for name, setting in by_name.items()
            if setting.agent != "QLearning" or mdp.horizon <= 100
        }
        table = hf.sweep(agents, mdp, episodes=EPISODES, seeds=seeds, n_jobs=-1, cache=CACHE)
        for name, H, seed, _, regret in table[table.episode == EPISODES].to_numpy():
            setting = by_name[name]
            has_constant = setting.agent in LEARNERS
            value = getattr(agents[name], LEARNERS[setting.agent][1]) if has_constant else 0
            rows.append((stage, *setting, f"{value:.4g}", task, H, seed, regret))
    columns = ["stage", *Setting._fields, "constant", "task", "horizon", "seed", "regret"]
    return pd.DataFrame(rows, columns=columns)


def chosen(tuning: pd.DataFrame) -> list[Setting]:
    """Each version's best setting: the least mean regret, as a share of uniform play's."""
    means = tuning.pivot_table("regret", ["task", "horizon"], list(Setting._fields))
    scores = means.div(means[UNIFORM], axis=0).mean()
    return [Setting(*version, int(scores.loc[version].idxmin())) for version in VERSIONS]


def main() -> None:
    """Tune, play the reported tasks, and store the table: a row a case, and a column a seed."""
    grid = [Setting(*version, power) for version in VERSIONS for power in POWERS]
    tuning = play("tuning", grid, tuning_tasks(), TUNING_SEEDS)
    tuned, defaults = chosen(tuning), [setting for setting in grid if setting.power == 0]
    # By default an agent is told the rewards if it can be. Its first version is that one.
    usual = {name: rewards for name, rewards in reversed(VERSIONS)}.items()
    usual_grid, usual_tuned = ([s for s in group if s[:2] in usual] for group in (grid, tuned))
    runs = [
        tuning,
        play("report", [*tuned, *defaults, UNTUNED], reported_tasks(), FINAL_SEEDS),
        play("report", usual_grid, reported_tasks(), GRID_SEEDS),
        play("report", [*usual_tuned, UNTUNED], slow_tasks([10, 10**3, 10**6]), HORIZON_SEEDS),
    ]
    keys = [column for column in tuning.columns if column not in ("seed", "regret")]
    table = pd.concat(runs).drop_duplicates([*keys, "seed"])
    table["seed"] %= TUNING_SEEDS.start  # so that the tuning's seeds share the first columns
    table.pivot(index=keys, columns="seed", values="regret").to_csv(TABLE, float_format="%.2f")


if __name__ == "__main__":
    main()
