"""A copy of the gradebook from before each change, and the way back to one.

`backups/N` holds the gradebook, and what says which work its points and marks were for.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.store import marks
from hfrl_lib.course.store.folder import Course, digest, write_json
from hfrl_lib.course.store.history import History
from hfrl_lib.course.store.run_record import Run

GRADEBOOK, ABOUT = "gradebook.db", "about.json"


def listed(course: Course) -> dict[int, dict[str, Any]]:
    """What is known of each backup, earliest first."""
    found = course.root.glob(f"backups/[0-9]*/{ABOUT}")
    return dict(sorted((int(path.parent.name), json.loads(path.read_bytes())) for path in found))


def take(course: Course, command: str) -> None:
    """Unless the latest backup has this very gradebook."""
    if not (gradebook := course.root / GRADEBOOK).exists():
        return
    earlier, content = listed(course), digest(gradebook.read_bytes())
    if earlier and earlier[max(earlier)]["content"] == content:
        return
    folder = course.root / "backups" / str(max(earlier, default=0) + 1)
    folder.mkdir(parents=True, exist_ok=True)
    _copy(gradebook, folder / GRADEBOOK)
    runs = {_key(path): json.loads(path.read_bytes()) for path in _records(course)}
    when = f"{datetime.now():%Y-%m-%d %H:%M}"
    write_json(folder / ABOUT, {"when": when, "before": command, "content": content, "runs": runs})


def restore(course: Course, number: int) -> None:
    """Work that has changed since the backup must run again, and its marks be looked at again."""
    if (about := listed(course).get(number)) is None:
        raise CourseError(f"there is no backup {number}: to list them, leave the number out")
    try:
        take(course, "restore")
    except CourseError:  # it is damaged, which is a good reason to restore
        course.put_aside(course.root / GRADEBOOK)
    histories = {_key(path): History(path.parent) for path in _records(course)}
    before = {key: Run.load(history) for key, history in histories.items()}
    for key, history in histories.items():  # so that an interruption leaves no wrong score
        replace(before[key], notebook="").save(history)
    _copy(course.root / "backups" / str(number) / GRADEBOOK, course.root / GRADEBOOK)
    for key, history in histories.items():
        assignment, now = history.folder.parent.name, before[key]
        then = asdict(Run()) | about["runs"].get(key, {})
        marked_on = then["marked_on"]
        if then["notebook"] != now.notebook:
            marked_on = dict.fromkeys(marks.of_marker(course, assignment, history.who), "")
            marks.ask_again(course, assignment, history.who, marked_on)
        same = all(then[name] == getattr(now, name) for name in ("tests", "machine", "notebook"))
        replace(now, notebook=now.notebook * same, marked_on=marked_on).save(history)


def _records(course: Course) -> list[Path]:
    return sorted(course.root.glob("attempts/*/*/run.json"))


def _key(record: Path) -> str:
    return "/".join(record.parts[-3:-1])


def _copy(source: Path, target: Path) -> None:
    """By SQLite's own means, which are safe while the formgrader has the gradebook open."""
    try:
        with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
            one.backup(other)
    except sqlite3.DatabaseError as error:
        raise CourseError(f"cannot open the gradebook {source}: {error}") from error
