"""Generated submissions to rehearse on: a small Canvas download with the usual mishaps."""

import copy
import io
import zipfile

import nbformat
from nbformat import NotebookNode, v4
from nbgrader.utils import is_grade, is_solution

from hfrl_lib.course.store.folder import Course, write_whole
from hfrl_lib.course.store.notebooks import named_cells, read_notebook


def write_if_missing(course: Course, assignment: str) -> None:
    path = course.root / "samples" / f"{assignment}.zip"
    if path.exists():
        return
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in _files(course, assignment).items():
            archive.writestr(name, text)
    write_whole(path, content.getvalue())


def answered(course: Course, assignment: str, share: float = 1.0) -> NotebookNode:
    """The student notebook, with the first `share` of its answers copied from the source."""
    notebook = read_notebook(course.notebook("release", assignment))
    source = named_cells(read_notebook(course.notebook("source", assignment)))
    answers = [(name, cell) for name, cell in named_cells(notebook).items() if is_solution(cell)]
    for name, cell in answers[: round(share * len(answers))]:
        lines = source[name].source.splitlines()
        cell.source = "\n".join(line for line in lines if not line.endswith(" SOLUTION"))
    return notebook


def _files(course: Course, assignment: str) -> dict[str, str]:
    complete, half = answered(course, assignment), answered(course, assignment, 0.5)
    untested = copy.deepcopy(half)
    untested.cells = [cell for cell in untested.cells if is_solution(cell) or not is_grade(cell)]
    name = f"{assignment}.ipynb"
    notebooks = {
        f"generated-complete_1_101_{name}": complete,
        f"generated-blank_2_102_{name}": answered(course, assignment, 0),
        "generated-two-notebooks_LATE_3_103_draft.ipynb": half,
        f"generated-two-notebooks_LATE_3_109_{name}": complete,
        f"generated-tests-deleted_4_104_{assignment} (1).ipynb": untested,
        f"generated-endless-loop_5_105_{name}": _with(half, "while True:\n    pass"),
        f"generated-kernel-killed_6_106_{name}": _with(half, "import os\n\nos._exit(1)"),
    }
    files = {filename: str(nbformat.writes(notebook)) for filename, notebook in notebooks.items()}
    files[f"generated-truncated_7_107_{name}"] = nbformat.writes(complete)[:1000]
    files[f"generated-pdf_8_108_{assignment}.pdf"] = "%PDF-1.4\n"
    return files


def _with(notebook: NotebookNode, code: str) -> NotebookNode:
    longer = copy.deepcopy(notebook)
    longer.cells.insert(0, v4.new_code_cell(code))
    return longer
