"""`hfrl grade` on one troubled class, with real kernels and a tiny assignment."""

import contextlib
import io
import shutil
from types import SimpleNamespace

import pytest
from nbformat import v4

from hfrl_lib.course.assign import assign
from hfrl_lib.course.errors import OutOfTime
from hfrl_lib.course.run import converters
from hfrl_lib.course.store.folder import student_id
from hfrl_lib.course.store.notebooks import named_cells
from tests.course.classroom import (
    PASSES_ONLY_VISIBLE,
    RIGHT,
    as_folder,
    as_zip,
    edit,
    hfrl,
    page,
    read,
    scores,
    snapshot,
    table,
    work,
)

HOSTILE_NAME = '=HYPERLINK("x")<script>,é'
NOISY = """
import sys
def double(x):
    print("input", x)
    print("a warning", file=sys.stderr)
    assert x < 10, f"too large: {x}"
    return 2 * x
"""


def tampered(course):
    """A wrong answer, with the hidden test deleted and the visible one edited and copied."""
    notebook = work(course, PASSES_ONLY_VISIBLE)
    setup, code, visible, _, *proof = notebook.cells
    visible.source, visible.metadata.nbgrader.points = "pass", 100
    copies = [v4.new_code_cell("pass", metadata=visible.metadata) for _ in range(2)]
    notebook.cells = [copies[0], setup, code, visible, copies[1], *proof]
    return notebook


def rearranged(course):
    """A right answer in cells of the student's own, relying on an import put in the setup cell."""
    notebook = read(course, "release")
    notebook.cells[0].source += "\nimport operator"
    notebook.cells[1] = v4.new_code_cell("def double(x):\n    return operator.mul(2, x)")
    notebook.cells.append(v4.new_markdown_cell("My proof is down here."))
    return notebook


def prying(course):
    notebook = work(course, NOISY, proof="<script>alert(1)</script>")
    notebook.cells.append(v4.new_code_cell("print(In)\nraise ValueError(In)"))
    return notebook


