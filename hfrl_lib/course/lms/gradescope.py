"""Gradescope. Its folders are numbered, and an index says whose each is. It imports nothing."""

import re

from hfrl_lib.course.errors import CourseError, Ungradable
from hfrl_lib.course.lms.base import Lms, Sender, Senders, seconds
from hfrl_lib.course.lms.download import MB, Entry, printable
from hfrl_lib.course.lms.students import Student

_INDEX = "submission_metadata.yml"


class Gradescope(Lms):
    name = "gradescope"

    def senders(self, entries: list[Entry], assignment: str, known: list[Student]) -> Senders:
        import yaml  # of the classroom extra, which `hfrl course` does without

        index = next((e for e in entries if e.parts == (_INDEX,) and e.opener), None)
        if index is None:
            return {}
        senders: Senders = {_INDEX: []}
        try:
            # BaseLoader builds nothing but text, lists and maps, so an id keeps its leading zeros.
            for folder, about in yaml.load(index.read(50 * MB), yaml.BaseLoader).items():
                time = seconds(about.get(":created_at", ""))
                if submitters := about.get(":submitters"):
                    senders[printable(folder)] = [
                        Sender(_submitter(one, folder), time) for one in submitters
                    ]
        except (Ungradable, yaml.YAMLError, AttributeError, TypeError, RecursionError) as error:
            raise CourseError(f"{_INDEX} is damaged: download it again") from error
        return senders

    def made(self, name: str) -> bool:
        return name == _INDEX

    def require_likely(self, names: list[str], found: Senders) -> None:
        if names and not found and all(re.fullmatch(r"submission_\d+", name) for name in names):
            raise CourseError(
                f"Gradescope names the students in {_INDEX}, which is missing: put it beside the "
                f"folders, or say --layout folders"
            )


def _submitter(about: dict[str, str], folder: str) -> Student:
    """With no email and no student id, only the folder tells two people of one name apart."""
    name, email, number = (printable(about.get(key, "")) for key in (":name", ":email", ":sid"))
    known_by = email.lower() or number or printable(f"{folder} {name}")
    return Student(name or known_by, "gradescope", known_by, number)
