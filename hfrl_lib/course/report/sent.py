"""What `hfrl export` has written, since that is all that it may replace."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.store.folder import digest, write_json, write_whole


@dataclass
class Sent:
    """An assignment's `exports.json`: a digest of each file, and the last score of each cell."""

    path: Path
    files: list[str] = field(default_factory=list)
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(path, **json.loads(path.read_bytes())) if path.exists() else cls(path)
        except (ValueError, TypeError) as error:
            raise CourseError(f"{path} is damaged: delete it, and export again") from error

    def require_free(self, out: Path, option: str) -> None:
        if out.exists() and digest(out.read_bytes()) not in self.files:
            raise CourseError(f"{option} would overwrite {out}: name a new file")

    def write(self, out: Path, content: bytes) -> None:
        """The record follows the file, since a score that never got out must not count as sent."""
        write_whole(out, content)
        self.files = list(dict.fromkeys([*self.files, digest(content)]))
        write_json(self.path, {"files": self.files, "cells": self.cells})

    def replaceable(self, cell: str, sheet: str) -> list[float]:
        """Our last score there. In the very sheet that we corrected, also the one that it held."""
        if (last := self.cells.get(cell)) is None:
            return []
        again = last["sheet"] == sheet and last["over"] is not None
        return [last["score"]] + [last["over"]] * again

    def note(self, cell: str, score: float, over: float | None, sheet: str) -> None:
        self.cells[cell] = {"score": score, "over": over, "sheet": sheet}