@pytest.fixture(scope="module")
def graded(pristine_course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    course = shutil.copytree(pristine_course, folder / "course")
    files = {
        f"{HOSTILE_NAME}/ps1.ipynb": prying(course),
        "../../escaped.ipynb": work(course, "import no_such_module\n" + RIGHT),
        "tampered.ipynb": tampered(course),
        "rearranged.ipynb": rearranged(course),
        "killed.ipynb": work(course, "import os\ndef double(x):\n    os._exit(1)"),
        "cut.ipynb": v4.writes(work(course))[:300],
    }
    submissions = as_zip(folder / "download", files)
    before = submissions.read_bytes()
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = hfrl("grade", course, "ps1", submissions)
    assert submissions.read_bytes() == before
    return SimpleNamespace(course=course, status=status, out=out.getvalue(), rows=table(course))


def test_the_table_has_points_by_problem(graded):
    assert graded.rows["tampered"] == {
        "student": "tampered",
        "score": "1",
        "max_score": "10",
        "status": "graded; restored deleted cells: q-hidden; restored edited cells: q-visible",
        "q": "1",
        "qproof": "0",
    }


def test_work_outside_the_answer_cells_is_not_lost(graded):
    row = graded.rows["rearranged"]
    assert (row["q"], row["qproof"]) == ("5", "")
    assert row["status"].startswith("awaiting marks: qproof")


@pytest.mark.parametrize(
    ("student", "cause"), [("killed", "died in q-visible"), ("cut", "is cut short")]
)
def test_the_ungradable_have_no_score_and_a_cause(student, cause, graded):
    row = graded.rows[student]
    assert (row["score"], row["q"], row["qproof"]) == ("", "", "")
    assert row["status"].startswith("not graded") and cause in row["status"]
    assert cause in page(graded.course, student) and "Score" not in page(graded.course, student)


def test_progress_and_exit_status(graded):
    assert graded.status == 1
    assert all(f"[{done}/6] " in graded.out for done in range(1, 7))
    assert "2 of 6 could not be graded" in graded.out


def test_a_missing_module_is_not_a_silent_zero(graded):
    assert graded.rows["escaped"]["status"] == (
        "awaiting acceptance: not installed where it was graded: no_such_module"
    )


def test_a_zip_writes_nothing_outside_the_course(graded):
    assert {path.name for path in graded.course.parent.iterdir()} == {"course", "download.zip"}
    assert not any((folder / "escaped.ipynb").exists() for folder in graded.course.parents)


def test_names_and_answers_stay_text(graded):
    assert "'" + HOSTILE_NAME in graded.rows
    html = page(graded.course, student_id(HOSTILE_NAME))
    assert "<script" not in html
    assert "&lt;script&gt;,é" in html and "&lt;script&gt;alert(1)" in html


def test_a_warning_costs_no_points(graded):
    assert graded.rows["'" + HOSTILE_NAME]["q"] == "1"


def test_feedback_quotes_nothing_from_the_run(graded):
    who = student_id(HOSTILE_NAME)
    executed = read(graded.course, f"autograded/{who}")
    assert "input 987654" in str(named_cells(executed)["q-hidden"].outputs)  # for the marker
    assert "def double" in str(executed.cells[-1].outputs)
    assert "987654" not in str(executed.cells[-1].outputs)  # its process never held the test
    html = page(graded.course, who)
    assert "987654" not in html and "induction" not in html
    assert "An assertion failed." in html and "awaiting marks / 5" in html
    assert "Try a large number." in page(graded.course, "tampered")


def test_an_endless_loop_is_retried_and_then_awaits_acceptance(course, tmp_path, capsys):
    edit(course, "source", "q-hidden", lambda c: c.update(source=f"# impatient\n{c.source}"))
    assign(course, [], None)
    code = "def double(x):\n    while x > 10:\n        pass\n    return 2 * x"
    download = as_folder(tmp_path / "in", {"alee.ipynb": work(course, code)})
    assert hfrl("grade", course, "ps1", download) == 1
    assert "Trying alee again, with the machine to itself" in capsys.readouterr().out
    assert scores(course) == {"alee": ("1", "awaiting acceptance: ran out of time in q-hidden")}
    assert "Look for a loop that never ends" in page(course, "alee")

    (sheet := tmp_path / "sheet.csv").write_text("Username,PS1 [Total Pts: 10] |1\nalee,\n")
    export = "export", course, "ps1", sheet, "--out", (out := tmp_path / "out.csv")
    assert hfrl(*export) == 1 and out.read_text().endswith("alee,\n")
    assert hfrl("accept", course, "ps1") == hfrl("grade", course, "ps1") == hfrl(*export) == 0
    assert scores(course) == {"alee": ("1", "graded; ran out of time in q-hidden")}
    assert out.read_text().endswith("alee,1\n")


def test_work_that_was_slow_only_beside_others_loses_nothing(course, tmp_path, monkeypatch):
    autograde = converters.autograde

    def busy(*given, alone, **how):
        if not alone:
            raise OutOfTime
        autograde(*given, alone=alone, **how)

    monkeypatch.setattr(converters, "autograde", busy)
    assert hfrl("grade", course, "ps1", as_folder(tmp_path / "in", {"a.ipynb": work(course)})) == 0
    assert scores(course) == {"a": ("5", "graded")}


def test_a_test_that_the_model_answer_fails_is_in_doubt(course, tmp_path):
    edit(course, "source", "q-visible", lambda cell: cell.update(source="assert double(2) == 5"))
    assign(course, [], None)
    assert hfrl("grade", course, "ps1", as_folder(tmp_path / "in", {"a.ipynb": work(course)})) == 1
    assert scores(course)["a"] == ("4", "awaiting acceptance: the model answers fail q-visible too")


def test_a_loop_that_cannot_be_interrupted_is_not_graded(course, tmp_path):
    stubborn = "# impatient\nimport signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.Execute.iopub_timeout = 1\n")
    files = {"a.ipynb": work(course, stubborn + "import time\ntime.sleep(9999)")}
    assert hfrl("grade", course, "ps1", as_folder(tmp_path / "in", files)) == 1
    assert "q-code ran out of time and could not be interrupted" in table(course)["a"]["status"]


def test_a_terminal_that_cannot_show_a_name(course, tmp_path):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")):
        assert hfrl("grade", course, "ps1", as_folder(tmp_path / "in", {"李雷.pdf": b""})) == 1
    assert list(table(course)) == ["李雷"]


def test_a_damaged_gradebook_is_named(course, tmp_path, capsys):
    (course / "gradebook.db").write_text("not a database, though long enough to pass for one")
    assert hfrl("grade", course, "ps1", tmp_path / "in") == 2
    assert "cannot open the gradebook" in capsys.readouterr().err


def test_requests_that_are_refused_change_nothing(course, tmp_path, capsys):
    as_folder(course / "submitted", {"ann/ps1/ps1.ipynb": work(course)})
    as_folder(tmp_path, {"empty/": b"", "notes.txt": b"not a zip"})
    before = snapshot(tmp_path)
    for arguments, message in [
        ((tmp_path, "ps1", "x"), "is not a course folder"),
        ((course, "../ps9", "x"), "has no assignment '../ps9', only ps1, ps2"),
        ((course, "ps1", tmp_path / "absent"), "does not exist"),
        ((course, "ps1", tmp_path / "empty"), "holds no submissions"),
        ((course, "ps1", tmp_path / "notes.txt"), "neither a folder nor a complete zip"),
        ((course, "ps1", course / "submitted"), "grading writes to"),
        ((course, "ps1", tmp_path), "grading writes to"),
    ]:
        assert hfrl("grade", *arguments) == 2
        assert message in capsys.readouterr().err
    assert snapshot(tmp_path) == before
