"""What the classroom tests share: a tiny assignment, and ways to hand it in and read the result."""

import csv
import io
import os
import sys
import zipfile
from pathlib import Path

import nbformat
from nbformat import v4

from hfrl_lib.course.assign import assign
from hfrl_lib.course.cli import main
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import named_cells

MASTERS = sorted((Path(__file__).parents[2] / "book" / "assignments").glob("ps*.ipynb"))
RIGHT = "def double(x):\n    return 2 * x"
PASSES_ONLY_VISIBLE = "def double(x):\n    return 4"

# No limit that a busy machine could reach, except in a cell that is meant to run out of time.
_PATIENCE = """
c.Execute.iopub_timeout = 600
c.Execute.timeout_func = lambda cell: 2 if "# impatient" in cell.source else 600
"""
_HIDDEN = """\
### BEGIN HIDDEN TESTS
COURSE_SEED = 0
assert double(987654) == 1975308, "Try a large number.\\nIt was 987654."
### END HIDDEN TESTS"""
_QUESTION = (
    "Prove it.\n=== BEGIN MARK SCHEME ===\nTwo points for induction.\n=== END MARK SCHEME ==="
)


def named_cell(new_cell, name, text, points=None, solution=False):
    marking = {"grade": points is not None, "solution": solution, "locked": not solution}
    marking |= {"grade_id": name, "schema_version": 3} | ({"points": points} if points else {})
    return new_cell(text, id=name, metadata={"nbgrader": marking})


def write_master(path, problem):
    """Ten points: 1 for a visible test, 4 for a hidden one, and 5 for a proof."""
    code, prose = v4.new_code_cell, v4.new_markdown_cell
    answer = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
    cells = [
        named_cell(code, "setup", "TWO = 2"),
        named_cell(code, f"{problem}-code", answer, solution=True),
        named_cell(code, f"{problem}-visible", "assert double(TWO) == 4", points=1),
        named_cell(code, f"{problem}-hidden", _HIDDEN, points=4),
        named_cell(prose, f"{problem}proof-question", _QUESTION),
        named_cell(prose, f"{problem}proof-answer", "By induction.", points=5, solution=True),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def tiny_masters(folder):
    return [write_master(folder / "ps1.ipynb", "q"), write_master(folder / "ps2.ipynb", "other")]


def make_course(folder, masters, seed=7):
    assign(folder, masters, seed)
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write(_PATIENCE)
    return folder


def read(course, step, assignment="ps1"):
    return nbformat.read(course / step / assignment / f"{assignment}.ipynb", as_version=4)


def edit(course, step, name, change, assignment="ps1"):
    notebook = read(course, step, assignment)
    change(named_cells(notebook)[name])
    nbformat.write(notebook, course / step / assignment / f"{assignment}.ipynb")


def work(course, code=RIGHT, proof=None):
    """The tiny ps1, as a student would fill it in."""
    notebook = read(course, "release")
    cells = named_cells(notebook)
    cells["q-code"].source = code
    if proof:
        cells["qproof-answer"].source = proof
    return notebook


def as_bytes(content):
    if isinstance(content, nbformat.NotebookNode):
        content = v4.writes(content)
    return content.encode() if isinstance(content, str) else content


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def as_zip(path, files):
    path = path.with_suffix(".zip")
    path.write_bytes(zipped(files))
    return path


def as_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (path / name).mkdir()
        else:
            (path / name).write_bytes(as_bytes(content))
    return path


def gradescope(submissions):
    """A Gradescope export. `submissions` maps each number to its authors and its notebook."""
    files, index = {}, "---\n"
    for number, (names, notebook) in submissions.items():
        files[f"assignment_77_export/submission_{number}/ps1.ipynb"] = notebook
        index += f"submission_{number}:\n  :submitters:\n"
        for name in names:
            index += f"  - :name: {name}\n    :sid: '007'\n    :email: {name}@example.edu\n"
        index += f"  :created_at: 2026-10-05 10:{number % 100:02}:00.123456000 Z\n"
    return files | {"assignment_77_export/submission_metadata.yml": index}


def dated(folder, day):
    """`folder`, with every file last changed on that day of January 2026."""
    for path in folder.rglob("*"):
        os.utime(path, (1767182400 + 86400 * day,) * 2)
    return folder


def mark(course, student_id, points, comment=None):
    """Change the gradebook as the formgrader's request handlers do."""
    with Course.open(course).gradebook() as gradebook:
        grade = gradebook.find_grade("qproof-answer", "ps1", "ps1", student_id)
        grade.manual_score, grade.needs_manual_grade = points, False
        gradebook.find_comment("qproof-answer", "ps1", "ps1", student_id).manual_comment = comment
        gradebook.db.commit()


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def hfrl(*arguments):
    bare = sys.platform != "linux" and arguments[0] in ("grade", "attempts")
    return main([*map(str, arguments), *["--no-sandbox"] * bare])


def table(course, assignment="ps1"):
    with (course / "grades" / f"{assignment}.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(course):
    return {who: (row["score"], row["status"]) for who, row in table(course).items()}


def page(course, student_id, assignment="ps1"):
    return (course / "feedback" / student_id / assignment / f"{assignment}.html").read_text("utf-8")
