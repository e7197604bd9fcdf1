"""What a submission can reach while it is graded. Each probe is aimed at something made here."""

import os
import socket
import subprocess
import sys
import uuid

import psutil
import pytest
from nbformat import v4

from hfrl_lib.course.errors import Ungradable
from hfrl_lib.course.run import sandbox
from hfrl_lib.course.run.execute import Rules, execute
from hfrl_lib.course.store.folder import Course
from tests.course.classroom import as_folder, hfrl, scores, work

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


def outcomes(course, *cells, sandboxed=True):
    """For each of a student's cells, the name of its error, or else what it printed."""
    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells])
    execute(notebook, Course.open(course), "ps1", Rules(lambda _: 120, 60, 1000, sandboxed, True))
    ends = (cell.outputs[-1] if cell.outputs else {} for cell in notebook.cells)
    return [end.get("ename") or end.get("text", "").strip() for end in ends]


def test_it_has_no_network_and_nothing_of_the_instructors(course, tmp_path, monkeypatch):
    (tmp_path / "diary.txt").write_text("private")
    (course / "source/ps1/data.txt").write_text("1 2 3")
    monkeypatch.setenv("A_TOKEN", "secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        probes = [
            f"import os, socket; socket.create_connection({server.getsockname()}, 5).close()",
            f"open({str(tmp_path / 'diary.txt')!r}).close()",
            f"open({str(course / 'source/ps1/ps1.ipynb')!r}).close()",
            f"open({str(course / 'gradebook.db')!r}, 'ab').close()",
            f"open({__file__!r}).close()",  # the clone, which has the masters
            "os.environ['A_TOKEN'];",
            f"open('/proc/{os.getpid()}/environ').close()",
        ]
        assert outcomes(course, *probes, sandboxed=False) == [""] * len(probes)  # they can succeed
        *refused, inherited, data, written, system = outcomes(
            course,
            *probes,
            "print(b'secret' in open('/proc/1/environ', 'rb').read())",
            "print(os.listdir(), open('data.txt').read())",
            "open('mine', 'w').write('x'); print(open('mine').read())",
            "import numpy; open(numpy.__file__, 'a')",
        )
    absent = "FileNotFoundError"
    assert refused == ["ConnectionRefusedError", *[absent] * 4, "KeyError", absent]
    assert (inherited, data, written) == ("False", "['data.txt'] 1 2 3", "x")
    assert system in ("OSError", "PermissionError")


def test_memory_disk_and_output_are_limited_and_nothing_outlives_it(course):
    name = uuid.uuid4().hex
    memory, file, disk, root, printed, _ = outcomes(
        course,
        "bytearray(1500 * 10**6)",
        "open('big', 'wb').truncate(10**9)",
        "for i in range(30):\n    with open(f'part{i}', 'wb') as f: f.write(bytes(10**7))",
        "open('/mine', 'w')",
        "for i in range(10**5): print(100 * 'x')",
        "import subprocess, sys\n"
        f"subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)', '{name}'],"
        " start_new_session=True)",
    )
    assert (memory, file, disk, root) == ("MemoryError", "OSError", "OSError", "OSError")
    assert len(printed) < 101_000 and printed.endswith("[The rest is left out.]")
    left = [x for x in psutil.process_iter(["cmdline"]) if name in (x.info["cmdline"] or ())]
    assert psutil.wait_procs(left, timeout=10)[1] == []


@pytest.mark.parametrize(
    ("children", "cause"),
    [(20, "started more than 16 processes"), (4, "used more than 1,000 MB of memory")],
)
def test_its_processes_are_limited_together(course, children, cause):
    code = (
        f"import os, time\nfor _ in range({children}):\n    if not os.fork():\n"
        f"        held = b'x' * {300 * 10**6 * (children < 10)}; time.sleep(60); os._exit(0)\n"
        "time.sleep(60)"
    )
    with pytest.raises(Ungradable, match=cause):
        outcomes(course, code)


def test_a_course_inside_the_environment_is_hidden_too(course, monkeypatch):
    inside = course.parent / "prefix" / "share"
    inside.mkdir(parents=True)
    (inside / "shown").touch()
    course = course.rename(inside / "course")
    readable = [*sandbox._readable(), inside]
    monkeypatch.setattr(sandbox, "_readable", lambda: readable)
    listed = f"import os; print(sorted(os.listdir({str(inside)!r})), os.listdir({str(course)!r}))"
    assert outcomes(course, listed) == ["['course', 'shown'] []"]


@pytest.mark.parametrize("program", [None, "echo 'no user namespaces' >&2; exit 1"])
def test_with_no_sandbox_grading_refuses(program, course, tmp_path, monkeypatch, capsys):
    download = as_folder(tmp_path / "in", {"ann.ipynb": work(course)})
    if program:
        as_folder(tmp_path / "bin", {"bwrap": f"#!/bin/sh\n{program}"})
        (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert hfrl("grade", course, "ps1", download) == 2 and not (course / "autograded").exists()
    said = capsys.readouterr().err
    assert "apt install bubblewrap" in said and ("no user namespaces" in said) == bool(program)
    assert hfrl("grade", course, "ps1", download, "--no-sandbox") == 0
    assert scores(course) == {"ann": ("5", "graded")}


def test_two_graders_at_once(course, tmp_path):
    main = "from hfrl_lib.course.cli import main; raise SystemExit(main())"
    download = as_folder(tmp_path / "in", {"ann.ipynb": work(course)})
    command = [sys.executable, "-c", main, "grade", course, "ps1", download]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    said = [grader.communicate()[0] for grader in both]
    assert [grader.returncode for grader in both] == [0, 0]
    assert sorted("1 to run" in text for text in said) == [False, True]
    assert scores(course) == {"ann": ("5", "graded")}
