"""The library's layout: imports point down, and the part that a student reads stays short."""

import ast
import re
from pathlib import Path

import hfrl_lib

LIBRARY = Path(hfrl_lib.__file__).parent
# A module may import from its own entry, and from those before it.
LAYERS = [
    "_arrays", "_display", "_checks", "_engine", "mdp", "policy", "_fitting", "_world", "envs",
    "episode", "bounds", "planning", "chains", "certificates", "agents", "_running", "runs", "gym",
    "sweeps", "__init__", "plots", "widgets", "study", "course",
]  # fmt: skip
FOR_STUDENTS = [
    "mdp",
    "policy",
    "envs",
    "episode",
    "runs",
    "bounds",
    "chains",
    "planning",
    "certificates",
    "agents",
]


def entry(path):
    return path.relative_to(LIBRARY).parts[0].removesuffix(".py")


def imported_entries(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *inside in ((prefix + alias.name).split(".") for alias in node.names):
                if package == "hfrl_lib":
                    yield inside[0] if inside and inside[0] in LAYERS else "__init__"


def test_imports_point_down():
    for path in LIBRARY.rglob("*.py"):
        for imported in imported_entries(path):
            assert LAYERS.index(imported) <= LAYERS.index(entry(path)), (path, imported)


def test_a_student_reads_under_2500_lines():
    read = [path for path in LIBRARY.rglob("*.py") if entry(path) in FOR_STUDENTS]
    assert sum(len(path.read_text("utf-8").splitlines()) for path in read) < 2500


def test_the_courses_imports_point_down():
    order = ["errors", "lms", "store", "receive", "run", "report", "formgrader", "starter"]
    order += ["assign", "grade", "cli", "__init__"]
    for path in (LIBRARY / "course").rglob("*.py"):
        own = path.relative_to(LIBRARY / "course").parts[0].removesuffix(".py")
        for used in re.findall(
            r"from hfrl_lib\.course(?:\.| import )(\w+)", path.read_text("utf-8")
        ):
            assert order.index(used) <= order.index(own), (path, used)
