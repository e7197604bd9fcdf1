"""Fill the final scores into an LMS's own grade sheet, and say who was left out."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import matching
from hfrl_lib.course.lms.base import Lms
from hfrl_lib.course.lms.download import printable
from hfrl_lib.course.lms.roster import NOT_UTF8, Column, Person, Roster, folded
from hfrl_lib.course.report.results import Result, list_of
from hfrl_lib.course.report.sent import Sent
from hfrl_lib.course.store.folder import digest

_NO_GRADE = ("", "-", "needs grading", "needs marking")  # the last two are Blackboard's


@dataclass(frozen=True)
class Request:
    sheet: Path
    out: Path
    column: str | None = None
    out_of: str | None = None  # the instructor's word for the column's maximum


def fill(results: list[Result], assignment: str, request: Request, sent: Sent) -> bool:
    """Write the sheet out with the final scores. Returns whether every score is there."""
    lms, roster = matching.read(request.sheet, {one.student.lms for one in results})
    _require_a_new_text_file(request, sent)
    target, people = _column(lms, roster, assignment, request.column), lms.people(roster)
    if not people:
        raise CourseError(f"{request.sheet} lists no students: export it with the whole class")
    stated = lms.maximum(roster, target) or request.out_of
    _require_the_same_maximum(results, assignment, lms, target, stated)
    matches = matching.match([(one.student, one.files) for one in results], people, lms)
    mark, given = _decimal_mark(roster, target, stated or ""), digest(roster.sheet.content())
    written, left_out, groups, corrected = 0, [], [], []
    for one, found in zip(results, matches, strict=True):
        if found.doubt or not one.final or one.score is None:
            left_out.append(one.left_out(found.doubt))
            continue
        score = f"{one.score:.4f}".rstrip("0").rstrip(".").replace(".", mark)
        for person in found.people:
            held, cell = person.row[target.index], _cell(lms, target, person)
            if not _equal(held, one.score):
                # What a cell holds may be a penalty or an excuse, unless we wrote it.
                ours = any(_equal(held, earlier) for earlier in sent.replaceable(cell, given))
                taken = (
                    f'line {person.row.line} already has "{held}": to replace it, empty that cell'
                )
                obstacle = "" if ours or folded(held) in _NO_GRADE else taken
                if obstacle := obstacle or lms.refuses(roster, person, one.score, one.max_score):
                    left_out.append(one.left_out(obstacle))
                    continue
                corrected += [f"{person.label}: from {held} to {score}"] * ours
                roster.sheet.put(person.row, target.index, score)
            sent.note(cell, one.score, _number(held), given)
            written += 1
            groups += [f"{one.summary()}: it reached only {person.label}"] * found.may_be_a_group
    advice = _advice(people)
    if not any(found.people for found in matches):
        examples = "".join(f"\n  {printable(line)}" for line in left_out[:5])
        advice = advice or "Check that it is the sheet of this course and this assignment."
        raise CourseError(f"no submission matches a row of {request.sheet}. {advice}{examples}")
    sent.write(request.out, roster.sheet.content())
    print(
        printable(f'Wrote {request.out}, with {written} final score(s) under "{target.heading}".')
    )
    list_of("Corrected, where an earlier export wrote another score", corrected)
    list_of("Left out", left_out)
    list_of("Named unlike their row. If it is a group, give its other members the score", groups)
    claimed = {person for found in matches for person in found.people}
    unclaimed = [person.label for person in people if person not in claimed]
    list_of("No submission was matched to these rows, which are as they were", unclaimed)
    if (left_out or groups) and advice:
        print(advice)
    return not left_out and not groups


def _cell(lms: Lms, column: Column, person: Person) -> str:
    """What names a cell from one download of the sheet to the next."""
    return printable(f"{lms.name}, {column.title}, {person.id or person.label}")


def _require_a_new_text_file(request: Request, sent: Sent) -> None:
    sheet, out = request.sheet, request.out
    if out.exists() and out.samefile(sheet):
        raise CourseError(f"--out would overwrite {sheet}, your record of the grades: name another")
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".ods", ".zip"):
        raise CourseError(f"--out cannot be {out}: name a file such as filled{sheet.suffix}")
    sent.require_free(out, "--out")


def _column(lms: Lms, roster: Roster, assignment: str, asked: str | None) -> Column:
    columns, wanted = lms.columns(roster), asked or lms.usual_column(assignment)
    found = [column for column in columns if folded(column.heading) == folded(wanted)]
    found = found or [column for column in columns if _words(column.title) == _words(wanted)]
    if len(found) == 1:
        return found[0]
    path = roster.sheet.path
    if not columns:
        raise CourseError(
            f"{path} has no column that takes points: make one for {assignment} in "
            f"{lms.name.title()}, and export the sheet again with it"
        )
    cause = f"{len(found)} columns" if found else "no column of scores"
    options = "".join(f'\n  "{printable(column.heading)}"' for column in found or columns)
    raise CourseError(f'{path} has {cause} named "{wanted}". Give one with --column:{options}')


def _words(title: str) -> list[str]:
    """The same for "ps1" and "PS 1", but not for "PS 1.0" and "ps10"."""
    return re.findall(r"\d+|[^\W\d_]+", folded(title))


def _require_the_same_maximum(
    results: list[Result], assignment: str, lms: Lms, column: Column, stated: str | None
) -> None:
    heading, system = printable(column.heading), lms.name.title()
    for ours in {one.max_score for one in results}:
        if not stated:
            raise CourseError(
                f'the sheet does not say what "{heading}" is out of, and {assignment} is out of '
                f"{ours:g} points: look it up in {system}, and give it with --out-of"
            )
        if not _equal(stated, ours):
            raise CourseError(
                f'"{heading}" is out of "{printable(stated)}", but {assignment} is out of '
                f"{ours:g} points: if it is the right column, make it {ours:g} points in "
                f"{system}, and export the sheet again"
            )


def _number(text: str) -> float | None:
    plain = folded(text).replace(",", ".")
    return float(plain) if re.fullmatch(r"-?\d*\.?\d+(e[+-]?\d+)?", plain) else None


def _equal(text: str, points: float) -> bool:
    """An LMS rounds to two places."""
    number = _number(text)
    return number is not None and math.isclose(number, points, abs_tol=0.00501)


def _decimal_mark(roster: Roster, target: Column, maximum: str) -> str:
    """That of the sheet's own numbers. Without any, semicolons are the sign of a decimal comma."""
    ours = [maximum, *(row[target.index] for row in roster.body)]
    for text in ours + [text for row in roster.body for text in row.texts]:
        if match := re.fullmatch(r"\d+([.,])(\d\d?|\d{4,})", text):  # 1,000 could be either
            return match[1]
    return "," if roster.sheet.delimiter == ";" else "."


def _advice(people: list[Person]) -> str:
    """A fault of the whole sheet that keeps names from matching."""
    if re.search(NOT_UTF8, "".join(person.name + person.group for person in people)):
        return "The sheet is not UTF-8, so names with accents may not match: save it as CSV UTF-8."
    return ""
