"""What a student's automatic points are the points of."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.store.folder import write_json
from hfrl_lib.course.store.history import History


@dataclass
class Run:
    """A student's `run.json`. The gradebook's points count only while it says what they are of."""

    tests: str = ""  # see Assignment.tests
    machine: str = ""  # see Assignment.machine
    notebook: str = ""  # a digest of the one that last ran to its end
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
