"""What a reader can do in a chapter's page, taken from its notebook.

Progress is stored under the names given here, so they hold no chapter's or exercise's number, and
tests/site/saved-progress.json keeps those that have been published.
"""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from definitions import as_script, definitions, described, needed_by
from docutils.nodes import make_id


@dataclass(frozen=True)
class Work:
    """The content of a code box.

    Attributes:
        code: what the editor starts with.
        given: the chapter's definitions, which run first.
        check: the names of the checker, and of the function that it is handed.
    """

    name: str
    label: str
    code: str
    given: str = ""
    checker: str = ""
    check: tuple[str, str] | None = None


@dataclass(frozen=True)
class Step:
    """A question or a coding exercise, and where in the site a reader goes to do it."""

    name: str
    label: str
    address: str


@dataclass
class Lesson:
    """A chapter of the main line. `boxes` goes by the index of the cell that each stands for."""

    title: str
    questions: list[Step] = field(default_factory=list)
    exercises: list[Step] = field(default_factory=list)
    boxes: dict[int, Work] = field(default_factory=dict)
    given_names: list[str] = field(default_factory=list)


def in_main_line(page: str) -> bool:
    return bool(re.match(r"chapters/\d", page))


def lesson(root: Path, page: str) -> Lesson:
    cells = nbformat.read(root / f"{page}.ipynb", 4).cells
    title, topic = cells[0].source.split("\n")[0].removeprefix("# "), page.partition("_")[2]
    reading = cells[: [cell.id for cell in cells].index("exercises")]
    available = definitions(cell.source for cell in reading if cell.cell_type == "code")
    # The page lists the names that the reader has met, and not a folded figure's helpers.
    shown = (c.source for c in cells if c.cell_type == "code" and not c.metadata.get("tags"))
    quoted = re.findall(r"`(\w+)", " ".join(c.source for c in cells if c.cell_type == "markdown"))
    used = (described(code) for code in shown)
    met = {*(name for code in used for name in code.binds | code.reads), *quoted} - {"study"}
    found = Lesson(title, given_names=[name for x in available for name in sorted(x.binds & met)])
    anchor = ""
    for i, cell in enumerate(cells):
        if sitting := re.match(r"## (Sitting (\d+): .*)", cell.source):
            label = f"Chapter {title.split('.')[0]}, {sitting[1]}"
            address = f"{page}.html#{make_id(sitting[1])}"
            found.questions.append(Step(f"question/{topic}/{sitting[2]}", label, address))
        elif cell.id.startswith("exercise-"):
            anchor = cell.id
        elif "learner" in cell.metadata.get("tags", ()):
            script = as_script(needed_by(cell.source, available), cell.source)
            found.boxes[i] = Work(f"learner/{topic}", "The learner's code", script)
        elif cell.cell_type == "code" and "@study.checker" in cells[i - 1].source:
            stub, _, call = cell.source.rpartition("\n\n\n")  # the page has a button for the call
            check, answer = (x.id for x in ast.walk(ast.parse(call)) if isinstance(x, ast.Name))
            label = "Exercise {}.{}".format(*anchor.split("-")[1:])
            name, given = f"exercise/{check.removeprefix('check_')}", as_script(available)
            found.exercises.append(Step(name, label, f"{page}.html#{anchor}"))
            found.boxes[i] = Work(
                name, f"Your code for {label}", f"{stub}\n", given, cells[i - 1].source,
                (check, answer),
            )  # fmt: skip
    return found
