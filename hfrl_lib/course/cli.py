"""The `hfrl` command line. nbgrader is imported only by the subcommands that need it."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from hfrl_lib.course import starter
from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import SYSTEMS

SOME_NOT_GRADED, FAILED, INTERRUPTED = 1, 2, 130
LAYOUTS = (*sorted(SYSTEMS), "folders", "files")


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
        "Each submission runs in a sandbox. The exit status is 0 if every one was graded, 1 if "
        "some could not be or await your choice or acceptance, and 2 if the command failed.",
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
        "With --use or --drop this then grades.",
    )
    attempts.add_argument("student", metavar="STUDENT", help="a name or an id from the table")
    action = attempts.add_mutually_exclusive_group()
    action.add_argument("--use", metavar="N", type=_use, help='a number from the list, or "latest"')
    action.add_argument("--drop", action="store_true", help="leave them out from now on")
    attempts.set_defaults(run=_attempts)

    for command in (grade, attempts):
        command.add_argument(
            "--no-sandbox",
            dest="sandboxed",
            action="store_false",
            help="run the students' code with your rights: only on a machine to be thrown away",
        )

    accept = on_an_assignment(
        "accept",
        "let the scores that await your acceptance stand",
        "The table's status column says what is in doubt. This runs nothing.",
    )
    accept.add_argument("students", metavar="STUDENT", nargs="*", help="by default, all")
    accept.set_defaults(run=_accept)

    export = on_an_assignment(
        "export",
        "fill the final scores into the grade sheet from your LMS",
        "The exit status is 0 if every score was written, 1 if some students are listed as left "
        "out, and 2 if the command failed.",
    )
    export.add_argument("sheet", metavar="SHEET", type=Path, help="as the LMS exported it")
    export.add_argument("--out", metavar="FILE", type=Path, required=True, help="a new file")
    export.add_argument("--column", metavar="HEADING", help="if it is not named as the assignment")
    export.add_argument("--feedback", metavar="ZIP", type=Path, help="also pack the feedback pages")
    export.add_argument(
        "--out-of", metavar="POINTS", help="the column's maximum, if the sheet does not give it"
    )
    export.set_defaults(run=_export)

    restore = commands.add_parser("restore", help="list the gradebook's backups, or go back to one")
    restore.add_argument("course", metavar="COURSE", type=Path, help="made by hfrl assign")
    restore.add_argument("number", metavar="N", type=int, nargs="?", help="a number from the list")
    restore.set_defaults(run=_restore)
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
    given = arguments.submissions, arguments.layout, arguments.rerun, arguments.sandboxed
    return _status(_term().grade(arguments.course, arguments.assignment, *given))


def _attempts(arguments: argparse.Namespace) -> int:
    given = arguments.student, arguments.use, arguments.drop, arguments.sandboxed
    return _status(_term().attempts(arguments.course, arguments.assignment, *given))


def _accept(arguments: argparse.Namespace) -> int:
    return _status(_term().accept(arguments.course, arguments.assignment, arguments.students))


def _export(arguments: argparse.Namespace) -> int:
    term = _term()
    request = term.sheets.Request(
        arguments.sheet, arguments.out, arguments.column, arguments.out_of
    )
    return _status(term.export(arguments.course, arguments.assignment, request, arguments.feedback))


def _restore(arguments: argparse.Namespace) -> int:
    return _status(_term().restore(arguments.course, arguments.number))


def _term() -> ModuleType:
    _require_classroom()
    return import_module("hfrl_lib.course.grade")


def _status(all_is_well: bool) -> int:
    return 0 if all_is_well else SOME_NOT_GRADED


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
