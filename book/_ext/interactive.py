"""Let a reader take the course in the site's pages: code boxes, questions and progress.

This adds the markup, and the scripts in book/_web do the rest. Without scripts, and in the PDF,
the pages are the notebooks as they stand.
"""

import json
from dataclasses import asdict
from html import escape
from typing import Any

from code_box import code_box, fetch_runtime
from docutils import nodes
from lessons import in_main_line, lesson
from site_wheel import WHEEL, write_wheel
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

QUESTION = """<form class="hfrl-question" data-name="{name}" hidden>
<button>Check my answer</button><p role="status"></p></form>"""
JOURNEY = """
<div class="hfrl-journey" role="region" aria-label="Your progress"
 data-chapters="{chapters}" hidden>
<progress aria-label="Your progress"></progress><p></p><p></p>
<details><summary>By chapter</summary><ul></ul></details>
<div class="hfrl-controls"><button type="button" name="save">Save my work to a file</button>
<button type="button" name="load">Load it from a file</button>
<input type="file" name="file" aria-label="Saved progress" hidden></div><p role="status"></p>
</div>"""
# The theme's own scripts die if the browser refuses storage, so this comes before them all.
STAND_IN = """<script>
try { localStorage.setItem("hfrl probe", ""); localStorage.removeItem("hfrl probe"); } catch {
  let items = {};
  try { items = { ...localStorage }; } catch {} // a full one can still be read
  Object.setPrototypeOf(items, {
    getItem: (key) => items[key] ?? null,
    setItem: (key, value) => void (items[key] = String(value)),
    removeItem: (key) => void delete items[key],
  });
  for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, { value: items });
  window.storageRefused = true;
}
</script>"""


def raw(html: str) -> nodes.raw:
    return nodes.raw("", html, format="html")


class InPlace(SphinxPostTransform):
    """Give a chapter its code boxes and its questions' forms."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        if not in_main_line(self.env.docname):
            return
        chapter = lesson(self.app.srcdir, self.env.docname)
        for cell in list(self.document.findall(nodes.container)):
            if work := chapter.boxes.get(cell.get("cell_index")):
                box = raw(code_box(work, chapter.given_names))
                cell.parent.insert(cell.parent.index(cell) + 1, box)
        quotes = self.document.findall(nodes.block_quote)
        asked = [quote for quote in quotes if quote.astext().startswith("Question.")]
        for quote, question in zip(asked, chapter.questions, strict=True):
            quote.append(raw(QUESTION.format(name=question.name)))


class Journey(SphinxPostTransform):
    """Show the reader's progress on the front page, under its opening paragraph."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        if self.env.docname != self.config.root_doc:
            return
        pages = filter(in_main_line, sorted(self.env.found_docs))
        chapters = [
            {"title": x.title, "steps": [asdict(step) for step in x.questions + x.exercises]}
            for x in (lesson(self.app.srcdir, page) for page in pages)
        ]
        opening = next(self.document.findall(nodes.paragraph))
        panel = raw(JOURNEY.format(chapters=escape(json.dumps(chapters))))
        opening.parent.insert(opening.parent.index(opening) + 1, panel)


class WheelLink(SphinxPostTransform):
    """Where a page names the site's wheel, let the name download it."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        address = "../" * self.env.docname.count("/") + f"_static/{WHEEL}"
        for name in [x for x in self.document.findall(nodes.literal) if x.astext() == WHEEL]:
            name.replace_self(nodes.reference("", "", name.deepcopy(), refuri=address))


def add_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    context["metatags"] = STAND_IN + context.get("metatags", "")
    app.add_js_file("page.js", loading_method="defer")
    if 'class="hfrl-box' in context.get("body", ""):
        app.add_js_file("code.js", loading_method="defer")
    if page == "search":  # for the formulas in its excerpts
        app.add_js_file(app.config.mathjax_path, priority=400, loading_method="defer")


def serve_wheel(app: Sphinx, error: Exception | None) -> None:
    if app.builder.format == "html" and error is None:
        write_wheel(app.outdir / "_static")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", fetch_runtime)
    app.connect("html-page-context", add_scripts)
    app.connect("build-finished", serve_wheel)
    for transform in (InPlace, Journey, WheelLink):
        app.add_post_transform(transform)
    return {"parallel_read_safe": True}
