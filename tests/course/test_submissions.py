"""From a download to one notebook for each student. Nothing here starts a kernel."""

import json
import unicodedata
import zipfile

import pytest
from nbformat import v4
from nbgrader.utils import determine_grade

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import download
from hfrl_lib.course.store.folder import student_id
from hfrl_lib.course.store.notebooks import Handout, parse
from tests.course.classroom import as_bytes, as_folder, as_zip, gradescope, read, work, zipped

BB = "_attempt_2026-03-0"


@pytest.fixture(params=[as_folder, as_zip])
def pack(request, tmp_path):
    return lambda files: request.param(tmp_path / "download", files)


LAYOUTS = {
    "folders": {"ann": "ann/ps1.ipynb", "Zoë Ng": "Zoë Ng/work/ps1 (1).ipynb"},
    "nbgrader": {"ann": "ann/ps1/ps1.ipynb", "bo": "bo/ps1/ps1.ipynb"},
    "files": {"ann": "ann.ipynb", "j.doe-2": "j.doe-2.IPYNB", "cy": "cy_ps1 (1).ipynb.txt"},
    "canvas": {
        "leeann (11)": "leeann_11_501_ps1.ipynb",
        "leeann (12)": "leeann_12_502_a_1_2_b.ipynb",
    },
    "moodle": {
        "Ann Lee (7)": "Ann Lee_7_assignsubmission_file/ps1.ipynb",
        "José O'Neil (8)": "José O'Neil_8_assignsubmission_file_/ps1-1.ipynb",
        "李雷 (9)": "李雷_9_assignsubmission_file_ps1.ipynb",
    },
    "blackboard": {
        "ann_lee": f"Problem_Set 1_ann_lee{BB}1-09-00-00_ps1.ipynb",
        "bo": f"Problem_Set 1_bo{BB}1-09-00-00_my_ps1.ipynb",
    },
    "canvas groups": {
        "team_2 (1235)": "team_2_1235_5680_ps1.ipynb",
        "team_3 (1236)": "team_3_1236_5681_ps1.ipynb",
    },
    "canvas groups with long numbers": {
        "team_101 (1235)": "team_101_1235_5680_ps1.ipynb",
        "lab_1_2 (1236)": "lab_1_2_1236_5681_ps1.ipynb",
        "rockets_201 (1237)": "rockets_201_1237_5682_ps1.ipynb",
        "rockets_202 (1238)": "rockets_202_1238_5683_2026_ps1.ipynb",
        "leeann (1239)": "leeann_1239_5684_20231234_ps1.ipynb",
    },
    "canvas quiz": {
        "leeann (1234)": "leeann1234_question_77_5678_ps1.ipynb",
        "kimbo (1235)": "kimbo1235_question_77_5679_ps1.ipynb",
        "diazcy (12)": "diazcy_12_5680_ps1_question_1_2_b.ipynb",
    },
    "moodle groups": {
        "Team A (7)": "Team A_7_assignsubmission_file/ps1.ipynb",
        "Default group": "Default group_assignsubmission_file/ps1.ipynb",
    },
    "brightspace": {
        "Ann Lee (123456)": "123456-78901 - Ann Lee - Oct 5, 2026 312 PM/ps1.ipynb",
        "Bo - Kim (123457)": "123457-78901 - Bo - Kim - Oct 5, 2026 3:12 PM - a - b.ipynb",
    },
    "one folder": {"ann": "ann/ps1 (2).ipynb"},
    "one nbgrader folder": {"ann": "ann/ps1/ps1.ipynb"},
    "one from moodle": {"Ann Lee (7)": "Ann Lee_7_assignsubmission_file/work.ipynb"},
    "one from canvas": {"leeann (11)": "leeann_11_501_ps1.ipynb"},
    "one from blackboard": {"ann_lee": f"PS 1_ann_lee{BB}1-09-00-00_ps1.ipynb"},
}


@pytest.mark.parametrize("wrapper", ["", "Week 1/"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_with_litter_and_a_wrapping_folder(layout, wrapper, pack, nb, taken):
    files = {wrapper + path: nb(student) for student, path in layout.items()}
    for path in list(files):
        folder, slash, name = path.rpartition("/")
        files[f"{folder}{slash}.ipynb_checkpoints/{name}"] = nb("stale")
        files[f"__MACOSX/{folder}{slash}._{name}"] = files[f"{folder}{slash}.DS_Store"] = b"\0"
    assert taken(pack(files)) == {student: student for student in layout}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("ann/ps1.ipynb", "ann/ps1 (1).ipynb"),
        ("ann/ps1-9.ipynb", "ann/ps1-10.ipynb"),
        ("ann.ipynb", "ann (1).ipynb"),
    ],
)
def test_the_last_copy_is_taken_and_named(earlier, later, pack, nb, taken):
    files = {earlier: nb("old"), later: nb("new")}
    assert taken(pack(files)) == {"ann": f"new; took {later}, of 2 copies"}


