"""How long `hfrl grade` takes on thirty generated submissions of each problem set.

`make bench` times the first set, and `python -m tests.benchmarks.grading` all four.
"""

import csv
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from hfrl_lib.course.receive import samples
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.notebooks import named_cells

STUDENTS = 30
_HFRL = [sys.executable, "-c", "from hfrl_lib.course.cli import main; raise SystemExit(main())"]


def measure(names: list[str] | None = None) -> list[tuple[str, str]]:
    """One row for each problem set, timed from the start of the command to its exit."""
    with TemporaryDirectory() as folder:
        root = Path(folder) / "course"
        subprocess.run([*_HFRL, "assign", root, "--seed", "0"], check=True, capture_output=True)
        course = Course.open(root)
        what = f"{STUDENTS} submissions (one with an endless loop)"
        rows = []
        for name in names or course.assignments():
            _write_download(course, name, download := root.parent / f"{name}.zip")
            first, again = (_seconds(course, name, download) for _ in range(2))
            rows.append((f"`hfrl grade` {name}, {what}", f"{first:.0f} s, and {again:.0f} s again"))
        return rows


def _seconds(course: Course, name: str, download: Path) -> float:
    started = time.perf_counter()
    subprocess.run([*_HFRL, "grade", course.root, name, download], capture_output=True)
    seconds = time.perf_counter() - started
    with (course.root / "grades" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        statuses = [row["status"] for row in csv.DictReader(file)]
    slow = sum("ran out of time" in status for status in statuses)
    if (len(statuses), slow) != (STUDENTS, 1):
        raise RuntimeError(f"{name} was not graded as expected: {statuses}")
    return seconds


def _write_download(course: Course, name: str, path: Path) -> None:
    """Complete answers, which run every cell. In the middle one, the first function never ends."""
    complete, looping = samples.answered(course, name), samples.answered(course, name)
    first = next(cell for key, cell in named_cells(looping).items() if key.endswith("-code"))
    first.source = f"{first.source.splitlines()[0]}\n    while True:\n        pass"
    with zipfile.ZipFile(path, "w") as archive:
        for i in range(STUDENTS):
            notebook = looping if i == STUDENTS // 2 else complete
            archive.writestr(f"generated-{i:02}_{i}_{i}_{name}.ipynb", nbformat.writes(notebook))


if __name__ == "__main__":
    for what, figure in measure():
        print(f"{what}: {figure}")
