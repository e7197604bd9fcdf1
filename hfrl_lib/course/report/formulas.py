"""TeX as MathML, which a browser draws with no script and no download."""

import re
from html import escape

from math_core import LatexError, LatexToMathML

# Nesting without end would crash the converter, and the process with it. So a formula has a
# limit, and may define only short commands that use each argument once.
MAX_LENGTH, MAX_EXPANSIONS = 4000, 200
_DEFINES = re.compile(r"\\([egx]?def|let|\w*command|DeclareMathOperator)(?![A-Za-z])")
_DEFINITION = re.compile(
    r"\\(?P<how>def|(?:re)?newcommand|DeclareMathOperator)(?P<star>\*?)\s*\{?(?P<name>\\\w+?)\}?"
    r"\s*(?:\[(?P<count>\d)\]|(?:#(?P<last>\d))*)"
    r"\s*(?P<body>\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})"
)
# What Jupyter's MathJax takes, in the converter's words.
_RESPELLINGS = (
    (r"\\mbox\b", r"\\text"),
    (r"\{(align|alignat|equation|gather|multline)\}", r"{\1*}"),  # Jupyter numbers none
    (r"\{split\}", "{aligned}"),
    (r"\\begin\{eqnarray\*?\}", r"\\begin{array}{rcl}"),
    (r"\\end\{eqnarray\*?\}", r"\\end{array}"),
    (r"(\\text\{[^{}$]*)\$([^$]+)\$", r"\1}\2\\text{"),
    (r"(?s)\A(?!.*\\begin)(.*(\\tag\b|\\\\).*)", r"\\begin{gather*}\1\\end{gather*}"),
    (
        r"(?s)\A(?!.*\\begin\{(?:align|gather|equation)\*?\})(.*\\tag\b.*)",
        r"\\begin{gather*}\1\\end{gather*}",
    ),
)


class Formulas:
    """One writer's formulas. As in Jupyter, a command defined in one holds in those after it."""

    def __init__(self) -> None:
        self._converter = LatexToMathML(
            global_group=True, allow_unreliable_rendering=True, max_expansions=MAX_EXPANSIONS
        )

    def html(self, tex: str, display: bool) -> str:
        """MathML, or else the source for all to see."""
        mathml = self._mathml(tex, display) if _is_bounded(tex) else None
        fence = "" if tex.startswith(r"\begin") else "$$" if display else "$"
        shown = mathml or f'<code class="tex">{fence}{escape(tex)}{fence}</code>'
        return f'<span class="{"display" if display else "inline"}">{shown}</span>'

    def _mathml(self, tex: str, display: bool) -> str | None:
        tex = _DEFINITION.sub(_as_def, tex)
        for pattern, replacement in _RESPELLINGS:
            tex = re.sub(pattern, replacement, tex)
        try:
            return self._converter.convert_with_global_state(tex, displaystyle=display)
        except LatexError:
            return None


def _is_bounded(tex: str) -> bool:
    if len(tex) > MAX_LENGTH:
        return False
    bodies = [match["body"] for match in _DEFINITION.finditer(tex)]
    return len(bodies) == len(_DEFINES.findall(tex)) and not any(
        len(body) > 80 or re.search(r"(?s)(#\d).*\1", body) for body in bodies
    )


def _as_def(match: re.Match[str]) -> str:
    r"""Unlike MathJax, the converter refuses a \newcommand for a name that it knows."""
    count = int(match["count"] or match["last"] or 0)
    arguments = "".join(f"#{number + 1}" for number in range(count))
    operator = rf"\operatorname{match['star']}" if match["how"] == "DeclareMathOperator" else ""
    body = f"{{{operator}{match['body']}}}" if operator else match["body"]
    return rf"\def{match['name']}{arguments}{body}"
