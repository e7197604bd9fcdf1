"""The engine with numba, without it, and while it compiles. Each case needs a new Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hfrl_lib as hf
from hfrl_lib._engine import jit

NOTICE = "hfrl_lib: compiling"
NO_NUMBA = "import sys; sys.modules['numba'] = None\n"
RUNS = """
import hfrl_lib as hf
for agent, mdp in [
    (hf.HorizonFree(), hf.envs.lock(10**9)), (hf.MVP(), hf.envs.river(300)),
    (hf.Uniform(), hf.MDP([[[0.3, 0.7]], [[0.6, 0.4]]], [[0], [1e-12]], 10**12)),
]:
    result = hf.run(agent, mdp, 4)
    print(result.counts.tolist(), result.regret.round(11).tolist())
"""
# Small kernels, in files of their own in a copy of the engine, compile in a moment.
TOY = """
from hfrl_lib._engine.jit import kernel
from hfrl_lib._engine.toy_part import part

@kernel
def first(x):
    return part(x)

@kernel
def second(x):
    return -part(x)
"""
PART = "from hfrl_lib._engine.jit import inner\n\n@inner\ndef part(x):\n    return x + {}\n"
CALL = "from hfrl_lib._engine import toy\nprint(toy.first(1), toy.second(1))\n"
compiled_only = pytest.mark.skipif(not jit.COMPILED, reason="needs numba")


def python(code, folder=None, without=(), **environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("HFRL_BUILDING_BOOK", *without)}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    done = subprocess.run(
        command, cwd=folder, env=inherited | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def toy(tmp_path):
    """Runs code beside a copy of the library that has the toy kernels, and nothing compiled."""
    ignored = shutil.ignore_patterns("__pycache__", "course")
    shutil.copytree(Path(hf.__file__).parent, tmp_path / "hfrl_lib", ignore=ignored)
    (tmp_path / "hfrl_lib/_engine/toy.py").write_text(TOY)
    (tmp_path / "hfrl_lib/_engine/toy_part.py").write_text(PART.format(1))
    return lambda code=CALL, **more: python(code, tmp_path, ["NUMBA_CACHE_DIR"], **more)


@compiled_only
def test_runs_are_the_same_with_numba_disabled_or_missing(capsys):
    exec(RUNS, {})
    compiled = capsys.readouterr().out
    for plain in (python(RUNS, NUMBA_DISABLE_JIT="1"), python(NO_NUMBA + RUNS)):
        assert (plain.stdout, plain.stderr) == (compiled, "")


def test_the_command_lines_help_does_not_load_numba():
    code = "import sys\nfrom hfrl_lib.course.cli import main\nsys.argv = ['hfrl', '--help']\n"
    code += "try:\n    main()\nexcept SystemExit:\n    print('numba' in sys.modules)"
    printed = python(code).stdout
    assert "usage: hfrl" in printed and printed.endswith("False\n")


@compiled_only
def test_only_a_real_compilation_is_announced_and_an_edit_causes_one(toy, tmp_path):
    first, cached = toy(), toy()
    assert first.stderr.startswith(NOTICE) and first.stderr.count("\n") == 1
    assert (first.stdout, cached.stdout, cached.stderr) == ("2 -2\n", "2 -2\n", "")
    (tmp_path / "hfrl_lib/_engine/toy_part.py").write_text(PART.format(10))
    edited = toy(HFRL_BUILDING_BOOK="1")
    assert (edited.stdout, edited.stderr) == ("11 -11\n", "")


@compiled_only
def test_a_worker_compiles_in_silence(toy):
    done = toy(
        "from joblib import Parallel, delayed\nfrom hfrl_lib._engine import toy\n"
        "print(Parallel(2)([delayed(toy.first)(1)]))"
    )
    assert (done.stdout, done.stderr) == ("[2]\n", "")


@compiled_only
def test_nothing_needs_a_folder_to_write_to(toy, tmp_path):
    """Permissions do not stop root, but a file in each folder's place stops everyone."""
    blocked = tmp_path / "hfrl_lib/_engine/__pycache__"
    blocked.touch()
    done = toy(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert done.stdout == "2 -2\n" and NOTICE in done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


@compiled_only
def test_a_numba_that_cannot_be_imported_is_reported_and_done_without(toy, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('needs an older NumPy')")
    done = toy()
    assert done.stdout == "2 -2\n" and done.stderr.count("needs an older NumPy") == 1


@compiled_only
def test_ctrl_c_during_compilation_arrives_and_spoils_nothing(toy):
    """The signal is sent from a finaliser inside the compiler, where Python would swallow it."""
    code = """
import signal, time
from numba.core import event
from hfrl_lib._engine import toy

class Interrupt:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
        time.sleep(0.3)

class Once(event.Listener):
    pending = [Interrupt()]
    def on_start(self, event): self.pending.clear()
    def on_end(self, event): pass

signal.signal(signal.SIGINT, signal.default_int_handler)
event.register("numba:compile", Once())
try:
    toy.first(1)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert toy(code + CALL).stdout == "interrupted\n2 -2\n"
