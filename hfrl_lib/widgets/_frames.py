"""Frames of HTML under a slider: an ipywidget in a notebook, and plain markup in the built book."""

from __future__ import annotations

import json
from collections import defaultdict
from html import escape
from typing import Any

from hfrl_lib import _display

MAX_FRAMES = 50
REOPENED = "A slider lasts as long as its kernel. If it is missing or stuck, run the cells again."
Frame = tuple[str, ...]  # its parts, from top to bottom


def show_frames(
    frames: list[Frame], captions: list[str], label: str, first: int, *,
    still: tuple[str, str], buttons: bool = False,
) -> None:  # fmt: skip
    """Show `frames[first]`. For the PDF, `still` holds a base64 PNG and the text below it."""
    if _display.building_book():
        page, (png, text) = _static(frames, captions, label, first, buttons), still
        _display.publish({"text/html": page, "image/png": png, "text/plain": label})
        _display.publish({"text/html": '<span class="hfrl-for-print"></span>', "text/plain": text})
    else:
        _live(frames, captions, label, first, buttons)
        _display.publish({"text/html": f"<small>{REOPENED}</small>", "text/plain": REOPENED})


def _static(frames: list[Frame], captions: list[str], label: str, first: int, buttons: bool) -> str:
    """book/_web/frames.js shows the parts that the range input points to. Each is stored once."""
    places: list[str] = []
    for place in zip(*frames, strict=True):
        uses = defaultdict(list)
        for i, part in enumerate(place):
            uses[part].append(i)
        parts = "".join(
            f'<div data-frames="{" ".join(map(str, own))}"{" hidden" * (first not in own)}>'
            f"{part}</div>"
            for part, own in uses.items()
        )
        live = ' aria-live="polite"' * (buttons and not places)  # a step's note is read aloud
        places.append(f"<div{live}>{parts}</div>")
    shown = escape(captions[first])
    steps = (f'<button type="button" name="{x.lower()}">{x}</button>' for x in ("Back", "Forward"))
    return (
        f'<div class="hfrl-slider tex2jax_ignore mathjax_ignore">{"".join(steps) * buttons}'
        f'<label>{escape(label)} <input type="range" min="0" max="{len(frames) - 1}" '
        f'value="{first}" autocomplete="off" aria-valuetext="{shown}" '
        f'data-captions="{escape(json.dumps(captions))}"></label><output>{shown}</output>'
        f"{''.join(places)}</div>"
    )


def _live(frames: list[Frame], captions: list[str], label: str, first: int, buttons: bool) -> None:
    import ipywidgets
    from IPython.display import display

    picture = ipywidgets.HTML("".join(frames[first]))
    control = ipywidgets.SelectionSlider(
        options=list(zip(captions, range(len(captions)), strict=True)),
        value=first,
        description=label,
        continuous_update=False,
        style={"description_width": "initial"},
        layout={"width": "min(100%, 32em)"},
    )

    def redraw(change: Any) -> None:
        picture.value = "".join(frames[change["new"]])

    def button(name: str, step: int) -> Any:
        def move(_: Any) -> None:
            control.value = min(max(control.value + step, 0), len(frames) - 1)

        made = ipywidgets.Button(description=name)
        made.on_click(move)
        return made

    control.observe(redraw, "value")
    row = (
        ipywidgets.HBox([button("Back", -1), button("Forward", 1), control]) if buttons else control
    )
    display(ipywidgets.VBox([row, picture]))
