import pydoc
import shutil
import subprocess
import sys
import traceback
from itertools import count

import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import hfrl_lib as hf
from hfrl_lib import plots

AGENTS = {"MVP": hf.MVP(), "PSRL": hf.PSRL()}


def sweep(agents=AGENTS, env=hf.envs.lock, **changes):
    settings = {"horizons": [10, 1e9], "episodes": 30, "seeds": [0, 7], "progress": False}
    return hf.sweep(agents, env, **settings | changes)


class Restless:
    """Breaks the rule that an agent does not change: it plays by how often it was started."""

    starts = 0

    def start(self, task, rng):
        self.starts += 1
        return self

    def play(self, episode):
        episode.follow([self.starts % 2] * 5)


class FailsWhenLong(hf.Uniform):
    def start(self, task, rng):
        return super().start(task, rng) if task.horizon == 10 else 1 / 0


def test_only_a_sweep_or_a_table_loads_their_packages():
    code = """
import sys
import hfrl_lib as hf
hf.solve(hf.envs.lock(10))
result = hf.run(hf.HorizonFree(), hf.envs.lock(10), 5)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cloudpickle", "joblib", "matplotlib", "pandas", "tqdm"} & set(loaded)


@pytest.mark.parametrize("K", [1, 200, 201, 1003])
def test_the_table_reports_what_run_gives(K):
    table = hf.sweep({"A": hf.MVP()}, hf.envs.lock(50), episodes=K, seeds=[3])
    assert list(table) == ["agent", "horizon", "seed", "episode", "cumulative_regret"]
    assert len(table) == table.episode.nunique() == min(K, 200) and table.episode.iloc[-1] == K
    regret = hf.run(hf.MVP(), hf.envs.lock(50), K, seed=3).regret
    assert (table.cumulative_regret == regret.cumsum()[table.episode - 1]).all()


@pytest.mark.filterwarnings("error:.* is played in this process")
def test_results_depend_on_neither_processes_nor_order():
    agents = AGENTS | {"restless": Restless()}
    serial = sweep(agents)
    pd.testing.assert_frame_equal(sweep(agents, n_jobs=2), serial)
    backwards = sweep(dict(reversed(agents.items())), horizons=np.logspace(9, 1, 2), seeds=[7, 0])
    ordered = backwards.sort_values(list(backwards)[:4], ignore_index=True)
    pd.testing.assert_frame_equal(ordered, serial)


def test_an_agent_from_a_notebook_cell_runs_in_parallel_and_is_cached(tmp_path):
    agent = """
class Mine:
    def start(self, task, rng):
        return self
    def play(self, episode):
        while episode.remaining:
            episode.step({})
"""
    play = """
table = hf.sweep({"mine": Mine()}, hf.envs.race(10), episodes=3, n_jobs=2, cache="runs")
alone = hf.run(Mine(), hf.envs.race(10), 3, seed=4).regret.sum()
assert abs(table.cumulative_regret.iloc[-1] - alone) < 1e-12
"""
    sources = ["import hfrl_lib as hf", *[c for a in (0, 0, 1) for c in (agent.format(a), play)]]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert len(list(tmp_path.glob("runs/*"))) == 10  # five seeds of two different agents
    assert "application/vnd.jupyter.widget-view+json" in notebook.cells[2].outputs[0].data


def test_nbval_waits_out_a_flood_of_progress_and_a_slow_kernel(tmp_path, pytestconfig):
    flood = """
import time, ipywidgets
label = ipywidgets.Label()
for i in range(4000):
    label.value = f"{i:20000}"
    time.sleep(0.0005)
"""
    slow = """
kernel = get_ipython().kernel
def late(status, *rest, publish=kernel._publish_status, **named):
    time.sleep(6 * (status == "idle"))
    publish(status, *rest, **named)
