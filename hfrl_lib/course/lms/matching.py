"""Which rows of a grade sheet are a student's. Where two could be, none is."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from hfrl_lib.course.lms.lms_sheets import Person, folded, participant
from hfrl_lib.course.lms.students import Student

WITHOUT_A_SHEET = ("", "gradescope")  # their students are looked for in any LMS's


@dataclass(frozen=True)
class Match:
    """With a `doubt`, `people` are those whom the student might be."""

    people: list[Person]
    doubt: str = ""


def match(students: list[Student], people: list[Person], lms: str) -> list[Match]:
    """One for each student, in order."""
    found = [_match(student, people, lms) for student in students]
    claims = defaultdict(list)
    for student, one in zip(students, found, strict=True):
        for person in one.people:
            claims[person].append(student.label)
    for place, one in enumerate(found):
        shared = [person for person in one.people if len(claims[person]) > 1]
        if shared and not one.doubt:
            rivals = " and ".join(claims[shared[0]])
            doubt = f"line {shared[0].row.line} fits {rivals}: enter the right score by hand"
            found[place] = Match(one.people, doubt)
    return found


def may_be_a_group(student: Student, person: Person) -> bool:
    """Canvas gives a group's work one member's id, so only its name gives it away."""
    return student.lms == "canvas" and not _same_name(student.name, person.name)


def _match(student: Student, people: list[Person], lms: str) -> Match:
    if student.lms in WITHOUT_A_SHEET:
        keys = [key for key in (student.id, student.alias) if key] or [student.name]
        found = [person for person in people if person.keys & set(map(folded, keys))]
        return _only(found, f"the username, email or student id {' or '.join(keys)}")
    if student.lms != lms:
        return Match([], f"the work came from {student.lms.title()}: export into its sheet too")
    if lms == "moodle":
        return _in_moodle(student, people)
    if lms == "brightspace":  # the id in its download is not in its sheet
        found = [person for person in people if folded(student.name) in person.spellings]
        return _only(found, f"the name {student.name}")
    if lms == "canvas" and student.id.startswith("anon_"):
        return Match(
            [],
            "Canvas's sheet does not say whose anonymous work is: enter the score in SpeedGrader",
        )
    found = [person for person in people if folded(person.id) == folded(student.id)]
    return _only(found, f"the {'ID' if lms == 'canvas' else 'username'} {student.id}")


def _in_moodle(student: Student, people: list[Person]) -> Match:
    """A group's number may equal a participant's, so the name has to agree as well."""
    if not student.id:
        return Match([], "it is from the default group, which may be anyone: enter it by hand")
    members = [person for person in people if _is_group(student, person.group)]
    if len({person.group for person in members}) == 1:
        return Match(members)
    numbered = [person for person in people if participant(person.id)[1] == student.id]
    if len(numbered) != 1:
        return _only(numbered, f"the participant number {student.id}")
    person = numbered[0]
    anonymous = _same_name(student.name, participant(person.id)[0])
    # Older downloads name a group's work after the group and one member.
    names = (person.name, f"{person.group}-{person.name}")
    if anonymous or any(_same_name(student.name, name) for name in names):
        return Match(numbered)
    return Match(
        [],
        f"{person.id} is {person.name or 'unnamed'} in the sheet, so this may be a group: enter "
        f"the score by hand or, if the name has changed, grade a new download",
    )


def _is_group(student: Student, group: str) -> bool:
    """Moodle writes a group's underscores as spaces. "Team 1.1" must not pass for "Team 11"."""
    return folded(student.name.replace("_", " ")) == folded(group.replace("_", " "))


def _only(found: list[Person], key: str) -> Match:
    if len(found) > 1:
        lines = " and ".join(str(person.row.line) for person in found)
        return Match(found, f"lines {lines} have {key}: enter the score by hand")
    return Match(found, "" if found else f"no row has {key}")


def _same_name(in_a_filename: str, name: str) -> bool:
    """A filename loses punctuation. It may also lose accents, or the letters that bear them."""

    def spellings(text: str) -> set[str]:
        plain = (re.sub(r"[^a-z0-9]", "", unicodedata.normalize(f, text)) for f in ("NFC", "NFD"))
        return {*plain, re.sub(r"[\W_]", "", text)} - {""}

    return bool(spellings(folded(in_a_filename)) & spellings(folded(name)))
