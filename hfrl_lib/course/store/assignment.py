"""An assignment as it stands now: its handout, its points, and what a run of it depends on."""

import json
import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import packages_distributions, version

from nbgrader.utils import is_grade, is_locked

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.folder import CONFIG, Course, digest
from hfrl_lib.course.store.notebooks import Handout, is_code, named_cells, read_notebook, texts_of


class Assignment:
    """Refuses to open unless the tests on record are those of the source."""

    def __init__(self, course: Course, name: str) -> None:
        if name not in course.assignments():
            known = ", ".join(course.assignments())
            raise CourseError(f"the course has no assignment {name!r}, only {known}")
        self.course, self.name = course, name
        source = named_cells(read_notebook(course.notebook("source", name)))
        release = course.notebook("release", name)
        texts, points = marks.on_record(course, name)
        if (
            not release.exists()
            or texts.keys() != source.keys()
            or any(is_locked(cell) and cell.source != texts[key] for key, cell in source.items())
            or points
            != {key: c.metadata.nbgrader.points for key, c in source.items() if is_grade(c)}
        ):
            raise CourseError(f"{name} has changed since it was released: run hfrl assign first")
        if named_cells(read_notebook(release)).keys() != source.keys():
            raise CourseError(
                f"{release} has other cells than its source: rename it, run hfrl assign"
            )
        self.points = {key: points[key] for key in source if key in points}  # in the reader's order
        data = {str(path): digest(content) for path, content in course.data_files(name).items()}
        self.tests = _digest([texts, points, data])
        self._imported = imported_by("\n".join(c.source for c in source.values() if is_code(c)))

    def handouts(self) -> list[Handout]:
        """This assignment's student notebook, and then the others'."""
        names = sorted(self.course.assignments(), key=lambda name: name != self.name)
        paths = [self.course.notebook("release", name) for name in names]
        return [Handout(p, self.course.texts.get(p.stem, {})) for p in paths if p.exists()]

    def remember_handout(self) -> None:
        """Note its wording, since the instructor may have edited it and may do so again."""
        release = read_notebook(self.course.notebook("release", self.name))
        if self.course.remember_texts(self.name, texts_of(release)):
            self.course.save()

    def machine(self, code: str) -> str:
        """A digest of the settings, and of the packages that the tests or `code` import.

        So a mended time limit changes it, and so does installing a module that was missing.
        """
        versions = {name: _versions(name) for name in self._imported | imported_by(code)}
        return _digest([sys.version, versions, digest((self.course.root / CONFIG).read_bytes())])


def imported_by(code: str) -> set[str]:
    """Whatever might be a top-level module in an import, even in a cell that does not parse."""
    lists = re.findall(r"\b(?:import|from) +([\w., ]+)", code)
    return {name for names in lists for name in re.findall(r"(?<![\w.])\w+", names)}


@cache
def _owners() -> Mapping[str, list[str]]:
    return packages_distributions()


def _versions(module: str) -> list[str]:
    return sorted(map(version, _owners().get(module, [])))


def _digest(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True).encode())[:16]
