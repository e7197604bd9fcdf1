"""Do the chapters' clerical work: `python book/tidy.py [PAGE ...]`.

Each heading and numbered statement starts a cell whose id names it, because an id is the only kind
of anchor to which JupyterLab will scroll. Each mention of another page's statement becomes a link
to that cell, and each folded cell folds both in JupyterLab and on the site. A chapter's opening
gets its hours, and a cell that says how to run it.

A result has one number in both layers. Its statements in a chapter and in the chapter's companion
of proofs are linked to each other, and the chapter ends by listing those that it leaves out.
"""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify

ROOT = Path(__file__).resolve().parents[1]
KINDS = "Definition|Assumption|Algorithm|Lemma|Proposition|Theorem|Corollar(?:y|ies)|Exercise"
NUMBER = r"(?:P?\d+|[A-E])\.\d+"
STATEMENT = rf"> \*\*({KINDS}) ({NUMBER})\*\*"
MENTION = rf"({KINDS})s? {NUMBER}(?:(?:, | and | or | to ){NUMBER})*"
LEFT_ALONE = r"```[\s\S]*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|\[[^]]*\]\([^)]*\)|(?m:^#.*)"
MADE_HERE = rf"\[((?:(?:{KINDS})s? )?{NUMBER})\]\([^)]*#cell-id=(?:result|exercise)-[\w-]+\)"
TO_PROOFS, TO_MAIN_LINE = "Details and proofs", "In the main line"
LINK_TO_OTHER_LAYER = rf"\n>\n> \[(?:{TO_PROOFS}|{TO_MAIN_LINE})\]\([^)]*\)"
LEFT_OUT = "## In the proofs"
EXERCISE_MINUTES = {"easy": 10, "medium": 20, "hard": 45}

HOW_TO_RUN = "**To run code** in a notebook, [install the course](../book/building.md)."
IN_THE_PAGE = " On the site, exercises run in the page."


@cache
def notebooks() -> dict[str, Path]:
    """By what their numbers begin with: "4" for a chapter, "P4" for its companion, or "A"."""
    paths = sorted((ROOT / "chapters").glob("*.ipynb"))
    return {re.sub(r"^(P?)0(?=\d)", r"\1", path.stem.split("_")[0]): path for path in paths}


def prefix_of(page: Path) -> str:
    """The page's key in `notebooks`, or "" for a reference page."""
    return next((key for key, path in notebooks().items() if path == page), "")


@cache
def statements(prefix: str) -> dict[str, tuple[str, str]]:
    """The results that a notebook states, by number: each one's kind, and its name."""
    if prefix not in notebooks():
        return {}
    text = "\n".join(cell.source for cell in nbformat.read(notebooks()[prefix], 4).cells)
    found = re.findall(rf"^{STATEMENT}(?: \(([^;)]*))?", text, re.M)
    return {number: (kind, name) for kind, number, name in found if kind != "Exercise"}


def anchor(kind: str, number: str) -> str:
    """Exercises are numbered apart from the other statements."""
    return f"{'exercise' if kind == 'Exercise' else 'result'}-{number.lower().replace('.', '-')}"


def home_of(kind: str, number: str, page: Path) -> Path:
    """Where a mention on this page leads: to the page's own layer, if that states the result."""
    chapter = number.split(".")[0]
    in_main_line = prefix_of(page).isdigit() or prefix_of(page) in ("A", "B")
    layers = [chapter, f"P{chapter}"]
    if not in_main_line and page.stem not in ("index", "glossary", "teaching"):
        layers.reverse()
    stating = [key for key in layers if number in statements(key) and kind != "Exercise"]
    return notebooks().get(stating[0] if stating else chapter, page)


def with_links(text: str, page: Path) -> str:
    """`text` with each mention of a statement on another page linked to it."""
    folder = "" if page.suffix == ".ipynb" else "../chapters/"

    def link(label: str, number: str, kind: str) -> str:
        home = home_of(kind, number, page)
        address = f"{folder}{home.name}#cell-id={anchor(kind, number)}"
        return label if home == page else f"[{label}]({address})"

    def mention(found: re.Match[str]) -> str:
        if not (kind := found[1]):
            return found[0]
        each = rf"(?:{kind}s? )?({NUMBER})"
        return re.sub(each, lambda one: link(one[0], one[1], kind), found[0])

    text = text.replace("](#", f"]({page.name}#")

    def section(found: re.Match[str]) -> str:
        """JupyterLab names a heading of a reference page by its own text, in its own case."""
        target = (page.parent / found[1]).read_text(encoding="utf-8")
        names = {default_slugify(x): x.replace(" ", "-") for x in re.findall("#+ (.*)", target)}
        return f"]({found[1]}#{names.get(default_slugify(found[2]), found[2])})"

    text = re.sub(r"\]\(([\w./-]+\.md)#([^)]+)\)", section, text)
    text = re.sub(r"\.ipynb#(?!cell-id=)", ".ipynb#cell-id=", re.sub(MADE_HERE, r"\1", text))
    return re.sub(f"{LEFT_ALONE}|{MENTION}", mention, text)


