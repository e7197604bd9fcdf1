"""`hfrl assign`: make a course folder, or bring its student notebooks up to date."""

import json
import re
import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.receive import samples
from hfrl_lib.course.run import converters
from hfrl_lib.course.store import backups
from hfrl_lib.course.store.folder import (
    CONFIG,
    SETTINGS,
    Course,
    course_root,
    digest,
    make_private,
    write_whole,
)
from hfrl_lib.course.store.notebooks import read_notebook, texts_of
from hfrl_lib.course.store.opening import opened
from hfrl_lib.course.store.settings import NEW_CONFIG

_SEED_LINE = re.compile(r"^COURSE_SEED = \d+$", re.MULTILINE)


def assign(folder: Path, masters: list[Path], seed: int | None) -> None:
    """Add what the course lacks, and release every notebook in its `source`."""
    _create_if_missing(folder, seed)
    with opened(folder) as course:
        if seed not in (None, course.seed):
            raise CourseError(
                f"{folder} was made with seed {course.seed}, and another would change its tests. "
                f"Leave out --seed, or use a new folder."
            )
        backups.take(course, "assign")
        _assign(course, folder, masters)


def _assign(course: Course, folder: Path, masters: list[Path]) -> None:
    print(f"Course folder {folder}, with seed {course.seed}.")
    if not (course.root / CONFIG).exists():
        write_whole(course.root / CONFIG, NEW_CONFIG.encode())
    for master in masters:
        if not (source := course.notebook("source", master.stem)).exists():
            write_whole(source, seeded(master, course.seed).encode())
    failures = []
    for assignment in course.assignments():
        try:
            print(f"  {assignment}: {_release(course, assignment)}")
        except CourseError as error:
            failures.append(str(error))
    if failures:
        raise CourseError("; ".join(failures))
    print(f"Hand out only what is in {folder / 'release'}: the rest holds the solutions.")


def seeded(master: Path, seed: int) -> str:
    """The text of `master`, with its hidden instances drawn from `seed`."""
    notebook = nbformat.read(master, as_version=4)
    for cell in notebook.cells:
        cell.source = _SEED_LINE.sub(f"COURSE_SEED = {seed}", cell.source)
    return f"{nbformat.writes(notebook)}\n"


def _create_if_missing(folder: Path, seed: int | None) -> None:
    root = course_root(folder)
    if (root / SETTINGS).exists():
        return
    if (root / CONFIG).exists() or (root / "gradebook.db").exists():
        raise CourseError(f"{folder} holds an nbgrader course that is not hfrl's: use a new folder")
    root.mkdir(parents=True, exist_ok=True)
    make_private(root)
    # The masters are public, so a default that anyone could guess would hide nothing.
    Course(root, secrets.randbelow(10**9) if seed is None else seed, {}).save()


def _release(course: Course, assignment: str) -> str:
    """Write the student notebook, unless the one in `release` has been edited. Says which."""
    release = course.notebook("release", assignment)
    shown = release.relative_to(course.root)
    with TemporaryDirectory() as staging:
        fresh = converters.generate(course, assignment, Path(staging))
        files = [path for path in fresh.parent.rglob("*") if path != fresh and path.is_file()]
        data = {path.relative_to(staging).as_posix(): path.read_bytes() for path in files}
        content, wording = fresh.read_bytes(), _wording(fresh)
        for path in filter(Path.exists, (release, fresh)):
            course.remember_texts(assignment, texts_of(read_notebook(path)))
    course.save()
    about_data = _release_data(course, assignment, data)
    existing = _wording(release) if release.exists() else None
    if existing not in (None, wording, course.released.get(assignment)):
        return "; ".join([_kept(shown), *about_data])
    write_whole(release, content)
    course.released[assignment] = wording
    course.save()
    samples.write_if_missing(course, assignment)
    return "; ".join(
        [f"{shown} is up to date" if existing == wording else f"wrote {shown}", *about_data]
    )


def _release_data(course: Course, assignment: str, data: dict[str, bytes]) -> list[str]:
    """Bring the files beside the student notebook into line with the source's. Says what it did."""
    said = []
    before = {name for name in course.released if name.startswith(f"{assignment}/")}
    for name in sorted(before | data.keys()):
        shown = Path("release", name)
        target, content = course.root / shown, data.get(name)
        existing = target.read_bytes() if target.exists() else None
        if existing not in (None, content) and digest(existing or b"") != course.released.get(name):
            if name in before:
                said.append(_kept(shown))
                continue
            said.append(f"moved the old {shown} to {course.put_aside(target)}")  # it is not ours
        if content is None:
            target.unlink(missing_ok=True)
            del course.released[name]
            said.append(f"removed {shown}")
        else:
            write_whole(target, content)
            course.released[name] = digest(content)
            said += [f"wrote {shown}"] * (existing != content)
        course.save()
    return said


def _kept(shown: Path) -> str:
    return f"kept {shown}, which you edited. For a fresh one, rename it and run this again"


def _wording(path: Path) -> str:
    """A digest of the cells alone, because JupyterLab rewrites a notebook that it only opens."""
    return digest(json.dumps([cell.source for cell in read_notebook(path).cells]).encode())
