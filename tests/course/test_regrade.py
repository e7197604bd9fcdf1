"""Marks, late batches and mended tests: what a course keeps from one run to the next."""

import itertools
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from nbformat import v4

from hfrl_lib.course.assign import assign
from hfrl_lib.course.run import converters, steps
from hfrl_lib.course.store import assignment, marks
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import is_code
from tests.course.classroom import (
    PASSES_ONLY_VISIBLE,
    RIGHT,
    as_folder,
    edit,
    hfrl,
    mark,
    page,
    read,
    scores,
    snapshot,
    table,
    work,
)


@pytest.fixture
def runs(monkeypatch):
    """Whose notebooks have been run. With one worker, they run in this process."""
    ran, autograde = [], converters.autograde
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr(
        converters, "autograde", lambda *a, **k: ran.append(a[2]) or autograde(*a, **k)
    )
    return ran


@pytest.fixture
def grade(course, tmp_path):
    """Grade a folder of `files`, or that batch as it was before. Returns the exit status."""

    def graded(batch, files=None):
        folder = as_folder(tmp_path / batch, files or {})
        before = snapshot(folder)
        status = hfrl("grade", course, "ps1", folder)
        assert snapshot(folder) == before
        return status

    return graded


def test_the_life_of_a_mark(course, grade, runs):
    grade("first", {"ann.ipynb": work(course, proof="Obvious.")})
    assert scores(course) == {"ann": ("5", "awaiting marks: qproof")}
    assert "Two points for induction" in str(read(course, "autograded/ann"))  # for the marker

    mark(course, "ann", 3.5, "Say <why>.")
    assert grade("first") == hfrl("grade", course, "ps1") == 0
    assert scores(course) == {"ann": ("8.5", "graded")} and runs == ["ann"]
    assert "Say &lt;why&gt;." in page(course, "ann")

    assert grade("broken", {"ann.ipynb": b"{", "bo.pdf": b""}) == 1
    score, status = scores(course)["ann"]
    assert score == "8.5" and status.startswith("awaiting a choice: ann.ipynb is cut short")
    assert list(table(course)) == ["ann", "bo"] and runs == ["ann"]

    grade("rewritten", {"ann.ipynb": work(course, proof="By induction on x.")})
    score, status = scores(course)["ann"]
    assert score == "8.5" and "changed since it was marked: qproof" in status

    hfrl("attempts", course, "ps1", "ann", "--use", "1")  # the answer that was marked
    assert scores(course)["ann"] == ("8.5", "graded; took the instructor's choice, ann.ipynb")


def test_an_old_download_graded_again_sets_nothing_back(course, grade, runs):
    grade("first", {"leeann_12_100_ps1.ipynb": work(course, PASSES_ONLY_VISIBLE, "Proof.")})
    mark(course, next((course / "submitted").iterdir()).name, 2)
    grade("late", {"royann_LATE_12_101_ps1.ipynb": work(course, proof="Proof.")})
    grade("first")
    status = "graded; late; took the latest of 2 attempts, royann_LATE_12_101_ps1.ipynb"
    assert scores(course) == {"royann (12)": ("7", status)} and len(runs) == 2


def test_changed_points_reach_everyone(course, grade):
    grade("first", {"ann.ipynb": work(course)})
    edit(course, "source", "q-hidden", lambda cell: cell.metadata.nbgrader.update(points=14))
    assign(course, [], None)
    grade("late", {"bo.ipynb": work(course)})
    assert scores(course) == {"ann": ("15", "graded"), "bo": ("15", "graded")}


def test_a_mended_typo_leaves_the_marks(course, grade):
    grade("first", {"ann.ipynb": work(course, proof="Proof.")})
    mark(course, "ann", 4)
    for name in ("qproof-question", "setup", "q-visible"):
        edit(course, "source", name, lambda cell: cell.update(source=f"# Mended\n{cell.source}"))
    assign(course, [], None)
    grade("first")
    assert scores(course) == {"ann": ("9", "graded")}


