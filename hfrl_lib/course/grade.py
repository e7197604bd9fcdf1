"""The commands of a term: grade a download, settle a student's attempts, and read the results."""

from datetime import datetime
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.receive import intake
from hfrl_lib.course.receive.attempts import Candidate
from hfrl_lib.course.report import tables
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.run.runs import Runner
from hfrl_lib.course.store import history, upgrade
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.history import History

_WRITTEN_FOLDERS = ("attempts", "submitted", "autograded", "feedback", "grades")


def grade(
    folder: Path,
    assignment: str,
    submissions: Path | None = None,
    layout: str | None = None,
    rerun: bool = False,
) -> bool:
    """Add `submissions`, and update every grade. Returns whether its students raise no doubt."""
    course = Course.open(folder)
    current = Assignment(course, assignment)
    if submissions is not None:
        _require_apart(course, submissions)
    histories = _histories(current)
    if submissions is None:
        _require_some(histories, assignment)
        present = {one.who for one in histories}
    else:
        present = intake.receive(course, assignment, histories, submissions, layout)
    current.remember_handout()
    return _update(folder, Runner(current), histories, present, rerun)


def attempts(folder: Path, assignment: str, student: str, use: str | None, drop: bool) -> bool:
    """List a student's notebooks, or use one of them or the "latest", or drop the student."""
    current = Assignment(Course.open(folder), assignment)
    histories = _histories(current)
    theirs, runner = _find(student, histories, assignment), Runner(current)
    found = runner.candidates(theirs)
    if use is None and not drop:
        _list(theirs, found, runner.choice(theirs).taken)
        return True
    if use is not None:
        theirs.choice = None if use == "latest" else _numbered(theirs, found, int(use))
    theirs.dropped = drop
    theirs.save()
    return _update(folder, runner, histories, {theirs.who}, False)


def results(folder: Path, assignment: str) -> tuple[list[Result], dict[str, bytes]]:
    """Each student's result and feedback page, with the marks as they are now. Runs no notebook."""
    current = Assignment(Course.open(folder), assignment)
    histories = _histories(current)
    _require_some(histories, assignment)
    found = tables.results(Runner(current), histories)
    return found, {result.folder: tables.page(current, result) for result in found}


def _histories(current: Assignment) -> list[History]:
    upgrade.inherit(current.course, current.name)
    return history.of_class(current.course, current.name)


def _update(
    folder: Path, runner: Runner, histories: list[History], present: set[str], rerun: bool
) -> bool:
    active = [one for one in histories if not one.dropped]
    stale = runner.out_of_date(active, present if rerun else set())
    unchanged = [one for one in active if one.who in present and one not in stale]
    total = len(unchanged) + len(stale)
    print(f"Grading {total} submission(s) of {runner.name}: {len(stale)} to run.", flush=True)
    for one in histories:
        if one.dropped and one.who in present:
            print(f"{one.student.label}: dropped")
    finished = (one for group in (unchanged, runner.run_all(stale)) for one in group)
    doubtful = 0
    for done, one in enumerate(finished, start=1):
        result = tables.result(runner, one, active)
        doubtful += bool(result.doubts)
        print(f"[{done}/{total}] {result.summary()}", flush=True)
    table = tables.write(runner, histories).relative_to(runner.course.root)
    print(f"Wrote {folder / table}, and a page for each student in {folder / 'feedback'}.")
    if doubtful:
        print(
            f"{doubtful} of {total} could not be graded, or await your choice: the status column "
            f"says why. To see the notebooks: hfrl attempts {folder} {runner.name} STUDENT"
        )
    return not doubtful


def _require_some(histories: list[History], assignment: str) -> None:
    if not histories:
        raise CourseError(f"nothing has been handed in for {assignment}: grade a download first")


def _require_apart(course: Course, submissions: Path) -> None:
    """Originals are never changed, so they cannot be where grading writes."""
    given = submissions.resolve()
    for written in (course.root / name for name in _WRITTEN_FOLDERS):
        if given.is_relative_to(written) or written.is_relative_to(given):
            raise CourseError(f"grading writes to {written}: keep {submissions} apart from it")


def _find(student: str, histories: list[History], assignment: str) -> History:
    """By the table's name or the folder's, or else by any name or id that only one student has."""
    found = (
        [one for one in histories if student == one.student.label and not one.dropped]
        or [one for one in histories if student == one.who]
        or [
            one
            for one in histories
            for names in [{n.casefold() for s in one.senders for n in (s.label, s.name, s.id)}]
            if student and student.casefold() in names
        ]
    )
    if not found:
        raise CourseError(f"no student {student!r} has handed in {assignment}: see its table")
    if len(found) > 1:
        options = " or ".join(f"{one.who} for {one.student.label}" for one in found)
        raise CourseError(f"{student!r} fits {len(found)} students: say {options}")
    return found[0]


def _numbered(theirs: History, found: list[Candidate], number: int) -> tuple[int, str, int]:
    if not 1 <= number <= len(found):
        raise CourseError(f"{theirs.student.label} has {len(found)} notebook(s), and no {number}")
    one = found[number - 1]
    if one.fault:
        raise CourseError(f"notebook {number} cannot be graded: {one.fault}")
    index = next(i for i, attempt in enumerate(theirs.attempts) if attempt is one.attempt)
    return index, one.file.digest, len(theirs.attempts)


def _list(theirs: History, found: list[Candidate], taken: Candidate | None) -> None:
    print(f"{theirs.student.label}: {len(found)} notebook(s), earliest first")
    for number, one in enumerate(found, start=1):
        in_use = taken and taken.attempt is one.attempt and taken.file == one.file
        remarks = ["in use"] if in_use and not theirs.dropped else []
        remarks += (
            ["late"] * one.attempt.late + ["blank"] * one.blank + [one.fault] * bool(one.fault)
        )
        date = datetime.fromtimestamp(one.attempt.date)
        print(f"{number:3}  {date:%Y-%m-%d %H:%M}  {one.file.path}", *(f"[{r}]" for r in remarks))
        if one.file.digest:
            print(f"     kept as {theirs.path_of(one.file.digest)}")
    if theirs.dropped:
        print("Dropped. To bring the row back, say --use latest.")
