"""Where the book's pages are, and their text."""

from pathlib import Path

import nbformat
import yaml

ROOT = Path(__file__).parents[1]
SITE = ROOT / "_build/html"
_TOC = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [_TOC["root"], *(page["file"] for part in _TOC["parts"] for page in part["chapters"])]
CHAPTERS = [page for page in PAGES if page.startswith("chapters/")]
MAIN_LINE = [page for page in CHAPTERS if page.removeprefix("chapters/")[0].isdigit()]
COMPANIONS = [page for page in CHAPTERS if page.startswith("chapters/P")]


def cells(chapter, kind):
    notebook = nbformat.read(ROOT / f"{chapter}.ipynb", 4)
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def text(page):
    if page in CHAPTERS:
        return "\n\n".join(cell.source for cell in cells(page, "markdown"))
    return (ROOT / f"{page}.md").read_text(encoding="utf-8")
