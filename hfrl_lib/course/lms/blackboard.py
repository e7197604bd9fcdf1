"""Blackboard. A file is named `TITLE_USERNAME_attempt_2026-10-05-15-12-00_original`."""

import re
from itertools import takewhile

from hfrl_lib.course.errors import Ungradable
from hfrl_lib.course.lms.base import Lms, Sender, Senders, matches, seconds
from hfrl_lib.course.lms.download import MB, Entry
from hfrl_lib.course.lms.roster import Match, Person, Roster, folded, only
from hfrl_lib.course.lms.students import Student

_FILE = re.compile(r"(?P<head>.+_.+?)_attempt_(?P<time>\d{4}(-\d\d){5})(?P<rest>[_.].*)")


class Blackboard(Lms):
    name = "blackboard"
    folder_name = _FILE
    sheet_to_export = "Blackboard's Grade Center (a column that ends as in |1234)"
    score_heading = r"(?P<title>.*?) ?(\[(?P<about>[^\[]*)\])? ?\|\d+"

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        found = matches(_FILE, entries)
        earlier = [student for student in known if student.lms == self.name]
        heads = {match["head"] for match in found}
        usernames = _usernames(heads | {student.alias for student in earlier}, assignment)
        usernames |= {head: s.id for head in heads for s in earlier if head.endswith(f"_{s.id}")
                      and len(s.id) >= len(usernames[head])}  # fmt: skip
        for entry in entries:  # but Blackboard's receipt knows: "Name: Full Name (username)"
            match = _FILE.fullmatch(entry.parts[0])
            if match and match["rest"] == ".txt" and entry.opener:
                named = re.search(r"Name: .*\((.+)\)", _receipt(entry))
                if named and match["head"].endswith(f"_{named[1]}"):
                    usernames[match["head"]] = named[1]
        senders = {}
        for match in found:
            username = usernames[match["head"]]
            time = seconds("{}-{}-{} {}:{}:{}".format(*match["time"].split("-")))
            senders[match[0]] = [
                Sender(Student(username, self.name, username, match["head"]), time)
            ]
        return senders

    def recognises(self, roster: Roster, sent_work: bool) -> bool:
        return len(roster.header.cells) > 1 and bool(self.columns(roster))

    def people(self, roster: Roster) -> list[Person]:
        """In any language, a sheet begins with the last name, the first name and the username."""
        if (username := roster.index("username")) is not None:
            return roster.people(username)
        return roster.people(2, last=0, first=1, username=2)

    def rows_of(self, student: Student, files: tuple[str, ...], people: list[Person]) -> Match:
        found = [person for person in people if folded(person.id) == folded(student.id)]
        return only(found, f"the username {student.id}")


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
