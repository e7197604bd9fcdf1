"""Step through a run: its state on the MDP's picture, its counts, and its line of code."""

from __future__ import annotations

import textwrap
from collections.abc import Collection
from html import escape

import numpy as np
import pandas as pd
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from hfrl_lib import _checks
from hfrl_lib.agents.base import Agent
from hfrl_lib.mdp import MDP
from hfrl_lib.plots import draw_mdp
from hfrl_lib.plots._output import image_tag, render
from hfrl_lib.widgets._frames import MAX_FRAMES, Frame, show_frames
from hfrl_lib.widgets._recording import Columns, Moment, Notes, record

LIT = "background:rgba(230,159,0,0.35)"  # styles are inline, since JupyterLab has none of ours


def step_through(
    agent: Agent, mdp: MDP, episodes: Collection[int], notes: Notes, columns: Columns, *,
    seed: int = 0, positions: ArrayLike | None = None,
) -> None:  # fmt: skip
    """Run `agent`, and let the reader step through up to 50 moments of the given `episodes`.

    Args:
        notes: for each function that is handed the episode, a note for some of its lines, by a
            piece of the line's text. A note is called just after its line has run, with the local
            variables of these functions as attributes. It returns a sentence, or None to skip.
        columns: called likewise, for a table of the pairs. Each column is (S, A), or NaN.
    """
    moments = record(agent, mdp, episodes, notes, columns, seed)
    _checks.whole(len(moments), "the number of moments noted", 2, MAX_FRAMES)
    pictures = {s: _picture(mdp, s, positions) for s in {moment.state for moment in moments}}
    frames: list[Frame] = []
    for before, now in zip([moments[0], *moments], moments, strict=False):
        alt = f"The MDP, with the agent in the state {mdp.state_names[now.state]}."
        picture, table = image_tag(*pictures[now.state], alt), _table(mdp, before, now)
        frames.append((_note(now), _listing(now), picture, table))
    captions = [f"{i + 1} of {len(moments)}" for i in range(len(moments))]
    still = pictures[moments[0].state][0], _in_print(mdp, moments)
    show_frames(frames, captions, "moment", 0, still=still, buttons=True)


def _picture(mdp: MDP, state: int, positions: ArrayLike | None) -> tuple[str, int]:
    ax = draw_mdp(mdp, positions)
    spot = [patch for patch in ax.patches if isinstance(patch, Circle)][state]
    ax.add_patch(Circle(spot.center, 1.5 * spot.radius, color="#E69F00", zorder=3.5))
    png, width = render(ax)
    return png, round(0.75 * width)


def _note(now: Moment) -> str:
    return (
        f'<p style="min-height:3em;margin:0"><b>Episode {now.episode}.</b> {escape(now.note)}</p>'
    )


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.0f}"


def _table(mdp: MDP, before: Moment, now: Moment) -> str:
    """A row for each pair. What has changed since the last moment is lit."""

    def cell(text: str, tag: str = "td", lit: bool = False) -> str:
        style = f"padding:0 0.5em;min-width:0;line-height:1.4;text-align:right;{LIT * lit}"
        return f'<{tag} style="{style}">{escape(text)}</{tag}>'

    rows = ["".join(cell(name, "th") for name in ["pair", *now.columns])]
    for s, a in np.ndindex(mdp.r.shape):
        old, new = ([_number(x.item(s, a)) for x in y.columns.values()] for y in (before, now))
        cells = (cell(x, lit=x not in (was, "")) for was, x in zip(old, new, strict=True))
        rows.append(cell(f"({mdp.state_names[s]}, {a})", "th") + "".join(cells))
    return f'<table style="margin:0.3em auto"><tr>{"</tr><tr>".join(rows)}</tr></table>'


def _listing(now: Moment) -> str:
    lines = [f"{i + 1:2}  {escape(line)}" for i, line in enumerate(now.listing)]
    lines[now.line] = f'<mark style="{LIT};color:inherit;padding:0">{lines[now.line]}</mark>'
    return '<pre style="font-size:0.75rem;line-height:1.35;margin:0">' + "\n".join(lines) + "</pre>"


def _in_print(mdp: MDP, moments: list[Moment]) -> str:
    """The same as a log, with each line of code, and the counts after each episode."""
    lines = []
    for now, after in zip(moments, [*moments[1:], None], strict=True):
        where = f"Episode {now.episode}, in {mdp.state_names[now.state]}"
        lines += [f"{where}: {now.listing[now.line].strip()}"[:80]]
        lines += textwrap.wrap(now.note, 80, initial_indent="    ", subsequent_indent="    ")
        if after is None or after.episode != now.episode:
            pairs = [f"{name},{a}" for name in mdp.state_names for a in range(mdp.n_actions)]
            rows = {name: [*map(_number, column.flat)] for name, column in now.columns.items()}
            table = pd.DataFrame(rows, pairs).T
            lines += [table.to_string(line_width=80), ""]
    return "\n".join(lines)
