"""What each LMS's grade sheet says: who is on each row, and which columns take a score."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.sheet import Row, Sheet

# A column that takes a score. Canvas's totals have no number, and Brightspace's have other words.
_SCORE_HEADINGS = {
    "canvas": r"(?P<title>.*?) ?\(\d+\)",
    "moodle": r"(?P<title>grade)",
    "brightspace": r"(?P<title>.*) points grade ?(<(?P<about>.*)>)?",
    "blackboard": r"(?P<title>.*?) ?(\[(?P<about>[^\[]*)\])? ?\|\d+",
}
_ID_HEADINGS = {"canvas": "id", "moodle": "identifier", "blackboard": "username"}
# What a student is also known by outside the LMS. Canvas's ID could equal another's student id.
_KEY_HEADINGS = (
    *("username", "email", "email address", "id number", "student id"),
    *("sis user id", "sis login id", "orgdefinedid"),
)
_PARTICIPANT = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    title: str  # the heading without what the LMS adds to it
    about: str  # the part that tells of its maximum, if any does


@dataclass(frozen=True, eq=False)
class Person:
    """A row's student. `id` is what the LMS's download calls them, and `keys` are `folded`."""

    row: Row
    name: str
    id: str
    keys: frozenset[str]
    spellings: frozenset[str]  # of the name, `folded`, as a Brightspace download may give it
    group: str

    @property
    def label(self) -> str:
        known_as = self.id or min(self.keys, default="")
        return f"{self.name} ({known_as})" if self.name and known_as else self.name or known_as


@dataclass(frozen=True)
class GradeSheet:
    """`translated` is a Moodle worksheet in another language, which is read by its layout."""

    sheet: Sheet
    lms: str
    header: Row
    translated: bool = False

    @property
    def body(self) -> list[Row]:
        below = (row for row in self.sheet.rows if row.line > self.header.line)
        return [row for row in below if any(row.texts) and row.texts != self.header.texts]

    def index(self, *headings: str) -> int | None:
        found = (i for i, text in enumerate(self.header.texts) if folded(text) in headings)
        return next(found, None)

    def columns(self) -> Iterator[Column]:
        for index, heading in enumerate(self.header.texts):
            match = re.fullmatch(_SCORE_HEADINGS[self.lms], " ".join(heading.split()), re.I)
            if match:
                yield Column(index, heading, match["title"], match.groupdict().get("about") or "")
            elif self.translated and index > 1:
                yield Column(index, heading, heading, "")

    def maximum(self, column: Column) -> str:
        """What the column is out of, as it is written. It is empty if the sheet does not say."""
        if self.lms == "canvas":
            rows = (row for row in self.body if "points possible" in map(folded, row.texts))
            return next((row[column.index] for row in rows), "")
        if self.lms == "moodle":
            index = column.index + 1 if self.translated else self.index("maximum grade", "scale")
            return next((row[index] for row in self.body if row[index]), "")
        if shown_as := re.search(r"(percentage|letter|incomplete|text)$", column.about, re.I):
            return column.about[shown_as.start() :]
        match = re.search(r":\D*(\d[\d.,]*)", column.about)
        return match[1] if match else ""

    def people(self) -> list[Person]:
        id_at = 0 if self.translated else self.index(_ID_HEADINGS.get(self.lms, "no id"))
        name_at = 1 if self.translated else self.index("student", "full name")
        first_at = self.index("first name", "firstname")
        last_at = self.index("last name", "lastname")
        username_at, group_at = self.index("username"), self.index("group")
        keys_at = [self.index(heading) for heading in _KEY_HEADINGS]
        people = []
        for row in self.body:
            first, last, username = row[first_at], row[last_at], row[username_at].lstrip("#")
            name = row[name_at] or ", ".join(filter(None, (last, first)))
            spellings = frozenset(
                map(folded, (name, f"{first} {last}", f"{username} {first} {last}"))
            )
            # Brightspace puts # before its keys, so that a spreadsheet keeps their zeros.
            keys = frozenset(folded(row[index].lstrip("#")) for index in keys_at) - {""}
            # A program that reads Canvas's ids as numbers saves 1234 as 1234.0.
            number = row[id_at].removesuffix(".0") if self.lms == "canvas" else row[id_at]
            is_student = any(participant(number)) if self.lms == "moodle" else number or keys
            if is_student:
                people.append(Person(row, name, number, keys, spellings, row[group_at]))
        return people


def read(path: Path, from_moodle: bool) -> GradeSheet:
    readings = Sheet.readings(path)
    found = [
        GradeSheet(sheet, lms, row)
        for sheet in readings
        for row in sheet.rows[:20]  # a title, or Excel's "sep=;", may come first
        if (lms := _lms_of(set(map(folded, row.texts))))
    ]
    if not found and from_moodle:
        translated = (GradeSheet(sheet, "moodle", sheet.rows[0], True) for sheet in readings)
        found = [one for one in translated if _lists_participants(one)]
    if not found:
        raise CourseError(
            f"{path} lacks the headings of a grade sheet. Give the file as it was exported: "
            f"Canvas's gradebook (with Student and ID), the grading worksheet of a Moodle "
            f"assignment (Identifier and Grade), Brightspace's grades (End-of-Line Indicator) or "
            f"Blackboard's (Username, and a column that ends as in |1234)"
        )
    _require_even_rows(found[0])
    return found[0]


def participant(identifier: str) -> tuple[str, str]:
    """The two halves of Moodle's "Participant 42", in any language."""
    match = _PARTICIPANT.fullmatch(identifier)
    return (match["word"], match["number"]) if match else ("", "")


def folded(text: str) -> str:
    """`text` without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _require_even_rows(grades: GradeSheet) -> None:
    """A stray or a lost delimiter shifts a row's cells, and its score would land in another."""
    headings = max(index for index, text in enumerate(grades.header.texts) if text) + 1
    for row in (person.row for person in grades.people()):
        if not headings <= len(row.cells) <= len(grades.header.cells):
            raise CourseError(
                f"line {row.line} of {grades.sheet.path} has "
                f"{'fewer' if len(row.cells) < headings else 'more'} cells than there are "
                f"headings, so a score could land in the wrong column: export the sheet again"
            )


def _lms_of(headings: set[str]) -> str | None:
    if "id" in headings and headings & {"student", "lastname"}:
        return "canvas"
    if {"identifier", "grade"} <= headings:
        return "moodle"
    if "end-of-line indicator" in headings:
        return "brightspace"
    if "username" in headings and any(re.search(r"\|\d+$", heading) for heading in headings):
        return "blackboard"
    return None


def _lists_participants(grades: GradeSheet) -> bool:
    words = {participant(row[0])[0] for row in grades.body}
    return len(grades.header.cells) > 3 and len(words) == 1 and "" not in words