def test_attempts_that_the_names_do_not_order(pack, nb, taken, pristine_course):
    files = {"ann/ps1.ipynb": nb("a"), "ann/final.ipynb": nb("b")}
    files |= {"bo/ps1.ipynb": nb("same"), "bo/backup.ipynb": nb("same")}
    files |= {"cy/ps1.ipynb": nb("work"), "cy/ps1 (1).ipynb": read(pristine_course, "release")}
    outcomes = taken(pack(files))
    assert outcomes["ann"].startswith("not graded: cannot tell which to grade of ann/final")
    assert outcomes["bo"].startswith("same; took")
    assert outcomes["cy"] == "work"


def test_each_bad_submission_names_its_cause(pack, nb, taken, pristine_course):
    causes = {
        "pdf.pdf": (b"%PDF", "no notebook (.ipynb) was handed in, only pdf.pdf"),
        "renamed.ipynb": (b"%PDF-1.4\xff", "not a notebook"),
        "cut.ipynb": (nb("x")[:200], "cut short"),
        "nothing.ipynb": (b"", "cut short"),
        "list.ipynb": (b"[1]", "not a notebook"),
        "deep.ipynb": (b"[" * 100_000, "not a notebook"),
        "cells.ipynb": (b'{"cells": [{"cell_type": "code", "source": 3}]}', "not a notebook"),
        "other.ipynb": (read(pristine_course, "release", "ps2"), "is ps2, not ps1"),
        "scratch.ipynb": (b'{"cells": []}', "has no cell of ps1"),
        "broken.zip": (b"PK", "not a complete zip"),
        "empty/": (b"", "an empty folder"),
        "litter/.ipynb_checkpoints/ps1-checkpoint.ipynb": (nb("x"), "an empty folder"),
    }
    files = {name: content for name, (content, _) in causes.items()}
    outcomes = taken(pack(files | {"ann.ipynb": nb("fine"), "ps1 (1).ipynb": nb("whose?")}))
    assert outcomes.pop("ann") == "fine"
    assert "does not say whose" in outcomes.pop("ps1 (1).ipynb")
    assert len(outcomes) == len(causes)
    for name, (_, cause) in causes.items():
        outcome = outcomes[name.split("/")[0].split(".")[0]]
        assert outcome.startswith("not graded") and cause in outcome


def test_a_damaged_file_beside_the_work_may_be_the_work(pack, nb, taken):
    files = {"ann/ps1.ipynb": nb("old"), "ann/ps1 (1).ipynb": b"{"}
    files |= {"bo/ps1.ipynb": b"{", "bo/ps1 (1).ipynb": nb("new"), "bo/notes.pdf": b""}
    outcomes = taken(pack(files))
    assert outcomes["ann"].startswith("not graded: ann/ps1 (1).ipynb is cut short")
    assert outcomes["bo"].startswith("new; ignored a file: bo/ps1.ipynb")


def test_two_notebooks_in_one_canvas_attempt_need_a_choice(pack, nb, taken):
    files = {"leeann_1234_5678_ps1.ipynb": nb("work"), "leeann_1234_5679_draft.ipynb": nb("draft")}
    assert taken(pack(files)) == {
        "leeann (1234)": f"not graded: cannot tell which to grade of {' and '.join(files)}"
    }


def test_a_checkpoint_is_graded_only_if_it_is_all_there_is(pack, nb, taken):
    files = {"leeann_12_100_ps1-checkpoint.ipynb": nb("alone")}
    files |= {"bo_13_102_ps1-checkpoint.ipynb": nb("stale"), "bo_13_101_ps1.ipynb": nb("work")}
    assert taken(pack(files)) == {
        "leeann (12)": "alone; it is a checkpoint, which may lack the last edits",
        "bo (13)": "work",
    }


def test_anonymous_canvas_work(pack, nb, taken):
    files = {"anon_aB3xZ_5678_ps1.ipynb": nb("a"), "anon_aB3xZ_5679_proof.pdf": b""}
    files |= {"LATE_anon_Qr7Tk_5680_ps1.ipynb": nb("b"), "anon_12345_5681_ps1.ipynb": nb("c")}
    assert taken(pack(files)) == {"anon_aB3xZ": "a", "anon_Qr7Tk": "b; late", "anon_12345": "c"}


