import re

import gymnasium
import IPython.display
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyArrow
from scipy import stats

import hfrl_lib as hf
from hfrl_lib import plots, widgets
from hfrl_lib.plots._style import AGENTS

RIVER = hf.envs.river(10)
NAME = r"_mine $\oops$ <b>"
TABLE = pd.DataFrame(
    [(NAME, H, seed, k, H * k + seed**2) for H in (10, 100) for seed in (0, 3) for k in (1, 2)],
    columns=["agent", "horizon", "seed", "episode", "cumulative_regret"],
)


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(IPython.display, "display", lambda thing, **_: outputs.append(thing))
    yield outputs
    plt.close("all")


def draw(slope):
    return plots.curves([0, 1], {"line": [0, 1 / slope]}, ylim=(0, 1))


def test_regret_plots_show_the_mean_and_the_range_on_the_given_axes():
    by_episode, by_horizon = plt.subplots(2)[1]
    assert plots.regret_by_episode(TABLE, 1e2, ax=by_episode) is by_episode
    assert plots.regret_by_horizon(TABLE, ax=by_horizon) is by_horizon
    assert by_episode.lines[0].get_xydata().tolist() == [[1, 104.5], [2, 204.5]]
    assert by_horizon.lines[0].get_xydata().tolist() == [[10, 24.5], [100, 204.5]]
    assert set(by_horizon.collections[0].get_paths()[0].vertices[:, 1]) == {20, 29, 200, 209}


def test_a_name_stays_text(shown):
    settings = dict(plt.rcParams)
    ax = plots.regret_by_horizon(TABLE)
    assert ax.get_legend().get_texts()[0].get_text() == NAME.replace("$", r"\$")
    plots.show(ax, '"><script>')
    assert 'alt="&quot;&gt;&lt;script&gt;"' in shown[0]["text/html"]
    assert dict(plt.rcParams) == settings and not plt.get_fignums()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.regret_by_episode(TABLE), r"one of the table's, \[10, 100\]"),
        (lambda: plots.regret_by_horizon(TABLE[:-1]), "different lengths"),
        (lambda: plots.regret_by_horizon(pd.concat([TABLE, TABLE])), "a run twice"),
        (lambda: plots.regret_by_horizon(TABLE[:0]), "no rows"),
        (lambda: plots.regret_by_horizon([1, 2]), "must come from sweep"),
        (lambda: plots.regret_by_horizon(TABLE, confidence=95), "from 0.5 to 0.999"),
        (lambda: plots.regret_by_horizon(TABLE[TABLE.seed == 0], confidence=0.9), "two seeds"),
        (lambda: plots.draw_grid(RIVER, [0] * 4, ["..."], "LR"), "3 cells, but the MDP has 4"),
        (lambda: plots.draw_grid(RIVER, [0] * 4, ["...", "."], "LR"), "all of one length"),
        (lambda: plots.draw_grid(RIVER, [0] * 4, (1, 4), "LR"), "the map's rows"),
        (lambda: plots.draw_grid(RIVER, [0] * 4, ["...."], "LDRU"), "each of 2 actions"),
        (lambda: plots.draw_mdp(hf.envs.random(10, 13)), "states to draw must be from 1 to 12"),
        (lambda: plots.stage_one(hf.run(hf.MVP(), hf.envs.lock(10), 2)), "run of HorizonFree"),
        (lambda: widgets.slider(draw, [1, 2], "x", "alt", start=3), "start must be one of"),
    ],
)
def test_a_bad_request_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_diagram_labels_every_move_and_reward():
    labels = sorted(text.get_text() for text in plots.draw_mdp(hf.envs.deadline(10**9)).texts)
    assert labels == sorted(["0", "G", "Z", "4/H", "6/H", "1/H", "1", "r = 1"])


