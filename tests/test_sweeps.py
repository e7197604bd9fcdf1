import importlib
import shutil
import subprocess
import sys
import threading
import uuid
import warnings
from itertools import count

import joblib
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib.externals.loky import get_reusable_executor

import hfrl_lib as hf

AGENTS = {"MVP": hf.MVP(), "PSRL": hf.PSRL()}
# A reader's package. Its agent plays the sum of several numbers, and action a has regret a/100.
LADDER = hf.MDP(np.ones((1, 101, 1)), [1 - np.arange(101) / 100], 1)
SOURCES = {
    "__init__": "",
    "late": "SHIFT = 0",
    "helper": """
import functools
SHIFT, started = 0, False
@functools.cache
def remembered():
    return 0
def shift():
    return SHIFT + remembered() + (0 if started else 50)
""",
    "agent": """
import abc, dataclasses, enum, functools, typing
import hfrl_lib as hf
from . import helper
SHIFT = 0
class Mood(enum.Enum):
    CALM = 0
class Pair(typing.NamedTuple):
    left: int
class Learner(abc.ABC):
    @functools.cached_property
    def action(self):
        return SHIFT + helper.shift() + Mood.CALM.value + Pair(left=0).left
    def play(self, episode: hf.Episode):
        assert isinstance(episode, hf.Episode)
        episode.step(self.action)
@dataclasses.dataclass(frozen=True, slots=True)
class Agent:
    def start(self, task, rng):
        helper.started = True
        return Learner()
class ImportsLate:
    def start(self, task, rng):
        return self
    def play(self, episode):
        from . import late
        episode.step(late.SHIFT)
""",
}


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


class Package:
    """`SOURCES` on disk, imported under a name that no worker has seen."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def __getitem__(self, name):
        return importlib.import_module(f"{self.folder.name}.{name}")

    def edit(self, name, old, new):
        path = self.folder / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))

    def action(self, agent="Agent"):
        """What the agent plays in two processes, which must also be what the cache keeps."""
        agents, cache = {"mine": getattr(self["agent"], agent)()}, self.folder / "runs"
        settings = {"horizons": None, "episodes": 1, "seeds": range(6), "cache": cache}
        table = sweep(agents, LADDER, n_jobs=2, **settings)
        pd.testing.assert_frame_equal(sweep(agents, LADDER, **settings), table)
        (action,) = set((100 * table.cumulative_regret).round())
        return action


@pytest.fixture(scope="module", params=["loky", "dask"])
def workers(request, tmp_path_factory):
    """A folder that this process and its workers import from, and the workers' backend."""
    folder = tmp_path_factory.mktemp(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        # Bytecode on disk would hide an edit that is made within the same second.
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        if request.param == "loky":
            get_reusable_executor().shutdown()  # new workers get the new path
            yield folder, "loky"
        else:
            with two_dask_workers() as cluster, Client(cluster):
                yield folder, "dask"


@pytest.fixture
def package(workers):
    folder, backend = workers
    with joblib.parallel_config(backend=backend), warnings.catch_warnings():
        warnings.filterwarnings("error", ".* is played in this process")
        yield Package(folder / f"mine_{uuid.uuid4().hex}")


def two_dask_workers():
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


@pytest.mark.parametrize(
    ("module", "old"), [("agent", "SHIFT = 0"), ("helper", "return 0"), ("agent", "CALM = 0")]
)
def test_workers_run_a_module_that_is_edited_and_reloaded(package, module, old):
    assert package.action() == 0
    package.edit(module, old, old.replace("0", "7"))
    importlib.reload(package[module])
    assert package.action() == 7


@pytest.mark.parametrize("module", ["agent", "helper"])
def test_workers_see_a_global_that_is_set_at_run_time(package, module):
    for shift in (3, 0, 4):
        package[module].SHIFT = shift
        assert package.action() == shift


@pytest.mark.parametrize("edit", ["SHIFT = 7", "SHIFT = ("])
def test_workers_ignore_an_edit_that_is_not_reloaded(package, edit):
    package["agent"]
    package.edit("agent", "SHIFT = 0", edit)
    assert package.action() == 0


def test_code_that_cannot_be_sent_is_played_here(package):
    assert package.action("ImportsLate") == 0
    package["late"].SHIFT = 5
    with pytest.warns(UserWarning, match="'mine' is played in this process"):
        assert package.action("ImportsLate") == 5


def test_a_change_to_the_library_is_never_lost_on_workers(monkeypatch):
    before = sweep(n_jobs=2)
    monkeypatch.setattr(hf.agents.mvp.MVPLearner, "observe", lambda self, record: False)
    with pytest.warns(UserWarning, match="'MVP' is played in this process") as caught:
        after = sweep(n_jobs=2)
    assert len(caught) == 1 and caught[0].filename == __file__ and not after.equals(before)
    pd.testing.assert_frame_equal(after, sweep())


@pytest.mark.filterwarnings("error:.* is played in this process")
def test_threads_need_no_pickle():
    lock = threading.Lock()

    class Careful(hf.Uniform):
        def start(self, task, rng):
            with lock:
                return super().start(task, rng)

    with joblib.parallel_config(backend="threading"):
        table = sweep({"A": Careful()}, n_jobs=2)
    pd.testing.assert_frame_equal(table, sweep({"A": hf.Uniform()}))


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


def test_it_runs_unchanged_on_a_dask_cluster(tmp_path):
    cluster = two_dask_workers()
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        table = sweep(cache=tmp_path)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) >= 8
    pd.testing.assert_frame_equal(table, sweep())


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


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failure_names_its_run(n_jobs):
    with pytest.raises(
        RuntimeError, match="'odd' failed at horizon 1,000,000,000 with seed 7: Zero"
    ):
        sweep({"odd": FailsWhenLong()}, seeds=[7], n_jobs=n_jobs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": [hf.MVP()]}, "agents must map names"),
        ({"agents": {"a": hf.MVP}}, r"write MVP\(\)"),
        ({"agents": {}}, "agents is empty"),
        ({"env": hf.envs.lock(10)}, "Leave out horizons"),
        ({"env": lambda H: hf.envs.lock(10)}, "made an MDP of horizon 10"),
        ({"env": lambda H: hf.MDP([[[1]]], [[0.1]], H)}, "rescaled"),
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
