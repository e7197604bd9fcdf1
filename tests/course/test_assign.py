"""`hfrl assign`, the course folder's format, and what the commands say when they cannot run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

import hfrl_lib
from hfrl_lib.course import cli
from tests.course.classroom import (
    as_folder,
    edit,
    hfrl,
    mark,
    named_cell,
    page,
    read,
    scores,
    snapshot,
    tiny_masters,
    work,
)


@pytest.fixture(autouse=True)
def tiny(monkeypatch, tmp_path):
    monkeypatch.setattr(cli, "_masters", lambda: tiny_masters(tmp_path))


def text(course, step):
    return "\n".join(cell.source for cell in read(course, step).cells)


def without_gradebook(course):
    return {
        path: content
        for path, content in snapshot(course).items()
        if not {"backups", "gradebook.db"} & set(path.parts)
    }


def test_the_seed_is_given_or_random_and_then_fixed(tmp_path, capsys):
    assert hfrl("assign", tmp_path / "a", "--seed", "0") == hfrl("assign", tmp_path / "b") == 0
    seed = json.loads((tmp_path / "b" / "hfrl.json").read_text())["seed"]
    assert f"COURSE_SEED = {seed}\n" in text(tmp_path / "b", "source")
    assert text(tmp_path / "a", "source") != text(tmp_path / "b", "source")
    assert text(tmp_path / "a", "release") == text(tmp_path / "b", "release")
    before = snapshot(tmp_path / "a")
    assert hfrl("assign", tmp_path / "a", "--seed", "1") == 2
    assert "was made with seed 0" in capsys.readouterr().err
    assert snapshot(tmp_path / "a") == before


def test_running_again_changes_nothing(course):
    before = without_gradebook(course)
    assert hfrl("assign", course) == 0
    assert without_gradebook(course) == before


def test_an_edited_source_is_kept_and_released(course):
    edit(course, "source", "setup", lambda cell: cell.update(source="TWO = 1 + 1"))
    edit(course, "release", "setup", lambda cell: cell.update(execution_count=1))  # only opened
    (course / "source" / "ps1" / "data.txt").write_text("1 2 3")
    assert hfrl("assign", course) == 0
    assert "1 + 1" in text(course, "source") and "1 + 1" in text(course, "release")
    assert (course / "release" / "ps1" / "data.txt").read_text() == "1 2 3"


def test_a_course_is_brought_up_to_date_without_a_clone(course, monkeypatch, capsys):
    monkeypatch.setattr(cli, "_masters", list)
    monkeypatch.chdir(course)
    source, release = (course / step / "ps1" / "data" / "a.txt" for step in ("source", "release"))
    source.parent.mkdir()
    for content in ("first", "mended"):
        source.write_text(content)
        assert hfrl("assign", ".") == 0
        assert release.read_text() == content
    source.unlink()
    assert hfrl("assign", ".") == 0 and not release.exists()
    source.write_text("third")
    hfrl("assign", ".")
    release.write_text("the instructor's own")
    assert hfrl("assign", ".") == 0 and release.read_text() == "the instructor's own"
    assert "a.txt, which you edited" in capsys.readouterr().out


def test_an_edited_release_is_kept(course, capsys):
    edit(course, "release", "qproof-question", lambda cell: cell.update(source="Due on Friday."))
    edit(course, "source", "setup", lambda cell: cell.update(source="TWO = 1 + 1"))
    assert hfrl("assign", course) == hfrl("assign", course) == 0
    assert "Due on Friday." in text(course, "release")
    assert "which you edited" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (named_cell(v4.new_code_cell, "new", "### BEGIN HIDDEN TESTS", 1), "No end hidden tests"),
        (named_cell(v4.new_code_cell, "setup", "pass"), "Duplicate grade id: setup"),
    ],
)
def test_a_faulty_source_is_named_and_its_release_survives(cell, cause, course, capsys):
    notebook, released = read(course, "source"), text(course, "release")
    notebook.cells.append(cell)
    cell.id = "added"
    nbformat.write(notebook, course / "source" / "ps1" / "ps1.ipynb")
    assert hfrl("assign", course) == 2
    out, err = capsys.readouterr()
    assert f"cannot release ps1: {cause}" in err
    assert "ps2.ipynb is up to date" in out
    assert text(course, "release") == released


def test_an_unreleased_change_stops_grading(course, tmp_path, capsys):
    edit(course, "source", "q-hidden", lambda cell: cell.metadata.nbgrader.update(points=9))
    assert hfrl("grade", course, "ps1", as_folder(tmp_path / "in", {"a.pdf": b""})) == 2
    assert "run hfrl assign first" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [('{"format": 4}', "has course format 4, and this release reads up to 3"), ("{", "is damaged")],
)
def test_a_newer_or_damaged_course_is_refused_untouched(settings, message, course, capsys):
    (course / "hfrl.json").write_text(settings)
    before = snapshot(course)
    assert hfrl("assign", course) == hfrl("grade", course, "ps1", "anything") == 2
    assert capsys.readouterr().err.count(message) == 2
    assert snapshot(course) == before


def test_folders_that_cannot_be_used(tmp_path, capsys):
    theirs = as_folder(tmp_path / "theirs", {"nbgrader_config.py": "# mine"})
    for folder, message in [(theirs, "is not hfrl's"), (tmp_path / "RL [2026]", "path without [")]:
        assert hfrl("assign", folder) == 2
        assert message in capsys.readouterr().err
    assert list(snapshot(theirs).values()) == [b"# mine"]


@pytest.mark.parametrize("seed", ["-1", "1.5", "x"])
def test_a_bad_seed_is_refused(seed, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        hfrl("assign", tmp_path / "a", f"--seed={seed}")
    assert "must be a whole number" in capsys.readouterr().err


def test_an_os_error_is_one_line(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert hfrl("course", tmp_path / "file") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("hfrl course: ") and "file" in line


def test_an_installed_copy_without_nbgrader(tmp_path):
    """A copy of the package with no masters beside it, in a process that cannot import nbgrader."""
    package, clone = Path(hfrl_lib.__file__).parent, tmp_path / "clone"
    shutil.copytree(package, tmp_path / "site" / "hfrl_lib")
    as_folder(tmp_path / "site" / "hfrl_lib" / "course" / "files", {"_toc.yml": "root: index"})
    as_folder(clone, {"book/assignments/ps1.ipynb": "{}"})
    script = f"""