kernel._publish_status = late
"""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, (flood, slow))))
    nbformat.write(notebook, tmp_path / "busy.ipynb")
    shutil.copy(pytestconfig.rootpath / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env"]
    assert "2 passed" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_a_terminal_gets_a_progress_bar(capsys):
    sweep(progress=True)
    assert "8/8" in capsys.readouterr().err


def test_a_dict_of_tasks_is_one_sweep_for_each(tmp_path):
    tasks = {gap: lambda H, gap=gap: hf.envs.race(H, gap) for gap in (0.5, 1.0)}
    tasks |= {("river", 2): hf.envs.river(12)}
    sweep(env=tasks, cache=tmp_path)
    table = sweep(env=tasks, cache=tmp_path)
    assert list(table)[:2] == ["task", "agent"] and list(table.task.unique()) == list(tasks)
    for name, rows in table.groupby("task", sort=False):
        alone = sweep(env=tasks[name], **{} if callable(tasks[name]) else {"horizons": None})
        pd.testing.assert_frame_equal(rows.drop(columns="task").reset_index(drop=True), alone)
    by_value = sweep(env={0.5: hf.envs.race(10, 0.5), 1: hf.envs.race(10)}, horizons=None)
    assert by_value.task.dtype == float


def test_kept_columns_are_the_whole_trace_and_are_cached(tmp_path, monkeypatch):
    agents, kept = {"HF": hf.HorizonFree(), "U": hf.Uniform()}, ["target", "optimistic_value"]
    settings = {"horizons": [100], "episodes": 210, "seeds": [3], "cache": tmp_path}
    sweep(agents, **settings)
    table = sweep(agents, keep_trace=kept, **settings)
    trace = hf.run(hf.HorizonFree(), hf.envs.lock(100), 210, seed=3).trace
    assert list(table)[-2:] == kept and trace.target.notna().any()
    by_agent = table.set_index(["agent", "episode"])[kept]
    pd.testing.assert_frame_equal(by_agent.loc["HF"], trace[kept])
    assert by_agent.loc["U"].isna().all(axis=None)
    monkeypatch.delattr(hf.sweeps.playing.Player, "__call__")
    pd.testing.assert_frame_equal(sweep(agents, keep_trace=kept, **settings), table)


def test_a_column_that_no_agent_has_is_refused_and_the_runs_are_kept():
    with pytest.raises(ValueError, match=r"'replaned', which is in no run's trace") as caught:
        sweep(keep_trace=["replaned"])
    pd.testing.assert_frame_equal(caught.value.finished.drop(columns="replaned"), sweep())


def test_a_column_may_hold_what_cannot_be_stored(tmp_path):
    class NotesAFunction(Restless):
        def play(self, episode):
            episode.note(rule=lambda: 7)
            super().play(episode)

    table = sweep({"A": NotesAFunction()}, keep_trace=["rule"], cache=tmp_path)
    assert table.rule[0]() == 7 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("plot", [plots.regret_by_episode, plots.regret_by_horizon])
def test_a_plot_never_averages_over_tasks(plot):
    table = sweep(env={"lock": hf.envs.lock, "race": hf.envs.race}, horizons=[10])
    with pytest.raises(ValueError, match="several tasks"):
        plot(table[(table.task == "lock") == (table.seed == 0)])
    plt.close(plot(table[table.task == "lock"]).figure)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failure_names_its_run_and_its_cause(n_jobs):
    message = "'odd' at horizon 1,000,000,000 with seed 7 failed: Zero"
    with pytest.raises(RuntimeError, match=message) as caught:
        sweep({"odd": FailsWhenLong()}, seeds=[7], n_jobs=n_jobs)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert "1 / 0" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("stop", "raised", "message"),
    [
        (KeyError, RuntimeError, "'A' on task 'long' at horizon 20 with seed 0 failed: KeyError"),
        (KeyboardInterrupt, KeyboardInterrupt, "2 runs finished.*`finished`"),
    ],
)
def test_whatever_stops_a_sweep_carries_the_finished_runs(stop, raised, message):
    class Stops(hf.Uniform):
        def start(self, task, rng):
            if task.horizon == 20:
                raise stop
            return super().start(task, rng)

    short, long = {"short": hf.envs.lock(10)}, {"long": hf.envs.lock(20)}
    with pytest.raises(raised, match=message) as caught:
        sweep({"A": Stops()}, short | long, horizons=None)
    expected = sweep({"A": hf.Uniform()}, short, horizons=None)
    pd.testing.assert_frame_equal(caught.value.finished, expected)
    with pytest.raises(raised) as caught:
        sweep({"A": Stops()}, long, horizons=None)
    assert caught.value.finished.empty and list(caught.value.finished) == list(expected)


def test_its_help_is_short():
    assert "agents: 'Mapping[str, Agent]'" in pydoc.render_doc(hf.sweep)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": [hf.MVP()]}, "agents must map names"),
        ({"agents": {"a": hf.MVP}}, r"write MVP\(\)"),
        ({"agents": {}}, "agents is empty"),
        ({"env": hf.envs.lock(10)}, "Leave out horizons"),
        ({"env": lambda H: hf.envs.lock(10)}, "made an MDP of horizon 10"),
        ({"env": {}}, "at least one task"),
        ({"env": {"a": hf.envs.lock(10)}}, "Leave out horizons"),
        ({"env": {"a": hf.envs.lock, "b": 3}}, "must be an MDP"),
        ({"env": {None: hf.envs.lock}}, "none named None"),
        ({"env": {np.nan: hf.envs.lock}}, "None or NaN"),
        ({"keep_trace": "stage"}, "keep_trace must list columns"),
        ({"keep_trace": ["seed"]}, "its own column 'seed'"),
        ({"progress": "False"}, "progress must be True or False"),
        ({"horizons": None}, "horizons must list"),
        ({"horizons": [10, 10.0]}, "lists 10 twice"),
        ({"horizons": [10, 31.6]}, r"horizons\[1\] must be a whole number"),
        ({"seeds": 10}, r"range\(10\)"),
        ({"seeds": []}, "seeds is empty"),
        ({"seeds": count()}, "at most 100,000 runs"),
        ({"episodes": -1}, "episodes must be"),
        ({"n_jobs": 0}, "n_jobs must not be 0"),
        ({"cache": True}, "cache must be the path of a folder"),
        ({"cache": __file__}, "is a file"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(**changes)
