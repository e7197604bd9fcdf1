"""What a student or a marker wrote, as HTML that cannot run or fetch anything."""

import base64
import re
from collections.abc import Callable, Mapping
from html import escape, unescape
from typing import Any
from urllib.parse import unquote

import mistune
import nh3
from nbconvert.filters.markdown_mistune import MarkdownWithMath

from hfrl_lib.course.report.formulas import Formulas

MAX_LENGTH = 50_000  # beyond it a cell is shown as typed, since parsing may take quadratic time
_PICTURE_TYPES = (
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "image/bmp",
    "image/svg+xml",
)
_HTML_TAGS = {
    *("a", "b", "blockquote", "br", "center", "code", "dd", "del", "div", "dl", "dt", "em", "font"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "hr", "i", "img", "li", "mark", "ol", "p", "pre", "s"),
    *("span", "strong", "sub", "sup", "table", "tbody", "td", "th", "thead", "tr", "u", "ul"),
}
_MATHML_TAGS = {
    *("math", "menclose", "merror", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded"),
    *("mphantom", "mprescripts", "mroot", "mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup"),
    *("msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
}
_MATHML_ATTRIBUTES = {
    *("accent", "accentunder", "columnspan", "depth", "display", "displaystyle", "form", "height"),
    *("largeop", "linethickness", "lspace", "mathvariant", "maxsize", "minsize", "movablelimits"),
    *("notation", "rspace", "scriptlevel", "stretchy", "style", "symmetric", "voffset", "width"),
}
_TAG = re.compile(
    r"</?(?P<name>[A-Za-z]\w*)(\s+[\w-]+\s*=\s*(\"[^\"]*\"|'[^']*'|[^\s<>]+))*\s*/?>|<"
)
# In a comment, "$5 and $6" is money.
_FORMULA = re.compile(
    r"(?<!\\)\$\$(?P<display>.+?)\$\$|\\\[(?P<brackets>.+?)\\\]|\\\((?P<parentheses>.+?)\\\)"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]+\*?)\}.*?\\end\{(?P=name)\})"
    r"|(?<!\\)\$(?P<inline>[^$]*[^$\s]|\s[^$]+)\$(?!\d)",
    re.S,
)


def _address(tag: str, attribute: str, value: str) -> str | None:
    """A picture is in the page itself, and a link leads out of it."""
    start = {"src": ("data:image/",), "href": ("https://", "http://")}.get(attribute, ("",))
    return value if value.startswith(start) else None


_CLEANER = nh3.Cleaner(
    tags=_HTML_TAGS | _MATHML_TAGS,
    attributes={"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}
    | dict.fromkeys(("td", "th"), frozenset({"colspan", "rowspan"}))
    | dict.fromkeys(_MATHML_TAGS, _MATHML_ATTRIBUTES),
    attribute_filter=_address,
    url_schemes={"data", "http", "https"},
    allowed_classes={"span": {"display", "inline", "absent"}, "code": {"tex"}},
    filter_style_properties={
        *("border-bottom", "border-left", "border-right", "border-top", "color", "justify-items"),
        *("margin-left", "padding-bottom", "padding-left", "padding-right", "padding-top"),
        *("font-size", "text-align", "width"),
    },
)


def markdown(text: str, attachments: Mapping[str, Any], formulas: Formulas) -> str:
    """A Markdown cell, read by the formgrader's own parser, so that it is what the marker saw."""
    if len(text) > MAX_LENGTH and len(re.sub(r"base64,[\w+/=]+", "", text)) > MAX_LENGTH:
        return verbatim(text)
    try:
        return _finished(MarkdownWithMath(_Renderer(attachments, formulas)).render(text))
    except RecursionError:
        return verbatim(text)


def comment(text: str) -> str:
    """The marker typed into a plain box, so only formulas are special: the * in V* stays."""
    return _finished(_with_formulas(text, Formulas(), escape))


def verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def picture(bundle: Mapping[str, Any], description: str) -> str | None:
    """An attachment or an output, if it is a picture. An SVG cannot run inside an <img>."""
    kind = next((kind for kind in _PICTURE_TYPES if kind in bundle), None)
    if kind is None:
        return None
    data = "".join(bundle[kind])
    if "<" in data:  # an SVG may be stored as text
        data = base64.b64encode(data.encode()).decode()
    source = f"data:{kind};base64,{''.join(data.split())}"
    return f'<img src="{escape(source)}" alt="{escape(description)}">'


def _finished(html: str) -> str:
    """Cleaned last of all. Punctuation joins its formula, or a line could begin with it."""
    return _CLEANER.clean(re.sub(r"</math></span>([.,;:?)]+)", r"</math>\1</span>", html))


def _with_formulas(text: str, formulas: Formulas, between: Callable[[str], str]) -> str:
    pieces, done = [], 0
    for match in _FORMULA.finditer(text):
        display = match["display"] or match["brackets"] or match["environment"]
        tex = display or match["inline"] or match["parentheses"]
        pieces += [between(text[done : match.start()]), formulas.html(tex, bool(display))]
        done = match.end()
    return "".join(pieces) + between(text[done:])


class _Renderer(mistune.HTMLRenderer):
    def __init__(self, attachments: Mapping[str, Any], formulas: Formulas) -> None:
        super().__init__(escape=False)
        self._attachments, self._formulas = attachments, formulas
        self._shown: set[str] = set()

    def inline_math(self, body: str) -> str:
        return self._formulas.html(body, display=False)

    def block_math(self, body: str) -> str:
        return self._formulas.html(body, display=True)

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if url.startswith("data:image/"):
            return f'<img src="{escape(url)}" alt="A pasted picture">'
        name = unquote(unescape(url)).removeprefix("attachment:")
        if name in self._shown:  # or one photo, named often enough, could fill the disk
            return f'<span class="absent">[{escape(name)}, as above]</span>'
        if pasted := picture(self._attachments.get(name, {}), f"The pasted picture {name}"):
            self._shown.add(name)
            return pasted
        return (
            f'<span class="absent">[A picture that is not in the notebook: {escape(name)}]</span>'
        )

    def inline_html(self, html: str) -> str:
        """Show what is not a harmless tag, since "a <b and c> d" may be part of a proof."""
        return _TAG.sub(self._tag, html)

    def block_html(self, html: str) -> str:
        """Jupyter typesets the formulas inside a block of HTML too."""
        return _with_formulas(html, self._formulas, self.inline_html)

    def _tag(self, match: re.Match[str]) -> str:
        name = (match["name"] or "").lower()
        source = re.search(r"""\ssrc\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""", match[0], re.I)
        if name == "img" and source:
            return self.image("", source[1].strip("\"'"))
        return match[0] if name in _HTML_TAGS else escape(match[0])