def test_choosing_and_dropping(course, grade, runs, capsys):
    def attempts(*arguments):
        capsys.readouterr()
        return hfrl("attempts", course, "ps1", *arguments), "".join(capsys.readouterr())

    files = {"ann_1_10_ps1.ipynb": work(course), "ann_1_11_draft.ipynb": work(course, "pass")}
    assert grade("first", files | {"ann_2_12_ps1.pdf": b""}) == 1 and runs == []
    assert "'ann' fits 2 students" in attempts("ann")[1]
    assert "no student 'bo'" in attempts("bo")[1]
    assert "has 2 notebook(s), and no 3" in attempts("1", "--use", "3")[1]
    assert attempts("1", "--use", "1")[0] == attempts("ann (2)", "--drop")[0] == 0
    assert "ann_1_10_ps1.ipynb [in use]" in attempts("1")[1]
    assert grade("first") == 0
    assert scores(course) == {
        "ann (1)": ("5", "graded; took the instructor's choice, ann_1_10_ps1.ipynb")
    }
    assert len(list(course.glob("feedback/*/ps1/ps1.html"))) == 1

    assert grade("late", {"ann_1_13_ps1.ipynb": work(course, PASSES_ONLY_VISIBLE)}) == 1
    assert "ann_1_13_ps1.ipynb came after the instructor's choice" in scores(course)["ann (1)"][1]
    attempts("1", "--use", "latest")
    attempts("2", "--use", "latest")
    assert [score for score, _ in scores(course).values()] == ["1", ""]


def test_a_late_notebook_that_kills_its_kernel_leaves_the_earlier_score(course, grade, runs):
    grade("first", {"ann.ipynb": work(course)})
    assert grade("late", {"ann.ipynb": work(course, "import os\nos._exit(1)")}) == 1
    score, status = scores(course)["ann"]
    assert score == "5" and status.startswith("awaiting a choice: the kernel died")
    runs.clear()
    grade("late")
    assert runs == []


def test_what_makes_unchanged_work_run_again(course, grade, runs):
    grade("first", {"ann.ipynb": work(course)})
    hfrl("grade", course, "ps1", "--rerun")
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.Execute.timeout = 60\n")
    grade("first")
    (course / "source" / "ps1" / "data.txt").write_text("1 2 3")
    grade("first")
    assign(course, [], None)
    grade("first")
    assert runs == ["ann"] * 4


def in_this_process(notebook, *_):
    names = {}
    for cell in filter(is_code, notebook.cells):
        try:
            exec(cell.source, names)
        except AssertionError:
            cell.outputs = [v4.new_output("error", ename="AssertionError")]


class Killed(BaseException):
    """No handler of ours catches it."""


@pytest.mark.parametrize("proof", ["Proof.", "Another proof."])
def test_a_kill_at_any_save_changes_no_result(proof, course, grade, runs, tmp_path, monkeypatch):
    """Once killed, nothing more is saved: not even by a `finally` block."""
    monkeypatch.setattr(steps, "execute", in_this_process)  # dozens of runs, of our own code
    grade("first", {"ann.ipynb": work(course, PASSES_ONLY_VISIBLE, "Proof.")})
    mark(course, "ann", 4)
    late = as_folder(tmp_path / "late", {"ann.ipynb": work(course, proof=proof)})
    before = shutil.copytree(course, tmp_path / "before")
    grade("late")
    expected = scores(course)
    assert expected["ann"][0] == "9"
    assert ("changed since" in expected["ann"][1]) == (proof != "Proof.")

    def mortal(save):
        def saved(*arguments):
            if next(saves) >= survived:
                raise Killed
            return save(*arguments)

        return saved

    for survived in itertools.count():
        shutil.rmtree(course)
        shutil.copytree(before, course)
        saves = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", mortal(Path.replace))
            patch.setattr(marks, "ask_again", mortal(marks.ask_again))
            try:
                hfrl("grade", course, "ps1", late)
                break
            except Killed:
                pass
        grade("late")
        assert scores(course) == expected, f"killed after {survived} saves"
    assert survived > 5


