"""Many runs at once: agents × horizons × seeds, into one table (Appendix B)."""

import copy
import os
import traceback
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hfrl_lib import _checks, _display
from hfrl_lib._arrays import Floats, Ints
from hfrl_lib.agents.base import Agent
from hfrl_lib.mdp import MDP, require_mdp
from hfrl_lib.planning import solve
from hfrl_lib.runs import require_runnable, run
from hfrl_lib.sweeps.cache import Cache
from hfrl_lib.sweeps.workers import Parcel, pack, unpack

if TYPE_CHECKING:
    import pandas as pd

MAX_POINTS = 200  # episodes of one run that the table reports
MAX_RUNS = 100_000


class _Run(NamedTuple):
    agent: str
    horizon: int
    seed: int


_Player = Callable[[_Run, MDP], Floats | RuntimeError]


def sweep(
    agents: Mapping[str, Agent],
    env: Callable[[int], MDP] | MDP,
    horizons: Iterable[float] | None = None,
    *,
    episodes: float,
    seeds: Iterable[int] = range(5),
    n_jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Call `run` for every agent, horizon and seed.

    Returns a table with the columns agent, horizon, seed, episode and cumulative_regret. Each run
    has rows for up to 200 evenly spaced episodes, the last among them.

    Args:
        agents: a name for each agent.
        env: a function from a horizon to an MDP, such as `envs.lock`; or one MDP, without
            `horizons`.
        n_jobs: the number of processes, as in joblib: −1 for all cores. Results do not depend on
            it. By default `joblib.parallel_config` decides, and without that it is 1.
        cache: a folder that keeps finished runs, so that an interrupted sweep resumes. A run is
            redone if the agent's settings or code, the MDP or library code that it uses has
            changed. Files that an agent reads for itself are not watched.
        progress: whether to show a progress bar.
    """
    from tqdm.auto import tqdm

    mdps, seed_list = _mdps(env, horizons), _distinct(seeds, "seeds", 0)
    K = _require_sweepable(agents, mdps, len(seed_list), episodes, n_jobs)
    runs = [_Run(*run) for run in product(agents, mdps, seed_list)]
    players = {name: partial(_play, agent, K) for name, agent in agents.items()}
    store = None if cache is None else Cache(cache, players, mdps)
    curves = {} if store is None else {r: c for r in runs if (c := store.load(*r)) is not None}
    missing = [run for run in runs if run not in curves]
    hidden = not progress or _display.building_book()
    bar = tqdm(total=len(runs), initial=len(curves), unit="run", disable=hidden)
    with bar, closing(_play_all(missing, players, mdps, n_jobs)) as outcomes:
        for finished, curve in outcomes:
            if isinstance(curve, RuntimeError):
                raise curve
            curves[finished] = curve
            if store is not None:  # saved here, since a cluster's workers may not see the folder
                store.save(*finished, curve)
            bar.update()
    return _tidy(runs, curves, K)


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


def _mdps(env: Callable[[int], MDP] | MDP, horizons: object) -> dict[int, MDP]:
    if not callable(env):
        if horizons is not None and isinstance(env, MDP):
            raise TypeError(
                "env is one MDP, with its own horizon. Leave out horizons, or pass a function "
                "such as lambda H: MDP(P, r, H)"
            )
        return {require_mdp(env).horizon: env}
    mdps = {H: require_mdp(env(H)) for H in _distinct(horizons, "horizons", 1)}
    for H, mdp in mdps.items():
        if mdp.horizon != H:
            raise ValueError(f"env({H}) made an MDP of horizon {mdp.horizon:,}: pass it on to MDP")
    return mdps


def _require_sweepable(
    agents: object, mdps: dict[int, MDP], n_seeds: int, episodes: object, n_jobs: object
) -> int:
    """Refuse now what would otherwise fail an hour into the sweep. Returns K."""
    if not isinstance(agents, Mapping) or not all(isinstance(name, str) for name in agents):
        raise TypeError('agents must map names to agents, as in {"MVP": MVP()}')
    if not agents:
        raise ValueError("agents is empty: give at least one")
    _checks.whole(len(agents) * len(mdps) * n_seeds, "the number of runs", 1, MAX_RUNS)
    if n_jobs is not None and _checks.whole(n_jobs, "n_jobs", -(2**16), 2**16) == 0:
        raise ValueError("n_jobs must not be 0: give a number of processes, or -1 for all cores")
    for mdp in mdps.values():
        require_mdp(mdp)
    return max(require_runnable(a, mdp, episodes) for a in agents.values() for mdp in mdps.values())


def _reported_episodes(K: int) -> Ints:
    n = min(K, MAX_POINTS)
    return np.arange(1, n + 1, dtype=np.int64) * K // n


def _play(agent: Agent, K: int, job: _Run, mdp: MDP) -> Floats | RuntimeError:
    """One run. A failure is returned, not raised, so that it overtakes no finished run."""
    try:
        # With its own copy, even an agent that changes itself acts alike for every n_jobs.
        regret = run(copy.deepcopy(agent), mdp, K, job.seed).regret
    except Exception as error:
        failure = RuntimeError(
            f"agent {job.agent!r} failed at horizon {job.horizon:,} with seed {job.seed}: "
            f"{type(error).__name__}: {error}"
        )
        failure.add_note(traceback.format_exc())
        return failure
    return regret.cumsum()[_reported_episodes(K) - 1]


def _play_in_worker(parcel: Parcel, job: _Run, mdp: MDP) -> tuple[_Run, object]:
    player = unpack(parcel)
    return job, None if player is None else player(job, mdp)


def _play_all(
    runs: list[_Run], players: Mapping[str, _Player], mdps: dict[int, MDP], n_jobs: int | None
) -> Generator[tuple[_Run, Floats | RuntimeError], None, None]:
    """Each run's outcome, as soon as it is known."""
    from joblib import Parallel, delayed, effective_n_jobs

    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    left = dict.fromkeys(runs)
    if runs and effective_n_jobs(parallel.n_jobs) != 1:
        solve(MDP([[[1]]], [[0]], 1))  # compile here, where the notice is seen, for all workers
        parcels = {name: pack(players[name]) for name in {job.agent for job in runs}}
        jobs = (delayed(_play_in_worker)(parcels[j.agent], j, mdps[j.horizon]) for j in runs)
        with warnings.catch_warnings(), closing(parallel(jobs)) as outcomes:
            # joblib remarks on the runs that a failure cancels.
            warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
            for job, outcome in outcomes:
                if outcome is not None:
                    del left[job]
                    yield job, outcome
        for name in sorted({job.agent for job in left}):
            warnings.warn(
                f"agent {name!r} is played in this process, one run at a time: the workers have "
                "other code than it uses here, and that cannot be sent. Restart Python after an "
                "edit, and give a cluster the same packages",
                stacklevel=3,
            )
    for job in left:
        yield job, players[job.agent](job, mdps[job.horizon])


def _tidy(runs: list[_Run], curves: dict[_Run, Floats], K: int) -> "pd.DataFrame":
    import pandas as pd

    reported = _reported_episodes(K)
    table = pd.DataFrame(runs).iloc[np.arange(len(runs)).repeat(len(reported))]
    regret = np.concatenate([curves[run] for run in runs])
    table = table.assign(episode=np.tile(reported, len(runs)), cumulative_regret=regret)
    return table.reset_index(drop=True)
