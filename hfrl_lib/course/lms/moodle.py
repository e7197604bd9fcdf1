"""Moodle. A folder is named `Ann Lee_42_assignsubmission_file`, where 42 is for one assignment."""

import re

from hfrl_lib.course.lms.base import Lms, Sender, Senders, in_a_filename, matches
from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.roster import Column, Match, Person, Roster, folded, only, same_name
from hfrl_lib.course.lms.students import Student

_FOLDER = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_.*")


def _participant(identifier: str) -> tuple[str, str]:
    """The two halves of "Participant 42", in any language."""
    match = re.fullmatch(r"(\D+?)\s*(\d+)", identifier)
    return (match[1], match[2]) if match else ("", "")


def _in_english(roster: Roster) -> bool:
    """A worksheet in another language is read by its layout."""
    return {"identifier", "grade"} <= roster.headings


class Moodle(Lms):
    name = "moodle"
    folder_name = _FOLDER
    sheet_to_export = "the grading worksheet of a Moodle assignment (Identifier and Grade)"
    score_heading = r"(?P<title>grade)"
    how_to_upload = "In Moodle, use Upload multiple feedback files in a zip."

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        return {
            match[0]: [Sender(Student(match["name"], self.name, match["id"] or ""))]
            for match in matches(_FOLDER, entries)
        }

    def recognises(self, roster: Roster, sent_work: bool) -> bool:
        if not (sent_work and roster.header.line == 1 and len(roster.header.cells) > 3):
            return _in_english(roster)
        words = {_participant(row[0])[0] for row in roster.body}
        return _in_english(roster) or (len(words) == 1 and "" not in words)

    def columns(self, roster: Roster) -> list[Column]:
        if _in_english(roster):
            return super().columns(roster)
        return [Column(i, text, text) for i, text in enumerate(roster.header.texts) if i > 1]

    def usual_column(self, assignment: str) -> str:
        """A worksheet is of one assignment, and does not name it."""
        return "Grade"

    def maximum(self, roster: Roster, column: Column) -> str:
        beside = None if _in_english(roster) else column.index + 1
        index = roster.index("maximum grade", "scale", otherwise=beside)
        return next((row[index] for row in roster.body if row[index]), "")

    def people(self, roster: Roster) -> list[Person]:
        places = {} if _in_english(roster) else {"name": 1}
        people = roster.people(roster.index("identifier", otherwise=0), **places)
        return [person for person in people if any(_participant(person.id))]

    def rows_of(self, student: Student, files: tuple[str, ...], people: list[Person]) -> Match:
        """A group's number may equal a participant's, so the name has to agree as well."""
        if not student.id:
            return Match([], "it is from the default group, which may be anyone: enter it by hand")
        # Moodle writes a group's underscores as spaces. "Team 1.1" must not pass for "Team 11".
        group = folded(student.name.replace("_", " "))
        members = [x for x in people if folded(x.group.replace("_", " ")) == group]
        if len({person.group for person in members}) == 1:
            return Match(members)
        numbered = [person for person in people if _participant(person.id)[1] == student.id]
        if len(numbered) != 1:
            return only(numbered, f"the participant number {student.id}")
        person = numbered[0]
        # The first is for anonymous work. Older downloads name a group's after it and one member.
        names = (_participant(person.id)[0], person.name, f"{person.group}-{person.name}")
        if any(same_name(student.name, name) for name in names):
            return Match(numbered)
        return Match(
            [],
            f"{person.id} is {person.name or 'unnamed'} in the sheet, so this may be a group: "
            f"enter the score by hand or, if the name has changed, grade a new download",
        )

    def refuses(self, roster: Roster, person: Person, score: float, most: float) -> str:
        if folded(person.row[roster.index("grade can be changed")]) == "no":
            return f"the grade on line {person.row.line} is locked: unlock it in Moodle's gradebook"
        if not 0 <= round(score, 4) <= round(most, 4):
            return "Moodle skips a score that is out of range: enter it in its gradebook"
        return ""

    def name_in_zip(self, student: Student, files: tuple[str, ...], page: str) -> str | None:
        older = any("_assignsubmission_file_/" in path for path in files)
        folder = f"{in_a_filename(student)}_{student.id}_assignsubmission_file{'_' * older}"
        return f"{folder}/{page}" if student.id else None
