"""A cached run is redone when something that the agent read for itself has changed."""

import gzip
import os
import pickle
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import hfrl_lib as hf
from hfrl_lib.sweeps.cache import Cache

pytestmark = pytest.mark.filterwarnings("error:.* not cached")
LADDER = hf.MDP(np.ones((1, 101, 1)), [1 - np.arange(101) / 100], 1)  # action a has regret a/100
AGENT = """
import functools, glob, importlib.util, os, pickle, runpy, sqlite3, subprocess, sys, threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
import numpy as np, pandas as pd

def read(name="n.txt"):
    return int(Path(name).read_text())
remembered, bounded, kept = functools.cache(read), functools.lru_cache(2)(read), []
def lazily():
    if not kept:
        kept.append(read())
    return kept[0]
def load(path):
    spec = importlib.util.spec_from_file_location("loaded", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
def undone():
    before = Path("n.txt").read_text()
    Path("draft").write_text("9"), Path("draft").replace("n.txt")
    seen = read()
    Path("n.txt").write_text(before)
    return seen
LOCK = threading.Lock()

class Agent:
    def start(self, task, rng):
        return self
    def play(self, episode):
        episode.step(int({}))
"""


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    """Work in an empty folder. Returns the runs that are really played."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    played, save = [], Cache.save
    monkeypatch.setattr(Cache, "save", lambda *entry: played.append(entry[1]) or save(*entry))
    return played


def session(expression):
    """A notebook that was just started, whose agent plays the value of `expression`."""
    namespace = {"__name__": "__main__"}
    exec(AGENT.format(expression), namespace)
    return namespace


def action(namespace, cache="runs", names="A"):
    agents = {name: namespace["Agent"]() for name in names}
    for name, agent in agents.items():
        agent.name = name
    table = hf.sweep(agents, LADDER, episodes=1, seeds=range(2), cache=cache, progress=False)
    (played,) = set((100 * table.cumulative_regret).round())
    return played


def write(n):
    """Put `n` in several files, keeping their sizes and dates."""
    texts = {"n.txt": f"{n}", "n.py": f"N = {n}"}
    for name, text in texts.items():
        Path(name).write_text(text)
    np.save("n.npy", n)
    for name in (*texts, "n.npy"):
        os.utime(name, (0, 0))
    Path("folder").mkdir(exist_ok=True)
    Path(f"folder/{n}").write_text("x")
    Path("folder/1").write_text("x" * n)


@pytest.mark.parametrize(
    "expression",
    [
        "read()",
        "np.load('n.npy')",
        "np.load('n.npy', mmap_mode='r')",
        "np.loadtxt('n.txt')",
        "pd.read_csv('n.txt', header=None).iloc[0, 0]",
        "importlib.machinery.SourceFileLoader('n', 'n.py').get_data('n.txt')",
        "remembered()",
        "bounded()",
        "lazily()",
        "len(os.listdir('folder'))",
        "len(glob.glob('folder/*'))",
        "max(entry.stat().st_size for entry in os.scandir('folder'))",
        "os.path.getsize('folder/1')",
        "1 + os.path.exists('folder/2')",
        "1 + Path('folder/2').is_file()",
        "os.getenv('HFRL_N')",
        "1 + ('HFRL_2' in os.environ)",
    ],
)
def test_a_run_is_redone_just_when_what_it_read_has_changed(expression, saved, monkeypatch):
    for n in (1, 2):
        write(n)
        monkeypatch.setenv("HFRL_N", str(n))
        monkeypatch.setenv(f"HFRL_{n}", "")
        assert action(session(expression)) == action(session(expression)) == n
        assert len(saved) == 2 * n


def test_a_file_that_could_not_be_opened_is_an_input():
    source = AGENT.replace("    return int(Path(name)", "  try:\n    return int(Path(name)")
    source = source.replace("\nremembered,", "\n  except OSError:\n    return 0\nremembered,")
    exec(source.format("read()"), namespace := {"__name__": "__main__"})
    assert action(namespace) == 0
    write(3)
    assert action(namespace) == 3


@pytest.mark.parametrize("expression", ["read()", "read(os.path.abspath('n.txt'))"])
def test_a_relative_path_follows_the_working_folder(expression, tmp_path):
    for n in (1, 2):
        os.mkdir(str(n))
        os.chdir(str(n))
        write(n)
        assert action(session(expression), tmp_path / "runs") == n


@pytest.mark.parametrize("function", ["remembered", "bounded", "lazily"])
def test_what_is_remembered_from_before_or_by_another_agent_counts(function):
    for n in (1, 2):
        write(n)
        warm = session(f"{function}()")
        warm[function]()
        assert action(warm) == n
        assert action(session(f"{function}()"), names="AB") == n


@pytest.mark.parametrize(
    "expression",
    [
        "load('n.py').N",
        "runpy.run_path('n.py')['N']",
        "import_module('plugin').N",
        "sys.modules['plugin'].N",
        "pickle.loads(b'cplugin\\nN\\n.')",
        "globals()['read']()",
        "ThreadPoolExecutor(1).submit(read).result()",
        "subprocess.check_output([sys.executable, '-Sc', 'print(open(\"n.txt\").read())'])",
        "sqlite3.connect('db').close() or read()",
        "LOCK.locked() + read()",
        "h5py.N",
    ],
)
def test_what_cannot_be_checked_later_is_played_and_not_cached(expression, monkeypatch):
    namespace, plugin, h5py = session(expression), ModuleType("plugin"), ModuleType("h5py")
    namespace["h5py"], h5py.__file__ = h5py, np.__file__
    monkeypatch.setitem(sys.modules, "plugin", plugin)
    monkeypatch.setitem(sys.modules, "h5py", h5py)
    for n in (1, 2):
        write(n)
        plugin.N = h5py.N = n
        with pytest.warns(UserWarning, match="'A' is not cached: it ") as caught:
            assert action(namespace) == n
        assert not os.listdir("runs") and caught[-1].filename == __file__


def test_a_file_that_changes_during_a_run_is_not_taken_for_either_version(saved):
    write(1)
    assert action(session("read() + undone()")) == action(session("read() + undone()")) == 10
    assert len(saved) == 4


def test_one_agents_file_does_not_concern_another(saved):
    agents = {"reads": session("read()")["Agent"](), "plain": hf.Uniform()}
    for n in (1, 2):
        write(n)
        hf.sweep(agents, LADDER, episodes=1, seeds=[0], cache="runs", progress=False)
    assert [run.agent for run in saved] == ["reads", "plain", "reads"]


def test_writing_a_log_keeps_the_cache_and_no_secret_is_stored(saved, monkeypatch):
    monkeypatch.setenv("HFRL_TOKEN", "hunter2")
    namespace = session("Path('log').write_text('x') + len(os.environ['HFRL_TOKEN'])")
    assert action(namespace) == action(namespace) == 8 and len(saved) == 2
    assert not any(b"hunter2" in gzip.decompress(f.read_bytes()) for f in Path("runs").iterdir())


def test_python_is_left_as_it_was_even_after_a_failure():
    before = os.stat, os.path.exists, type(os.environ).__getitem__
    with pytest.raises(RuntimeError, match="FileNotFoundError"):
        action(session("read()"))
    assert (os.stat, os.path.exists, type(os.environ).__getitem__) == before


def test_an_entry_that_holds_more_than_data_is_not_loaded(saved):
    action(session("1"))
    for path in Path("runs").iterdir():
        entry = pickle.loads(gzip.decompress(path.read_bytes()))
        path.write_bytes(gzip.compress(pickle.dumps(entry | {"more": Path("n.txt")}, 4)))
    action(session("1"))
    assert len(saved) == 4
