"""Filling an LMS's sheet, and packing its feedback. What is expected is written out in full."""

import csv
import io
import unicodedata
import zipfile

import pytest

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.report import feedback_zip, sheets
from hfrl_lib.course.report.results import Result
from hfrl_lib.course.report.sent import Sent
from hfrl_lib.course.store.marks import Mark

# <a> and <b> are the cells for Ann's score and José's. Cy handed nothing in.
SHEETS = {
    "canvas": """\
Student,ID,SIS User ID,SIS Login ID,Section,PS10 (990),PS1 (987),PS1 Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,100.00,100.00,(read only)
"Lee, Ann",11,007,alee@u.edu,A,,<a>,
"Peña, José",12,008,jpena@u.edu,A,EX,<b>,
"Day, Cy",13,11,cday@u.edu,A,9.00,,9.00
""",
    "moodle": """\
Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",Comments
"Participant 11","Ann Lee",alee@u.edu,Submitted,<a>,100.00,Yes,"Say ""why"", and
how"
"Participant 12","José Peña",jpena@u.edu,Submitted,<b>,100.00,Yes,
"Participant 13","Cy Day",cday@u.edu,"No submission",,100.00,Yes,
""",
    "brightspace": """\
OrgDefinedId,Username,Last Name,First Name,PS 1 Points Grade <Numeric MaxPoints:100 Weight:5>,\
PS1 Subtotal Numerator,End-of-Line Indicator
#007,#alee,Lee,Ann,<a>,0.5,#
#008,#jpena,Peña,José,<b>,,#
#009,#cday,Day,Cy,,,#
""",
    "blackboard": """\
"Last Name","First Name","Username","Total [Total Pts: up to 200 Score] |1",\
"PS1 [Total Pts: 100 Score] |4321"
"Lee","Ann","alee","0.00","<a>"
"Peña","José","jpena","","<b>"
"Day","Cy","cday","",""
""",
}
STUDENTS = {
    "canvas": [("leeann", "11"), ("peajos", "12")],
    "moodle": [("Ann Lee", "11"), ("José Peña", "12")],
    "brightspace": [("Ann Lee", "501"), ("José Peña", "502")],
    "blackboard": [("alee", "alee"), ("jpena", "jpena")],
}
CANVAS, MOODLE, BRIGHTSPACE, BLACKBOARD = SHEETS.values()


def result(name, lms="", id="", alias="", score=87.5, **more):
    marks = {"q-test": Mark(0.0, False), "q-answer": Mark(score, False)}
    points = {"q-test": 10.0, "q-answer": 90.0}
    return Result(Student(name, lms, id, alias), f"{name}-{id}", points, marks, **more)


def both(lms):
    (ann, ann_id), (jose, jose_id) = STUDENTS[lms]
    return [result(ann, lms, ann_id), result(jose, lms, jose_id, score=0.0)]


def having(sheet, a="", b=""):
    return sheet.replace("<a>", a).replace("<b>", b)


def sent(folder):
    return Sent.load(folder / "exports.json")


def pack(results, pages, out):
    feedback_zip.require_possible(results, out, sent(out.parent))
    return feedback_zip.write(results, pages, "ps1", out, sent(out.parent))


@pytest.fixture
def fill(tmp_path, capsys):
    """Gives whether nobody was left out, the filled sheet, and what was printed."""

    def run(results, sheet, column=None, out_of=None):
        content = having(sheet).encode() if isinstance(sheet, str) else sheet
        given, out = tmp_path / "sheet.csv", tmp_path / "out.csv"
        given.write_bytes(content)
        out.unlink(missing_ok=True)
        try:
            complete = sheets.fill(
                results, "ps1", sheets.Request(given, out, column, out_of), sent(tmp_path)
            )
        except CourseError:
            assert not out.exists()
            raise
        assert given.read_bytes() == content
        filled = out.read_bytes()
        return (
            complete,
            filled.decode() if isinstance(sheet, str) else filled,
            capsys.readouterr().out,
        )

    return run


