"""Do the chapters' clerical work: `python book/tidy.py [PAGE ...]`.

Each heading and numbered statement starts a cell whose id names it, because an id is the only kind
of anchor to which JupyterLab will scroll. Each mention of another page's statement becomes a link
to that cell, and each folded cell folds both in JupyterLab and on the site. A cell after each
chapter's opening says how to run it.
"""

import hashlib
import re
import sys
from pathlib import Path

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify

ROOT = Path(__file__).resolve().parents[1]
KINDS = "Definition|Assumption|Algorithm|Lemma|Proposition|Theorem|Corollar(?:y|ies)|Exercise"
NUMBER = r"(?:\d+|[A-E])\.\d+"
STATEMENT = rf"> \*\*({KINDS}) ({NUMBER})\*\*"
MENTION = rf"({KINDS})s? {NUMBER}(?:(?:, | and | or | to ){NUMBER})*"
LEFT_ALONE = r"```[\s\S]*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|\[[^]]*\]\([^)]*\)|(?m:^#.*)"
MADE_HERE = rf"\[((?:(?:{KINDS})s? )?{NUMBER})\]\([^)]*#cell-id=(?:result|exercise)-[\w-]+\)"

HOW_TO_RUN = (
    "**To run code** with no install, try [{starter}](../book/playground.md#{slug}) in the "
    "playground. To run this notebook on Colab, or in any Jupyter that lacks the library, first "
    'put `%pip install "hfrl-lib[notebook] @ git+URL"` in a cell and run it. URL stands for the '
    "address of the book's repository."
)
STARTERS = {  # the playground's, with the chapters that each fits
    "a first learner": "00 C D",
    "a billion steps": "01 06 07 A",
    "your own bonus": "02 03 04 B E",
    "a race on snooze": "05 08 09 10 11 12",
}


def anchor(kind: str, number: str) -> str:
    """Exercises are numbered apart from the other statements."""
    return f"{'exercise' if kind == 'Exercise' else 'result'}-{number.lower().replace('.', '-')}"


def with_links(text: str, page: Path) -> str:
    """`text` with each mention of a statement on another page linked to it."""
    chapters = {path.stem.split("_")[0].lstrip("0") or "0": path for path in notebooks()}
    folder = "" if page.suffix == ".ipynb" else "../chapters/"

    def link(label: str, number: str, kind: str) -> str:
        home = chapters.get(number.split(".")[0], page)
        address = f"{folder}{home.name}#cell-id={anchor(kind, number)}"
        return label if home == page else f"[{label}]({address})"

    def mention(found: re.Match[str]) -> str:
        if not (kind := found[1]):
            return found[0]
        each = rf"(?:{kind}s? )?({NUMBER})"
        return re.sub(each, lambda one: link(one[0], one[1], kind), found[0])

    if page.suffix == ".ipynb":
        text = text.replace("](#", f"]({page.name}#")
    text = re.sub(r"\.ipynb#(?!cell-id=)", ".ipynb#cell-id=", re.sub(MADE_HERE, r"\1", text))
    return re.sub(f"{LEFT_ALONE}|{MENTION}", mention, text)


def cell_id(source: str, markdown: bool) -> str:
    """A statement's anchor, a heading's slug, or else a digest."""
    if markdown and (statement := re.match(STATEMENT, source)):
        return anchor(statement[1], statement[2])
    if markdown and (heading := re.match(r"##+ (.*)", source)):
        return re.sub(r"[^a-z0-9_-]", "", default_slugify(heading[1]))[:64]
    return hashlib.sha256(source.encode()).hexdigest()[:8]


def fold(cell: nbformat.NotebookNode) -> None:
    """A folded cell's opening comment is its label: JupyterLab shows that line, and no more."""
    if {"hide-input", "hide-cell"} & set(cell.metadata.get("tags", ())):
        label = cell.source.split("\n")[0].removeprefix("# ")
        cell.metadata.jupyter = {"source_hidden": True}
        cell.metadata.mystnb = {"code_prompt_show": label, "code_prompt_hide": label}


def how_to_run(page: Path) -> nbformat.NotebookNode:
    """A notebook may be opened far from the book, so each says what it needs."""
    number = page.stem.split("_")[0]
    starter = next((s for s in STARTERS if number in STARTERS[s].split()), "a billion steps")
    text = HOW_TO_RUN.format(starter=starter, slug=default_slugify(starter))
    cell: nbformat.NotebookNode = nbformat.v4.new_markdown_cell(text)
    return cell


def tidied(page: Path) -> str:
    """What the file of a chapter or a reference page should hold."""
    if page.suffix == ".md":
        return with_links(page.read_text(encoding="utf-8"), page)
    notebook, cells = nbformat.read(page, 4), []
    own = [cell for cell in notebook.cells if not cell.source.startswith(HOW_TO_RUN[:15])]
    for cell in [own[0], how_to_run(page), *own[1:]]:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            fold(cell)
            cells.append(cell)
        else:
            parts = re.split(rf"\n\n+(?=##+ |> \*\*(?:{KINDS}) {NUMBER}\*\*)", cell.source.strip())
            cells += [nbformat.v4.new_markdown_cell(with_links(part, page)) for part in parts]
    taken = set()
    for cell in cells:
        cell.id = cell_id(cell.source, cell.cell_type == "markdown")
        while cell.id in taken:
            cell.id = cell_id(cell.id, markdown=False)
        taken.add(cell.id)
    notebook.cells, notebook.nbformat_minor = cells, 5
    return f"{nbformat.writes(notebook)}\n"


def notebooks() -> list[Path]:
    return sorted((ROOT / "chapters").glob("*.ipynb"))


if __name__ == "__main__":
    named = [Path(name).resolve() for name in sys.argv[1:]]
    for path in named or [*notebooks(), *(ROOT / "book").glob("*.md")]:
        path.write_text(tidied(path), encoding="utf-8", newline="\n")
