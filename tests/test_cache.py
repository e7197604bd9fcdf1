import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hfrl_lib as hf
from hfrl_lib.sweeps.cache import Cache
from hfrl_lib.sweeps.fingerprint import Fingerprint
from hfrl_lib.sweeps.playing import Player, Run

AGENT = """
import enum, functools, math, re
from dataclasses import dataclass
import numba
import numpy as np
import hfrl_lib as hf

SCALE, TABLE, NAMES = 1.0, np.array([1.0, 2.0]), {"a", "b", "c"}

@functools.lru_cache
def remembered(n):
    return n + 10

@numba.njit
def compiled(n):
    return n + 20

class Scaled:
    def __init__(self, function, factor):
        functools.update_wrapper(self, function)
        self.factor = factor
    def __call__(self, n):
        return self.factor * self.__wrapped__(n)

class Table:
    def __init__(self, size):
        self.size = size
    @functools.cache
    def row(self):
        return self.size

WRAPPERS = [
    Scaled(math.exp, factor=2),
    functools.update_wrapper(functools.partial(round, ndigits=2), round),
    Table(size=2).row,
    np.vectorize(lambda n: n, otypes=[float]),
    numba.njit(fastmath=False)(lambda n: n),
    functools.lru_cache(typed=False)(lambda n: n),
    re.compile("left"),
]

def make(offset):
    return lambda n: n + offset

shifted, partly = make(30), functools.partial(max, 40)

def bonus(n, power=0.5):
    return SCALE * math.sqrt(n) ** power + sum(TABLE[i] for i in range(2)) + len(NAMES)

class Learner:
    rate, wrappers, moods = 50, WRAPPERS, set(enum.Enum("Mood", "A B C D E F G"))
    @property
    def size(self):
        return 60
    @staticmethod
    def floor():
        return 70
    def play(self, episode):
        import helper
        return bonus(1), remembered(1), compiled(1), shifted(1), partly(1), helper.f(), Learner

@dataclass(frozen=True)
class Agent(hf.Uniform):
    setting: int = 80
    def start(self, task, rng):
        return Learner()

agent = Agent(90)
"""


def digest(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return Fingerprint(namespace["agent"]).digest


@pytest.fixture
def runs(monkeypatch):
    """The seeds of the runs that are really played."""
    played, save = [], Cache.save
    monkeypatch.setattr(Cache, "save", lambda *entry: played.append(entry[1].seed) or save(*entry))
    return played


def sweep(cache, agent=None, mdp=None, episodes=20, seeds=range(4)):
    agents, mdp = {"A": agent or hf.MVP()}, mdp or hf.envs.lock(10)
    return hf.sweep(agents, mdp, episodes=episodes, seeds=seeds, cache=cache, progress=False)


def test_an_interrupted_sweep_resumes(tmp_path, runs, monkeypatch):
    def interrupted(cache, run, *outcome, save=Cache.save):
        if run.seed == 3:
            raise KeyboardInterrupt
        save(cache, run, *outcome)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Cache, "save", interrupted)
        sweep(tmp_path)
    resumed = sweep(str(tmp_path))
    assert runs == [0, 1, 2, 3]
    pd.testing.assert_frame_equal(resumed, sweep(None))


def test_any_change_is_recomputed(tmp_path, runs, monkeypatch):
    lock = hf.envs.lock(10)
    for change in (
        {},
        {"agent": hf.MVP(c1=3)},
        {"episodes": 21},
        {"mdp": hf.MDP(lock.P[:, ::-1], lock.r, 10)},
        {"mdp": hf.MDP(lock.P, lock.r / 2, 10)},
        {"mdp": hf.MDP(lock.P, lock.r, 11)},
        {"mdp": hf.MDP(lock.P, lock.r, 10, start=1)},
    ):
        runs.clear()
        pd.testing.assert_frame_equal(sweep(tmp_path, **change), sweep(tmp_path, **change))
        assert len(runs) == 4
    monkeypatch.setattr(hf.sweeps.playing, "MAX_POINTS", 5)
    assert len(sweep(tmp_path)) == 4 * 5


