"""Our steps in nbgrader's pipelines. Its converters run them in the course's folder."""

from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Comment, Grade, MissingEntry
from nbgrader.preprocessors import Execute, NbGraderPreprocessor, SaveCells
from traitlets import Bool, Integer

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.run.execute import Rules, execute, name_of
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import was_released


class Sandboxed(Execute):  # type: ignore[misc]
    """In place of nbgrader's own `Execute`, whose settings for time it keeps."""

    megabytes = Integer(2000, help="The memory that a notebook may use.").tag(config=True)
    sandboxed = Bool(True)  # only --no-sandbox changes it, and no setting does
    alone = Bool(True)

    def run(self, notebook: NotebookNode, course: Course, assignment: str) -> None:
        def seconds(cell: NotebookNode) -> float | None:
            allowed = self.timeout_func(cell) if self.timeout_func else self.timeout
            return allowed if allowed and allowed > 0 else None

        rules = Rules(seconds, self.iopub_timeout, self.megabytes, self.sandboxed, self.alone)
        execute(notebook, course, assignment, rules)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        self.run(nb, Course.open(Path.cwd()), resources["nbgrader"]["assignment"])
        return nb, resources


class RequireTypes(NbGraderPreprocessor):  # type: ignore[misc]
    """nbgrader would release a cell with no type as it stands, though it may be a model answer."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        released = Course.open(Path.cwd()).texts.get(resources["nbgrader"]["assignment"], {})
        for number, cell in enumerate(nb.cells, start=1):
            if not name_of(cell) and not was_released(cell, released):
                opening = " ".join(cell.source.split())[:40]
                raise CourseError(
                    f'cell {number} ("{opening}") has no type, so students would get it as it '
                    f"stands: make it an answer, or Read-only if they should see it"
                )
        return nb, resources


class SaveChangedCells(SaveCells):  # type: ignore[misc]
    """nbgrader refuses to add or remove a cell once there are submissions. Do that for it."""

    def _create_notebook(self, nb: NotebookNode) -> None:
        try:
            notebook = self.gradebook.find_notebook(self.notebook_id, self.assignment_id)
        except MissingEntry:
            notebook = None
        if notebook and notebook.submissions:
            self._remove_cells(notebook)
            self._add_cells(notebook)
        super()._create_notebook(nb)

    def _kinds(self, notebook: Any) -> list[tuple[str, list[Any], dict[str, Any], list[Any]]]:
        """Each kind of cell: the old ones, the new ones, and what a submission has for each."""
        rows = {"grade": [Grade], "solution": [Comment], "task": [Grade, Comment], "source": []}
        return [
            (kind, getattr(notebook, f"{kind}_cells"), getattr(self, f"new_{kind}_cells"), own)
            for kind, own in rows.items()
        ]

    def _remove_cells(self, notebook: Any) -> None:
        db = self.gradebook.db
        for _, old, new, tables in self._kinds(notebook):
            for cell in [cell for cell in old if cell.name not in new]:
                for row in (x for y in tables for x in db.query(y).filter_by(cell_id=cell.id)):
                    by_hand = ("manual_score", "extra_credit", "manual_comment")
                    if any(getattr(row, name, None) not in (None, "") for name in by_hand):
                        db.rollback()
                        raise CourseError(
                            f"you have marked or commented on {cell.name}, which is gone from the "
                            f"source: put it back, with 0 points if it is not to count"
                        )
                    db.delete(row)
                db.delete(cell)
        db.commit()

    def _add_cells(self, notebook: Any) -> None:
        db = self.gradebook.db
        for kind, _, new, tables in self._kinds(notebook):
            record = getattr(self.gradebook, f"update_or_create_{kind}_cell")
            for name, about in new.items():
                cell = record(name, self.notebook_id, self.assignment_id, **about)
                for table in tables:
                    have = {row.notebook_id for row in db.query(table).filter_by(cell_id=cell.id)}
                    lacking = (x for x in notebook.submissions if x.id not in have)
                    db.add_all([table(cell_id=cell.id, notebook_id=x.id) for x in lacking])
        db.commit()
