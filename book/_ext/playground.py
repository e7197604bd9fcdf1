"""Make book/playground.md a page that runs code.

In the source, and so in JupyterLab and the PDF, each starter is a section with a listing. On the
site those sections become one code box, which book/_static/playground.js brings to life.
"""

import json
from html import escape
from pathlib import Path
from typing import Any

from browser_runtime import FetchError, lay_out
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging

PAGE = "book/playground"
BOX = """
<div class="hfrl-playground tex2jax_ignore mathjax_ignore" data-missing="{missing}">
<nav aria-label="Starters">{starters}</nav>
<p class="hfrl-about"></p>
<label for="hfrl-code">Your code</label>
<textarea id="hfrl-code" rows="18" wrap="off" spellcheck="false" autocapitalize="off"
 autocomplete="off" autocorrect="off"></textarea>
<div class="hfrl-controls">
<button type="button" name="run" disabled>Run</button>
<button type="button" name="stop" disabled>Stop</button>
<button type="button" name="share">Share</button>
<button type="button" name="reset">Reset</button>
</div>
<label class="hfrl-link" hidden>Link to this code <input readonly></label>
<p role="status">{status}</p>
<p class="hfrl-progress" hidden><progress aria-label="Episodes played"></progress> <span></span></p>
<pre class="hfrl-output" tabindex="0" role="region" aria-label="Output" hidden></pre>
<figure hidden><svg role="img"></svg><ul></ul></figure>
</div>"""


class CodeBox(SphinxPostTransform):
    """Put the code box where the starters' sections were."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        if self.env.docname != PAGE:
            return
        sections = [listing.parent for listing in self.document.findall(nodes.literal_block)]
        missing = fetch_runtime(self.app)
        status = (
            f"This copy of the book cannot run code: when it was built, {missing}."
            if missing
            else "The playground needs JavaScript."
        )
        starters = "".join(map(starter_link, sections))
        html = BOX.format(starters=starters, missing=escape(missing), status=escape(status))
        sections[0].parent.insert(
            sections[0].parent.index(sections[0]), nodes.raw("", html, format="html")
        )
        for section in sections:
            section.parent.remove(section)


def starter_link(section: nodes.Element) -> str:
    """A link that keeps the section's anchor, and carries its text and its code."""
    title, about, code = (child.astext() for child in section.children)
    anchor, starter = section["ids"][0], json.dumps({"about": about, "code": f"{code.rstrip()}\n"})
    return f'<a id="{anchor}" href="#{anchor}" data-starter="{escape(starter)}">{escape(title)}</a>'


def fetch_runtime(app: Sphinx) -> str:
    """Lay the runtime in the site. Returns why that failed, if it did."""
    try:
        lay_out(Path(app.outdir, "_static", "runtime"), Path(app.srcdir, ".runtime_cache"))
    except FetchError as error:
        # Not a warning, which would fail the build: the rest of the book does not need it.
        notice = f"The playground will not run code, because {error}. Mend that, and build again."
        app.connect("build-finished", lambda *_: logging.getLogger(__name__).info(notice))
        return str(error)
    return ""


def add_files(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Only the playground's own page loads its scripts."""
    if page == PAGE:
        app.add_css_file("playground.css")
        app.add_js_file("playground-chart.js", loading_method="defer")
        app.add_js_file("playground.js", loading_method="defer")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_post_transform(CodeBox)
    app.connect("html-page-context", add_files)
    return {"parallel_read_safe": True}
