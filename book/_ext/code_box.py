"""The markup of a code box, which book/_web/box.js brings to life."""

import json
from dataclasses import asdict
from html import escape

from browser_runtime import lay_out
from lessons import Work
from sphinx.application import Sphinx

BOX = """
<div class="hfrl-box tex2jax_ignore mathjax_ignore" role="group"
 aria-label="{label}, and its controls" data-label="{label}"
 data-runtime="{runtime}" data-work="{work}" hidden>
<p class="hfrl-versions" hidden><span></span>
<button type="button" name="other">Switch to it</button>
<button type="button" name="discard">Discard it</button></p>
<div class="hfrl-editor"></div>
<p class="hfrl-help">{given}Ctrl+Enter {shortcut}. To leave the editor, press Esc and then Tab.</p>
<div class="hfrl-controls">{buttons}<span class="hfrl-passed" hidden>✓ Passed</span></div>{more}
<p role="status"></p>
<p class="hfrl-progress" hidden><progress aria-label="Episodes played"></progress> <span></span></p>
<pre class="hfrl-output" tabindex="0" role="region" aria-label="Output" hidden></pre>
<figure hidden><svg role="img"></svg><ul></ul></figure>
</div>"""
SHARING = """
<p class="hfrl-link" hidden><input name="link" aria-label="Link to this code" readonly>
<button type="button" name="copy">Copy</button></p>"""
runtime: dict[str, str] = {}  # where this build has put it


def fetch_runtime(app: Sphinx) -> None:
    """Before any notebook runs, so that a missing npm costs no wait."""
    if app.builder.format == "html":
        runtime.update(lay_out(app.outdir, app.srcdir / ".runtime_cache"))


def code_box(work: Work | None, given_names: list[str]) -> str:
    """With no `work`, the playground's box."""
    checks = bool(work and work.check)
    names = ["Run", *["Check"] * checks, "Stop", *["Share"] * (work is None), "Reset"]
    given = ", ".join(f"<code>{name}</code>" for name in given_names)
    return BOX.format(
        label=escape(work.label if work else "Your code"),
        runtime=escape(json.dumps(runtime)),
        work=escape(json.dumps(asdict(work))) if work else "",
        given=f"Already defined: {given}. " if checks else "",
        shortcut="checks" if checks else "runs",
        buttons="".join(f'<button type="button" name="{x.lower()}">{x}</button>' for x in names),
        more="" if work else SHARING,
    )
