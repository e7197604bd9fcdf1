"""Canvas. A file is named `leeann_[LATE_]USER_FILE_original`, where USER and FILE are numbers."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.base import Lms, Sender, Senders
from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.roster import Column, Match, Person, Roster, folded, only, same_name
from hfrl_lib.course.lms.students import Student

_REST = r"_((?P<file>\d+)_(?P<original>.+)|(text|link)\.html)"
_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<id>(?P<name>anon_\w{5}))" + _REST)
_QUIZ = re.compile(r"(?P<name>.*?)(?P<id>\d+)(?P<late>)_question_\d+" + _REST)
_USUAL = re.compile(r"(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d+)" + _REST, re.I)
# Three numbers in a row: either the first ends a group's name, or the last begins the original.
_NUMBERED = re.compile(
    r"(?P<name>(?P<stem>.+?)(_\d\d?)*_(?P<number>\d+))(?P<late>)_(?P<id>\d{3,})(?=_\d{3}|_\w+\.html$)"
    + _REST
)
_GROUP_WORD = re.compile(r"(team|group|groupe|gruppe|grupo|gruppo|equipo|pair)s?$", re.I)


class _Name(NamedTuple):
    student: Student
    late: bool
    file: int | None  # Canvas numbers the files in the order of their upload
    original: str | None


def _read(name: str, group_stems: Container[str] = ()) -> _Name | None:
    """`group_stems` are known to begin the names of groups, as "rockets" does rockets_101."""
    usual = _USUAL.fullmatch(name)
    if either := _as_a_group(name):
        number, stem = either["number"], either["stem"]
        if len(number) <= 2 or stem in group_stems or _GROUP_WORD.search(stem):
            usual = either
    quiz = _QUIZ.fullmatch(name)
    if quiz and usual and quiz.end("id") > usual.end("id"):  # "question" is in the original's name
        quiz = None
    match = _ANONYMOUS.fullmatch(name) or quiz or usual
    if match is None:
        return None
    file = int(match["file"]) if match["file"] else None
    student = Student(match["name"], "canvas", match["id"])
    return _Name(student, bool(match["late"]), file, match["original"])


def _as_a_group(name: str) -> re.Match[str] | None:
    """The other way to read a name, if it has one."""
    usual, other = _USUAL.fullmatch(name), _NUMBERED.fullmatch(name)
    fits = usual and other and not usual["late"] and usual["name"] == other["stem"]
    return other if fits and other and len(other["number"]) <= len(other["id"]) else None


def _group_stems(names: list[str], known: list[Student]) -> set[str]:
    """Those that come with several numbers, and never as a plain student's name."""
    numbers, plain = defaultdict(set), {student.name for student in known}
    for name in names:
        if other := _as_a_group(name):
            numbers[other["stem"]].add(other["number"])
        elif read := _read(name):
            plain.add(read.student.name)
    groups = {match[1] for name in plain if (match := re.fullmatch(r"(.+)_\d+", name))}
    return groups | {stem for stem in numbers.keys() - plain if len(numbers[stem]) > 1}


class Canvas(Lms):
    name = "canvas"
    sheet_to_export = "Canvas's gradebook (with Student and ID)"
    score_heading = r"(?P<title>.*?) ?\(\d+\)"  # its totals have no number
    how_to_upload = (
        "In Canvas, use Re-Upload Submissions. It gives each page the name of the student's own "
        "file, so tell them to rename it to end in .html."
    )

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        # Once the instructor has said that cs_101_20231234 is a student, so is cs_101_20235678.
        plain = [student.name for student in known if not student.lms]
        names = [entry.parts[0] for entry in entries if entry.is_loose_file]
        stems = _group_stems(names, [student for student in known if student.lms == self.name])
        return {
            name: [Sender(read.student, late=read.late)]
            for name in names
            if (read := _read(name, stems))
            and not any(x.startswith(f"{read.student.name}_{read.student.id}_") for x in plain)
        }

    def made(self, name: str) -> bool:
        return _read(name) is not None

    def require_likely(self, names: list[str], found: Senders) -> None:
        """cs_101_20231234_ps1.ipynb fits the pattern, but Canvas repeats no name in an attempt."""
        by_sender = defaultdict(list)
        for name, (sender,) in found.items():
            by_sender[sender].append(name)

        def repeats(sender: Sender, own: list[str]) -> bool:
            reads = [_read(name, _stem_of(sender.student)) for name in own]
            usual = [read.original for read in reads if read and read.student == sender.student]
            return len(set(usual)) < len(usual) and not any(map(_QUIZ.fullmatch, own))

        twice = [own for sender, own in by_sender.items() if repeats(sender, own)]
        if twice and len(twice) == len({sender.student.id for sender in by_sender}):
            raise CourseError(
                f"cannot tell whether {twice[0][0]} and {twice[0][-1]} are from one student or "
                f"two: say --layout canvas for one, or --layout files for two"
            )

    def place_in_order(self, sender: Sender, uploads: list[Entry]) -> int | None:
        reads = (_read(str(entry), _stem_of(sender.student)) for entry in uploads)
        return max((read.file for read in reads if read and read.file), default=None)

    def recognises(self, roster: Roster, sent_work: bool) -> bool:
        return "id" in roster.headings and bool(roster.headings & {"student", "lastname"})

    def maximum(self, roster: Roster, column: Column) -> str:
        rows = (row for row in roster.body if "points possible" in map(folded, row.texts))
        return next((row[column.index] for row in rows), "")

    def people(self, roster: Roster) -> list[Person]:
        """A program that reads the ids as numbers saves 1234 as 1234.0."""
        return [replace(x, id=x.id.removesuffix(".0")) for x in roster.people(roster.index("id"))]

    def rows_of(self, student: Student, files: tuple[str, ...], people: list[Person]) -> Match:
        if student.is_anonymous:
            why = "Canvas's sheet does not say whose anonymous work is"
            return Match([], f"{why}: enter the score in SpeedGrader")
        found = only([x for x in people if x.id == student.id], f"the ID {student.id}")
        if found.doubt or same_name(student.name, found.people[0].name):
            return found
        # Canvas gives a group's work one member's id, so only its name gives it away.
        for name in files:
            other = _as_a_group(name)
            if _QUIZ.fullmatch(name) or (other and other["name"] != student.name):
                why = f"{name} may not be from {found.people[0].label}"
                return Match([], f"{why}: enter the score by hand")
        return replace(found, may_be_a_group=True)

    def name_in_zip(self, student: Student, files: tuple[str, ...], page: str) -> str | None:
        uploads = [path.partition("/")[0] for path in files]
        for name in sorted(uploads, key=lambda name: ".ipynb" not in name):
            if ids := re.search(rf"(^|_){student.id}_\d+_", name):  # a quiz's files have none
                # It takes the first two numbers for the ids, so a group's name must hold none.
                letters = "".join(filter(str.isalpha, student.name)) or "student"
                return f"{letters}_" * (not student.is_anonymous) + f"{ids[0].lstrip('_')}{page}"
        return None


def _stem_of(student: Student) -> set[str]:
    """What makes `_read` take a name as it was taken for this student."""
    stem = re.sub(r"(_\d+)+$", "", student.name)
    return {stem} - {student.name}
