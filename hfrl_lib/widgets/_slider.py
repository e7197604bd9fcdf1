"""A figure under a slider."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from html import escape
from numbers import Real
from typing import Any, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hfrl_lib import _checks, _display
from hfrl_lib.plots._output import image_tag, render
from hfrl_lib.widgets._frames import MAX_FRAMES, Frame, show_frames

_T = TypeVar("_T")


def slider(
    draw: Callable[[_T], Axes | Figure],
    values: Iterable[_T],
    label: str,
    alt: str,
    *,
    start: _T | None = None,
) -> None:
    """Show the figure `draw(value)` under a slider over up to 50 `values`.

    Every frame is drawn at once, so later changes to the notebook's variables cannot reach it. In a
    notebook the slider is an ipywidget, and in the built book plain HTML. The PDF shows the frame
    at `start`: by default, the first.

    Args:
        label: the parameter's name, as plain text.
        alt: what the figure shows, for readers who cannot see it.
    """
    options = list(values)
    _checks.whole(len(options), "the number of values", 2, MAX_FRAMES)
    if start is not None and start not in options:
        raise ValueError(f"start must be one of values, not {start!r}")
    first = 0 if start is None else options.index(start)
    captions = [_caption(option) for option in options]

    def frame(i: int) -> tuple[str, str]:
        png, width = render(draw(options[i]))
        return png, image_tag(png, width, f"{alt} ({label} = {captions[i]})")

    # In a notebook, an error in any frame but the first shown takes only that frame's place.
    png, opening = frame(first)
    frames: list[Frame] = []
    for i in range(len(options)):
        try:
            frames.append((opening if i == first else frame(i)[1],))
        except Exception as error:
            if _display.building_book():
                raise
            frames.append((f"<pre>{escape(repr(error))}</pre>",))
    still = f"The slider stands at {label} = {captions[first]}. On the site it moves."
    show_frames(frames, captions, label, first, still=(png, still))


def _caption(value: Any) -> str:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    number = float(value)
    return f"{int(number):,}" if number.is_integer() else f"{number:.3g}"
