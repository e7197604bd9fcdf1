"""Whose each file of a download is, from the way that the LMS or the instructor named it."""

import re
from collections import defaultdict

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import SYSTEMS
from hfrl_lib.course.lms.base import Sender, Senders
from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.students import Student

# What a student calls the file, such as "ps1 (1).ipynb", which says nothing of who they are.
_HANDOUT = re.compile(r"ps\d+([ _-]*(\(\d+\)|\d|copy ?\d*|checkpoint))*\..+", re.I)
_EXTENSION = re.compile(r"( ?\(\d+\))?(-checkpoint)?(\.ipynb)?\.\w+$", re.I)
_WORK = re.compile(r".*\.(ipynb(\.\w+)?|zip)", re.I)


def by_sender(
    entries: list[Entry], assignment: str, layout: str | None, known: list[Student]
) -> dict[Sender, list[Entry]]:
    """Group a download's files and folders into attempts. `known` handed something in before."""
    entries = _unwrapped(entries, assignment, layout, {student.label for student in known})
    senders = _from_an_lms(entries, assignment, layout, known)
    _require_one_name_each(senders)
    attempts = defaultdict(list)
    for entry in entries:
        plain = Sender(Student(plain_name(entry, assignment)))
        for sender in senders.get(entry.parts[0], [plain]):
            attempts[sender].append(entry)
    return dict(attempts)


def plain_name(entry: Entry, assignment: str) -> str:
    """The student, if no LMS named this: its top folder, or its name without the assignment's."""
    top, label = entry.parts[0], re.escape(assignment)
    if not entry.is_loose_file or is_nameless(entry):
        return top
    return re.sub(rf"^{label}[ _-]+|[ _-]+{label}$", "", _EXTENSION.sub("", top), flags=re.I) or top


def is_nameless(entry: Entry) -> bool:
    return entry.is_loose_file and _HANDOUT.fullmatch(entry.parts[0]) is not None


def _from_an_lms(
    entries: list[Entry], assignment: str, layout: str | None, known: list[Student]
) -> Senders:
    if layout in SYSTEMS:
        lms_students = [student for student in known if student.lms]
        if senders := SYSTEMS[layout].senders(entries, assignment, lms_students):
            return senders
        raise CourseError(f"nothing in the download is named as {layout} names it")
    if layout:
        return {}
    senders = {}
    for lms in SYSTEMS.values():
        left = [entry for entry in entries if entry.parts[0] not in senders]
        found = lms.senders(left, assignment, known)
        lms.require_likely([entry.parts[0] for entry in left], found)
        senders |= found
    return senders


def _require_one_name_each(senders: Senders) -> None:
    """A row goes by the LMS's id, and one download gives one person the same name throughout."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for path, student in ((path, x.student) for path, own in senders.items() for x in own):
        name, other = first.setdefault((student.lms, student.id), (student.name, path))
        if student.id and name != student.name:
            raise CourseError(
                f"{other} and {path} have the same id and different names, so they may be two "
                f"people's. If they are one person's, grade them one after the other. Otherwise "
                f"say --layout files or --layout folders"
            )


def _unwrapped(
    entries: list[Entry], assignment: str, layout: str | None, labels: set[str]
) -> list[Entry]:
    """Step into a lone folder, unless it is a lone student's."""
    while len({entry.parts[0] for entry in entries}) == 1:
        folder = entries[0].parts[0]
        inner = [entry.within(entry.parts[1:]) for entry in entries if entry.parts[1:]]
        if not inner or not _is_wrapper(folder, inner, assignment, layout, labels):
            break
        entries = inner
    return entries


def _is_wrapper(
    folder: str, inner: list[Entry], assignment: str, layout: str | None, labels: set[str]
) -> bool:
    names = {entry.parts[0] for entry in inner}
    work = [entry for entry in inner if entry.opener and _WORK.fullmatch(entry.parts[-1])]
    loose = [entry for entry in work if entry.is_loose_file]
    if layout == "folders":
        return not loose and len({entry.parts[0] for entry in work}) > 1
    if any(lms.folder_name and lms.made(folder) for lms in SYSTEMS.values()):
        return False
    if layout or folder.lower() == assignment.lower():
        return True
    if any(lms.made(name) for lms in SYSTEMS.values() for name in names):
        return True
    if folder in labels or any(map(is_nameless, inner)):
        return False
    if names == {assignment}:  # nbgrader's own layout is student/ps1/ps1.ipynb
        return not any(len(e.parts) == 2 and _HANDOUT.fullmatch(e.parts[1]) for e in inner)
    if len(work) > 1 or any(plain_name(entry, assignment) in labels for entry in work):
        return True
    nested = [entry for entry in inner if entry.opener and not entry.is_loose_file]
    if loose and nested:  # one notebook, beside its figures
        return False
    if len(names) == 1 and not inner[0].is_loose_file:
        return True
    example = (work or [entry for entry in inner if entry.opener] or inner)[0]
    raise CourseError(
        f"cannot tell whether {folder}/{example} is from {folder} or from "
        f"{plain_name(example, assignment)}: say --layout folders for the first, or --layout files "
        f"for the second"
    )