@pytest.mark.parametrize("joint", ["/", " - "], ids=["folders", "flat"])
def test_brightspace_uploads_are_ordered_by_their_times(joint, pack, nb, taken):
    at = "123456-78901 - Ann Lee - Oct 5, 2026 {}".format
    files = {at(f"1105 AM{joint}ps1.ipynb"): nb("old"), at(f"312 PM{joint}ps1.ipynb"): nb("new")}
    files |= {at(f"400 PM{joint}proof.pdf"): b"", "index.html": b""}
    [(student, outcome)] = taken(pack(files)).items()
    assert student == "Ann Lee (123456)"
    assert outcome.startswith("new; took the latest of 2 attempts, ") and "proof.pdf" in outcome


def test_each_member_of_a_gradescope_group_has_a_row(pack, nb, taken):
    files = gradescope({501: (["Ann"], nb("a")), 502: (["Bo", "Cy"], nb("pair"))})
    expected = {"Ann (ann@example.edu)": "a", "Bo (bo@example.edu)": "pair"}
    assert taken(pack(files)) == expected | {"Cy (cy@example.edu)": "pair"}


@pytest.mark.parametrize(("index", "message"), [(None, "is missing"), ("- [", "is damaged")])
def test_gradescope_without_its_index(index, message, pack, nb, taken):
    files = {"submission_1/ps1.ipynb": nb("a"), "submission_2/ps1.ipynb": nb("b")}
    with pytest.raises(CourseError, match=message):
        taken(pack(files | ({"submission_metadata.yml": index} if index else {})))


@pytest.mark.parametrize("name", ["solution.ipynb", "ps1.ipynb"])
def test_one_student_with_a_folder_of_figures(name, pack, nb, taken):
    assert taken(pack({f"ann/{name}": nb("a"), "ann/figs/plot.png": b""})) == {"ann": "a"}


def test_names_that_only_look_like_canvas(pack, nb, taken):
    path = pack({"cs_101_20231234_ps1.ipynb": nb("a"), "cs_101_20235678_ps1.ipynb": nb("b")})
    with pytest.raises(CourseError, match="one student or two: say --layout"):
        taken(path)
    assert taken(path, layout="files") == {"cs_101_20231234": "a", "cs_101_20235678": "b"}
    assert list(taken(path, layout="canvas")) == ["cs (101)"]
    with pytest.raises(CourseError, match="nothing in the download is named as moodle"):
        taken(path, layout="moodle")


def test_a_zip_inside_a_submission(pack, nb, taken):
    inner = zipped({"hw/ps1.ipynb": nb("zipped"), "__MACOSX/hw/._ps1.ipynb": b"\0"})
    files = {"ann/work.ZIP": inner, "bo.zip": inner, "cy_3_9_ps1.zip": inner}
    assert taken(pack(files)) == dict.fromkeys(["ann", "bo", "cy (3)"], "zipped")


def test_blackboards_receipt_settles_the_username(pack, nb, taken):
    stem = f"Problem_Set_1_ann_lee{BB}1-09-00-00"
    files = {f"{stem}.txt": "\ufeffName: Ann Lee (ann_lee)\r\n", f"{stem}_ps1.ipynb": nb("a")}
    assert taken(pack(files)) == {"ann_lee": "a"}


@pytest.mark.parametrize("beside", [{}, {"ann/a.pdf": b""}])
def test_a_lone_notebook_in_a_lone_folder_is_ambiguous(beside, pack, nb, taken):
    path = pack({"ann/homework.ipynb": nb("a")} | beside)
    with pytest.raises(CourseError, match=r"cannot tell whether ann/homework\.ipynb"):
        taken(path)
    assert taken(path, layout="folders") == {"ann": "a"}
    assert taken(path, layout="files")["homework"] == "a"


def test_a_bom_and_crlf_change_nothing(pack, nb, taken):
    windows = b"\xef\xbb\xbf" + nb("a\r\nb").replace(b"\n", b"\r\n")
    assert taken(pack({"ann.ipynb": windows, "bo.ipynb": nb("a\nb")})) == {
        "ann": "a\nb",
        "bo": "a\nb",
    }


def test_names_as_macos_and_windows_zip_them(tmp_path, nb, taken):
    decomposed = unicodedata.normalize("NFD", "Zoë").encode()
    content = zipped({"Zoe??/ps1.ipynb": nb("mac"), "bo\\ps1.ipynb": nb("windows")})
    (path := tmp_path / "a.zip").write_bytes(content.replace(b"Zoe??", decomposed))  # no UTF-8 flag
    assert taken(path) == {"Zoë": "mac", "bo": "windows"}
    path.write_bytes(content.replace(b"Zoe??", "Zoë  ".encode("cp437")))
    with pytest.raises(CourseError, match="not UTF-8: unpack it"):
        taken(path)


def test_a_corrupt_member_spoils_only_its_student(tmp_path, nb, taken):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("ann.ipynb", nb("flipped"))
        archive.writestr("bo.ipynb", nb("fine"))
    path.write_bytes(path.read_bytes().replace(b"flipped", b"flopped"))
    outcomes = taken(path)
    assert outcomes["bo"] == "fine"
    assert "cannot be read: Bad CRC" in outcomes["ann"]


