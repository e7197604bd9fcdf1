"""What we need to know about an LMS. Each method's default is for one that has no such thing."""

import re
from dataclasses import dataclass

import dateutil.parser

from hfrl_lib.course.lms.download import Entry
from hfrl_lib.course.lms.roster import Column, Match, Person, Roster
from hfrl_lib.course.lms.students import Student


@dataclass(frozen=True)
class Sender:
    """The files with one `Sender` are one attempt. `time` is the LMS's, in seconds."""

    student: Student
    time: int | None = None
    late: bool = False


# The senders of each top-level name in a download: none, for the LMS's own files.
Senders = dict[str, list[Sender]]


class Lms:
    name: str
    folder_name: re.Pattern[str] | None = None  # of a top-level name that may be a folder's
    sheet_to_export = ""  # which one, and how it is recognised
    score_heading = ""  # a pattern, with the groups `title` and perhaps `about`
    how_to_upload = ""  # the feedback zip

    # The download

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        """Whose each name is, of those that this LMS made. `known` handed something in before."""
        raise NotImplementedError

    def made(self, name: str) -> bool:
        """Whether a file or folder is named as in this LMS's downloads."""
        return bool(self.folder_name and self.folder_name.fullmatch(name))

    def require_likely(self, names: list[str], found: Senders) -> None:
        """When no layout was given, stop if the names leave a doubt that they are this LMS's."""

    def place_in_order(self, sender: Sender, uploads: list[Entry]) -> int | None:
        """A number that is larger for a later attempt."""
        return sender.time

    # The grade sheet

    def recognises(self, roster: Roster, sent_work: bool) -> bool:
        """Whether this is its sheet. `sent_work` says that some of the work came from it."""
        return False

    def columns(self, roster: Roster) -> list[Column]:
        """Those that take a score."""
        found = (
            (i, heading, re.fullmatch(self.score_heading, " ".join(heading.split()), re.I))
            for i, heading in enumerate(roster.header.texts)
        )
        return [
            Column(i, heading, match["title"], match.groupdict().get("about") or "")
            for i, heading, match in found
            if match
        ]

    def usual_column(self, assignment: str) -> str:
        return assignment

    def maximum(self, roster: Roster, column: Column) -> str:
        """What the column is out of, as it is written. It is empty if the sheet does not say."""
        if shown_as := re.search(r"(percentage|letter|incomplete|text)$", column.about, re.I):
            return column.about[shown_as.start() :]
        match = re.search(r":\D*(\d[\d.,]*)", column.about)
        return match[1] if match else ""

    def people(self, roster: Roster) -> list[Person]:
        raise NotImplementedError

    def rows_of(self, student: Student, files: tuple[str, ...], people: list[Person]) -> Match:
        """Where a score goes, for work that came from this LMS under the names `files`."""
        raise NotImplementedError

    def refuses(self, roster: Roster, person: Person, score: float, most: float) -> str:
        """Why an import would skip this score."""
        return ""

    # The feedback zip

    def name_in_zip(self, student: Student, files: tuple[str, ...], page: str) -> str | None:
        """An LMS finds the student by the numbers that it put in the names of their `files`."""
        return None


def matches(pattern: re.Pattern[str], entries: list[Entry]) -> list[re.Match[str]]:
    return list(filter(None, map(pattern.fullmatch, dict.fromkeys(e.parts[0] for e in entries))))


def seconds(text: str) -> int | None:
    try:
        return int(dateutil.parser.parse(text).timestamp())
    except (ValueError, OverflowError):
        return None


def in_a_filename(student: Student) -> str:
    return re.sub(r"[/\\_]", " ", student.name)