def with_other_layer(text: str, prefix: str) -> str:
    """A statement's cell, with a link at the end of its quote if the other layer states it too."""
    other = prefix.removeprefix("P") if prefix.startswith("P") else f"P{prefix}"
    stated = re.match(STATEMENT, text)
    if not stated or stated[1] == "Exercise" or stated[2] not in statements(other):
        return text
    label = TO_MAIN_LINE if prefix.startswith("P") else TO_PROOFS
    link = f"[{label}]({notebooks()[other].name}#cell-id={anchor(stated[1], stated[2])})"
    quote, *rest = text.split("\n\n", 1)
    return "\n\n".join([f"{quote}\n>\n> {link}", *rest])


def left_out(prefix: str) -> list[nbformat.NotebookNode]:
    """A cell for each result that only the companion states, so that a link to it lands here."""
    companion = notebooks()[f"P{prefix}"].name
    cells = [
        nbformat.v4.new_markdown_cell(
            f"{LEFT_OUT}\n\nThis chapter's [companion]({companion}) has its full statements and "
            "proofs, and harder exercises. You do not need it to go on.",
            id="in-the-proofs",
        )
    ]
    for number, (kind, name) in statements(f"P{prefix}").items():
        if number not in statements(prefix):
            target = anchor(kind, number)
            text = f"[{kind} {number}]({companion}#cell-id={target}), {name}, is stated only there."
            cells.append(nbformat.v4.new_markdown_cell(text, id=target))
    return cells


def minutes(text: str) -> float:
    """The time that some prose takes to study, by the rule on the front page."""
    proofs = " ".join(re.findall(r"^> \*\*Proof.*(?:\n>.*)*", text, re.M))
    words, proof_words = len(text.split()), len(proofs.split())
    return (words - proof_words) / 50 + proof_words / 15 + 3 * (text.count("$$") // 2)


def hours(text: str) -> float:
    """The same for a whole notebook with its exercises, to the nearest quarter of an hour."""
    reading, _, exercises = text.partition("\n## Exercises")
    levels = re.findall(rf"^> \*\*Exercise {NUMBER}\*\* \((easy|medium|hard)", exercises, re.M)
    return round((minutes(reading) + sum(map(EXERCISE_MINUTES.__getitem__, levels))) / 15) / 4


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
    text = HOW_TO_RUN + IN_THE_PAGE * prefix_of(page).isdigit()
    cell: nbformat.NotebookNode = nbformat.v4.new_markdown_cell(text)
    return cell


def tidied(page: Path) -> str:
    """What the file of a chapter or a reference page should hold."""
    if page.suffix == ".md":
        return with_links(page.read_text(encoding="utf-8"), page)
    notebook, cells, prefix = nbformat.read(page, 4), [], prefix_of(page)
    own = [cell for cell in notebook.cells if not cell.source.startswith(HOW_TO_RUN[:15])]
    for cell in [own[0], how_to_run(page), *own[1:]]:
        if cell.source.startswith(LEFT_OUT):
            break
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            fold(cell)
            cells.append(cell)
            continue
        source = re.sub(LINK_TO_OTHER_LAYER, "", cell.source.strip())
        for part in re.split(rf"\n\n+(?=##+ |> \*\*(?:{KINDS}) {NUMBER}\*\*)", source):
            linked = with_other_layer(with_links(part, page), prefix)
            cells.append(nbformat.v4.new_markdown_cell(linked))
    time = hours("\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown"))
    allow = f"Allow about {time:g} hour{'s' * (time != 1)}"
    cells[0].source = re.sub(r"Allow about [\d.]+ hours?", allow, cells[0].source)
    taken = set()
    for cell in cells:
        cell.id = cell_id(cell.source, cell.cell_type == "markdown")
        while cell.id in taken:
            cell.id = cell_id(cell.id, markdown=False)
        taken.add(cell.id)
    notebook.cells = cells + (left_out(prefix) if f"P{prefix}" in notebooks() else [])
    notebook.nbformat_minor = 5
    return f"{nbformat.writes(notebook)}\n"


if __name__ == "__main__":
    named = [Path(name).resolve() for name in sys.argv[1:]]
    for path in named or [*notebooks().values(), *(ROOT / "book").glob("*.md")]:
        path.write_text(tidied(path), encoding="utf-8", newline="\n")
