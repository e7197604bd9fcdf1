"""Many runs at once: tasks × agents × horizons × seeds, into one table (Appendix B)."""

from __future__ import annotations

import os
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from hfrl_lib import _checks, _display
from hfrl_lib._running import require_runnable
from hfrl_lib.agents.base import Agent
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.sweeps.cache import Cache
from hfrl_lib.sweeps.inputs import DOUBT
from hfrl_lib.sweeps.playing import Columns, MDPs, Outcome, Player, Run, play
from hfrl_lib.sweeps.workers import play_in_workers

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 100_000
COLUMNS = [*Run._fields, "episode", "cumulative_regret"]


def sweep(
    agents: Mapping[str, Agent],
    env: MDP | Callable[[int], MDP] | Mapping[Any, MDP | Callable[[int], MDP]],
    horizons: Iterable[float] | None = None,
    *,
    episodes: float,
    seeds: Iterable[int] = range(5),
    keep_trace: Iterable[str] = (),
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Call `run` for every task, agent, horizon and seed.

    Returns a table with the columns agent, horizon, seed, episode and cumulative_regret. Each run
    has rows for up to 200 evenly spaced episodes, the last among them.

    A run that fails raises a RuntimeError that names it. Whatever stops a sweep, Ctrl-C included,
    the exception's attribute `finished` is the table of the runs that were done.

    Args:
        agents: a name for each agent.
        env: an MDP; or a function from a horizon to an MDP, such as `envs.lock`; or a dict of
            either, by name or by a parameter's value. A dict's keys become a first column, task.
        horizons: those to call each function with. An MDP keeps its own.
        keep_trace: columns of `Result.trace` to add. The table then has a row for every episode.
        n_jobs: the number of processes, as in joblib: −1 for all cores. Results do not depend on
            it. By default `joblib.parallel_config` decides, and without that it is 1.
        cache: a folder that keeps finished runs, so that an interrupted sweep resumes. A run is
            redone if the MDP, the agent's settings, or code or a file that it uses has changed.
        progress: whether to show a progress bar.
    """
    from joblib import Parallel, effective_n_jobs
    from tqdm.auto import tqdm

    _checks.flag(progress, "progress")
    mdps, seed_list, kept = _mdps(env, horizons), _distinct(seeds, "seeds", 0), _kept(keep_trace)
    K = _require_sweepable(agents, mdps, len(seed_list), episodes, n_jobs)
    runs = [Run(task, name, H, seed) for name, (task, H), seed in product(agents, mdps, seed_list)]
    plays = {name: partial(play, agent, K, kept) for name, agent in agents.items()}
    n_workers, sweep_id = effective_n_jobs(Parallel(n_jobs).n_jobs), uuid.uuid4().hex
    players = {a: Player(plays[a], sweep_id) for a in agents if cache is not None or n_workers > 1}
    store = None if cache is None else Cache(cache, players, mdps)
    done = {run: columns for run in runs if store and (columns := store.load(run))}

    def outcomes() -> Generator[tuple[Run, Outcome], None, None]:
        if n_workers > 1 and (missing := [run for run in runs if run not in done]):
            yield from play_in_workers(missing, players, mdps, n_workers)
            for name in sorted({run.agent for run in missing if run not in done}):
                warnings.warn(
                    f"agent {name!r} is played in this process, one run at a time: the workers may "
                    "have other code or data than it uses here. After an edit, restart Python",
                    stacklevel=3,
                )
        for run in [run for run in runs if run not in done]:
            player, mdp = players.get(run.agent), mdps[run.task, run.horizon]
            yield run, player(mdp, run.seed) if player else (plays[run.agent](mdp, run.seed), set())

    hidden = not progress or _display.building_book()
    try:
        bar = tqdm(total=len(runs), initial=len(done), unit="run", disable=hidden)
        with bar, closing(outcomes()) as played:
            for run, (result, inputs) in played:
                if isinstance(result, Exception):
                    raise RuntimeError(f"{run} failed: {result!r}") from result
                done[run] = result
                if store and (doubts := [name for kind, name, _ in inputs if kind == DOUBT]):
                    warnings.warn(f"{run.agent!r} is not cached: it {min(doubts)}", stacklevel=2)
                elif store:  # saved here, since a cluster's workers may not see the folder
                    store.save(run, result, inputs)
                bar.update()
        if unknown := [name for name in kept if all(name not in it for it in done.values())]:
            raise ValueError(f"keep_trace lists {unknown[0]!r}, which is in no run's trace")
    except BaseException as error:
        vars(error)["finished"] = _table(runs, done, kept)
        error.add_note(f"{len(done):,} runs finished: see this exception's attribute `finished`.")
        raise
    return _table(runs, done, kept)


def _distinct(values: object, name: str, least: int) -> list[int]:
    """The whole numbers in `values`. A repeat would silently count twice in every mean."""
    if not isinstance(values, Iterable) or isinstance(values, str):
        example = "range(10)" if name == "seeds" else "[10, 1000]"
        raise TypeError(f"{name} must list whole numbers, as in {example}, not {values!r}")
    numbers: dict[int, None] = {}
    for i, value in enumerate(values):
        number = _checks.whole(value, f"{name}[{i}]", least, _checks.MAX_STEPS)
        if number in numbers:
            raise ValueError(f"{name} lists {number:,} twice: give each once")
        if i == MAX_RUNS:
            raise ValueError(f"{name} is too long: a sweep holds at most {MAX_RUNS:,} runs")
        numbers[number] = None
    if not numbers:
        raise ValueError(f"{name} is empty: give at least one")
    return list(numbers)


def _mdps(env: Any, horizons: object) -> MDPs:
    if isinstance(env, Mapping) and (not env or any(name is None or name != name for name in env)):
        raise ValueError("env must hold at least one task, and none named None or NaN")
    tasks = env if isinstance(env, Mapping) else {None: env}
    if any(map(callable, tasks.values())):
        lengths = _distinct(horizons, "horizons", 1)
    elif horizons is not None and all(isinstance(task, MDP) for task in tasks.values()):
        raise TypeError(
            "an MDP has its own horizon. Leave out horizons, or pass a function such as "
            "lambda H: MDP(P, r, H)"
        )
    mdps: MDPs = {}
    for name, task in tasks.items():
        for H in lengths if callable(task) else [require_mdp(task).horizon]:
            mdp = mdps[name, H] = require_mdp(task(H)) if callable(task) else task
            if mdp.horizon != H:
                raise ValueError(f"env({H}) made an MDP of horizon {mdp.horizon:,}: pass it on")
    return mdps


def _kept(keep_trace: object) -> list[str]:
    if not isinstance(keep_trace, Iterable) or isinstance(keep_trace, str):
        raise TypeError(f'keep_trace must list columns, as in ["replanned"], not {keep_trace!r}')
    names = list(dict.fromkeys(map(str, keep_trace)))
    if taken := [name for name in names if name in COLUMNS]:
        raise ValueError(f"the table has its own column {taken[0]!r}: note it under another name")
    return names


def _require_sweepable(
    agents: object, mdps: MDPs, n_seeds: int, episodes: object, n_jobs: object
) -> int:
    """Refuse now what would otherwise fail an hour into the sweep. Returns K."""
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise TypeError('agents must map names to agents, as in {"MVP": MVP()}')
    if not agents:
        raise ValueError("agents is empty: give at least one")
    _checks.whole(len(agents) * len(mdps) * n_seeds, "the number of runs", 1, MAX_RUNS)
    if n_jobs is not None and _checks.whole(n_jobs, "n_jobs", -(2**16), 2**16) == 0:
        raise ValueError("n_jobs must not be 0: give a number of processes, or -1 for all cores")
    return max(require_runnable(a, mdp, episodes) for a in agents.values() for mdp in mdps.values())


def _table(runs: list[Run], done: Mapping[Run, Columns], kept: list[str]) -> pd.DataFrame:
    import pandas as pd

    rows = [run for run in runs if run in done]
    table = pd.DataFrame(rows, columns=COLUMNS[:4])
    table = table.loc[table.index.repeat([len(done[run]["episode"]) for run in rows])]
    for name in COLUMNS[4:] + kept:
        parts = (done[run].get(name, [None] * len(done[run]["episode"])) for run in rows)
        table[name] = [value for part in parts for value in part]
    return (table.drop(columns="task") if runs[0].task is None else table).reset_index(drop=True)
