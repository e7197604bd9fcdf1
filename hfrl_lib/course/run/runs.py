"""Run the notebooks that need it, and remember what each student's points are the points of."""

import json
import re
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

import joblib
import nbformat
from nbformat import NotebookNode

from hfrl_lib.course.errors import CourseError, Ungradable
from hfrl_lib.course.lms.download import printable
from hfrl_lib.course.receive import attempts
from hfrl_lib.course.receive.attempts import Candidate, Choice
from hfrl_lib.course.run import converters
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import write_json, write_whole
from hfrl_lib.course.store.history import History, name_for
from hfrl_lib.course.store.notebooks import read_notebook

MAX_WORKERS = 8  # more would only queue for the gradebook


@dataclass
class Run:
    """A student's `run.json`. The gradebook's points count only while it says what they are of."""

    tests: str = ""  # see Assignment.tests
    machine: str = ""  # see Assignment.machine
    notebook: str = ""  # a digest of the one that last ran to its end
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # why a notebook could not be run
    # For each mark that is in question, a digest of the work that it was given for.
    marked_on: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, history: History) -> Self:
        if not (path := history.folder / "run.json").exists():
            return cls()
        try:
            return cls(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise CourseError(f"{path} is damaged: delete it, and grade again") from error

    def save(self, history: History) -> None:
        write_json(history.folder / "run.json", asdict(self))


class Runner:
    """Keeps the gradebook in step with the histories."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment, self.course, self.name = assignment, assignment.course, assignment.name
        self.handout, *self.others = assignment.handouts()

    def candidates(self, history: History) -> list[Candidate]:
        run = Run.load(history)
        failures = run.failures if run.tests == self.assignment.tests else {}
        return attempts.candidates(history, self.handout, self.others, failures)

    def choice(self, history: History) -> Choice:
        return attempts.choose(history, self.candidates(history))

    def has_run(self, history: History, taken: Candidate) -> bool:
        run = Run.load(history)
        return (
            (run.tests, run.notebook) == (self.assignment.tests, name_for(_content(taken)))
            and self.course.notebook("autograded", self.name, history.who).exists()
            and bool(marks.of_student(self.course, self.name, history.who, ())[0])
        )

    def out_of_date(self, histories: list[History], rerun: set[str]) -> list[History]:
        """Those who need a run: their work, the tests or the machine changed, or they are named."""
        now = self.assignment.tests, self.assignment.machine()
        for history in histories:
            run = Run.load(history)
            if (run.tests, run.machine) != now or history.who in rerun:
                self._keep_a_notebook_put_by_hand(history)
                Run(*now, marked_on=run.marked_on).save(history)
        return [history for history in histories if self._next(history)]

    def run_all(self, histories: list[History]) -> Iterator[History]:
        """Yield each student as they finish."""
        pending = {history.who: history for history in histories}
        workers = max(1, min(joblib.cpu_count(), MAX_WORKERS, len(pending)))
        with suppress(BrokenProcessPool):
            for who in self._in_workers(histories, workers):
                yield pending.pop(who)
        for history in pending.values():  # one of these killed its worker: try each alone
            while taken := self._next(history):
                try:
                    list(self._in_workers([history], workers))
                except BrokenProcessPool:
                    cause = "its grading process was killed, perhaps for memory"
                    self._fail(history, self._next(history) or taken, cause)
            yield history

    def _in_workers(self, histories: list[History], workers: int) -> Iterator[str]:
        """Processes and not threads, because nbgrader changes the working directory."""
        parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(self._settle)(history) for history in histories)

    def _next(self, history: History) -> Candidate | None:
        taken = self.choice(history).taken
        return taken if taken and not self.has_run(history, taken) else None

    def _settle(self, history: History) -> str:
        """If a notebook cannot be run, the choice falls to the attempt before it."""
        while taken := self._next(history):
            run = self._submit(history, taken)
            try:
                converters.autograde(self.course, self.name, history.who)
                executed = read_notebook(self.course.notebook("autograded", self.name, history.who))
            except (Ungradable, CourseError) as error:
                self._fail(history, taken, str(error))
                continue
            finally:  # nbgrader keeps a marker's points, but asks for all of them again
                marks.ask_again(self.course, self.name, history.who, run.marked_on)
            run.notebook, run.notes = name_for(_content(taken)), _mishaps(executed)
            run.save(history)
            if not self.has_run(history, taken):
                self._fail(history, taken, "nbgrader recorded no points for it")
        return history.who

    def _submit(self, history: History, taken: Candidate) -> Run:
        """Put the notebook where nbgrader looks, in steps that can be interrupted anywhere."""
        run, path = Run.load(history), self.course.notebook("submitted", self.name, history.who)
        before = read_notebook(path) if path.exists() else taken.notebook
        marked_on = {
            name: run.marked_on[name]
            if asked and name in run.marked_on
            else self.handout.basis(before, name)
            for name, asked in marks.of_marker(self.course, self.name, history.who).items()
        }
        changed = {
            name: basis
            for name, basis in marked_on.items()
            if basis != self.handout.basis(taken.notebook, name)
        }
        # Until the notebook is replaced, the marks in question over the old one stay so too.
        still = {n: b for n, b in marked_on.items() if b != self.handout.basis(before, n)}
        run.notebook, run.marked_on = "", still | changed
        run.save(history)
        marks.ask_again(self.course, self.name, history.who, run.marked_on)
        write_whole(path, _content(taken))
        run.marked_on = changed
        run.save(history)
        return run

    def _fail(self, history: History, taken: Candidate, cause: str) -> None:
        run = Run.load(history)
        run.notebook = ""
        run.failures[taken.file.digest] = printable(f"{cause}, in {taken.file.path}")
        run.save(history)

    def _keep_a_notebook_put_by_hand(self, history: History) -> None:
        """It may be the only copy."""
        path = self.course.notebook("submitted", self.name, history.who)
        if path.exists() and not (history.folder / "run.json").exists():
            path.replace(path.with_suffix(f".{name_for(path.read_bytes())[:8]}.original"))


def _content(taken: Candidate) -> bytes:
    return str(nbformat.writes(taken.notebook)).encode()


def _mishaps(executed: NotebookNode) -> list[str]:
    """Lost points that may be the fault of the grading machine, and not of the student."""
    slow, missing = [], []
    for cell in executed.cells:
        errors = {out.ename: out.evalue for out in cell.get("outputs", []) if "ename" in out}
        if "CellTimeoutError" in errors:
            slow.append(converters.cell_label(cell))
        missing += re.findall(r"named '(\w+)", errors.get("ModuleNotFoundError", ""))
    # The student sees these notes, so they quote the notebook and never what it raised.
    code = "\n".join(cell.source for cell in executed.cells)
    absent = sorted(set(re.findall(r"\b(?:import|from) (\w+)", code)).intersection(missing))
    notes = [f"ran out of time in {', '.join(slow)}"] if slow else []
    return notes + ([f"not installed where it was graded: {', '.join(absent)}"] if absent else [])