def test_the_simplex_shades_the_right_area():
    whole, corner = (plots.simplex(low, [1, 1, 1]).patches[1] for low in ([0, 0, 0], [0.5, 0, 0]))
    areas = [np.ptp(p.xy[:, 0]) * np.ptp(p.xy[:, 1]) / 2 for p in (whole, corner)]
    assert areas == pytest.approx([np.sqrt(3) / 4, np.sqrt(3) / 16])


def test_a_live_slider_redraws_and_shows_errors(shown):
    widgets.slider(draw, [1, 2, 0], "slope", "A line")
    control, picture = shown[0].children
    first = picture.value.split('"')[3]
    control.value = 1
    assert picture.value.split('"')[3] != first and "slope = 2" in picture.value
    control.value = 2
    assert "ZeroDivisionError" in picture.value


def test_a_live_slider_keeps_its_frames_when_a_variable_is_reused(shown):
    scale = 1
    widgets.slider(lambda slope: draw(scale * slope), [1, 2], "slope", "A line")
    scale = 0
    control, picture = shown[0].children
    control.value = 1
    assert picture.value.startswith("<img") and "run the cells again" in shown[1]["text/html"]


def test_the_map_lights_only_a_chapters_own_part():
    def lit(chapter):
        return sum(patch.get_linewidth() > 1 for patch in plots.draw_map(chapter).patches)

    assert (lit(None), lit(7), lit(10)) == (0, 2, 3)


def test_the_built_book_gets_every_frame(shown, monkeypatch):
    monkeypatch.setenv("HFRL_BUILDING_BOOK", "1")
    widgets.slider(draw, np.array([1, 2, 1e6]), "<slope>", "A line", start=2)
    page = shown[0]["text/html"]
    assert page.count("<img") == 3 and page.count(" hidden>") == 2
    assert "&lt;slope&gt;" in page and "&quot;1,000,000&quot;" in page
    assert "<slope> = 2." in shown[1]["text/plain"]  # what the PDF prints under its one frame


@pytest.mark.parametrize(("n", "confidence"), [(2, 0.999), (2, 0.5), (5, 0.95), (3000, 0.99)])
def test_a_confidence_band_is_students_interval(n, confidence):
    regrets = np.random.default_rng(n).exponential(size=n)
    table = pd.DataFrame({"agent": "a", "horizon": 9, "seed": range(n), "episode": 1})
    interval = stats.t.interval(confidence, n - 1, regrets.mean(), stats.sem(regrets))
    for plot in (plots.regret_by_episode, plots.regret_by_horizon):
        ax = plot(table.assign(cumulative_regret=regrets), confidence=confidence)
        band = ax.collections[0].get_paths()[0].vertices[:, 1]
        assert (band.min(), band.max()) == pytest.approx(interval, rel=1e-5)


@pytest.mark.parametrize("n_built_in", range(10))
def test_any_ten_agents_share_no_colour_and_no_marker(n_built_in):
    names = [*"abcdefghij"[n_built_in:], *list(AGENTS)[:n_built_in]]
    table = pd.DataFrame(
        [(name, 9, 0, k, k) for name in names for k in range(1, 50)], columns=TABLE.columns
    )
    lines = plots.regret_by_episode(table).lines
    assert len({line.get_color() for line in lines}) == 10
    assert len({line.get_marker() for line in lines}) == 10


