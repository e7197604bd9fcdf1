"""A grade sheet's headings and people, and what is common to finding a student among them."""

import re
import unicodedata
from dataclasses import dataclass

from hfrl_lib.course.lms.sheet import Row, Sheet

# What a student is also known by outside the LMS. Canvas's ID could equal another's student id.
_KEY_HEADINGS = (
    *("username", "email", "email address", "id number", "student id"),
    *("sis user id", "sis login id", "orgdefinedid"),
)
NOT_UTF8 = "[\udc80-\udcff]"  # how Sheet carries a byte that it could not decode


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    title: str  # the heading without what the LMS adds to it
    about: str = ""  # the part that tells of its maximum, if any does


@dataclass(frozen=True, eq=False)
class Person:
    """A row's student. `id` is what the LMS's download calls them, and `keys` are `folded`."""

    row: Row
    name: str
    id: str
    keys: frozenset[str]
    spellings: frozenset[str]  # of the name, `folded`, as a download may give it
    group: str

    @property
    def label(self) -> str:
        known_as = self.id or min(self.keys, default="")
        return f"{self.name} ({known_as})" if self.name and known_as else self.name or known_as


@dataclass(frozen=True)
class Match:
    """With a `doubt`, `people` are those whom the student might be."""

    people: list[Person]
    doubt: str = ""
    may_be_a_group: bool = False  # of which `people` are only one member


@dataclass(frozen=True)
class Roster:
    """A sheet, read with one of its rows as the headings."""

    sheet: Sheet
    header: Row

    @property
    def headings(self) -> set[str]:
        return set(map(folded, self.header.texts))

    @property
    def body(self) -> list[Row]:
        below = (row for row in self.sheet.rows if row.line > self.header.line)
        return [row for row in below if any(row.texts) and row.texts != self.header.texts]

    def index(self, *headings: str, otherwise: int | None = None) -> int | None:
        found = (i for i, text in enumerate(self.header.texts) if folded(text) in headings)
        return next(found, otherwise)

    def people(self, id_at: int | None, **places: int) -> list[Person]:
        """One for each row. `places` are where the columns lie if their headings are translated."""
        name_at = self.index("student", "full name", otherwise=places.get("name"))
        first_at = self.index("first name", "firstname", otherwise=places.get("first"))
        last_at = self.index("last name", "lastname", otherwise=places.get("last"))
        username_at = self.index("username", otherwise=places.get("username"))
        keys_at, group_at = [username_at, *map(self.index, _KEY_HEADINGS)], self.index("group")
        people = []
        for row in self.body:
            first, last, username = row[first_at], row[last_at], row[username_at].lstrip("#")
            name = row[name_at] or ", ".join(filter(None, (last, first)))
            spellings = map(folded, (name, f"{first} {last}", f"{username} {first} {last}"))
            # Brightspace puts # before its keys, so that a spreadsheet keeps their zeros.
            keys = frozenset(folded(row[index].lstrip("#")) for index in keys_at) - {""}
            people.append(Person(row, name, row[id_at], keys, frozenset(spellings), row[group_at]))
        return [person for person in people if person.id or person.keys]


def folded(text: str) -> str:
    """`text` without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def only(found: list[Person], key: str) -> Match:
    if len(found) > 1:
        lines = " and ".join(str(person.row.line) for person in found)
        return Match(found, f"lines {lines} have {key}: enter the score by hand")
    return Match(found, "" if found else f"no row has {key}")


def same_name(in_a_filename: str, in_the_sheet: str) -> bool:
    """A filename loses punctuation. It may also lose accents, or the letters that bear them.

    So a letter of the sheet that could not be decoded may stand for any one, or for none.
    """

    def spellings(text: str) -> set[str]:
        forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
        plain = (re.sub("[^a-z0-9\udc80-\udcff]", "", form) for form in forms)
        return {*plain, re.sub(rf"(?!{NOT_UTF8})[\W_]", "", text)} - {""}

    patterns = [re.sub(NOT_UTF8, ".?", text) for text in spellings(folded(in_the_sheet))]
    return any(re.fullmatch(x, text) for x in patterns for text in spellings(folded(in_a_filename)))