def test_an_edit_to_the_library_counts_only_if_the_run_uses_it(tmp_path):
    library = tmp_path / "hfrl_lib"
    shutil.copytree(Path(hf.__file__).parent, library, ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import functools, hfrl_lib as hf
play = functools.partial(hf.sweeps.playing.play, hf.MVP(), 10)
print(hf.sweeps.fingerprint.Fingerprint(play).digest)
"""

    def after_adding(line, *patterns):
        for pattern in patterns:
            path = max(library.glob(pattern))
            path.write_text(f"{path.read_text('utf-8')}\n{line}\n", "utf-8")
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path)

    first = after_adding("")
    assert after_adding("EDITED = 1", "plots/*.py", "course/*.py", "widgets/*.py") == first
    assert after_adding("PSRL.edited = 1", "agents/psrl.py") == first
    assert after_adding("# a comment", "agents/mvp.py", "runs.py") == first
    edited = [
        after_adding("MVPLearner.edited = 1", "agents/mvp.py"),
        after_adding("Episode.edited = 1", "episode.py"),
        after_adding("EDITED = 1", "_engine/**/*.py"),
    ]
    assert len({first, *edited}) == 4


def test_a_digest_is_unchanged_by_playing_and_plotting():
    code = """
import hfrl_lib as hf
before = hf.sweeps.fingerprint.Fingerprint(hf).digest
for agent in hf.HorizonFree(), hf.MVP(), hf.PSRL(), hf.RMIS(), hf.UCBVI(), hf.Uniform():
    hf.run(agent, hf.envs.lock(10**6), 20).trace
import hfrl_lib.plots
assert not hf.sweeps.fingerprint.Fingerprint(hf).doubts
assert hf.sweeps.fingerprint.Fingerprint(hf).digest == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("error:.* not cached")
def test_the_librarys_agents_are_cached(tmp_path, runs):
    agents = hf.HorizonFree, hf.MVP, hf.PSRL, hf.QLearning, hf.RMIS, hf.UCBVI, hf.Uniform
    for agent in agents * 2:
        sweep(tmp_path, agent(), seeds=[0])
    assert len(runs) == len(agents)


def test_the_cache_does_not_need_numba(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)  # so that importing it fails
    monkeypatch.setattr(sys, "path", [])  # so that it is not found installed
    cache = Cache(tmp_path, {"A": Player(hf.MVP(), "")}, {(None, 10): hf.envs.lock(10)})
    run, columns = Run(None, "A", 10, 0), {"cumulative_regret": [0.5]}
    cache.save(run, columns, set())
    assert cache.load(run) == columns


def test_damage_never_changes_a_result(tmp_path):
    sweep(tmp_path / "other", seeds=[1])
    expected = sweep(tmp_path, seeds=[0])
    (entry,), (other,) = tmp_path.glob("*.run"), tmp_path.glob("other/*.run")
    whole = entry.read_bytes()
    flips = (whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(0, len(whole), 13))
    for damaged in (b"", b"text", whole[:-30], other.read_bytes(), *flips):
        entry.write_bytes(damaged)
        pd.testing.assert_frame_equal(sweep(tmp_path, seeds=[0]), expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((f"{n}0", f"{n}1") for n in range(1, 10)),
        ("= 1.0,", "= 1.5,"),
        ("2.0]", "3.0]"),
        ('"c"', '"d"'),
        ("power=0.5", "power=0.6"),
        ("math.sqrt", "math.log"),
        ("SCALE *", "SCALE /"),
        ("hf.Uniform", "hf.RMIS"),
        *((f"{setting}=2", f"{setting}=3") for setting in ("factor", "ndigits", "size")),
        *((f"{setting}=False", f"{setting}=True") for setting in ("fastmath", "typed")),
        ("self.factor *", "self.factor +"),
        ("[float]", "[int]"),
        ("left", "right"),
    ],
)
def test_every_edit_to_an_agents_code_is_noticed(old, new):
    assert digest(AGENT.replace(old, new)) != digest(AGENT)
    assert digest("# a comment\nunrelated = 3\n" + AGENT) == digest(AGENT)


def test_a_digest_holds_across_processes_until_an_imported_file_changes(tmp_path):
    def in_new_process(helper, hash_seed):
        (tmp_path / "helper.py").write_text(f"def f():\n    return {helper}\n")
        code = f"{AGENT}\nprint(hf.sweeps.fingerprint.Fingerprint(agent).digest)"
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=environment)

    assert in_new_process(1, "1") == in_new_process(1, "2") != in_new_process(2, "1")