def test_a_grid_shows_each_cells_action_at_the_given_step():
    env = gymnasium.make("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False)
    lake, policy = hf.from_gymnasium(env, 5), hf.Policy([(3, [2, 1, 0, 0]), (2, [3, 0, 0, 0])])

    def arrows(h):
        ax = plots.draw_grid(lake, policy, env.unwrapped.desc, "LDRU", h)
        assert "".join(text.get_text() for text in ax.texts) == "SFHG"
        return [p.get_xy()[0].round(2).tolist() for p in ax.patches if isinstance(p, FancyArrow)]

    assert arrows(0) == [[0.25, 0], [1, 0.25]]  # the tips; rows are counted downwards
    assert arrows(3) == [[0, -0.25], [0.75, 0]]


CHARTS = {
    "regret_by_episode": (TABLE, 10),
    "regret_by_horizon": (TABLE,),
    "curves": ([1, 2], {"a": [1, 2]}),
    "bars": (["x"], {"a": [1]}),
    "histogram": ({"a": [1, 2]},),
    "heatmap": ([[1]], ["x"], ["y"]),
    "simplex": ([0, 0, 0], [1, 1, 1]),
    "draw_mdp": (RIVER,),
    "draw_policy": (RIVER, hf.Policy.uniform(4, 2)),
    "draw_grid": (RIVER, [0] * 4, ["ABCD"], "LR"),
}


@pytest.mark.parametrize("name", CHARTS)
def test_a_chart_can_drop_its_legend_and_names_an_unknown_keyword(name):
    def draw(**settings):
        return getattr(plots, name)(*CHARTS[name], **settings)

    assert bool(draw(legend=True).get_legend()) == (name not in ("heatmap", "draw_grid"))
    bare = draw(legend=False, title="Kept")
    assert bare.get_legend() is None and bare.get_title() == "Kept"
    with pytest.raises(TypeError, match="no keyword 'colour'"):
        draw(colour="red")
    with pytest.raises(TypeError, match="legend must be True or False"):
        draw(legend="False")


def test_the_flags_of_figures_with_panels():
    axes = plots.stage_one(hf.run(hf.HorizonFree(), RIVER, 3), legend=False)
    assert not any(ax.get_legend() for ax in axes)
    with pytest.raises(TypeError, match="sharex must be True or False"):
        plots.panels(2, sharex="False")


def test_no_two_actions_share_a_colour():
    bandit = hf.envs.bandit(np.linspace(0.1, 0.9, 10))
    patches = plots.draw_policy(bandit, hf.solve(bandit).policy).get_legend().get_patches()
    lines = plots.draw_mdp(bandit).get_legend().get_lines()
    assert len({patch.get_facecolor() for patch in patches}) == 10
    assert len({line.get_color() for line in lines}) == len(lines) >= 10


def test_every_result_is_drawn_below_all_that_it_rests_on():
    rests_on = {"A: a": list("vwxyz"), "B: b": ["A: a", "u"], "C: c": [], "D: d": ["B: b", "C: c"]}
    ax = plots.draw_dependencies(rests_on)
    height = {text.get_text(): text.get_position()[1] for text in ax.texts}
    for result, supports in rests_on.items():
        assert all(height[support[0]] < height[result[0]] for support in supports)
    assert len({text.get_position() for text in ax.texts}) == 2 * 10


class Counter:
    def start(self, task, rng):
        self.N = np.zeros((3, 2))
        return self

    def play(self, episode):
        while episode.remaining:
            s = episode.state
            episode.step(0)
            self.N[s, 0] += 1


def test_a_run_is_stepped_through_as_it_happened(shown):
    ring = hf.MDP(np.eye(3)[[[1, 1], [2, 2], [0, 0]]], np.zeros((3, 2)), 4)
    notes = {Counter.play: {"+= 1": lambda at: f"<left {at.s}>" if at.s != 1 else None}}
    widgets.step_through(Counter(), ring, [2], notes, lambda at: {"N": at.self.N})
    (back, forward, control), picture = shown[0].children[0].children, shown[0].children[1]
    for left, state, counts in [(0, 1, "301010"), (2, 0, "302020"), (0, 1, "402020")]:
        assert f"<b>Episode 2.</b> &lt;left {left}&gt;" in picture.value
        assert f"in the state {state}." in picture.value
        assert "".join(re.findall(r">(\d)</td>", picture.value)) == counts
        assert re.search(r"<mark[^>]*> 5 +self.N\[s, 0\] \+= 1</mark>", picture.value)
        forward.click()
    back.click()
    assert control.value == 1
    with pytest.raises(ValueError, match="'episode' must be in one line"):
        widgets.step_through(Counter(), ring, [1], {Counter.play: {"episode": str}}, dict)
