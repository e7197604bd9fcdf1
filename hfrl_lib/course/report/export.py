"""Hand the final scores and the feedback pages back to an LMS, and say who was left out."""

import io
import math
import re
import zipfile
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import lms_sheets, matching
from hfrl_lib.course.lms.download import printable
from hfrl_lib.course.lms.lms_sheets import Column, GradeSheet, Person, folded
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.store.folder import write_whole

_NO_GRADE = ("", "-", "needs grading", "needs marking")  # the last two are Blackboard's
_UPLOAD = {
    "canvas": "In Canvas, use Re-Upload Submissions. It gives each page the name of the student's "
    "own file, so tell them to rename it to end in .html.",
    "moodle": "In Moodle, use Upload multiple feedback files in a zip.",
    "brightspace": "In Brightspace, use Add Feedback Files.",
}


def fill(
    results: list[Result], assignment: str, sheet: Path, out: Path, column: str | None
) -> bool:
    """Write `sheet` to `out` with the final scores. Returns whether every score is there."""
    grades = lms_sheets.read(sheet, any(one.student.lms == "moodle" for one in results))
    _require_a_new_text_file(sheet, out)
    _require_the_same_lms(results, grades)
    target = _column(grades, assignment, column)
    _require_the_same_maximum(results, assignment, grades, target)
    people = grades.people()
    if not people:
        raise CourseError(f"{sheet} lists no students: export it again, with the whole class")
    matches = matching.match([one.student for one in results], people, grades.lms)
    mark, written, left_out, groups = _decimal_mark(grades, target), 0, [], []
    for one, found in zip(results, matches, strict=True):
        if found.doubt or not one.final or one.score is None:
            left_out.append(_left_out(one, found.doubt))
            continue
        for person in found.people:
            if obstacle := _obstacle(one, grades, person, target):
                left_out.append(_left_out(one, obstacle))
                continue
            if _number(person.row[target.index]) is None:
                score = f"{one.score:.4f}".rstrip("0").rstrip(".").replace(".", mark)
                grades.sheet.put(person.row, target.index, score)
            written += 1
            if matching.may_be_a_group(one.student, person):
                groups.append(f"{one.summary()}: it reached only {person.label}")
    if not any(found.people for found in matches):
        raise CourseError(_nobody_matched(grades, left_out))
    write_whole(out, grades.sheet.content())
    print(printable(f'Wrote {out}, with {written} final score(s) under "{target.heading}".'))
    _list("Left out", left_out)
    _list("Named unlike their row. If it is a group, give its other members the score", groups)
    claimed = {person for found in matches for person in found.people}
    unclaimed = [person.label for person in people if person not in claimed]
    _list("No submission was matched to these rows, which are as they were", unclaimed)
    if left_out and (advice := _advice(grades)):
        print(advice)
    return not left_out and not groups


def feedback_zip(
    results: list[Result], pages: dict[str, bytes], assignment: str, out: Path
) -> bool:
    """Pack the final pages under the names that the LMS knows. Returns whether all are there."""
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise CourseError(f"{out} cannot be the feedback zip: give a file name that ends in .zip")
    systems = {one.student.lms for one in results} & set(_UPLOAD)
    if not systems:
        raise CourseError(
            "only Canvas, Moodle and Brightspace take a zip of feedback, and this work came from "
            "none of them: return the pages in the course's feedback folder one by one"
        )
    names = [_name_in_zip(one, f"{assignment}-feedback.html") for one in results]
    packed, left_out = {}, []
    for one, name in zip(results, names, strict=True):
        if not name:
            left_out.append(_left_out(one, "no zip can reach them: return the page by hand"))
        elif names.count(name) > 1:
            left_out.append(_left_out(one, f"another row's page would also be {name}"))
        elif not one.final:
            left_out.append(_left_out(one, ""))
        else:
            packed[name] = pages[one.folder]
    if packed:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, page in packed.items():
                archive.writestr(name, page)
        write_whole(out, content.getvalue())
        print(f"Wrote {out}, with {len(packed)} page(s).", *map(_UPLOAD.get, sorted(systems)))
    else:
        print(f"Did not write {out}: no page is ready for it.")
    _list("Left out of the zip", left_out)
    return not left_out


def _require_a_new_text_file(sheet: Path, out: Path) -> None:
    if out.exists() and out.samefile(sheet):
        raise CourseError(f"--out would overwrite {sheet}, your record of the grades: name another")
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".ods", ".zip"):
        raise CourseError(f"--out cannot be {out}: name a file such as filled{sheet.suffix}")


def _require_the_same_lms(results: list[Result], grades: GradeSheet) -> None:
    sources = {one.student.lms for one in results}
    if sources and not sources & {grades.lms, *matching.WITHOUT_A_SHEET}:
        source = min(sources).title()
        raise CourseError(
            f"{grades.sheet.path} is from {grades.lms.title()}, but the work came from {source}: "
            f"export the sheet from {source}"
        )


