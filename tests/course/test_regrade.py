"""Marks, late batches and mended tests: what a course keeps from one run to the next."""

import itertools
import shutil
import zipfile
from pathlib import Path

import pytest
from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from hfrl_lib.course.assign import assign
from hfrl_lib.course.run import converters
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.folder import Course
from tests.course.classroom import (
    PASSES_ONLY_VISIBLE,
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
    monkeypatch.setattr(converters, "autograde", lambda *a: ran.append(a[2]) or autograde(*a))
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

    config = Course.open(course).config()  # the formgrader's own "Generate Feedback" button
    api = NbGraderAPI(CourseDirectory(config=config), config=config)
    assert api.generate_feedback("ps1", "ann")["success"]
    assert "By induction on x." in page(course, "ann")
    assert "987654" not in page(course, "ann") and "Two points" not in page(course, "ann")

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


class Killed(BaseException):
    """No handler of ours catches it."""


@pytest.mark.parametrize("proof", ["Proof.", "Another proof."])
def test_a_kill_at_any_save_changes_no_result(proof, course, grade, runs, tmp_path, monkeypatch):
    """Once killed, nothing more is saved: not even by a `finally` block."""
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
    def interrupt(*_):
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
