"""What an LMS says, in the name of a file or folder, about whose it is and when it came."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

import dateutil.parser
import yaml

from hfrl_lib.course.errors import CourseError, Ungradable
from hfrl_lib.course.lms.download import MB, Entry, printable
from hfrl_lib.course.lms.students import Student

GRADESCOPE_INDEX = "submission_metadata.yml"

_BLACKBOARD = re.compile(r"(?P<head>.+_.+?)_attempt_(?P<time>\d{4}(-\d\d){5})(?P<rest>[_.].*)")
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_.*")
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<time>[^-]*\d{4}.*?)( - .+)?")
_CANVAS_REST = r"_((?P<file>\d+)_(?P<original>.+)|(text|link)\.html)"
# A group's name may end in a short number, as in team_2. The ids after it are longer.
_CANVAS = re.compile(
    r"(?P<name>.+?(_\d\d?(?=(_LATE)?_\d{3,}_\d{3,}_))?)_(?P<late>LATE_)?(?P<id>\d+)" + _CANVAS_REST,
    re.I,
)
_CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<id>(?P<name>anon_\w{5}))" + _CANVAS_REST)


@dataclass(frozen=True)
class Sender:
    """The files with one `Sender` are one attempt. `time` is the LMS's, in seconds."""

    student: Student
    time: int | None = None
    late: bool = False


# For each top-level name that it knows, a reader gives the senders: none for the LMS's own files.
Senders = dict[str, list[Sender]]
Reader = Callable[[list[Entry], str, list[Student]], Senders]


def is_lms_name(name: str) -> bool:
    return name == GRADESCOPE_INDEX or is_lms_folder(name) or _canvas_match(name) is not None


def is_lms_folder(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_BLACKBOARD, _MOODLE, _BRIGHTSPACE))


def canvas_file_id(name: str) -> int | None:
    """Canvas numbers the files in the order of their upload."""
    match = _canvas_match(name)
    return int(match["file"]) if match and match["file"] else None


def require_like_canvas(names: Iterable[str]) -> None:
    """Names such as cs_101_20231234_ps1.ipynb fit Canvas's pattern, but not its rules."""
    by_id = defaultdict(list)
    for match in filter(None, map(_canvas_match, names)):
        by_id[match["id"]].append(match)
    renamed = [same for same in by_id.values() if len({match["name"] for match in same}) > 1]
    twice = [s for s in by_id.values() if len({(m["original"], m["late"]) for m in s}) < len(s)]
    if odd := renamed or (twice if len(twice) == len(by_id) else []):
        raise CourseError(
            f"cannot tell whether {odd[0][0][0]} and {odd[0][-1][0]} are from one student or two: "
            f"say --layout canvas for one, or --layout files for two"
        )


def _canvas_match(name: str) -> re.Match[str] | None:
    return _CANVAS_ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name)


def _matches(pattern: re.Pattern[str], entries: list[Entry]) -> list[re.Match[str]]:
    return list(filter(None, map(pattern.fullmatch, dict.fromkeys(e.parts[0] for e in entries))))


def _canvas(entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
    # Once the instructor has said that cs_101_20231234 is a student, so is cs_101_20235678.
    plain = [student.name for student in known if not student.lms]
    return {
        match[0]: [Sender(Student(match["name"], "canvas", match["id"]), late=bool(match["late"]))]
        for match in (_canvas_match(entry.parts[0]) for entry in entries if entry.is_loose_file)
        if match and not any(name.startswith(f"{match['name']}_{match['id']}_") for name in plain)
    }


def _moodle(entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
    return {
        match[0]: [Sender(Student(match["name"], "moodle", match["id"] or ""))]
        for match in _matches(_MOODLE, entries)
    }


def _brightspace(entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
    senders: Senders = {}
    for match in _matches(_BRIGHTSPACE, entries):
        clock = re.sub(r"(\d\d?)[:_]?(\d\d)(\s*[AP]M)?$", r"\1:\2\3", match["time"])
        has_month_name = re.search(r"[a-z]{3}", clock, re.I)  # 05.10.2026 is either of two days
        time = _seconds(" ".join(clock.split())) if has_month_name else None
        senders[match[0]] = [Sender(Student(match["name"], "brightspace", match["id"]), time)]
    return senders | {"index.html": []} if senders else {}


def _blackboard(entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
    matches = _matches(_BLACKBOARD, entries)
    earlier = [student for student in known if student.lms == "blackboard"]
    heads = {match["head"] for match in matches}
    usernames = _usernames(heads | {student.alias for student in earlier}, assignment)
    usernames |= {head: s.id for head in heads for s in earlier if head.endswith(f"_{s.id}")
                  and len(s.id) >= len(usernames[head])}  # fmt: skip
    for entry in entries:  # but Blackboard's receipt knows: "Name: Full Name (username)"
        match = _BLACKBOARD.fullmatch(entry.parts[0])
        if match and match["rest"] == ".txt" and entry.opener:
            named = re.search(r"Name: .*\((.+)\)", _receipt(entry))
            if named and match["head"].endswith(f"_{named[1]}"):
                usernames[match["head"]] = named[1]
    senders = {}
    for match in matches:
        username = usernames[match["head"]]
        time = _seconds("{}-{}-{} {}:{}:{}".format(*match["time"].split("-")))
        senders[match[0]] = [Sender(Student(username, "blackboard", username, match["head"]), time)]
    return senders


def _usernames(heads: set[str], assignment: str) -> dict[str, str]:
    """Split each `title_username`, where either half may hold underscores."""
    # The title is what all the names share, or the assignment's name, or else the first word.
    words = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, words)))
    title = re.compile("[ _]?".join(map(re.escape, assignment)) + "_(.+)", re.I)
    return {
        head: match[1]
        if (match := title.fullmatch(head))
        else head.split("_", max(shared, 1) if len(heads) > 1 else 1)[-1]
        for head in heads
    }


def _receipt(entry: Entry) -> str:
    try:
        return entry.read(MB).decode(errors="replace")
    except Ungradable:
        return ""  # the receipt is not the student's work, so it is not worth failing for


def _gradescope(entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
    index = next((e for e in entries if e.parts == (GRADESCOPE_INDEX,) and e.opener), None)
    if index is None:
        return {}
    senders: Senders = {GRADESCOPE_INDEX: []}
    try:
        # BaseLoader builds nothing but text, lists and maps, so an id keeps its leading zeros.
        for folder, about in yaml.load(index.read(50 * MB), yaml.BaseLoader).items():
            time = _seconds(about.get(":created_at", ""))
            if submitters := about.get(":submitters"):
                senders[printable(folder)] = [Sender(_submitter(one), time) for one in submitters]
    except (Ungradable, yaml.YAMLError, AttributeError, TypeError, RecursionError) as error:
        raise CourseError(f"{GRADESCOPE_INDEX} is damaged: download it again") from error
    return senders


def _submitter(about: dict[str, str]) -> Student:
    name, email, number = (printable(about.get(key, "")) for key in (":name", ":email", ":sid"))
    return Student(name or email or number, "gradescope", email.lower() or number, number)


def _seconds(text: str) -> int | None:
    try:
        moment: datetime = dateutil.parser.parse(text)
        return int(moment.timestamp())
    except (ValueError, OverflowError):
        return None


# Canvas is last, because its pattern is the loosest.
READERS: dict[str, Reader] = {
    "gradescope": _gradescope,
    "blackboard": _blackboard,
    "moodle": _moodle,
    "brightspace": _brightspace,
    "canvas": _canvas,
}