def test_an_interrupted_run_leaves_no_stale_score(course, grade, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    by_hand = as_folder(course / "submitted" / "ann" / "ps1", {"ps1.ipynb": b"the only copy"})
    with monkeypatch.context() as patch:
        patch.setattr(converters, "autograde", interrupt)
        assert grade("first", {"ann.ipynb": work(course)}) == 130
    grade("late", {"bo.pdf": b""})
    assert scores(course)["ann"] == ("5", "graded")
    assert [path.read_bytes() for path in by_hand.glob("*.original")] == [b"the only copy"]


@pytest.mark.parametrize(
    ("student", "score", "status"),
    [
        ("generated-complete", "5", "awaiting marks: qproof"),
        ("generated-two-notebooks", "", "not graded: cannot tell which to grade"),
        ("generated-truncated", "", "not graded"),
    ],
)
def test_the_generated_samples_can_be_graded(student, score, status, course, grade):
    with zipfile.ZipFile(course / "samples" / "ps1.zip") as archive:
        assert all(name.startswith("generated-") for name in archive.namelist())
        grade("some", {name: archive.read(name) for name in archive.namelist() if student in name})
    [row] = table(course).values()
    assert row["score"] == score and row["status"].startswith(status)


def test_a_package_reruns_only_the_work_that_imports_it(course, grade, runs, monkeypatch):
    files = {"ann.ipynb": work(course), "bo.ipynb": work(course, f"import absent\n{RIGHT}")}
    assert grade("first", files) == 1
    installed = dict(assignment._owners())
    for module, rerun in [("unrelated", []), ("absent", ["bo"])]:
        runs.clear()
        installed[module] = ["pytest"]
        monkeypatch.setattr(assignment, "_owners", lambda: installed)
        grade("first")
        assert runs == rerun


def test_what_the_instructor_typed_into_the_table_is_kept(course, grade, capsys):
    path, typed = course / "grades/ps1.csv", []
    grade("first", {"ann.pdf": b""})
    grade("late", {"bo.pdf": b""})
    assert not (course / "replaced").exists()
    for note in (b"ask Ann", b"ask Bo"):
        typed.append(path.read_bytes() + note)
        path.write_bytes(typed[-1])
        grade("late")
        assert "may hold your edits" in capsys.readouterr().out
    assert sorted(x.read_bytes() for x in course.glob("replaced/grades/*")) == typed


def test_a_way_back_to_each_earlier_gradebook(course, grade, runs, capsys):
    grade("first", {"ann_1_10_ps1.ipynb": work(course, proof="Proof.")})
    (ann,) = (path.name for path in (course / "submitted").iterdir())
    for points in (4, 0):
        mark(course, ann, points)
        hfrl("grade", course, "ps1")

    def back_to(number):
        assert hfrl("restore", course, number) == 0
        hfrl("grade", course, "ps1")
        return scores(course)["ann (1)"]

    capsys.readouterr()
    assert hfrl("restore", course) == 0
    *_, marked, spoilt = re.findall(r"(\d+) .* before grade", capsys.readouterr().out)
    assert back_to(marked) == ("9", "graded") and back_to(spoilt) == ("5", "graded")
    assert len(runs) == 1 and hfrl("restore", course, 99) == 2

    grade("late", {"ann_1_11_ps1.ipynb": work(course, PASSES_ONLY_VISIBLE, "Another proof.")})
    (course / "gradebook.db").write_text("not a database, though long enough to pass for one")
    score, status = back_to(marked)  # its points and its mark were for the earlier work
    assert score == "5" and "changed since it was marked: qproof" in status


def test_the_samples_never_share_a_gradebook_with_real_work(course, grade, capsys):
    sample = {"generated-complete_1_101_ps1.ipynb": work(course)}
    assert grade("rehearsal", sample) == grade("real", {"ann.ipynb": work(course)}) == 0
    assert grade("rehearsal") == 2 and "cannot share a gradebook" in capsys.readouterr().err
    with Course.open(course).gradebook() as gradebook:
        assert [student.id for student in gradebook.students] == list(table(course)) == ["ann"]
