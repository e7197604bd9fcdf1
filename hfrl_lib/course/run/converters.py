"""nbgrader's two converters, run so that a failure reaches the caller with its cause."""

import logging
import os
import sys
import sysconfig
import warnings
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import ValidationError
from nbgrader.preprocessors import SaveCells
from traitlets.config import Config

from hfrl_lib.course.errors import CourseError, OutOfTime, Ungradable
from hfrl_lib.course.run.steps import RequireTypes, Sandboxed, SaveChangedCells
from hfrl_lib.course.store.folder import Course
from hfrl_lib.course.store.settings import GRADING_STEPS


def generate(course: Course, assignment: str, folder: Path) -> Path:
    """Record the source's tests in the gradebook, and write its student version under `folder`."""
    config = course.config()
    config.CourseDirectory.release_directory = str(folder)
    usual = GenerateAssignment.class_traits()["preprocessors"].default()
    steps = [SaveChangedCells if step is SaveCells else step for step in usual]
    # nbgrader runs `alembic` for a new gradebook, and our environment may not be activated.
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    try:
        _convert(GenerateAssignment, config, assignment, preprocessors=[RequireTypes, *steps])
    except Exception as error:
        raise CourseError(f"cannot release {assignment}: {_first_line(error)}") from error
    return folder / assignment / f"{assignment}.ipynb"


def autograde(course: Course, assignment: str, student_id: str, **how: bool) -> None:
    """Run one submitted notebook, and record its automatic points in the gradebook.

    `how` is for `Sandboxed`.
    """
    config = course.config()
    config.CourseDirectory.student_id = student_id
    steps = [Sandboxed(config=config, **how), *GRADING_STEPS[1:]]
    try:
        _convert(Autograde, config, assignment, autograde_preprocessors=steps)
    except (CourseError, OutOfTime, Ungradable):
        raise
    except Exception as error:
        raise Ungradable(f"nbgrader failed: {_first_line(error)}") from error


class _LastError(logging.Handler):
    """A converter logs an exception and raises "see above". This keeps the one that it caught."""

    error: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        if isinstance(error, ValidationError):  # the first says which cell, the second does not
            error = error.__context__ or error
        self.error = error or self.error


def _convert(converter_type: Any, config: Config, assignment: str, **steps: Any) -> None:
    log, caught = logging.Logger("nbgrader", logging.ERROR), _LastError()
    log.addHandler(caught)
    config.CourseDirectory.assignment_id = assignment
    converter = converter_type(CourseDirectory(config=config), config=config, log=log, force=True)
    for name, own in steps.items():  # whatever the course's settings say
        setattr(converter, name, own)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="nbgrader")  # about its own use of SQLAlchemy
            converter.start()
    except NbGraderException as summary:
        raise caught.error or summary from None


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
