"""One student's result, as the table and the feedback page both tell it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hfrl_lib.course.lms.download import printable
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.store.marks import Mark
from hfrl_lib.course.store.notebooks import problem_of


@dataclass(frozen=True)
class Result:
    """`points` has what each graded cell is worth. `marks` is empty if nothing was graded."""

    student: Student
    folder: str  # nbgrader's id for them, which names their folders in the course
    points: dict[str, float]
    marks: dict[str, Mark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()  # why there is no score, or why it may be of the wrong work
    cautions: tuple[str, ...] = ()  # why the score may be unfair, until the instructor accepts it
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # the latest attempt's paths in its download, if they are known

    @property
    def max_score(self) -> float:
        return sum(self.points.values())

    @property
    def score(self) -> float | None:
        """The points so far: an answer that awaits marks adds none."""
        return sum(mark.score or 0 for mark in self.marks.values()) if self.marks else None

    @property
    def problems(self) -> list[str]:
        return _problems(self.points)

    def problem_score(self, problem: str) -> float | None:
        scores = [mark.score for name, mark in self.marks.items() if problem_of(name) == problem]
        known = [score for score in scores if score is not None]
        return sum(known) if known and known == scores else None

    @property
    def final(self) -> bool:
        return self.status.partition(";")[0] == "graded"

    @property
    def status(self) -> str:
        doubts = "; ".join(self.doubts)
        if not self.marks:
            return "; ".join([f"not graded: {doubts}", *self.notes])
        outdated = _problems(name for name, mark in self.marks.items() if mark.outdated)
        waiting = _problems(n for n, m in self.marks.items() if m.score is None or m.outdated)
        parts = [f"awaiting a choice: {doubts}"] if doubts else []
        parts += [f"awaiting acceptance: {'; '.join(self.cautions)}"] if self.cautions else []
        parts += [f"awaiting marks: {', '.join(waiting)}"] if waiting else []
        parts += [f"changed since it was marked: {', '.join(outdated)}"] if outdated else []
        return "; ".join([*(parts or ["graded"]), *self.notes])

    def left_out(self, reason: str) -> str:
        """With the score only if it is final, since the instructor may copy it from here."""
        if self.final:
            return f"{self.student.label}, {self.score:g}/{self.max_score:g}: {reason}"
        return f"{self.student.label}: " + "; ".join(filter(None, (self.status, reason)))

    def summary(self) -> str:
        score = "" if self.score is None else f"{self.score:g}/{self.max_score:g}, "
        return f"{self.student.label}: {score}{self.status}"


def _problems(cell_names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(problem_of, cell_names)))


def list_of(title: str, lines: list[str]) -> None:
    if lines:
        print(f"{title} ({len(lines)}):", *map(printable, lines), sep="\n  ")
