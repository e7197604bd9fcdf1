"""Every attempt that a student has made at one assignment, as the course folder keeps them.

`attempts/ps1/STUDENT` holds `history.json`, and each notebook as it came, named by its digest.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.store.folder import Course, digest, write_json, write_whole

DATE_STEP = 2  # seconds: a zip keeps no finer time


@dataclass(frozen=True)
class File:
    """A notebook has a `digest`, or a `fault` if it could not be read. Other files have neither."""

    path: str
    digest: str = ""
    fault: str = ""

    @property
    def is_notebook(self) -> bool:
        return bool(self.digest or self.fault)


@dataclass
class Attempt:
    """The files that a student handed in together."""

    senders: list[Student]  # each name that it has come under, the newest last
    files: list[File]
    date: int  # the LMS's time if it gave one, or else the earliest date that the files have had
    last_date: int  # and the latest
    stamp: int | None = None  # the LMS's order: its time, or Canvas's number for the last file
    late: bool = False
    plain_name: str = ""  # the student, if the files' names are not read as an LMS's
    inherited: list[str] | None = None  # see format_1.py

    @property
    def notebooks(self) -> list[File]:
        return [file for file in self.files if file.is_notebook]

    @property
    def contents(self) -> set[str]:
        """What it is known by. The rest of a path may hold a name that changes."""
        return {f.digest or f.path.rpartition("/")[2] for f in self.notebooks or self.files}


@dataclass
class History:
    """`attempts` is in the order of arrival."""

    folder: Path
    attempts: list[Attempt] = field(default_factory=list)
    dropped: bool = False
    # The instructor's choice: which attempt, which of its notebooks, and of how many attempts.
    choice: tuple[int, str, int] | None = None
    accepted: list[str] = field(default_factory=list)  # each caution, after its work's digest

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            attempts = [Attempt(**attempt) for attempt in stored["attempts"]]
            for attempt, fields in zip(attempts, stored["attempts"], strict=True):
                attempt.senders = [Student(**student) for student in fields["senders"]]
                attempt.files = [File(**file) for file in fields["files"]]
            choice = stored["choice"] and tuple(stored["choice"])
            return cls(path.parent, attempts, stored["dropped"], choice, stored.get("accepted", []))
        except (ValueError, KeyError, TypeError) as error:
            raise CourseError(f"{path} is damaged: restore it from a copy") from error

    def save(self) -> None:
        fields = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_json(self.folder / "history.json", fields)

    @property
    def who(self) -> str:
        """nbgrader's id for the student. It comes from their first name here, and never changes."""
        return self.folder.name

    @property
    def senders(self) -> list[Student]:
        return [student for attempt in self.in_order() for student in attempt.senders]

    @property
    def student(self) -> Student:
        """As their latest attempt from an LMS names them. A name once revealed is kept."""
        return max(reversed(self.senders), key=lambda s: (bool(s.lms), not s.is_anonymous))

    def in_order(self) -> list[Attempt]:
        """Earliest first: by the LMS's word, failing that by date, and failing that by arrival."""
        by_date = sorted(self.attempts, key=lambda attempt: attempt.date // DATE_STEP)
        stamped = iter(sorted((a for a in by_date if a.stamp), key=lambda a: a.stamp or 0))
        return [next(stamped) if attempt.stamp else attempt for attempt in by_date]

    def keep(self, content: bytes) -> None:
        if not (path := self.path_of(name_for(content))).exists():
            write_whole(path, content)

    def path_of(self, notebook_digest: str) -> Path:
        return self.folder / f"{notebook_digest}.ipynb"


def name_for(content: bytes) -> str:
    return digest(content)[:16]


def of_class(course: Course, assignment: str) -> list[History]:
    paths = sorted(course.attempts(assignment).glob("*/history.json"))
    return [History.load(path) for path in paths]