def resaved(text, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


SAVED = {
    "as exported": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "title and empty rows": lambda text: f"Grades\n\n{text},,\n\n".encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "all quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL).encode(),
    "UTF-16 tabs": lambda text: resaved(text, delimiter="\t").encode("utf-16"),
    "semicolons": lambda text: ("sep=;\n" + resaved(text, delimiter=";")).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("lms", SHEETS)
def test_only_the_scores_change(fill, lms, saved):
    sheet, save = SHEETS[lms], SAVED[saved]
    complete, filled, said = fill(both(lms), save(having(sheet)))
    assert filled == save(having(sheet, "87.5", "0"))
    assert complete and "2 final score(s)" in said
    assert "Day" in said.partition("No submission")[2] and "Lee" not in said


@pytest.mark.parametrize(
    ("lms", "sheet"),
    [
        ("canvas", CANVAS.replace('Ann",11,', 'Ann",11.0,')),
        ("canvas", CANVAS.replace("100.00", "1.0000E+02")),
        ("moodle", MOODLE.replace("100.00", "１００．００")),
        ("moodle", MOODLE + "Total,,,,0,300.00,,\nChecked on Monday\n"),
    ],
    ids=["id with a point", "exponent", "full-width digits", "rows of one's own"],
)
def test_a_sheet_that_has_been_through_another_program(fill, lms, sheet):
    complete, filled, said = fill(both(lms), sheet)
    assert complete and filled == having(sheet, "87.5", "0") and "as they were (1)" in said


def test_a_decimal_comma_is_kept_and_quoted(fill):
    sheet = MOODLE.replace("100.00", '"100,00"')
    assert fill(both("moodle"), sheet)[1] == having(sheet, '"87,5"', "0")
    sheet = BRIGHTSPACE.replace("0.5", "1").replace(",", ";")
    assert fill(both("brightspace"), sheet)[1] == having(sheet, "87,5", "0")


def test_a_windows_code_page_is_kept_and_named_if_it_matters(fill):
    spelt = [("canvas", x) for x in ("peajos", "penajose", "peñajosé")] + [("moodle", "José Peña")]
    for lms, name in spelt:
        results, sheet = [both(lms)[0], result(name, lms, "12", score=0.0)], SHEETS[lms]
        outcome = fill(results, having(sheet).encode("cp1252"))
        assert outcome[:2] == (True, having(sheet, "87.5", "0").encode("cp1252"))
    complete, filled, said = fill(both("brightspace"), having(BRIGHTSPACE).encode("cp1252"))
    assert filled == having(BRIGHTSPACE, "87.5").encode("cp1252")
    assert not complete and "save it as CSV UTF-8" in said


def test_a_translated_worksheet_needs_its_column_named(fill):
    sheet = MOODLE.replace("Participant ", "Teilnehmer/in").replace("Identifier", "ID")
    sheet = sheet.replace(",Grade,", ",Bewertung,").replace("Maximum Grade", "Bestwertung")
    with pytest.raises(CourseError, match=r'(?s)--column.*"Bewertung"'):
        fill(both("moodle"), sheet)
    with pytest.raises(CourseError, match="out of"):
        fill(both("moodle"), sheet, "Status")
    assert fill(both("moodle"), sheet, "Bewertung")[1] == having(sheet, "87.5", "0")


@pytest.mark.parametrize("title", ["Problem Set 1", "PS1 resubmission", "PS 1.1"])
def test_another_name_needs_the_column_option(fill, title):
    sheet = CANVAS.replace("PS1 (", f"{title} (")
    with pytest.raises(CourseError) as error:
        fill(both("canvas"), sheet)
    assert str(error.value).endswith(f'--column:\n  "PS10 (990)"\n  "{title} (987)"')
    for column in (title.lower(), f"{title} (987)"):
        assert fill(both("canvas"), sheet, column)[1] == having(sheet, "87.5", "0")


@pytest.mark.parametrize(
    ("lms", "sheet", "column", "message"),
    [
        ("canvas", CANVAS.replace("PS10", "ps1"), None, "2 columns"),
        ("canvas", CANVAS, "PS1 Current Score", "no column of scores"),
        ("canvas", CANVAS, "ID", "no column of scores"),
        ("canvas", CANVAS.replace("100.00,(", "10.00,("), None, 'out of "10.00".*100 points'),
        ("moodle", MOODLE.replace("100.00", "20.00"), None, 'out of "20.00"'),
        ("brightspace", BRIGHTSPACE.replace(":100", ":1000"), None, 'out of "1000"'),
        ("blackboard", BLACKBOARD, "Total", 'out of "200"'),
        ("blackboard", BLACKBOARD.replace("100 Score", "100 Letter"), None, "Letter"),
        ("canvas", MOODLE, None, "from Moodle, but the work came from Canvas"),
        ("moodle", MOODLE.replace("Participant 1", "Participant 9"), None, "this assignment"),
        ("brightspace", BRIGHTSPACE.replace(" Name", ""), None, "Last Name and First Name"),
        ("canvas", CANVAS.replace('"Lee, Ann"', "Lee, Ann,x"), None, "line 4 .* more cells"),
        ("canvas", CANVAS.replace('"Lee, Ann"', "Lee, Ann"), None, "line 4 .* more cells"),
        ("canvas", CANVAS.replace("11,007,", "11,"), None, "line 4 .* fewer cells"),
        ("canvas", "student,score\nann,3\n", None, "lacks the headings"),
        ("canvas", CANVAS.partition("\n")[0], None, "lists no students"),
        ("moodle", "", None, "lacks the headings"),
        ("canvas", b"PK\x03\x04\x14\x00", None, "workbook.*CSV"),
        ("canvas", CANVAS.encode("utf-16")[:-1], None, "cannot read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_sheet_is_refused(fill, lms, sheet, column, message):
    with pytest.raises(CourseError, match=message):
        fill(both(lms), sheet, column)


def test_the_sheet_is_not_overwritten(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(having(CANVAS), "utf-8")
    for out in (tmp_path / ".." / tmp_path.name / sheet.name, tmp_path, tmp_path / "out.xlsx"):
        with pytest.raises(CourseError, match="--out"):
            sheets.fill(both("canvas"), "ps1", sheets.Request(sheet, out), sent(tmp_path))
    assert list(tmp_path.iterdir()) == [sheet] and sheet.read_text("utf-8") == having(CANVAS)


@pytest.mark.parametrize("held", ["EX", "80.00", "0", "B+"])
def test_another_grade_is_kept(fill, held):
    complete, filled, said = fill(both("canvas"), having(CANVAS, held))
    assert not complete and filled == having(CANVAS, held, "0")
    assert f'leeann (11), 87.5/100: line 4 already has "{held}"' in said


def test_the_same_grade_or_a_placeholder_is_no_obstacle(fill):
    sheet = having(BLACKBOARD, "87.50", "Needs Grading")
    assert fill(both("blackboard"), sheet)[:2] == (True, having(BLACKBOARD, "87.50", "0"))


def test_what_moodle_would_skip_is_said(fill):
    sheet = MOODLE.replace("<b>,100.00,Yes", "<b>,100.00,No")
    results = [result("Ann Lee", "moodle", "11", score=101.0), both("moodle")[1]]
    complete, filled, said = fill(results, sheet)
    assert not complete and filled == having(sheet) and "locked" in said and "range" in said


@pytest.mark.parametrize(
    ("jose", "why"),
    [
        (result("peajos", "canvas", "12", score=None), "awaiting marks: q"),
        (result("peajos", "canvas", "12", doubts=("which?",)), "awaiting a choice: which?"),
        (Result(Student("peajos", "canvas", "12"), "j", {"q": 100}, doubts=("a PDF",)), "a PDF"),
        (result("penajose", "canvas", "99"), "no row has the ID 99"),
        (result("anon_aB3xZ", "canvas", "anon_aB3xZ"), "anonymous"),
        (result("José Peña", "moodle", "12"), "came from Moodle"),
    ],
)
def test_what_is_not_final_or_not_matched_stays_empty(fill, jose, why):
    complete, filled, said = fill([both("canvas")[0], jose], CANVAS)
    assert not complete and filled == having(CANVAS, "87.5")
    assert why in said.partition(jose.student.label)[2].splitlines()[0]


def test_a_canvas_group_reaches_one_member_and_says_so(fill):
    complete, filled, said = fill([result("team_2", "canvas", "11")], CANVAS)
    assert not complete and filled == having(CANVAS, "87.5")
    assert "team_2 (11)" in said and "only Lee, Ann (11)" in said


def test_a_moodle_group_reaches_its_members_and_not_its_number(fill):
    team = [result("Team A", "moodle", "13"), both("moodle")[1]]
    complete, filled, said = fill(team, MOODLE)
    assert not complete and filled == having(MOODLE, "", "0") and "13 is Cy Day" in said
    sheet = MOODLE.replace("Status", "Group").replace("Submitted", "Team A")
    assert fill(team[:1], sheet)[:2] == (True, having(sheet, "87.5", "87.5"))


def test_anonymous_moodle_work_is_matched_by_its_number(fill):
    assert fill([result("Participant", "moodle", "12")], MOODLE)[1] == having(MOODLE, "", "87.5")


def test_two_of_one_name_on_brightspace_get_nothing(fill):
    sheet = BRIGHTSPACE.replace("Day,Cy", "Lee,Ann")
    complete, filled, said = fill(both("brightspace"), sheet)
    assert not complete and filled == having(sheet, "", "0") and "lines 2 and 4" in said
    twin = result("Ann Lee", "brightspace", "503", score=None)
    complete, filled, said = fill([*both("brightspace"), twin], BRIGHTSPACE)
    assert not complete and filled == having(BRIGHTSPACE, "", "0")
    assert "Ann Lee (501) and Ann Lee (503)" in said


@pytest.mark.parametrize(
    ("ann", "score"),
    [
        (result("ALee@u.edu"), "87.5"),
        (result("007"), "87.5"),
        (result("Ann", "gradescope", "ann@home.org", "007"), "87.5"),
        (result("Ann", "gradescope", "alee@u.edu", "007"), "87.5"),
        (result("7"), ""),
        (result("alee"), ""),
        (result("Lee, Ann"), ""),
        (result("12"), ""),  # Canvas's own ID for José
        (result("Ann", "gradescope", "alee@u.edu", "11"), ""),  # Cy's student id
    ],
)
def test_other_students_need_an_exact_and_unique_key(fill, ann, score):
    complete, filled, _ = fill([ann, result("008", score=0.0)], CANVAS)
    assert (complete, filled) == (bool(score), having(CANVAS, score, "0"))


@pytest.mark.parametrize(
    ("student", "path", "name"),
    [
        (("leeann", "canvas", "11"), "leeann_LATE_11_56_my_1.ipynb", "leeann_11_56_"),
        (("team_2", "canvas", "1235"), "team_2_1235_5680_ps1.ipynb", "team_1235_5680_"),
        (("anon_aB3xZ", "canvas", "anon_aB3xZ"), "LATE_anon_aB3xZ_56_a.ipynb", "anon_aB3xZ_56_"),
        (
            ("Ann Lee", "moodle", "42"),
            "Ann Lee_42_assignsubmission_file_ps1.ipynb",
            "Ann Lee_42_assignsubmission_file/",
        ),
        (
            ("Ann Lee", "moodle", "42"),
            "Ann Lee_42_assignsubmission_file_/ps1.ipynb",
            "Ann Lee_42_assignsubmission_file_/",
        ),
        (
            ("José Peña", "brightspace", "502"),
            "502-789 - José Peña - Oct 5, 2026 312 PM/ps1.ipynb",
            "502-789 - José Peña/",
        ),
    ],
)
def test_the_zip_has_final_pages_under_the_lms_s_names(tmp_path, capsys, student, path, name):
    ready, out = result(*student, files=(path,)), tmp_path / "feedback.zip"
    waiting, plain = result("Bo", "moodle", "43", score=None), result("cy")
    pages = {one.folder: one.folder.encode() for one in (ready, waiting, plain)}
    assert pack([ready], pages, out)
    assert not pack([ready, waiting, plain], pages, out)
    with zipfile.ZipFile(out) as archive:
        found = {member: archive.read(member) for member in archive.namelist()}
    assert found == {f"{name}ps1-feedback.html": ready.folder.encode()}
    said = capsys.readouterr().out
    assert "Bo (43): awaiting marks" in said and "cy, 87.5/100: no zip" in said


def test_no_zip_is_written_that_cannot_be_used(tmp_path):
    with pytest.raises(CourseError, match="one by one"):
        pack(both("blackboard"), {}, tmp_path / "feedback.zip")
    with pytest.raises(CourseError, match=r"ends in \.zip"):
        pack(both("moodle"), {}, tmp_path / "sheet.csv")
    waiting = [result("Bo", "moodle", "43", score=None)]
    assert not pack(waiting, {}, tmp_path / "feedback.zip")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("score", "held", "same"),
    [(87.125, "87.13", True), (87.125, "87.12", True), (87.124, "87.13", False)],
)
def test_a_grade_is_the_same_only_if_it_is_ours_rounded_to_two_places(fill, score, held, same):
    ann = result("leeann", "canvas", "11", score=score)
    assert fill([ann], having(CANVAS, held))[:2] == (same, having(CANVAS, held))


def test_only_a_file_that_export_wrote_is_replaced(tmp_path):
    sheet, out, download = (tmp_path / name for name in ("sheet.csv", "out.csv", "download.zip"))
    sheet.write_text(having(CANVAS), "utf-8")
    download.write_bytes(b"the only copy")

    def export():
        return sheets.fill(both("canvas"), "ps1", sheets.Request(sheet, out), sent(tmp_path))

    assert export() and export()
    out.write_text("my edits")
    with pytest.raises(CourseError, match="--out would overwrite"):
        export()
    with pytest.raises(CourseError, match="--feedback would overwrite"):
        pack(both("moodle"), {}, download)
    assert (out.read_text(), download.read_bytes()) == ("my edits", b"the only copy")


@pytest.mark.parametrize("lms", SHEETS)
def test_a_regrade_corrects_our_own_score_and_no_one_elses(fill, lms):
    fill(both(lms), SHEETS[lms])
    ann, jose = (result(name, lms, number, score=90.0) for name, number in STUDENTS[lms])
    imported = having(SHEETS[lms], "87.50", "5")  # someone has given José five points
    for _ in range(2):
        complete, filled, said = fill([ann, jose], imported)
        assert not complete and filled == having(SHEETS[lms], "90", "5")
        assert "from 87.50 to 90" in said and 'already has "5"' in said
    set_back = having(SHEETS[lms], "87.5", "6")  # by hand, after the correction
    assert fill([ann], set_back)[:2] == (False, set_back)


@pytest.mark.parametrize(
    ("lms", "sheet"),
    [
        ("canvas", CANVAS.replace("    Points Possible,,,,,100.00,100.00,(read only)\n", "")),
        ("moodle", MOODLE.replace("100.00", "")),
        ("brightspace", BRIGHTSPACE.replace(" <Numeric MaxPoints:100 Weight:5>", "")),
        ("blackboard", BLACKBOARD.replace("[Total Pts: 100 Score] ", "")),
    ],
)
def test_a_sheet_with_no_maximum_needs_one(fill, lms, sheet):
    for out_of, message in [(None, "give it with --out-of"), ("10", 'out of "10"')]:
        with pytest.raises(CourseError, match=message):
            fill(both(lms), sheet, out_of=out_of)
    assert fill(both(lms), sheet, out_of="100")[:2] == (True, having(sheet, "87.5", "0"))


def test_a_blackboard_sheet_in_another_language(fill):
    sheet = BLACKBOARD.replace('"Last Name","First Name","Username"', "Nom,Prénom,Identifiant")
    sheet = sheet.replace("Total Pts: 100 Score", "Total des points : 100 Note")
    assert fill(both("blackboard"), sheet)[:2] == (True, having(sheet, "87.5", "0"))
    with pytest.raises(CourseError, match='out of "10"'):
        fill(both("blackboard"), sheet.replace(": 100", ": 10"))


@pytest.mark.parametrize(
    ("name", "number", "file"),
    [("rockets", "111", "rockets_111_1234_5678_ps1.ipynb"),
     ("bo1234_question", "111", "bo1234_question_111_5678_ps1.ipynb")],
)  # fmt: skip
def test_a_number_that_may_be_no_user_id_reaches_no_stranger(fill, name, number, file):
    sheet, stranger = (
        CANVAS.replace(",11,007", ",111,007"),
        result(name, "canvas", number, files=(file,)),
    )
    complete, filled, said = fill([stranger, both("canvas")[1]], sheet)
    assert not complete and filled == having(sheet, "", "0") and "may not be from Lee" in said
