"""Make book/playground.md a page that runs code.

In the source, and so in JupyterLab and the PDF, each starter is a section with a listing. On the
site those sections become one code box, and book/_web/playground.js switches between them.
"""

import json
from html import escape
from typing import Any

from code_box import code_box
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

PLAYGROUND = """
<div class="hfrl-playground tex2jax_ignore mathjax_ignore">
<nav aria-label="Starters">{starters}</nav>
<p class="hfrl-about">The playground needs JavaScript.</p>{box}
</div>"""


class Playground(SphinxPostTransform):
    """Put the code box where the starters' sections were."""

    default_priority = 400
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        if self.env.docname != "book/playground":
            return
        sections = [listing.parent for listing in self.document.findall(nodes.literal_block)]
        starters = "".join(map(starter_link, sections))
        html = PLAYGROUND.format(starters=starters, box=code_box(None, []))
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


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_post_transform(Playground)
    return {"parallel_read_safe": True}
