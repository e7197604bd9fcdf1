"""Workers give what the calling process would."""

import importlib
import os
import sys
import threading
import time
import uuid
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_client
from joblib.externals.loky import get_reusable_executor

import hfrl_lib as hf

AGENTS = {"MVP": hf.MVP(), "PSRL": hf.PSRL()}
# A reader's package. Its agent plays the sum of several numbers, and action a has regret a/100.
LADDER = hf.MDP(np.ones((1, 101, 1)), [1 - np.arange(101) / 100], 1)
SOURCES = {
    "__init__": "",
    "late": "SHIFT = 0",
    "helper": """
SHIFT, started = 0, False
def zero():
    return 0
def shift():
    return SHIFT + zero()
def shift_if_started():
    return SHIFT if started else 50
""",
    "agent": """
import abc, dataclasses, enum, functools, importlib, os, pathlib, sys, typing
import hfrl_lib as hf
from . import helper
from .helper import shift
SHIFT = 0
class Mood(enum.Enum):
    CALM = 0
class Pair(typing.NamedTuple):
    left: int
class Learner(abc.ABC):
    @property
    def action(self):
        return SHIFT + shift() + Mood.CALM.value + Pair(left=0).left
    def play(self, episode: hf.Episode):
        assert isinstance(episode, hf.Episode)
        episode.step(self.action)
@dataclasses.dataclass(frozen=True, slots=True)
class Agent:
    def start(self, task, rng):
        return Learner()
class Simple:
    def start(self, task, rng):
        return self
class ImportsLate(Simple):
    def play(self, episode):
        from .late import SHIFT
        episode.step(SHIFT)
class SetsAGlobal(Simple):
    def play(self, episode):
        helper.started = True
        episode.step(helper.shift_if_started())
class LoadsByName(Simple):
    def play(self, episode):
        episode.step(importlib.import_module(".late", __package__).SHIFT)
class LooksUp(Simple):
    def play(self, episode):
        episode.step(sys.modules[__package__ + ".late"].SHIFT)
@functools.cache
def prior():
    return int(pathlib.Path(__file__).with_name("prior").read_text())
class Remembers(Simple):
    def play(self, episode):
        episode.step(prior())
class LooksAround(Simple):
    def play(self, episode):
        episode.step(int(os.environ["HFRL_SHIFT"]) + int(pathlib.Path("shift").read_text()))
""",
}


def sweep(agents=AGENTS, env=hf.envs.lock, **changes):
    settings = {"horizons": [10, 1e9], "episodes": 30, "seeds": [0, 7], "progress": False}
    return hf.sweep(agents, env, **settings | changes)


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


