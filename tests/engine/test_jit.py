"""The engine with numba, without it, and while it compiles. Each case needs a new Python."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import hfrl_lib as hf
from tests.engine.forms import compiled

NO_NUMBA = "import sys; sys.modules['numba'] = None\n"
RUNS = """
import hfrl_lib as hf
for agent, mdp in [
    (hf.HorizonFree(), hf.envs.lock(10**9)), (hf.MVP(), hf.envs.river(300)),
    (hf.Uniform(), hf.MDP([[[0.3, 0.7]], [[0.6, 0.4]]], [[0], [1e-12]], 10**12)),
]:
    result = hf.run(agent, mdp, 4)
    print(result.counts.tolist(), result.regret.tolist())
"""
# A small kernel, in a copy of the engine and in place of the others, compiles in a moment.
TOY = """
from hfrl_lib._engine import jit
from hfrl_lib._engine.toy_part import part

jit.KERNELS.clear()

@jit.kernel
def count(n: int) -> int:
    total = 0
    for i in range(n):
        total += part(i % 2)
        jit.heed(i, 8)
    return total
"""
PART = "from hfrl_lib._engine.jit import inner\n\n@inner\ndef part(x):\n    return x + {}\n"
# Plain Python would take a quarter of an hour over this.
CALL = "from hfrl_lib._engine import toy\nprint(toy.count(2 * 10**9) / 10**9)\n"
REPORT = "from hfrl_lib._engine import compiler\nprint(compiler._helper and compiler._helper.pid)\n"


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
    with (tmp_path / "hfrl_lib/__init__.py").open("a") as file:
        file.write("import hfrl_lib._engine.toy\n")
    return lambda code=CALL, **more: python(code, tmp_path, ["NUMBA_CACHE_DIR"], **more)


def test_runs_are_the_same_with_numba_disabled_or_missing(capsys):
    compiled(lambda: exec(RUNS, {}))
    printed = capsys.readouterr().out
    for plain in (python(RUNS, NUMBA_DISABLE_JIT="1"), python(NO_NUMBA + RUNS)):
        assert (plain.stdout, plain.stderr) == (printed, "")


def test_the_command_lines_help_does_not_load_numba():
    code = "import sys\nfrom hfrl_lib.course.cli import main\nsys.argv = ['hfrl', '--help']\n"
    code += "try:\n    main()\nexcept SystemExit:\n    print('numba' in sys.modules)"
    printed = python(code).stdout
    assert "usage: hfrl" in printed and printed.endswith("False\n")


def test_a_small_call_answers_without_numba():
    code = "import sys, hfrl_lib as hf\nhf.solve(hf.envs.lock(10))\nprint('numba' in sys.modules)"
    assert python(code).stdout == "False\n"


def test_a_long_call_changes_over_and_only_an_edit_or_damage_compiles_again(toy, tmp_path):
    def outcome():
        done = toy(CALL + REPORT)
        total, helper = done.stdout.split()
        return float(total), helper != "None", done.stderr

    assert [outcome(), outcome()] == [(3, True, ""), (3, False, "")]
    for suffix in ("nbi", "nbc"):  # as a full disk leaves them
        for path in tmp_path.rglob(f"*.{suffix}"):
            path.write_bytes(b"")
        assert outcome() == (3, True, "")
    assert outcome() == (3, False, "")
    (tmp_path / "hfrl_lib/_engine/toy_part.py").write_text(PART.format(10))
    assert outcome() == (21, True, "")


def test_nothing_needs_a_folder_to_write_to(toy, tmp_path):
    """Permissions do not stop root, but a file in each folder's place stops everyone."""
    blocked = tmp_path / "hfrl_lib/_engine/__pycache__"
    blocked.touch()
    assert toy(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).stdout == "3.0\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_numba_that_cannot_be_imported_is_reported_and_done_without(toy, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('needs an older NumPy')")
    done = toy("from hfrl_lib._engine import toy\nprint({toy.count(2) for _ in range(500)})")
    assert done.stdout == "{3}\n" and done.stderr.count("needs an older NumPy") == 1


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="looks in /proc")
@pytest.mark.parametrize("ending", ["", "import os\nos._exit(0)"], ids=["exit", "crash"])
def test_the_compiler_ends_with_the_process_that_started_it(tmp_path, ending):
    code = "import hfrl_lib as hf\nhf.run(hf.UCBVI(), hf.envs.lock(10), 99)\n" + REPORT + ending
    helper = int(python(code, NUMBA_CACHE_DIR=str(tmp_path), PYTHONUNBUFFERED="1").stdout)

    def is_running():
        with suppress(OSError):
            return Path(f"/proc/{helper}/stat").read_text().split()[2] != "Z"
        return False

    for _ in range(100 if ending else 0):
        time.sleep(0.1 if is_running() else 0)
    assert not is_running()


def test_ctrl_c_while_numba_loads_arrives_and_spoils_nothing(toy):
    code = """
import signal, sys, time
from hfrl_lib._engine import toy

class Interrupt:
    def find_spec(self, name, *rest):
        if name == "numba.core.config":
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.3)

sys.meta_path.insert(0, Interrupt())
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    toy.count(2 * 10**9)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert toy(code + CALL).stdout == "interrupted\n3.0\n"
