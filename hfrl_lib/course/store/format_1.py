"""All that remains of course format 1, which kept one notebook and one receipt for each student.

Its notebook becomes an `inherited` attempt. That has no LMS's id and no time of handing in, so it
needs the rules at the end of this file. Nothing of format 1 is removed, and a student is done in
one step, so an upgrade can be interrupted.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.history import DATE_STEP, Attempt, File, History, name_for
from hfrl_lib.course.store.notebooks import read_notebook, texts_of
from hfrl_lib.course.store.run_record import Run

# How a receipt's words begin or end if they are about a run, which will be repeated.
_OF_A_RUN = (
    "the kernel died", "nbgrader failed", "its grading process", "grading was interrupted",
    "ran out of time in", "not installed where",
)  # fmt: skip


@dataclass(frozen=True)
class Receipt:
    """Whose a submission is, and what went wrong."""

    student: str
    failure: str | None
    notes: list[str]


def read_receipt(path: Path) -> Receipt:
    try:
        return Receipt(**json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise CourseError(f"{path} is damaged: delete it, and grade again") from error


def inherit(course: Course) -> None:
    """Give a history to each student who has only a receipt."""
    for path in sorted(course.root.glob("submitted/*/*/receipt.json")):
        who, assignment = path.parts[-3:-1]
        history = History(course.attempts(assignment) / who)
        if not (history.folder / "history.json").exists():
            _inherit(course, assignment, history, read_receipt(path), int(path.stat().st_mtime))


def _inherit(
    course: Course, assignment: str, history: History, receipt: Receipt, filed: int
) -> None:
    senders, kept = [Student(receipt.student)], list(filter(_is_of_the_work, receipt.notes))
    submitted = course.notebook("submitted", assignment, history.who)
    if submitted.exists():
        # It may be of an earlier release, whose wording is not the student's work.
        course.remember_texts(assignment, texts_of(read_notebook(submitted), answers=False))
        history.keep(content := submitted.read_bytes())
        file = File("the notebook graded before the upgrade", name_for(content))
        history.attempts.append(Attempt(senders, [file], filed, filed, inherited=kept))
    if not history.attempts or (receipt.failure and _is_of_the_work(receipt.failure)):
        fault = receipt.failure or "its notebook was removed from the course folder"
        file = File("a file from before the upgrade", fault=fault)
        history.attempts.append(Attempt(senders, [file], filed, filed, inherited=[]))
    course.save()
    reopened = marks.of_marker(course, assignment, history.who)
    Run(marked_on={name: "" for name, again in reopened.items() if again}).save(history)
    history.save()


def _is_of_the_work(words: str) -> bool:
    return not words.startswith(_OF_A_RUN) and not words.endswith("could not be interrupted")


def is_inherited(attempt: Attempt) -> bool:
    return attempt.inherited is not None


def is_from(student: Student, earlier: Attempt) -> bool:
    """Whether `earlier` is inherited, and its label ends with this student's id."""
    label = earlier.senders[0].name
    return is_inherited(earlier) and bool(student.id) and label.endswith(f" ({student.id})")


def date_of(new: Attempt, history: History) -> int:
    """Of the order, format 1 kept only Canvas's "late". That outranks the date of a fresh copy."""
    late = [x.date - DATE_STEP for x in history.attempts if "late" in (x.inherited or [])]
    return min([new.date, *late]) if new.senders[0].lms == "canvas" and not new.late else new.date


def notes(attempt: Attempt, usual: list[str]) -> list[str]:
    """An inherited notebook has been repaired already, so its notes are those of its receipt."""
    return usual if attempt.inherited is None else attempt.inherited


def unordered(path: str, earlier: list[Attempt]) -> list[str]:
    """The doubt about an inherited notebook: work with an earlier date may still be later."""
    return [f"cannot tell whether {x.notebooks[0].path} is later than {path}" for x in earlier[-1:]]
