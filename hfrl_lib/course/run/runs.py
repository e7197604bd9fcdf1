"""Run the notebooks that need it, and remember what each student's points are the points of."""

import json
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import nbformat

from hfrl_lib.course.errors import CourseError, OutOfTime, Ungradable
from hfrl_lib.course.lms.download import printable
from hfrl_lib.course.receive import attempts
from hfrl_lib.course.receive.attempts import Candidate, Choice
from hfrl_lib.course.run import converters, mishaps, sandbox
from hfrl_lib.course.run.mishaps import Mishaps
from hfrl_lib.course.run.steps import Sandboxed
from hfrl_lib.course.store import backups, marks
from hfrl_lib.course.store.assignment import Assignment
from hfrl_lib.course.store.folder import write_json, write_whole
from hfrl_lib.course.store.history import History, name_for
from hfrl_lib.course.store.notebooks import is_code, read_notebook
from hfrl_lib.course.store.run_record import Run

MAX_WORKERS = 8  # more would only queue for the gradebook


class Runner:
    """Keeps the gradebook in step with the histories."""

    def __init__(self, assignment: Assignment, sandboxed: bool = True) -> None:
        self.sandboxed = sandboxed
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

    def mishaps(self, history: History) -> Mishaps:
        executed = read_notebook(self.course.notebook("autograded", self.name, history.who))
        return mishaps.of(executed, self._model().get("fails", ()))

    def out_of_date(self, histories: list[History], rerun: set[str]) -> list[History]:
        """Those who need a run: their work, the tests or the machine changed, or they are named."""
        resets = {}
        for history in histories:
            cells = (x for one in self.candidates(history) for x in one.notebook.get("cells", ()))
            code = "\n".join(cell.source for cell in cells if is_code(cell))
            run, now = Run.load(history), (self.assignment.tests, self.assignment.machine(code))
            if (run.tests, run.machine) != now or history.who in rerun:
                resets[history.who] = Run(*now, marked_on=run.marked_on)
        stale = [x for x in histories if x.who in resets or self._next(x)]
        if self.sandboxed and any(one.work for x in stale for one in self.candidates(x)):
            with TemporaryDirectory() as empty:  # before any score is given up
                sandbox.require(Path(empty), self.course.root)
        backups.take(self.course, "grade")
        for history in (history for history in stale if history.who in resets):
            self._keep_a_notebook_put_by_hand(history)
            resets[history.who].save(history)
        return [history for history in stale if self._next(history)]

    def run_all(self, histories: list[History]) -> Iterator[History]:
        """Yield each student as they finish. Whoever ran out of time goes again last, alone."""
        if not histories:
            return
        self._try_the_model_answers()
        pending = {history.who: history for history in histories}
        workers = min(joblib.cpu_count(), MAX_WORKERS, len(pending))
        with suppress(BrokenProcessPool):  # then a worker was killed, perhaps for memory
            for who in self._in_workers(histories, workers):
                if not self._next(pending[who]):
                    yield pending.pop(who)
        for history in pending.values():
            print(f"Trying {history.student.label} again, with the machine to itself.", flush=True)
            self._settle(history, alone=True)
            yield history

    def _model(self) -> dict[str, Any]:
        """Which of the present tests the model answers fail, if they have been tried."""
        path = self.course.attempts(self.name) / "model.json"
        stored: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
        return stored if stored.get("tests") == self.assignment.tests else {}

    def _try_the_model_answers(self) -> None:
        """A test that they fail cannot be fair. It may also be one that needs a single process."""
        if self._model().get("fails") == []:
            return
        source = read_notebook(self.course.notebook("source", self.name))
        step = Sandboxed(config=self.course.config(), sandboxed=self.sandboxed)
        try:
            step.run(source, self.course, self.name)
        except Ungradable as error:
            raise CourseError(f"the model answers cannot be run: {error}") from error
        found = {"tests": self.assignment.tests, "fails": mishaps.failed_tests(source)}
        write_json(self.course.attempts(self.name) / "model.json", found)

    def _in_workers(self, histories: list[History], workers: int) -> Iterator[str]:
        """Processes and not threads, because nbgrader changes the working directory."""
        parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(self._settle)(history, False) for history in histories)

    def _next(self, history: History) -> Candidate | None:
        taken = self.choice(history).taken
        return taken if taken and not self.has_run(history, taken) else None

    def _settle(self, history: History, alone: bool) -> str:
        """If a notebook cannot be run, the choice falls to the attempt before it."""
        how = {"sandboxed": self.sandboxed, "alone": alone}
        while taken := self._next(history):
            run = self._submit(history, taken)
            try:
                converters.autograde(self.course, self.name, history.who, **how)
            except OutOfTime:
                break
            except Ungradable as error:
                self._fail(history, taken, str(error))
                continue
            finally:  # nbgrader keeps a marker's points, but asks for all of them again
                marks.ask_again(self.course, self.name, history.who, run.marked_on)
            run.notebook = name_for(_content(taken))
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
