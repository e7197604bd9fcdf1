"""What a course's `nbgrader_config.py` names. Stored courses depend on these four names."""

from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode

from hfrl_lib.course.report import as_text, tables
from hfrl_lib.course.run.runs import Runner
from hfrl_lib.course.run.steps import RequireTypes, Sandboxed
from hfrl_lib.course.store import history
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import Course

__all__ = ["AsText", "FeedbackPage", "RequireTypes", "Sandboxed"]


class AsText(Preprocessor):
    """The formgrader would put a student's HTML into the instructor's page as it stands."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        return as_text.notebook(nb), resources


class FeedbackPage(Exporter):
    """For the formgrader's Generate Feedback button, which runs in the course's folder."""

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **kw: Any) -> Any:
        about = resources["nbgrader"]
        assignment = Assignment(Course.open(Path.cwd()), about["assignment"])
        histories = history.of_class(assignment.course, assignment.name)
        (theirs,) = (one for one in histories if one.who == about["student"])
        result = tables.result(Runner(assignment), theirs, [x for x in histories if not x.dropped])
        return tables.page(assignment, result).decode(), resources | {"output_extension": ".html"}
