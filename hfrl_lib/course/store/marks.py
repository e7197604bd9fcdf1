"""What we ask of nbgrader's gradebook."""

from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nbgrader.api import Gradebook, MissingEntry

from hfrl_lib.course.store.folder import Course


@dataclass(frozen=True)
class Mark:
    """One cell's points. `score` is None until a marker has given some."""

    score: float | None
    outdated: bool  # the student's work has changed since a marker gave them


def on_record(course: Course, assignment: str) -> tuple[dict[str, str], dict[str, float]]:
    """The text of each cell as it was last released, and the points of each graded one."""
    with course.gradebook() as gradebook:
        try:
            notebook = gradebook.find_notebook(assignment, assignment)
        except MissingEntry:
            return {}, {}
        texts = {cell.name: cell.source for cell in notebook.source_cells}
        return texts, {cell.name: cell.max_score for cell in notebook.grade_cells}


def of_student(
    course: Course, assignment: str, student_id: str, changed: Container[str]
) -> tuple[dict[str, Mark], dict[str, str]]:
    """A submission's marks and comments, by cell. `changed` names work that changed once marked."""
    with course.gradebook() as gradebook:
        submission = _submission(gradebook, assignment, student_id)
        if submission is None:
            return {}, {}
        comments = {c.name: c.manual_comment for c in submission.comments if c.manual_comment}
        return {grade.name: _mark(grade, changed) for grade in submission.grades}, comments


def of_marker(course: Course, assignment: str, student_id: str) -> dict[str, bool]:
    """The cells that a marker has given points, and whether the formgrader asks for them again."""
    with course.gradebook() as gradebook:
        return {g.name: g.needs_manual_grade for g in _marked(gradebook, assignment, student_id)}


def ask_again(course: Course, assignment: str, student_id: str, names: Container[str]) -> None:
    """Have the formgrader ask again for these of the marker's points, and for no others."""
    with course.gradebook() as gradebook:
        for grade in _marked(gradebook, assignment, student_id):
            grade.needs_manual_grade = grade.name in names
        gradebook.db.commit()


def forget(course: Course, student_ids: Iterable[str]) -> None:
    with course.gradebook() as gradebook:
        for student_id in student_ids:
            with suppress(MissingEntry):
                gradebook.remove_student(student_id)


def _mark(grade: Any, changed: Container[str]) -> Mark:
    if grade.manual_score is not None:
        return Mark(grade.score, grade.needs_manual_grade and grade.name in changed)
    return Mark(None if grade.auto_score is None else grade.score, False)


def _marked(gradebook: Gradebook, assignment: str, student_id: str) -> list[Any]:
    submission = _submission(gradebook, assignment, student_id)
    return [g for g in submission.grades if g.manual_score is not None] if submission else []


def _submission(gradebook: Gradebook, assignment: str, student_id: str) -> Any:
    try:
        return gradebook.find_submission_notebook(assignment, assignment, student_id)
    except MissingEntry:
        return None
