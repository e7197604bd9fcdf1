"""Course folders of formats 1 and 2 open whole.

`format_1.zip` holds a course that commit fd2522a made from the tiny assignment, and two downloads.
That commit graded `first`, three proofs were marked, and it graded `first` again and then `late`.
"""

import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest

from hfrl_lib.course.store.folder import Course, student_id
from hfrl_lib.course.store.format_1 import Receipt, read_receipt
from tests.course.classroom import as_folder, dated, hfrl, page, scores, snapshot, table, work


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # quicker, for so few
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    assert json.loads((tmp_path / "course" / "hfrl.json").read_text())["format"] == 1
    return tmp_path / "course"


def test_format_1_stays_readable(tmp_path):
    """These are stored in instructors' folders. Add to this test, and never change it."""
    files = {
        "hfrl.json": {"format": 1, "seed": 5, "released": {"ps1": "abc"}},
        "submitted/ann/ps1/receipt.json": {"student": "Ann", "failure": None, "notes": ["late"]},
    }
    course = Course.open(as_folder(tmp_path, {k: json.dumps(v) for k, v in files.items()}))
    assert (course.seed, course.released) == (5, {"ps1": "abc"})
    receipt = read_receipt(tmp_path / "submitted/ann/ps1/receipt.json")
    assert receipt == Receipt("Ann", None, ["late"])


def test_rows_marks_and_comments_survive(old):
    before, files = table(old), snapshot(old)
    hfrl("grade", old, "ps1")
    after = table(old)
    # Format 1 hid this student's grade behind the damaged file that came later.
    assert before.pop("noordi (15)")["score"] == ""
    hidden = after.pop("noordi (15)")
    assert hidden["score"] == "10" and "noordi_LATE_15_111_ps1.ipynb is cut" in hidden["status"]
    assert after == before and len(after) == 4
    assert "Name the base case." in page(old, student_id("leeann (12)"))
    assert files.keys() <= snapshot(old).keys()


@pytest.mark.parametrize("order", list(permutations(["first", "late"])), ids=" then ".join)
def test_the_old_downloads_join_their_rows(order, old):
    for name in order:
        hfrl("grade", old, "ps1", old.parent / name)
    renamed = {"royann_12_120_ps1.ipynb": work(old, "pass", "By induction on x.")}
    hfrl("grade", old, "ps1", as_folder(old.parent / "renamed", renamed))
    assert {who: (score, text.split(";")[0]) for who, (score, text) in scores(old).items()} == {
        "diazcy (14)": ("6", "awaiting marks: qproof"),
        "kimbo (13)": ("1", "awaiting marks: qproof"),
        "noordi (15)": (
            "10",
            "awaiting a choice: noordi_LATE_15_111_ps1.ipynb is cut short or is not a notebook "
            "(invalid JSON)",
        ),
        "okaed (16)": (
            "",
            "not graded: no notebook (.ipynb) was handed in, only okaed_16_104_ps1.pdf",
        ),
        "royann (12)": ("4", "graded"),
    }
    assert "Second try." in page(old, student_id("diazcy (14)"))


@pytest.mark.parametrize("copied", [False, True], ids=["with its dates", "copied just now"])
def test_an_old_download_alone_does_not_replace_later_work(copied, old):
    first = old.parent / "first"
    assert hfrl("grade", old, "ps1", first if copied else dated(first, 1)) == 1
    assert "cannot tell whether diazcy_14_102_ps1.ipynb is later" in scores(old)["diazcy (14)"][1]
    assert "Second try." in page(old, student_id("diazcy (14)"))


def test_format_2_opens_whole(tmp_path, monkeypatch):
    """`format_2.zip` is from commit aa5187a: two downloads, three marks, a choice and a drop."""
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    shutil.unpack_archive(Path(__file__).with_name("format_2.zip"), tmp_path)
    course = tmp_path / "course"
    assert json.loads((course / "hfrl.json").read_text())["format"] == 2
    before, files = table(course), snapshot(course)
    before["noordi (15)"]["status"] = (
        "awaiting acceptance: not installed where it was graded: absent"
    )
    for command in [("accept", "12"), ("grade",), ("grade", tmp_path / "first")]:
        hfrl(command[0], course, "ps1", *command[1:])  # the first shows it with nothing run again
        assert table(course) == before and len(before) == 5
    assert "Name the base case." in page(course, student_id("leeann (12)"))
    after = snapshot(course)
    assert files.keys() <= after.keys()
    assert all(after[x] == files[x] for x in course.glob("attempts/*/*/*.ipynb"))
    assert after[course / "nbgrader_config.py"].startswith(files[course / "nbgrader_config.py"])
    assert Course.open(course).config().HTMLExporter.preprocessors
    assert (course / "backups/1/gradebook.db").exists() and (course / ".gitignore").exists()
