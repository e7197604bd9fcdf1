"""Turn notebooks written for JupyterLab into a static site and a PDF.

The chapters use plain Markdown only. Here their block quotes and captions get styles, their
statements get anchors and a place in the search, their folded solutions get a heading in print, and
the front page gets Chapter 12's figure.
"""

import base64
import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.addnodes import index, pending_xref
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms.post_transforms import SphinxPostTransform

KINDS = {
    "result": ("Theorem", "Lemma", "Proposition", "Corollary"),
    "definition": ("Definition", "Assumption", "Algorithm"),
    "proof": ("Proof",),
    "exercise": ("Exercise", "Question"),
}
HEADLINE_CHAPTER, HEADLINE_IMAGE = "chapters/12_verdict.ipynb", "headline.png"


def style_quotes(app: Sphinx, doctree: nodes.document) -> None:
    """Give each block quote a class, from its first word."""
    for quote in doctree.findall(nodes.block_quote):
        for kind, words in KINDS.items():
            if quote.astext().lstrip().startswith(words):
                quote["classes"].append(f"hfrl-{kind}")


def style_captions(app: Sphinx, doctree: nodes.document) -> None:
    """A caption is a paragraph that opens with its figure's number, in bold. Search finds it."""
    for bold in list(doctree.findall(nodes.strong)):
        if re.fullmatch(r"Figure \w+\.\d+\.", bold.astext()):
            name, caption = bold.astext().removesuffix("."), bold.parent
            caption["classes"].append("hfrl-caption")
            caption["ids"].append(anchor := nodes.make_id(name))
            caption.append(index(entries=[("single", name, anchor, "main", None)]))


@cache
def names_in_the_papers(root: Path) -> dict[str, list[str]]:
    """For a statement's anchor, the results of the papers that the paper map sends there first."""
    names = defaultdict(list)
    rows = (root / "book/paper-map.md").read_text(encoding="utf-8")
    for name, anchor in re.findall(r"^\| ((?:HF|MVP) \w+ \d+) \|.*?cell-id=([\w-]+)", rows, re.M):
        names[anchor].append(name)
    return dict(names)


def anchor_statements(app: Sphinx, doctree: nodes.document) -> None:
    """Links name a notebook's cell, for JupyterLab. Give each statement its cell's id here too.

    Search ignores numbers in the text, but not in index entries, which it also ranks first.
    """
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for quote in doctree.findall(nodes.block_quote):
        if found := re.match(r"([A-Z][a-z]+) (\w+)\.(\d+)", quote.astext()):
            kind = "exercise" if found[1] == "Exercise" else "result"
            anchor = f"{kind}-{found[2].lower()}-{found[3]}"
            quote.insert(0, nodes.target(ids=[anchor]))
            slugs[anchor] = (quote.line, anchor, found[0])
            names = [found[0], *names_in_the_papers(Path(app.srcdir)).get(anchor, ())]
            if named := re.search(rf"^{found[0]} \(([^;)]+)", quote.astext(), re.M):
                names += [named[1]] * (kind == "result")  # such as "pigeonhole"
            quote.append(index(entries=[("single", name, anchor, "main", None) for name in names]))
    for line in doctree.findall(nodes.paragraph):  # a result that only the companion states
        if found := re.match(r"[A-Z][a-z]+ (\d+)\.(\d+), .* is stated only there", line.astext()):
            line["ids"].append(anchor := f"result-{found[1]}-{found[2]}")
            slugs[anchor] = (line.line, anchor, found[0])
    for link in doctree.findall(pending_xref):
        if link.get("reftargetid"):
            link["reftargetid"] = default_slugify(link["reftargetid"].removeprefix("cell-id="))


