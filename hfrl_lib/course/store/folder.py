"""A course folder: nbgrader's usual layout, and the little that hfrl stores beside it."""

import hashlib
import json
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DatabaseError
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from hfrl_lib.course.errors import CourseError

FORMAT = 3  # of hfrl.json and `attempts`. Raise it when an older release would misread them.
SETTINGS, CONFIG = "hfrl.json", "nbgrader_config.py"


@dataclass(frozen=True)
class Course:
    """`released` has a digest of each file in `release` as hfrl wrote it, to notice edits by."""

    root: Path
    seed: int
    released: dict[str, str]
    # For each assignment, every wording of its cells that students may hold. See `texts_of`.
    texts: dict[str, dict[str, str]] = field(default_factory=dict)
    tables: dict[str, str] = field(default_factory=dict)  # a digest of each, as hfrl wrote it
    format: int = FORMAT

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The course that `hfrl assign` made in `folder`. To change it, see `opening`."""
        root = course_root(folder)
        if not (root / SETTINGS).is_file():
            raise CourseError(f"{folder} is not a course folder: make one with hfrl assign")
        try:
            settings = json.loads((root / SETTINGS).read_bytes())
            if settings["format"] > FORMAT:
                raise CourseError(
                    f"{folder} has course format {settings['format']}, and this release reads up "
                    f"to {FORMAT}: upgrade hfrl-lib"
                )
            records = (dict(settings.get(name, {})) for name in ("released", "texts", "tables"))
            released, texts, tables = records
            return cls(root, int(settings["seed"]), released, texts, tables, settings["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise CourseError(f"{root / SETTINGS} is damaged: {error!r}") from error

    def save(self) -> None:
        names = ("format", "seed", "released", "texts", "tables")
        write_json(self.root / SETTINGS, {name: getattr(self, name) for name in names})

    def remember_texts(self, assignment: str, texts: dict[str, str]) -> bool:
        """Returns whether any was new, so that the course needs saving."""
        known = self.texts.get(assignment, {})
        self.texts[assignment] = texts | known
        return self.texts[assignment] != known

    def assignments(self) -> list[str]:
        folders = sorted(self.root.glob("source/*"))
        return [folder.name for folder in folders if self.notebook("source", folder.name).is_file()]

    def notebook(self, step: str, assignment: str, student_id: str = ".") -> Path:
        """Where nbgrader keeps the notebook at `step`, such as "release" or "submitted"."""
        return self.root / step / student_id / assignment / f"{assignment}.ipynb"

    def config(self) -> Config:
        """The instructor's nbgrader settings, which the formgrader reads too."""
        try:
            config: Config = PyFileConfigLoader(CONFIG, path=str(self.root)).load_config()
        except Exception as error:  # the file is a program, and can fail in any way
            raise CourseError(f"cannot load {self.root / CONFIG}: {error!r}") from error
        config.CourseDirectory.root = str(self.root)
        # Workers take turns to write, and SQLite's five seconds are too few on a busy machine.
        database = f"sqlite:///{self.root / 'gradebook.db'}?timeout=300"
        config.CourseDirectory.setdefault("db_url", database)
        return config

    def gradebook(self) -> Gradebook:
        directory = CourseDirectory(config=self.config())
        try:
            return Gradebook(directory.db_url, directory.course_id)
        except DatabaseError as error:
            raise CourseError(f"cannot open the gradebook in {self.root}: {error.orig}") from error

    def attempts(self, assignment: str) -> Path:
        return self.root / "attempts" / assignment

    def data_files(self, assignment: str) -> dict[Path, bytes]:
        """What the instructor put beside the source notebook, by its path from there."""
        folder = self.root / "source" / assignment
        files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
        return {
            name: path.read_bytes()
            for name, path in files.items()
            if name.suffix != ".ipynb" and not any(p.startswith((".", "__")) for p in name.parts)
        }

    def put_aside(self, path: Path) -> Path:
        """Move one of the course's files to `replaced`, under a name that is free."""
        usual = self.root / "replaced" / path.relative_to(self.root)
        numbered = (usual.with_stem(f"{usual.stem}-{n}") for n in count(2))
        target = next(free for free in chain([usual], numbered) if not free.exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        return path.rename(target).relative_to(self.root)


def course_root(folder: Path) -> Path:
    root = folder.resolve()
    if special := re.search(r"[\[*?%]", str(root)):  # it goes unescaped into globs and a URL
        raise CourseError(f"nbgrader cannot use {root}: choose a path without {special[0]}")
    return root


def make_private(root: Path) -> None:
    """It holds solutions and grades. A folder with the setgid bit is meant for its group."""
    mode = stat.S_IMODE(root.stat().st_mode)
    with suppress(PermissionError):  # someone else in that group owns it
        root.chmod(mode & ~(stat.S_IRWXO if mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG))
    if not (root / ".gitignore").exists():
        write_whole(
            root / ".gitignore", b"# Solutions and students' work: keep them out of git.\n*\n"
        )


def student_id(student: str) -> str:
    """A name that is safe as a folder on any system, and that no two students share."""
    reserved = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", student)  # by Windows
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", student) and not reserved:
        return student
    words = "-".join(re.findall(r"\w+", student.lower()))[:40]
    return f"{words or 'student'}-{digest(student.encode())[:8]}"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that an interruption cannot leave half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=2).encode() + b"\n")
