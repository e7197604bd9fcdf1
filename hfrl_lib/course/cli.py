"""The `hfrl` command line. nbgrader is imported only by the subcommands that need it."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from hfrl_lib.course import starter
from hfrl_lib.course.errors import CourseError

SOME_NOT_GRADED, FAILED, INTERRUPTED = 1, 2, 130
LAYOUTS = ("canvas", "moodle", "brightspace", "blackboard", "gradescope", "folders", "files")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a student's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.run(arguments)
    except (CourseError, OSError) as error:
        print(f"hfrl {arguments.command}: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print(f"hfrl {arguments.command}: interrupted. Run it again to finish.", file=sys.stderr)
        return INTERRUPTED
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hfrl", description="Study or teach Horizon-Free Reinforcement Learning."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    course = commands.add_parser("course", help="copy the chapters into a folder of your own")
    course.add_argument("folder", metavar="DIR", type=Path, help="files already there are kept")
    course.set_defaults(run=_course)

    assign = commands.add_parser(
        "assign", help="make an nbgrader course folder with the problem sets", allow_abbrev=False
    )
    assign.add_argument("course", metavar="COURSE", type=Path, help="your edits there are kept")
    assign.add_argument(
        "--seed", metavar="N", type=_seed, help="fixes the hidden instances (default: random)"
    )
    assign.set_defaults(run=_assign)

    def on_an_assignment(name: str, summary: str, epilog: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, epilog=epilog)
        command.add_argument("course", metavar="COURSE", type=Path, help="made by hfrl assign")
        command.add_argument("assignment", metavar="ASSIGNMENT", help="such as ps1")
        return command

    grade = on_an_assignment(
        "grade",
        "add a download of submissions, and bring the grades up to date",
        "This runs the students' code with your rights. The exit status is 0 if every submission "
        "was graded, 1 if some could not be or await your choice, and 2 if the command failed.",
    )
    grade.add_argument(
        "submissions", metavar="SUBMISSIONS", type=Path, nargs="?", help="a folder or a zip"
    )
    grade.add_argument(
        "--layout", choices=LAYOUTS, help="how its files are named, if that is unclear"
    )
    grade.add_argument("--rerun", action="store_true", help="run even the work that is unchanged")
    grade.set_defaults(run=_grade)

    attempts = on_an_assignment(
        "attempts",
        "list a student's attempts, choose one, or drop the student",
        "With --use or --drop this then grades, which runs the students' code with your rights.",
    )
    attempts.add_argument("student", metavar="STUDENT", help="a name or an id from the table")
    action = attempts.add_mutually_exclusive_group()
    action.add_argument("--use", metavar="N", type=_use, help='a number from the list, or "latest"')
    action.add_argument("--drop", action="store_true", help="leave them out from now on")
    attempts.set_defaults(run=_attempts)

    export = on_an_assignment(
        "export",
        "fill the final scores into the grade sheet from your LMS",
        "The exit status is 0 if every score was written, 1 if some students are listed as left "
        "out, and 2 if the command failed.",
    )
    export.add_argument("sheet", metavar="SHEET", type=Path, help="as the LMS exported it")
    export.add_argument("--out", metavar="FILE", type=Path, required=True, help="the filled sheet")
    export.add_argument("--column", metavar="HEADING", help="if it is not named as the assignment")
    export.add_argument("--feedback", metavar="ZIP", type=Path, help="also pack the feedback pages")
    export.set_defaults(run=_export)
    return parser


def _use(text: str) -> str:
    if text != "latest" and not text.isdecimal():
        raise argparse.ArgumentTypeError(
            f'must be a number from the list or "latest", not {text!r}'
        )
    return text


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number, 0 or more, not {text!r}")
    return int(text)


def _course(arguments: argparse.Namespace) -> int:
    print(starter.copy_course(arguments.folder))
    return 0


def _assign(arguments: argparse.Namespace) -> int:
    masters = _masters()
    if not masters and not (arguments.course / "source").is_dir():
        raise CourseError(
            "a new course needs a clone of the repository, because the installed package leaves "
            "out the problem sets and their solutions. Run it again from inside a clone."
        )
    _require_classroom()
    from hfrl_lib.course.assign import assign

    assign(arguments.course, masters, arguments.seed)
    return 0


def _grade(arguments: argparse.Namespace) -> int:
    _require_classroom()
    from hfrl_lib.course.grade import grade

    given = arguments.submissions, arguments.layout, arguments.rerun
    return 0 if grade(arguments.course, arguments.assignment, *given) else SOME_NOT_GRADED


def _attempts(arguments: argparse.Namespace) -> int:
    _require_classroom()
    from hfrl_lib.course.grade import attempts

    given = arguments.student, arguments.use, arguments.drop
    return 0 if attempts(arguments.course, arguments.assignment, *given) else SOME_NOT_GRADED


def _export(arguments: argparse.Namespace) -> int:
    _require_classroom()
    from hfrl_lib.course import grade
    from hfrl_lib.course.report import export

    name = arguments.assignment
    results, pages = grade.results(arguments.course, name)
    complete = export.fill(results, name, arguments.sheet, arguments.out, arguments.column)
    if arguments.feedback:
        complete &= export.feedback_zip(results, pages, name, arguments.feedback)
    return 0 if complete else SOME_NOT_GRADED


def _masters() -> list[Path]:
    """The problem sets of the clone that this code is in, or else of the one we are run from."""
    for root in (Path(__file__).parents[2], Path.cwd(), *Path.cwd().parents):
        if masters := sorted((root / "book" / "assignments").glob("ps*.ipynb")):
            return masters
    return []


def _require_classroom() -> None:
    if find_spec("nbgrader") is None:
        raise CourseError(
            'this needs the classroom extra. In a clone, run: pip install ".[classroom]"'
        )
