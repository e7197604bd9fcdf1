"""The ways in which a classroom command can fail."""


class CourseError(Exception):
    """The command cannot go on. The message says why, and what to do."""


class Ungradable(Exception):
    """One submission cannot be graded. The message becomes its status, and the rest go on."""


class OutOfTime(Exception):
    """A notebook ran out of time beside others, and is to be tried with the machine to itself."""
