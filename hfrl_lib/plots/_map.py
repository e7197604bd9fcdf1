"""The map of the 2022 algorithm: its timeline, and which result supports which."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from hfrl_lib import _checks
from hfrl_lib.plots._style import BLUE, GREY, INK, panels

# A stretch of the timeline: its row, its two ends, its label, and the chapters that build it.
STRETCHES = [
    (0, 0.0, 1.2, "Stage 1: $K_1$ episodes\ngather initial samples", {11}),
    (0, 1.2, 3.0, "Stage 2: the other episodes\nearn, by optimism (RMIS)", {8, 11}),
    (1, 0.0, 1.2, "Reach phase: go to a state\nthat lacks samples", {6, 8}),
    (1, 1.2, 2.45, "Sampling phase: an expedition,\nor a collection", {6, 7, 9, 10}),
    (1, 2.45, 3.0, "The rest:\nrandom play", set()),
]
# A result: its column, its row, its number, what it says, and its chapters.
RESULTS = {
    "stable": (1, 0, "Theorems 7.1, 7.5", "Stationary visits are\nconcentrated and stable", {7}),
    "model": (2, 0, "Lemmas 9.4 to 9.6", "The reference model\nis right, or it leaks", {9}),
    "clock": (0, 1, "Theorem 6.5", "A stationary policy\ncollects nearly as well", {6}),
    "share": (1, 1, "Lemma 10.4", "Collections get\na fixed share", {10}),
    "run out": (2, 1, "Lemma 10.6", "Expeditions\nrun out", {10}),
    "doublings": (0, 2, "Lemma 5.3", "Novelty counts\ndoublings", {5}),
    "novelty": (1, 2, "Lemma 11.3", "Initial samples take\n$H$ out of the novelty", {11}),
    "stage 2": (0, 3, "Lemma 11.4", "Stage 2\nloses little", {11}),
    "budget": (1, 3, "Theorem 3.6", "An optimist pays\nonly for novelty", {3, 8}),
    "stage 1": (2, 3, "Lemma 11.5", "What stays omitted\nis hard to reach", {11}),
    "theorem": (0, 4, "Theorem 11.7", "Regret with\nno $H$ in it", {11}),
    "rare": (1, 4, "Lemma 11.6", "Stage 2 seldom meets\nan omitted pair", {11}),
    "shorter": (2, 4, "Corollary 6.8", "A slightly shorter walk\nreaches nearly as well", {6}),
}
SUPPORTS = {
    "stable": ["model", "share", "run out"],
    "model": ["share", "run out"],
    "clock": ["novelty"],
    "share": ["novelty"],
    "run out": ["stage 1"],
    "doublings": ["novelty"],
    "novelty": ["stage 2", "stage 1"],
    "budget": ["stage 2", "stage 1"],
    "stage 2": ["theorem"],
    "stage 1": ["rare"],
    "shorter": ["rare"],
    "rare": ["theorem"],
}
TEXT: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8.5, "color": INK}


def draw_map(chapter: int | None = None) -> Axes:
    """The timeline of the 2022 algorithm and the plan of its proof, with one chapter's part lit."""
    if chapter is not None:
        chapter = _checks.whole(chapter, "chapter", 5, 11)
    ax = panels(1, 5.9)[0]
    ax.set(xlim=(-0.03, 3.03), ylim=(7.5, -0.35))
    ax.set_axis_off()

    def box(left: float, top: float, width: float, height: float, lit: bool) -> FancyBboxPatch:
        patch = FancyBboxPatch(
            (left, top), width, height, "square,pad=0", linewidth=1.8 if lit else 0.8,
            facecolor="#d6eaf7" if lit else "#f6f6f6", edgecolor=BLUE if lit else GREY,
            zorder=2 if lit else 1,
        )  # fmt: skip
        ax.add_patch(patch)
        return patch

    for title, y in {"A run": -0.08, "An episode of Stage 1": 0.97, "The proof": 2.45}.items():
        ax.text(0, y, title, fontsize=9.5, fontweight="bold", color=INK)
    ax.text(0, 2.57, "An arrow leads from a result\nto one that needs it.", fontsize=8.5, va="top")
    for row, left, right, label, chapters in STRETCHES:
        box(left, 1.05 * row, right - left, 0.58, chapter in chapters)
        ax.text((left + right) / 2, 1.05 * row + 0.29, label, **TEXT)

    boxes, centres = {}, {}
    for name, (column, row, number, claim, chapters) in RESULTS.items():
        x, y = centres[name] = 0.44 + 1.06 * column, 2.65 + 1.1 * row
        boxes[name] = box(x - 0.44, y - 0.38, 0.88, 0.76, chapter in chapters)
        ax.text(x, y - 0.22, number, **{**TEXT, "fontsize": 8, "fontweight": "bold"})
        ax.text(x, y + 0.11, claim, **TEXT)
    for tail, heads in SUPPORTS.items():
        for head in heads:
            arrow = FancyArrowPatch(
                centres[tail], centres[head], patchA=boxes[tail], patchB=boxes[head],
                arrowstyle="-|>", mutation_scale=10, color=INK, linewidth=0.9, shrinkA=0, shrinkB=1,
            )  # fmt: skip
            ax.add_patch(arrow)
    return ax