def claiming(size):
    """A small zip whose directory says that its one file unpacks to `size` bytes."""
    content = bytearray(zipped({"ps1.ipynb": b"{}"}))
    field = content.index(b"PK\x01\x02") + 24
    content[field : field + 4] = size.to_bytes(4, "little")
    return bytes(content)


def test_size_limits(tmp_path, nb, taken):
    (path := tmp_path / "huge.zip").write_bytes(claiming(2_000_000_001))
    with pytest.raises(CourseError, match="limit of 2,000 MB"):
        taken(path)
    files = {"ann.zip": claiming(100_000_001), "bo.ipynb": nb("a").ljust(25_000_001)}
    outcomes = taken(as_zip(tmp_path / "a", files | {"cy.ipynb": nb("fits").ljust(25_000_000)}))
    assert "limit of 100 MB" in outcomes["ann"]
    assert "limit of 25 MB" in outcomes["bo"]
    assert outcomes["cy"] == "fits"


def test_too_many_files(tmp_path, taken, monkeypatch):
    monkeypatch.setattr(download, "MAX_ENTRIES", 2)
    with pytest.raises(CourseError, match="limit of 2 files"):
        taken(as_zip(tmp_path / "a", dict.fromkeys("abc", b"")))


def test_a_notebook_stripped_of_metadata_is_known_by_its_cell_ids(pristine_course):
    notebook = work(pristine_course)
    for cell in notebook.cells:
        cell.metadata = {}
    handout = Handout(pristine_course / "release" / "ps1" / "ps1.ipynb", {})
    stripped = handout.filled_in(parse(json.dumps(notebook).encode(), "a"))
    assert stripped == handout.filled_in(parse(as_bytes(work(pristine_course)), "a"))


def test_a_notebook_with_neither_metadata_nor_ids_is_matched_by_its_text(course, pack, taken):
    def bare(notebook):
        cells = [{"cell_type": c.cell_type, "source": c.source} for c in notebook.cells]
        return json.dumps({"cells": cells})

    answer_alone = v4.new_notebook(cells=[v4.new_code_cell("mine")])
    outcomes = taken(
        pack({"ann.ipynb": bare(work(course, "mine")), "bo.ipynb": bare(answer_alone)})
    )
    assert outcomes["ann"] == "mine; its cells were matched by their text"
    assert outcomes["bo"].startswith("not graded") and "lost its cell metadata" in outcomes["bo"]


def test_an_answer_in_a_distant_copy_of_its_cell_goes_to_the_marker(pristine_course):
    notebook = work(pristine_course)
    blank = notebook.cells[-1]
    notebook.cells.insert(0, v4.new_markdown_cell("My proof.", metadata=blank.metadata))
    handout = Handout(pristine_course / "release" / "ps1" / "ps1.ipynb", {})
    filled, _ = handout.filled_in(parse(as_bytes(notebook), "a"))
    assert filled.cells[0].source == "My proof."
    assert determine_grade(filled.cells[-1]) == (None, 5)


def test_student_ids_are_safe_folders_and_never_collide():
    names = [
        "ann",
        "Ann",
        "ann lee",
        "ann-lee",
        "..",
        "a/b",
        "[a]*",
        "con",
        "李雷",
        "x" * 300,
        "<b>",
    ]
    ids = [student_id(name) for name in names]
    assert len({one.lower() for one in ids}) == len(names)
    assert all(one.replace("-", "").isalnum() and len(one) < 50 for one in ids)
    assert ids[0] == "ann" and "con" not in ids
    assert student_id("Ann Lee (7)") == "ann-lee-7-8c85486b"  # stored courses depend on this


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("canvas", ["ann_77_5678_ps1.ipynb", "bo_77_5679_ps1.ipynb"]),
        ("moodle", [f"{x}_7_assignsubmission_file/ps1.ipynb" for x in ("Team A", "Ann Lee")]),
    ],
)
def test_two_names_in_one_download_never_share_a_row(layout, names, pack, nb, taken):
    path = pack({name: nb(name) for name in names})
    for given in (None, layout):
        with pytest.raises(CourseError, match="may be two people's"):
            taken(path, layout=given)


def test_two_of_one_name_and_no_id_on_gradescope_have_a_row_each(pack, nb, taken):
    files = gradescope({501: (["Ann"], nb("a")), 502: (["Ann"], nb("b"))})
    index = "assignment_77_export/submission_metadata.yml"
    files[index] = files[index].replace("'007'", "''").replace("Ann@example.edu", "''")
    assert list(taken(pack(files)).values()) == ["a", "b"]
