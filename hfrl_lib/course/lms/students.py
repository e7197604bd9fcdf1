"""Who handed something in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Student:
    """A student or a group, as one download names them. Names change, and the `id` does not.

    | `lms` | `id` | `alias` |
    |---|---|---|
    | canvas | the user id, or a code such as anon_aB3xZ | |
    | moodle | the participant's or the group's number; none for the default group | |
    | brightspace | the user id | |
    | blackboard | the username, which is also the name | the assignment's title and username |
    | gradescope | the email address | the student id |
    | none | none: the name is that of a folder or a file | |
    """

    name: str
    lms: str = ""
    id: str = ""
    alias: str = ""

    @property
    def is_anonymous(self) -> bool:
        canvas = self.lms == "canvas" and self.id.startswith("anon_")
        return canvas or (self.lms, self.name) == ("moodle", "Participant")

    @property
    def label(self) -> str:
        """The table's name for them. Two students can share a name, so it holds the id."""
        return self.name if self.id in ("", self.name) else f"{self.name} ({self.id})"
