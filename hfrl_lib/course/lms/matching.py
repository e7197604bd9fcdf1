"""Which LMS a grade sheet is from, and which rows are a student's. Where two could be, none is."""

from collections import defaultdict
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import SYSTEMS
from hfrl_lib.course.lms.base import Lms
from hfrl_lib.course.lms.roster import Match, Person, Roster, folded, only
from hfrl_lib.course.lms.sheet import Sheet
from hfrl_lib.course.lms.students import Student


def has_a_sheet(source: str) -> bool:
    """Students from any other source are looked for in any LMS's sheet."""
    return source in SYSTEMS and bool(SYSTEMS[source].sheet_to_export)


def read(path: Path, sources: set[str]) -> tuple[Lms, Roster]:
    """`sources` are the LMSs that the work came from."""
    # A title, or Excel's "sep=;", may come before the headings.
    rosters = [Roster(sheet, row) for sheet in Sheet.readings(path) for row in sheet.rows[:20]]
    found = [(x, one) for one in rosters for x in SYSTEMS.values() if x.recognises(one, False)]
    found = found or [
        (SYSTEMS[source], roster)
        for roster in rosters
        for source in filter(has_a_sheet, sources)
        if SYSTEMS[source].recognises(roster, True)
    ]
    if not found:
        wanted = "; ".join(filter(None, (lms.sheet_to_export for lms in SYSTEMS.values())))
        raise CourseError(
            f"{path} lacks the headings of a grade sheet. Give it as it was exported: {wanted}"
        )
    lms, roster = found[0]
    if all(map(has_a_sheet, sources)) and sources and lms.name not in sources:
        source = min(sources).title()
        raise CourseError(
            f"{path} is from {lms.name.title()}, but the work came from {source}: export the "
            f"sheet from {source}"
        )
    _require_even_rows(roster, lms.people(roster))
    return lms, roster


def match(
    senders: list[tuple[Student, tuple[str, ...]]], people: list[Person], lms: Lms
) -> list[Match]:
    """One for each student, who is given with the names of their files."""
    found = [_match(student, files, people, lms) for student, files in senders]
    claims = defaultdict(list)
    for (student, _), one in zip(senders, found, strict=True):
        for person in one.people:
            claims[person].append(student.label)
    for place, one in enumerate(found):
        shared = [person for person in one.people if len(claims[person]) > 1]
        if shared and not one.doubt:
            rivals = " and ".join(claims[shared[0]])
            doubt = f"line {shared[0].row.line} fits {rivals}: enter the right score by hand"
            found[place] = Match(one.people, doubt)
    return found


def _match(student: Student, files: tuple[str, ...], people: list[Person], lms: Lms) -> Match:
    if student.lms == lms.name:
        return lms.rows_of(student, files, people)
    if has_a_sheet(student.lms):
        return Match([], f"the work came from {student.lms.title()}: export into its sheet too")
    keys = [key for key in (student.id, student.alias) if key] or [student.name]
    found = [person for person in people if person.keys & set(map(folded, keys))]
    return only(found, f"the username, email or student id {' or '.join(keys)}")


def _require_even_rows(roster: Roster, people: list[Person]) -> None:
    """A stray or a lost delimiter shifts a row's cells, and its score would land in another."""
    headings = max(index for index, text in enumerate(roster.header.texts) if text) + 1
    for row in (person.row for person in people):
        if not headings <= len(row.cells) <= len(roster.header.cells):
            raise CourseError(
                f"line {row.line} of {roster.sheet.path} has "
                f"{'fewer' if len(row.cells) < headings else 'more'} cells than there are "
                f"headings, so a score could land in the wrong column: export the sheet again"
            )
