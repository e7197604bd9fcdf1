"""Add a download to the students' histories. Adding it twice, or out of turn, does no harm."""

import re
from pathlib import Path

from hfrl_lib.course.errors import CourseError, Ungradable
from hfrl_lib.course.lms import SYSTEMS, download
from hfrl_lib.course.lms.base import Sender
from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.receive import layouts, rehearsal
from hfrl_lib.course.store import format_1
from hfrl_lib.course.store.folder import Course, student_id
from hfrl_lib.course.store.history import Attempt, File, History, name_for

MAX_NOTEBOOK_BYTES = 25 * download.MB
MAX_OTHER_FILES = 20  # whose names are kept

_NOTEBOOK = re.compile(r".*\.ipynb(\.txt|\.json)?", re.I)  # some browsers add an extension


def receive(
    course: Course, assignment: str, histories: list[History], source: Path, layout: str | None
) -> set[str]:
    """Store what is new in `source`, extend `histories`, and return who was in it."""
    known = [student for history in histories for student in history.senders]
    present = set()
    with download.opened(source) as entries:
        delivered = layouts.by_sender(entries, assignment, layout, known)
        if not delivered:
            raise CourseError(f"{source} holds no submissions")
        if rehearsal.make_way(course, [sender.student for sender in delivered]):
            histories.clear()
        for sender, theirs in delivered.items():
            attempt, notebooks = _read(sender, theirs, assignment)
            history = _history_for(attempt, histories, course.attempts(assignment))
            for content in notebooks:
                history.keep(content)
            _add(history, attempt)
            history.save()
            present.add(history.who)
    return present


def is_from(attempt: Attempt, history: History) -> bool:
    """Whether the sender of `attempt` is the student of `history`."""
    unnamed = not history.student.lms and attempt.plain_name == history.student.name
    return unnamed or any(
        _same(new, old, earlier, attempt)
        for new in attempt.senders
        for earlier in history.attempts
        for old in earlier.senders
    )


def _same(new: Student, old: Student, earlier: Attempt, attempt: Attempt) -> bool:
    if new.label == old.label or format_1.is_from(new, earlier):
        return True
    if not new.id or new.lms != old.lms:
        return False
    if new.lms == "blackboard" and new.alias == old.alias:
        return True
    # One Canvas file may come under a code and then a name, or under two members of a group.
    one_file = attempt.stamp == earlier.stamp and attempt.contents == earlier.contents
    alike = new.name == old.name or new.is_anonymous != old.is_anonymous
    return new.id == old.id or (new.lms == "canvas" and one_file and alike)


def _history_for(attempt: Attempt, histories: list[History], root: Path) -> History:
    label = attempt.senders[0].label
    theirs = [history for history in histories if is_from(attempt, history)]
    if theirs:
        return min(theirs, key=lambda history: (history.dropped, history.student.label != label))
    histories.append(History(root / student_id(label)))
    return histories[-1]


def _add(history: History, new: Attempt) -> None:
    same = (
        old for old in history.attempts if (old.stamp, old.contents) == (new.stamp, new.contents)
    )
    old = next((attempt for attempt in same if not format_1.is_inherited(attempt)), None)
    if old is None:
        new.date = format_1.date_of(new, history)
        history.attempts.append(new)
        return
    # Copying a download gives its files a later date, so the earliest is the one to trust.
    old.date, old.last_date = min(old.date, new.date), max(old.last_date, new.date)
    old.late |= new.late
    if new.senders[0] not in old.senders:
        old.senders, old.files = old.senders + new.senders, new.files


def _read(sender: Sender, entries: list[Entry], assignment: str) -> tuple[Attempt, list[bytes]]:
    uploads = [entry for entry in entries if entry.opener]
    read = [pair for upload in uploads for pair in _notebooks_in(upload)]
    others = [File(str(entry)) for entry in uploads if not _NOTEBOOK.fullmatch(entry.parts[-1])]
    files = [file for file, _ in read] + others[:MAX_OTHER_FILES]
    date = sender.time or max(entry.date for entry in uploads or entries)
    lms = SYSTEMS.get(sender.student.lms)
    stamp = lms.place_in_order(sender, uploads) if lms else None
    plain_name = layouts.plain_name(entries[0], assignment)
    attempt = Attempt([sender.student], files, date, date, stamp, sender.late, plain_name)
    return attempt, [content for file, content in read if file.digest]


def _notebooks_in(upload: Entry) -> list[tuple[File, bytes]]:
    try:
        if layouts.is_nameless(upload):
            raise Ungradable(
                "the file's name does not say whose it is: rename it after the student"
            )
        found = download.inside(upload) if upload.parts[-1].lower().endswith(".zip") else [upload]
    except Ungradable as error:
        return [(File(str(upload), fault=str(error)), b"")]
    return [_notebook(entry) for entry in found if _NOTEBOOK.fullmatch(entry.parts[-1])]


def _notebook(entry: Entry) -> tuple[File, bytes]:
    try:
        content = entry.read(MAX_NOTEBOOK_BYTES)
    except Ungradable as error:
        return File(str(entry), fault=str(error)), b""
    return File(str(entry), name_for(content)), content
