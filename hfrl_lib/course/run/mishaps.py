"""Lost points that may be the fault of the machine or of the tests, and not the student's."""

import re
from collections.abc import Collection
from typing import NamedTuple

from nbformat import NotebookNode

from hfrl_lib.course.run.execute import cell_label, is_test, name_of
from hfrl_lib.course.store.assignment import imported_by
from hfrl_lib.course.store.notebooks import is_code

_EXHAUSTED = {"CellTimeoutError": "ran out of time", "MemoryError": "ran out of memory"}


class Mishaps(NamedTuple):
    """A `note` is one that no failed test came after, so it cost no points."""

    cautions: list[str]
    notes: list[str]


def _errors(cell: NotebookNode) -> dict[str, str]:
    """NumPy has a MemoryError of its own, with a longer name."""
    found = (output for output in cell.get("outputs", []) if "ename" in output)
    return {re.sub(r".+(?=MemoryError)", "", x.ename): x.evalue for x in found}


def failed_tests(executed: NotebookNode) -> list[str]:
    return [name_of(cell) for cell in executed.cells if is_test(cell) and _errors(cell)]


def of(executed: NotebookNode, failed_by_the_model: Collection[str] = ()) -> Mishaps:
    cells, failed = list(filter(is_code, executed.cells)), failed_tests(executed)
    end = max((i + 1 for i, cell in enumerate(cells) if name_of(cell) in failed), default=0)
    imported = imported_by("\n".join(cell.source for cell in cells))
    cautions = _in(cells[:end], imported)
    if unfair := [name for name in failed if name in failed_by_the_model]:
        cautions.append(f"the model answers fail {', '.join(unfair)} too")
    return Mishaps(cautions, _in(cells[end:], imported))


def _in(cells: list[NotebookNode], imported: set[str]) -> list[str]:
    """The student sees these words, so they quote the notebook and never what it raised."""
    said = []
    for error, words in _EXHAUSTED.items():
        if where := [cell_label(cell) for cell in cells if error in _errors(cell)]:
            said.append(f"{words} in {', '.join(dict.fromkeys(where))}")
    missing = {
        next(iter(imported.intersection(re.findall(r"named '(\w+)", message))), "a module")
        for cell in cells
        if (message := _errors(cell).get("ModuleNotFoundError")) is not None
    }
    return said + [f"not installed where it was graded: {', '.join(sorted(missing))}"] * bool(
        missing
    )