@pytest.fixture(scope="module")
def workers(request, tmp_path_factory):
    """A folder that this process and its workers import from, and the workers' backend."""
    backend = getattr(request, "param", "loky")
    folder = tmp_path_factory.mktemp(backend)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        # Bytecode on disk would hide an edit that is made within the same second.
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        if backend == "loky":
            get_reusable_executor().shutdown()  # new workers get the new path
            yield folder, "loky"
        else:
            cluster = LocalCluster(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            with cluster, Client(cluster):
                yield folder, "dask"


@pytest.fixture
def package(workers):
    folder, backend = workers
    with joblib.parallel_config(backend=backend), warnings.catch_warnings():
        warnings.filterwarnings("error", ".* is (played in this process|not cached)")
        yield Package(folder / f"mine_{uuid.uuid4().hex}")


@pytest.mark.parametrize(
    ("module", "old"), [("agent", "SHIFT = 0"), ("helper", "return 0"), ("agent", "CALM = 0")]
)
def test_workers_run_a_module_that_is_edited_and_reloaded(package, module, old):
    assert package.action() == 0
    package.edit(module, old, old.replace("0", "7"))
    importlib.reload(package["helper"])
    importlib.reload(package["agent"])
    assert package.action() == 7


@pytest.mark.parametrize("module", ["agent", "helper"])
def test_workers_see_a_global_that_is_set_at_run_time(package, module):
    for value in (3, 0, 4):
        package[module].SHIFT = value
        assert package.action() == value


@pytest.mark.parametrize("edit", ["SHIFT = 7", "SHIFT = ("])
def test_workers_ignore_an_edit_that_is_not_reloaded(package, edit):
    package["agent"]
    package.edit("agent", "SHIFT = 0", edit)
    assert package.action() == 0


@pytest.mark.parametrize("agent", ["ImportsLate", "LoadsByName", "LooksUp", "SetsAGlobal"])
def test_code_that_cannot_be_sent_is_played_here(package, agent):
    if agent in ("LoadsByName", "LooksUp"):
        warnings.filterwarnings("ignore", ".* is not cached")
    package["late"].SHIFT = package["helper"].SHIFT = 5
    with pytest.warns(UserWarning, match="'mine' is played in this process"):
        assert package.action(agent) == 5


def test_a_file_that_workers_read_and_remember_is_watched(package):
    warnings.filterwarnings("ignore", ".* is played in this process")
    for prior in (3, 4):
        (package.folder / "prior").write_text(str(prior))
        assert package.action("Remembers") == prior


def test_the_callers_folder_and_environment_count(package, monkeypatch):
    sweep(n_jobs=2)  # so that the workers are older than the changes
    for shift in (1, 2):
        (package.folder / str(shift)).mkdir()
        monkeypatch.chdir(package.folder / str(shift))
        monkeypatch.setenv("HFRL_SHIFT", str(10 * shift))
        (package.folder / str(shift) / "shift").write_text(str(shift))
        with pytest.warns(UserWarning, match="'mine' is played in this process"):
            assert package.action("LooksAround") == 11 * shift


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


@pytest.mark.filterwarnings("error:.* is played in this process")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("backend", ["multiprocessing", "sequential"])
def test_every_backend_gives_the_same_table(backend, n_jobs):
    with joblib.parallel_config(backend=backend, n_jobs=n_jobs):
        table = sweep()
    pd.testing.assert_frame_equal(table, sweep())


def test_an_error_that_cannot_be_pickled_is_still_the_cause():
    class Odd(Exception):
        pass

    class Fails(hf.Uniform):
        def start(self, task, rng):
            raise Odd

    with pytest.warns(UserWarning, match="in this process"), pytest.raises(RuntimeError) as caught:
        sweep({"A": Fails()}, n_jobs=2)
    assert isinstance(caught.value.__cause__, Odd)


def test_a_worker_that_dies_is_named_and_loses_no_finished_run(tmp_path):
    caller = os.getpid()

    class Crashes(hf.Uniform):
        def start(self, task, rng):
            assert os.getpid() != caller
            if task.horizon == 10:
                return super().start(task, rng)
            while not os.listdir(tmp_path):  # until the other run is in
                time.sleep(0.05)
            os._exit(1)

    message = "a worker was lost, playing.* 'A' at horizon 20 with seed 7"
    with (
        joblib.parallel_config(backend="multiprocessing"),
        pytest.raises(RuntimeError, match=message) as caught,
    ):
        sweep({"A": Crashes()}, horizons=[10, 20], seeds=[7], n_jobs=2, cache=tmp_path)
    expected = sweep({"A": hf.Uniform()}, horizons=[10], seeds=[7])
    pd.testing.assert_frame_equal(caught.value.finished, expected)


@pytest.mark.parametrize("workers", ["dask"], indirect=True)
def test_a_cluster_plays_the_librarys_agents_and_the_readers(package, workers):
    table = sweep(n_jobs=2, cache=package.folder / "runs", keep_trace=["replanned"])
    executed = get_client().run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= 8 and len(list(package.folder.glob("runs/*"))) == 8
    pd.testing.assert_frame_equal(table, sweep(keep_trace=["replanned"]))
    package["agent"].SHIFT = 3
    assert package.action() == 3