import os, sys
sys.path.insert(0, {str(tmp_path / "site")!r})
sys.modules["nbgrader"] = None
from hfrl_lib.course.cli import main
statuses = [main(["course", "study"]), main(["assign", "c"]), main(["grade", "c", "ps1", "s"])]
os.chdir({str(clone)!r})
print(*statuses, main(["assign", "c"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "0 2 2 2"
    assert (tmp_path / "study" / "_toc.yml").exists()
    no_clone, *no_extra = done.stderr.splitlines()
    assert "needs a clone" in no_clone
    assert ['pip install ".[classroom]"' in line for line in no_extra] == [True, True]


def add_cells(course, *cells):
    notebook = read(course, "source")
    notebook.cells += cells
    nbformat.write(notebook, course / "source" / "ps1" / "ps1.ipynb")


@pytest.mark.parametrize("new_cell", [v4.new_markdown_cell, v4.new_code_cell, v4.new_raw_cell])
def test_a_cell_with_no_type_is_not_released(new_cell, course, capsys):
    add_cells(course, new_cell("THE_MODEL_ANSWER = 42"))
    assert hfrl("assign", course) == 2
    assert 'cell 7 ("THE_MODEL_ANSWER = 42") has no type' in capsys.readouterr().err
    assert "42" not in text(course, "release")


def test_a_problem_is_added_to_a_graded_set(course, tmp_path, capsys):
    hfrl("grade", course, "ps1", as_folder(tmp_path / "a", {"ann.ipynb": work(course, proof="P")}))
    mark(course, "ann", 4, "Good.")
    answer = "### BEGIN SOLUTION\nTHREE = 3\n### END SOLUTION"
    add_cells(
        course,
        named_cell(v4.new_code_cell, "new-code", answer, solution=True),
        named_cell(v4.new_code_cell, "new-visible", "assert THREE == 3", points=2),
    )
    assert hfrl("assign", course) == 0
    current = work(course)
    current.cells[-2].source = "THREE = 3"
    hfrl("grade", course, "ps1", as_folder(tmp_path / "b", {"bo.ipynb": current}))
    (score, status), bo = scores(course).values()
    assert bo == ("7", "graded") and score == "9" and "Good." in page(course, "ann")
    assert status.startswith("awaiting acceptance: the notebook lacks new, so it may be from an")

    for kept, status in [(6, 0), (5, 2)]:  # it can be taken out again, but a marked one cannot
        notebook = read(course, "source")
        del notebook.cells[kept:]
        nbformat.write(notebook, course / "source" / "ps1" / "ps1.ipynb")
        assert hfrl("assign", course) == status
    assert "you have marked or commented on qproof-answer" in capsys.readouterr().err


def test_a_course_is_closed_to_other_accounts_and_to_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    assert hfrl("assign", tmp_path / "repo" / "course") == 0
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path / "repo")
    assert status == b""
    assert sys.platform == "win32" or (tmp_path / "repo" / "course").stat().st_mode & 0o77 == 0