def _column(grades: GradeSheet, assignment: str, asked: str | None) -> Column:
    columns = list(grades.columns())
    # A Moodle worksheet is of one assignment, and does not name it.
    wanted = asked or ("Grade" if grades.lms == "moodle" else assignment)
    found = [column for column in columns if folded(column.heading) == folded(wanted)]
    found = found or [column for column in columns if _words(column.title) == _words(wanted)]
    if len(found) == 1:
        return found[0]
    path = grades.sheet.path
    if not columns:
        raise CourseError(
            f"{path} has no column that takes points: make one for {assignment} in "
            f"{grades.lms.title()}, and export the sheet again with it"
        )
    cause = f"{len(found)} columns" if found else "no column of scores"
    options = "".join(f'\n  "{printable(column.heading)}"' for column in found or columns)
    raise CourseError(f'{path} has {cause} named "{wanted}". Give one with --column:{options}')


def _words(title: str) -> list[str]:
    """The same for "ps1" and "PS 1", but not for "PS 1.0" and "ps10"."""
    return re.findall(r"\d+|[^\W\d_]+", folded(title))


def _require_the_same_maximum(
    results: list[Result], assignment: str, grades: GradeSheet, column: Column
) -> None:
    stated = grades.maximum(column)
    for ours in {one.max_score for one in results}:
        if (stated or grades.translated) and not _equal(stated, ours):
            raise CourseError(
                printable(f'"{column.heading}" is out of "{stated}", but {assignment} is out of ')
                + f"{ours:g} points: if it is the right column, make it {ours:g} points in "
                f"{grades.lms.title()}, and export the sheet again"
            )


def _obstacle(one: Result, grades: GradeSheet, person: Person, column: Column) -> str:
    """Why this row cannot take the score. What a cell holds may be a penalty or an excuse."""
    score, held = one.score or 0, person.row[column.index]
    if _equal(held, score):
        return ""
    if folded(held) not in _NO_GRADE:
        return f'line {person.row.line} already has "{held}": to replace it, empty that cell'
    if folded(person.row[grades.index("grade can be changed")]) == "no":
        return f"the grade on line {person.row.line} is locked: unlock it in Moodle's gradebook"
    if grades.lms == "moodle" and not 0 <= round(score, 4) <= round(one.max_score, 4):
        return "Moodle skips a score that is out of range: enter it in its gradebook"
    return ""


def _number(text: str) -> float | None:
    plain = folded(text).replace(",", ".")
    return float(plain) if re.fullmatch(r"-?\d*\.?\d+(e[+-]?\d+)?", plain) else None


def _equal(text: str, points: float) -> bool:
    """An LMS rounds to two places."""
    number = _number(text)
    return number is not None and math.isclose(number, points, abs_tol=0.00501)


def _decimal_mark(grades: GradeSheet, target: Column) -> str:
    """That of the sheet's own numbers. Without any, semicolons are the sign of a decimal comma."""
    ours = [grades.maximum(target), *(row[target.index] for row in grades.body)]
    for text in ours + [text for row in grades.body for text in row.texts]:
        if match := re.fullmatch(r"\d+([.,])(\d\d?|\d{4,})", text):  # 1,000 could be either
            return match[1]
    return "," if grades.sheet.delimiter == ";" else "."


def _name_in_zip(one: Result, page: str) -> str | None:
    """Each LMS finds the student by the numbers that it put in the names of their files."""
    student, parts = one.student, [part for path in one.files for part in path.split("/")]
    name = re.sub(r"[/\\_]", " ", student.name)
    if student.lms == "moodle" and student.id:
        older = any(part.endswith("_assignsubmission_file_") for part in parts)
        return f"{name}_{student.id}_assignsubmission_file{'_' * older}/{page}"
    for part in sorted(parts, key=lambda part: ".ipynb" not in part):
        if student.lms == "brightspace" and (ids := re.match(rf"{student.id}-\d+ - ", part)):
            return f"{ids[0]}{name}/{page}"
        if student.lms == "canvas" and (ids := re.search(rf"(^|_){student.id}_\d+_", part)):
            # It takes the first two numbers for the ids, so a group's name must hold none.
            letters = "".join(filter(str.isalpha, name)) or "student"
            owner = "" if student.id.startswith("anon_") else f"{letters}_"
            return f"{owner}{ids[0].lstrip('_')}{page}"
    return None


def _left_out(one: Result, reason: str) -> str:
    """With the score only if it is final, since the instructor may copy it from here."""
    if one.final:
        return f"{one.student.label}, {one.score:g}/{one.max_score:g}: {reason}"
    return f"{one.student.label}: " + "; ".join(filter(None, (one.status, reason)))


def _nobody_matched(grades: GradeSheet, left_out: list[str]) -> str:
    advice = _advice(grades) or "Check that it is the sheet of this course and this assignment."
    examples = "".join(f"\n  {printable(line)}" for line in left_out[:5])
    return f"no submission matches a row of {grades.sheet.path}. {advice}{examples}"


def _advice(grades: GradeSheet) -> str:
    """A fault of the whole sheet that keeps names from matching."""
    names = "".join(person.name for person in grades.people())
    if grades.lms == "brightspace" and not names:
        return "Brightspace's work is matched by name: export with Last Name and First Name."
    if re.search("[\udc80-\udcff]", names):
        return "The sheet is not UTF-8, so names with accents cannot match: save it as CSV UTF-8."
    return ""


def _list(title: str, lines: list[str]) -> None:
    if lines:
        print(f"{title} ({len(lines)}):", *map(printable, lines), sep="\n  ")