def unwrap_tagged_maths(app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx puts displays in a `split` environment, which allows no tag."""
    for maths in doctree.findall(nodes.math_block):
        if r"\tag" in maths.astext():
            tex = rf"\begin{{equation*}}{maths.astext().strip()}\end{{equation*}}"
            maths[:], maths["nowrap"] = [nodes.Text(tex)], True


class Headline(SphinxPostTransform):
    """Replace the stored headline figure with the one that this build has just computed."""

    default_priority = 5

    def run(self, **kwargs: Any) -> None:
        for image in self.document.findall(nodes.image):
            if image["uri"].endswith(HEADLINE_IMAGE):
                build = Path(self.app.outdir).parent
                executed = nbformat.read(build / "jupyter_execute" / HEADLINE_CHAPTER, 4)
                (cell,) = (c for c in executed.cells if "headline" in c.metadata.get("tags", ()))
                png = cell.outputs[-1].data["image/png"]
                (build / HEADLINE_IMAGE).write_bytes(base64.b64decode(png))  # for the README
                image["uri"] = f"data:image/png;base64,{png}"
                image["candidates"] = {"?": image["uri"]}


class KeepPunctuation(SphinxPostTransform):
    """A browser would start a new line between a formula and the full stop after it."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        for maths in list(self.document.findall(nodes.math)):
            parent, i = maths.parent, maths.parent.index(maths)
            after = parent[i + 1] if i + 1 < len(parent) else None
            if isinstance(after, nodes.Text) and (marks := re.match(r"[.,;:?)]+", after)):
                pair = nodes.inline("", "", maths, nodes.Text(marks[0]), classes=["hfrl-unbroken"])
                parent[i : i + 2] = [pair, nodes.Text(after[marks.end() :])]


class AnchorWholeQuotes(SphinxPostTransform):
    """Move a statement's anchor to its quote, so that a search result can show its text."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        for quote in self.document.findall(nodes.block_quote):
            if isinstance(anchor := quote[0], nodes.target):
                quote["ids"] += anchor["ids"]
                quote.remove(anchor)


class ForPrint(SphinxPostTransform):
    """What the PDF needs instead of folding and scrolling."""

    default_priority = 400
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for raw in list(self.document.findall(nodes.raw)):
            if summary := re.search("<summary>(.*?)</summary>", raw.astext()):
                raw.replace_self(nodes.paragraph("", "", nodes.strong(text=f"{summary[1]}.")))
        for cell in list(self.document.findall(nodes.container)):
            if "tag_hide-input" in cell["classes"]:  # code that only draws or checks
                cell.pop(0)
        for table in self.document.findall(nodes.table):
            table["classes"] = ["longtable", "colwidths-given"]
            rows = [row.children for row in table.findall(nodes.row)]
            for i, column in enumerate(table.findall(nodes.colspec)):
                column["colwidth"] = round(max(len(row[i].astext()) for row in rows) ** 0.5) + 1


def drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book loads Thebe even when it is off, and it then throws on every page."""
    for kind in ("script_files", "css_files"):
        context[kind][:] = [
            file
            for file in context[kind]
            if "thebe" not in f"{file.filename}{file.attributes.get('body', '')}".lower()
        ]


def skip_execution(app: Sphinx, config: Config) -> None:
    """`make book` has nbval run the notebooks first, two at a time: see conftest.py."""
    config.nb_execution_mode = "off"


def read_executed(app: Sphinx, page: str, source: list[str]) -> None:
    """Take a notebook, with its outputs, from where nbval left it."""
    if page.startswith("chapters/"):
        executed = Path(os.environ["HFRL_BUILD_FROM"], f"{Path(page).name}.ipynb")
        source[0] = executed.read_text(encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    if os.environ.get("HFRL_BUILD_FROM"):
        app.connect("config-inited", skip_execution)
        app.connect("source-read", read_executed, priority=100)
    os.environ["HFRL_BUILDING_BOOK"] = "1"  # the kernels inherit it: see hfrl_lib.widgets
    app.connect("doctree-read", style_quotes)
    app.connect("doctree-read", style_captions, priority=400)
    app.connect("doctree-read", anchor_statements, priority=400)  # before the index is collected
    app.connect("doctree-read", unwrap_tagged_maths)
    app.connect("html-page-context", drop_thebe, priority=900)
    app.add_post_transform(Headline)
    app.add_post_transform(KeepPunctuation)
    app.add_post_transform(AnchorWholeQuotes)
    app.add_post_transform(ForPrint)
    return {"parallel_read_safe": True}
