"""Open a course for one command at a time, and bring an older folder up to today's format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from hfrl_lib.course.store import backups, format_1
from hfrl_lib.course.store.folder import CONFIG, FORMAT, Course, make_private, write_json
from hfrl_lib.course.store.settings import FOR_THE_FORMGRADER


@contextmanager
def opened(folder: Path) -> Iterator[Course]:
    """The lock ends with its process, however that ends."""
    lock = FileLock(Course.open(folder).root / ".hfrl.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another hfrl command to finish with {folder}.", flush=True)
        lock.acquire()
    try:
        yield _upgraded(Course.open(folder))
    finally:
        lock.release()


def _upgraded(course: Course) -> Course:
    """Each step may be repeated, so the new format is recorded last."""
    if course.format == FORMAT:
        return course
    backups.take(course, "upgrade")
    format_1.inherit(replace(course, format=2))  # which format 2 did for one assignment at a time
    for path in course.root.glob("attempts/*/*/run.json"):
        if "notes" in (run := json.loads(path.read_bytes())):  # now read from the run's notebook
            write_json(path, {key: value for key, value in run.items() if key != "notes"})
    config = course.root / CONFIG
    if config.exists() and FOR_THE_FORMGRADER not in config.read_text("utf-8", "replace"):
        with config.open("a", encoding="utf-8") as file:
            file.write(f"\n{FOR_THE_FORMGRADER}")
    make_private(course.root)
    (course := replace(course, format=FORMAT)).save()
    print(f"Upgraded the course to format {FORMAT}, and closed its folder to other accounts.")
    return course
