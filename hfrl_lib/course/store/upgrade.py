"""From course format 1, which kept one notebook and one receipt for each student, to format 2.

Nothing of format 1 is removed, and a student is done in one step, so this can be interrupted.
"""

from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.run.runs import Run
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.folder import Course, Receipt
from hfrl_lib.course.store.history import Attempt, File, History, name_for
from hfrl_lib.course.store.notebooks import read_notebook, texts_of

# How a receipt's words begin or end if they are about a run, which will be repeated.
_OF_A_RUN = (
    "the kernel died", "nbgrader failed", "its grading process", "grading was interrupted",
    "ran out of time in", "not installed where",
)  # fmt: skip


def inherit(course: Course, assignment: str) -> None:
    """Give a history to each student who has only a receipt."""
    for who, receipt in course.receipts(assignment).items():
        history = History(course.attempts(assignment) / who)
        if not (history.folder / "history.json").exists():
            _inherit(course, assignment, history, receipt)


def _inherit(course: Course, assignment: str, history: History, receipt: Receipt) -> None:
    senders, notes = [Student(receipt.student)], list(filter(_is_of_the_work, receipt.notes))
    submitted = course.notebook("submitted", assignment, history.who)
    filed = int(course.receipt_path(assignment, history.who).stat().st_mtime)
    if submitted.exists():
        # It may be of an earlier release, whose wording is not the student's work.
        course.remember_texts(assignment, texts_of(read_notebook(submitted), answers=False))
        history.keep(content := submitted.read_bytes())
        file = File("the notebook graded before the upgrade", name_for(content))
        history.attempts.append(Attempt(senders, [file], filed, filed, inherited=notes))
    if not history.attempts or (receipt.failure and _is_of_the_work(receipt.failure)):
        fault = receipt.failure or "its notebook was removed from the course folder"
        file = File("a file from before the upgrade", fault=fault)
        history.attempts.append(Attempt(senders, [file], filed, filed, inherited=[]))
    course.save()  # so that an older release, which knows no history, refuses the folder from now
    reopened = marks.of_marker(course, assignment, history.who)
    Run(marked_on={name: "" for name, again in reopened.items() if again}).save(history)
    history.save()


def _is_of_the_work(words: str) -> bool:
    return not words.startswith(_OF_A_RUN) and not words.endswith("could not be interrupted")
