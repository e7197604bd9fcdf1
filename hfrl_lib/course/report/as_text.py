"""A graded notebook, changed so that nothing of the student's can run in the marker's browser."""

import re

from nbformat import NotebookNode, v4
from nbgrader.utils import is_solution

from hfrl_lib.course.report import prose
from hfrl_lib.course.report.formulas import Formulas
from hfrl_lib.course.run.execute import name_of
from hfrl_lib.course.run.limits import PICTURES


def notebook(graded: NotebookNode) -> NotebookNode:
    """It may come from an older release, which kept every kind of output."""
    formulas = Formulas()
    for cell in graded.cells:
        if cell.cell_type == "code":
            cell.outputs = list(map(_output, cell.outputs))
        elif is_solution(cell) or not name_of(cell):
            pasted = cell.pop("attachments", {})
            is_prose, cell.cell_type = cell.cell_type == "markdown", "markdown"
            html = prose.markdown(cell.source, pasted, formulas) if is_prose else None
            cell.source = _as_markdown(html or prose.verbatim(cell.source))
    graded.metadata.pop("widgets", None)
    return graded


def _as_markdown(html: str) -> str:
    """One line of HTML with no sign of mathematics, which Markdown then passes on untouched."""
    inert = re.sub(r"[\n\r$\\]", lambda sign: f"&#{ord(sign[0])};", html)
    return f'<div class="tex2jax_ignore">{inert}</div>'


def _output(output: NotebookNode) -> NotebookNode:
    if "data" not in output:  # a stream or an error, which nbconvert escapes
        return output
    pictures = (kind for kind in PICTURES if re.fullmatch(r"[\w+/=\s]+", output.data.get(kind, "")))
    kind = next(pictures, "text/plain")
    return NotebookNode(v4.new_output("display_data", {kind: output.data.get(kind, "")}))
