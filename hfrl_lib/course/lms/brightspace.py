"""Brightspace. An upload is named `USER-ASSIGNMENT - Ann Lee - Oct 5, 2026 312 PM`."""

import re

from hfrl_lib.course.lms.base import Lms, Sender, Senders, in_a_filename, matches, seconds
from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.roster import Match, Person, Roster, folded, only
from hfrl_lib.course.lms.students import Student

_UPLOAD = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<time>[^-]*\d{4}.*?)( - .+)?")


class Brightspace(Lms):
    name = "brightspace"
    folder_name = _UPLOAD
    sheet_to_export = "Brightspace's grades (End-of-Line Indicator)"
    score_heading = r"(?P<title>.*) points grade ?(<(?P<about>.*)>)?"
    how_to_upload = "In Brightspace, use Add Feedback Files."

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        senders: Senders = {}
        for match in matches(_UPLOAD, entries):
            clock = re.sub(r"(\d\d?)[:_]?(\d\d)(\s*[AP]M)?$", r"\1:\2\3", match["time"])
            has_month_name = re.search(r"[a-z]{3}", clock, re.I)  # 05.10.2026 is either of two days
            time = seconds(" ".join(clock.split())) if has_month_name else None
            senders[match[0]] = [Sender(Student(match["name"], self.name, match["id"]), time)]
        return senders | {"index.html": []} if senders else {}

    def recognises(self, roster: Roster, sent_work: bool) -> bool:
        return "end-of-line indicator" in roster.headings

    def people(self, roster: Roster) -> list[Person]:
        return roster.people(None)

    def rows_of(self, student: Student, files: tuple[str, ...], people: list[Person]) -> Match:
        """The id in its download is not in its sheet."""
        if not any(person.name for person in people):
            return Match([], "it is matched by name: export with Last Name and First Name")
        found = [person for person in people if folded(student.name) in person.spellings]
        return only(found, f"the name {student.name}")

    def name_in_zip(self, student: Student, files: tuple[str, ...], page: str) -> str | None:
        found = (re.match(rf"{student.id}-\d+ - ", path) for path in files)
        return next((f"{ids[0]}{in_a_filename(student)}/{page}" for ids in found if ids), None)
