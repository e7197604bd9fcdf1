"""Read a student's notebook, and put back whatever of the handout it has lost.

nbgrader restores the text of an edited test. It does not cope with a test that is deleted, copied
or stripped of its metadata, so it is given the handout with the student's work written in.
"""

import copy
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4
from nbgrader.utils import is_grade, is_solution

from hfrl_lib.course.errors import CourseError, Ungradable
from hfrl_lib.course.store.folder import digest

_NEW_CELL: dict[str, Callable[[str], NotebookNode]] = {
    "code": v4.new_code_cell,
    "markdown": v4.new_markdown_cell,
    "raw": v4.new_raw_cell,
}
_LOOK_ELSEWHERE = "*This cell was left blank or deleted, but the student wrote in another one.*"


@dataclass(frozen=True)
class Cell:
    """What we keep of a student's cell. Outputs and the rest of its metadata are not trusted."""

    kind: str
    text: str
    name: str | None  # nbgrader's grade_id
    id: str | None
    attachments: dict[str, Any]  # pasted pictures, such as a handwritten proof


def parse(content: bytes, filename: str) -> tuple[Cell, ...]:
    try:
        return tuple(_cell(cell) for cell in json.loads(content)["cells"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Ungradable(f"{filename} is cut short or is not a notebook (invalid JSON)") from error


def _cell(cell: dict[str, Any]) -> Cell:
    name = cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")
    kind = cell["cell_type"] if cell["cell_type"] in _NEW_CELL else "raw"
    text = "".join(cell["source"]).replace("\r\n", "\n")
    return Cell(kind, text, name and str(name), str(cell.get("id")), cell.get("attachments") or {})


def read_notebook(path: Path) -> NotebookNode:
    """One of the course's own notebooks."""
    try:
        notebook: NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{path} is not a valid notebook") from error
    return notebook


def named_cells(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """The answers, tests and read-only cells, in order, by nbgrader's grade_id."""
    names = (cell.metadata.get("nbgrader", {}).get("grade_id") for cell in notebook.cells)
    return {name: cell for name, cell in zip(names, notebook.cells, strict=True) if name}


def is_code(cell: NotebookNode) -> bool:
    return bool(cell.cell_type == "code")


def problem_of(cell_name: str) -> str:
    """A cell named `q1_law-hidden` belongs to the problem `q1_law`."""
    return cell_name.partition("-")[0]


def texts_of(notebook: NotebookNode, answers: bool = True) -> dict[str, str]:
    """For a digest of each cell's text, the cell's name, or "" if it has none or several do."""
    named = named_cells(notebook)
    if not answers:  # this is a student's copy, and only the read-only cells are surely ours
        return {_key(cell.source): name for name, cell in named.items() if not is_solution(cell)}
    counts = Counter(_key(cell.source) for cell in notebook.cells)
    names = {_key(cell.source): name for name, cell in named.items()}
    return {key: names.get(key, "") if count == 1 else "" for key, count in counts.items()}


def was_released(cell: NotebookNode, texts: Container[str]) -> bool:
    return not cell.source.strip() or _key(cell.source) in texts


def _key(text: str) -> str:
    return digest(text.strip().encode(errors="replace"))[:12]


class Handout:
    """An assignment's student notebook. Students may hold it in one of its `earlier` wordings."""

    def __init__(self, path: Path, earlier: dict[str, str]) -> None:
        self.name, self._notebook = path.stem, read_notebook(path)
        self.cells = named_cells(self._notebook)
        self._name_of_id = {cell.get("id"): name for name, cell in self.cells.items()}
        self._texts = earlier | texts_of(self._notebook) | {_key(""): ""}

    def recognises(self, cells: Sequence[Cell]) -> bool:
        """Whether `cells` began as this handout. Its prose may share names with other sets'."""
        ours = [self.cells[name] for name in map(self._name_of, cells) if name]
        return any(is_solution(cell) or is_grade(cell) for cell in ours)

    def named_by_text(self, cells: Sequence[Cell]) -> tuple[Cell, ...]:
        """`cells`, which have lost their names, with ours restored if most of our text is there."""
        places = {
            self._texts.get(_key(cell.text)): i for i, cell in reversed(list(enumerate(cells)))
        }
        fixed = [
            n for n, c in self.cells.items() if not is_solution(c) and n in self._texts.values()
        ]
        if 2 * sum(name in places for name in fixed) <= len(fixed):
            return tuple(cells)
        named, order, start = list(cells), list(self.cells), 0
        for position, (name, ours) in enumerate(self.cells.items()):
            place = places.get(name)
            if place is None:  # it lies between its neighbours
                later = [places[n] for n in order[position:] if places.get(n, -1) >= start]
                gap = range(start, later[0] if later else len(cells))
                place = _likeliest(ours, {i: cells[i] for i in gap})
            if place is not None:
                named[place], start = replace(cells[place], name=name), place + 1
        return tuple(named)

    def work_in(self, cells: Iterable[NotebookNode]) -> str:
        """A digest of what the student wrote in `cells`, whichever wording they began from."""
        work = [
            (cell.source, cell.get("attachments"))
            for cell in cells
            if _key(cell.source) not in self._texts
        ]
        return digest(json.dumps(work, sort_keys=True).encode())[:16]

    def basis(self, notebook: NotebookNode, name: str) -> str:
        """What a mark rests on: an answer and the prose added around it, or all the code."""
        cell = named_cells(notebook).get(name)
        if cell is not None and is_solution(cell):
            added = (c for c in notebook.cells if "nbgrader" not in c.metadata)
            return self.work_in([cell, *(c for c in added if c.cell_type != "code")])
        return self.work_in(c for c in notebook.cells if c.cell_type == "code")

    def is_blank(self, cells: Sequence[Cell]) -> bool:
        return not any(map(self._is_work, cells))

    def lacking(self, cells: Sequence[Cell]) -> list[str]:
        """The problems of which `cells` have no trace, as in a handout from before they came."""
        present = {problem_of(name) for name in self._originals(cells)}
        graded = (problem_of(name) for name, cell in self.cells.items() if is_solution(cell))
        return [problem for problem in dict.fromkeys(graded) if problem not in present]

    def filled_in(self, cells: Sequence[Cell]) -> tuple[NotebookNode, list[str]]:
        """The handout with the student's answers and added cells, and notes on any repair."""
        originals = self._originals(cells)
        added = self._added_cells(cells, originals)
        notebook = v4.new_notebook(metadata=self._notebook.metadata)
        notebook.cells = list(map(_plain, added[None]))
        just_before = added[None]
        for name, handed_out in self.cells.items():
            cell, theirs, edited = copy.deepcopy(handed_out), originals.get(name), []
            if is_solution(cell):
                copies = [other for other in cells if other.name == name]
                self._write_answer(cell, theirs, just_before + added[name] + copies)
            elif theirs and self._is_work(theirs):
                edited = [theirs]  # they may rely on an import put here. Ours runs next, and wins
            notebook.cells += [*map(_plain, edited), cell, *map(_plain, added[name])]
            just_before = edited + added[name]
        for number, cell in enumerate(notebook.cells):
            cell.id = f"cell-{number}"
        return notebook, self._repairs(cells, originals)

    def _name_of(self, cell: Cell) -> str | None:
        return cell.name if cell.name in self.cells else self._name_of_id.get(cell.id)

    def _is_work(self, cell: Cell) -> bool:
        return _key(cell.text) not in self._texts

    def _originals(self, cells: Sequence[Cell]) -> dict[str, Cell]:
        """The student's version of each of our cells. A pasted copy has its name, but a new id."""
        originals: dict[str, Cell] = {}
        for cell in cells:
            name = self._name_of(cell)
            if name and (name not in originals or self._name_of_id.get(cell.id) == name):
                originals[name] = cell
        return originals

    def _added_cells(
        self, cells: Sequence[Cell], originals: dict[str, Cell]
    ) -> dict[str | None, list[Cell]]:
        """Every other cell, under the name of the original that it follows."""
        added: dict[str | None, list[Cell]] = defaultdict(list)
        previous = None
        for cell in cells:
            name = self._name_of(cell)
            if name and originals[name] is cell:
                previous = name
            elif not name or self._is_work(cell):  # an untouched copy adds nothing
                added[previous].append(cell)
        return added

    def _write_answer(self, cell: NotebookNode, theirs: Cell | None, nearby: list[Cell]) -> None:
        if theirs and self._is_work(theirs):
            cell.source = theirs.text
            if theirs.attachments and cell.cell_type == "markdown":
                cell.attachments = theirs.attachments
        elif is_grade(cell):
            # nbgrader gives an untouched answer 0 and never shows it to the marker.
            if any(map(self._is_work, nearby)):
                cell.source = _LOOK_ELSEWHERE
        elif not theirs or not theirs.text.strip():
            cell.source = "# Deleted or left empty."  # the stub would undo work in another cell

    def _repairs(self, cells: Sequence[Cell], originals: dict[str, Cell]) -> list[str]:
        code = [name for name, cell in self.cells.items() if cell.cell_type == "code"]
        graded = [n for n, cell in self.cells.items() if is_grade(cell) or is_solution(cell)]
        deleted = [name for name in graded if name not in originals]
        edited = [
            name
            for name in code
            if name in originals and not is_solution(self.cells[name])
            if originals[name].text.strip() != self.cells[name].source.strip()
            if self._texts.get(_key(originals[name].text)) != name  # or else an earlier wording
        ]
        notes = [f"restored deleted cells: {', '.join(deleted)}"] if deleted else []
        notes += [f"restored edited cells: {', '.join(edited)}"] if edited else []
        return notes + (["the notebook is the blank handout"] if self.is_blank(cells) else [])


def _likeliest(ours: NotebookNode, gap: dict[int, Cell]) -> int | None:
    """The cell that begins as ours does. An answer may begin anyhow, so take its kind's first."""
    same_kind = [i for i, cell in gap.items() if cell.kind == ours.cell_type]
    opening = ours.source.strip().partition("\n")[0]
    lines = {i: list(filter(None, gap[i].text.splitlines())) or [""] for i in same_kind}
    alike = [i for i in same_kind if opening in lines[i]]
    return next(iter(alike or same_kind * is_solution(ours)), None)


def _plain(cell: Cell) -> NotebookNode:
    node = _NEW_CELL[cell.kind](cell.text)
    if cell.attachments and cell.kind == "markdown":
        node.attachments = cell.attachments
    return node
