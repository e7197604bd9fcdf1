"""A slider that works both in JupyterLab and on a page with no kernel behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from html import escape
from numbers import Real
from typing import Any, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hfrl_lib import _checks, _display
from hfrl_lib.plots._output import image_tag, render

__all__ = ["slider"]

_T = TypeVar("_T")
_MAX_FRAMES = 50
_REOPENED = "A slider lasts as long as its kernel. If it is missing or stuck, run the cells again."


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
    _checks.whole(len(options), "the number of values", 2, _MAX_FRAMES)
    if start is not None and start not in options:
        raise ValueError(f"start must be one of values, not {start!r}")
    first = 0 if start is None else options.index(start)
    captions = [_caption(option) for option in options]

    def frame(i: int, hidden: bool = False) -> tuple[str, str]:
        png, width = render(draw(options[i]))
        return png, image_tag(png, width, f"{alt} ({label} = {captions[i]})", hidden)

    if _display.building_book():
        frames = [frame(i, hidden=i != first) for i in range(len(options))]
        page = _static_slider([tag for _, tag in frames], captions, label, first)
        _display.publish({"text/html": page, "image/png": frames[first][0], "text/plain": alt})
        # Only the PDF, which has no slider to read the value from, falls back on this text.
        still = f"The slider stands at {label} = {captions[first]}. On the site it moves."
        _display.publish({"text/html": "<span></span>", "text/plain": still})
    else:
        # An error in the first frame shown is raised; one in another takes that frame's place.
        images = {first: frame(first)[1]}
        for i in set(range(len(options))) - {first}:
            try:
                images[i] = frame(i)[1]
            except Exception as error:
                images[i] = f"<pre>{escape(repr(error))}</pre>"
        _live_slider(images, captions, label, first)
        _display.publish({"text/html": f"<small>{_REOPENED}</small>", "text/plain": _REOPENED})


def _caption(value: Any) -> str:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    number = float(value)
    return f"{int(number):,}" if number.is_integer() else f"{number:.3g}"


def _static_slider(images: list[str], captions: list[str], label: str, first: int) -> str:
    """book/_static/slider.js shows the frame that the range input points to."""
    frames = "".join(
        f'<span data-caption="{escape(caption)}">{image}</span>'
        for image, caption in zip(images, captions, strict=True)
    )
    shown = escape(captions[first])
    return (
        f'<div class="hfrl-slider tex2jax_ignore mathjax_ignore"><label>{escape(label)} '
        f'<input type="range" min="0" max="{len(images) - 1}" value="{first}" autocomplete="off" '
        f'aria-valuetext="{shown}"></label><output>{shown}</output><div>{frames}</div></div>'
    )


def _live_slider(images: dict[int, str], captions: list[str], label: str, first: int) -> None:
    import ipywidgets
    from IPython.display import display

    picture = ipywidgets.HTML(images[first])
    control = ipywidgets.SelectionSlider(
        options=list(zip(captions, range(len(captions)), strict=True)),
        value=first,
        description=label,
        continuous_update=False,
        style={"description_width": "initial"},
        layout={"width": "min(100%, 32em)"},
    )

    def redraw(change: Any) -> None:
        picture.value = images[change["new"]]

    control.observe(redraw, "value")
    display(ipywidgets.VBox([control, picture]))
