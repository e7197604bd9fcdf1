"""Figures as notebook outputs that carry alt text."""

from __future__ import annotations

import base64
import io
from html import escape

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from hfrl_lib._display import publish

DOTS_PER_INCH = 180
SCREEN_PIXELS_PER_INCH = 104


def render(drawing: Axes | Figure) -> tuple[str, int]:
    """Close a figure, and return it as a base64 PNG with its width on the screen."""
    figure = drawing.figure if isinstance(drawing, Axes) else drawing
    if not isinstance(figure, Figure):
        raise TypeError(f"expected matplotlib axes or a figure, not {type(drawing).__name__}")
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=DOTS_PER_INCH, facecolor="white")
    plt.close(figure)
    # A palette makes the file a third of the size, which matters for a slider's many frames.
    picture = Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
    picture.save(small, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
    width = round(figure.get_figwidth() * SCREEN_PIXELS_PER_INCH)
    return base64.b64encode(small.getvalue()).decode(), width


def image_tag(png: str, width: int, alt: str) -> str:
    """An HTML image that holds its own data."""
    return (
        f'<img class="hfrl-figure" src="data:image/png;base64,{png}" alt="{escape(alt)}" '
        f'width="{width}" style="max-width:100%;height:auto">'
    )


def show(drawing: Axes | Figure, alt: str) -> None:
    """Display a figure in a notebook. `alt` says what it shows, for readers who cannot see it."""
    png, width = render(drawing)
    publish({"text/html": image_tag(png, width, alt), "image/png": png, "text/plain": alt})
