"""Each function yields rows (work, figure)."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from datetime import datetime
from functools import partial
from pathlib import Path
from timeit import repeat
from unittest.mock import patch

import gymnasium
import nbformat
import numpy as np
from nbclient import NotebookClient
from quantecon.markov import DiscreteDP, backward_induction

import hfrl_lib as hf
from hfrl_lib.agents import psrl
from tests.book import ROOT

RLBERRY_NEEDS = (
    "gymnasium==0.29.1 numpy scipy pandas matplotlib dill pyyaml tqdm docopt adastop numba"
)


def seconds(work, *arguments, repeats=3):
    """The median wall time."""
    return float(np.median(repeat(partial(work, *arguments), number=1, repeat=repeats)))


def in_new_python(code, **environment):
    command = [sys.executable, "-c", f"import hfrl_lib as hf\n{code}"]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def river_swim(H):
    """Six states. Left always works; right succeeds 35% of the time, and slips back 5%."""
    P, r = np.zeros((6, 2, 6)), np.zeros((6, 2))
    for s in range(6):
        P[s, 0, max(s - 1, 0)] = 1
        np.add.at(P[s, 1], [max(s - 1, 0), s, min(s + 1, 5)], [0.05, 0.6, 0.35])
    r[0, 0], r[5, 1] = 0.005 / H, 1 / H
    return hf.MDP(P, r, H)


def first_use():
    with tempfile.TemporaryDirectory() as cache:
        launch = partial(in_new_python, "hf.solve(hf.envs.lock(10**9))", NUMBA_CACHE_DIR=cache)
        yield "From starting Python to `solve(envs.lock(10**9))`", f"{seconds(launch):.1f} s"
    with tempfile.TemporaryDirectory() as cache:
        notebook = nbformat.read(ROOT / "chapters/00_first_learner.ipynb", 4)
        client = NotebookClient(notebook, extra_arguments=["--log-level=ERROR"])
        client.execute(env=os.environ | {"NUMBA_CACHE_DIR": cache})
        times = [cell.metadata.execution for cell in notebook.cells if cell.cell_type == "code"]
        read = datetime.fromisoformat
        wait = max(read(t["shell.execute_reply"]) - read(t["iopub.execute_input"]) for t in times)
        yield "The longest cell of Chapter 0, in Run All", f"{wait.total_seconds():.1f} s"
    with tempfile.TemporaryDirectory() as cache:
        code = "from hfrl_lib._engine import compiler; compiler.compile_all()"
        launch = partial(in_new_python, code, NUMBA_CACHE_DIR=cache)
        yield "Compiling the engine, in the background", f"{seconds(launch, repeats=1):.0f} s"
        yield "Starting Python and loading it, from then on", f"{seconds(launch):.1f} s"


def against_rlberry(uv):
    hf.run(hf.UCBVI(), river_swim(1000), 10)
    with tempfile.TemporaryDirectory() as folder:
        python, worker = Path(folder, "bin/python"), Path(__file__).with_name("rlberry_worker.py")
        install = [uv, "pip", "install", "--quiet", "--python", python]
        subprocess.check_call([uv, "venv", "--quiet", "--python", sys.executable, folder])
        subprocess.check_call([*install, "--no-deps", "rlberry", "rlberry-scool==0.7.3"])
        subprocess.check_call([*install, *RLBERRY_NEEDS.split()])
        for H, their_episodes in ((20, 2000), (1000, 50), (100_000, 1)):
            mdp = river_swim(H)
            job = json.dumps([mdp.P.tolist(), mdp.r.tolist(), H, their_episodes])
            printed = subprocess.check_output([python, worker], input=job, text=True)
            theirs, ours = float(printed.split()[-1]), 2000 / seconds(hf.run, hf.UCBVI(), mdp, 2000)
            yield (
                f"UCBVI on RiverSwim, H = {H:,}",
                f"{ours:,.0f} episodes a second; rlberry {theirs:.3g}: {ours / theirs:,.0f}×",
            )


def against_quantecon():
    mdp = river_swim(10**6)
    with warnings.catch_warnings(action="ignore"):  # that it cannot solve an endless horizon
        problem = DiscreteDP(mdp.r.copy(), mdp.P.copy(), 1.0)
    backward_induction(problem, 10)
    start = time.perf_counter()
    values = backward_induction(problem, mdp.horizon)[0][0]
    theirs, ours = time.perf_counter() - start, seconds(hf.solve, mdp, repeats=9)
    np.testing.assert_allclose(hf.solve(mdp).values, values, atol=1e-8)
    yield (
        "`solve` on RiverSwim, H = 10⁶",
        f"{1000 * ours:.2f} ms; QuantEcon {theirs:.1f} s: {theirs / ours:,.0f}×",
    )


def growth():
    def compare(work, base, other, agent=hf.HorizonFree):
        before, after = (seconds(hf.run, agent(), *run) for run in (base, other))
        figure = f"{before:.2f} s, then {after:.2f} s: {after / before:.1f}×"
        return f"`{agent.__name__}` {work}", figure

    short, long = hf.envs.lock(10**3), hf.envs.lock(10**9)
    yield compare("on lock, K = 2,000: H = 10³, then 10⁹", (short, 2000), (long, 2000))
    names = ("race", "deadline", "lock", "river", "door", "fork", "snooze", "river_swim")
    tasks = {name: getattr(hf.envs, name) for name in names}
    tasks |= {f"random, seed {seed}": partial(hf.envs.random, seed=seed) for seed in range(5)}
    for name, task in tasks.items():
        runs = (task(10**3), 2000), (task(10**9), 2000)
        yield compare(f"on {name}, K = 2,000: H = 10³, then 10⁹", *runs, hf.MVP)
    yield compare("on lock, H = 10⁹: K = 2,000, then 20,000", (long, 2000), (long, 20_000))
    small, large = ((hf.envs.random(10**9, S), 200) for S in (6, 60))
    yield compare("on `envs.random`, H = 10⁹, K = 200: S = 6, then 60", small, large)


def plain_induction(mdp):
    P, r, V = mdp.P.reshape(-1, mdp.n_states), mdp.r, np.zeros(mdp.n_states)
    for _ in range(mdp.horizon):
        V = (r + (P @ V).reshape(r.shape)).max(axis=1)
    return V


def against_plain_numpy():
    def row(work, ours, mdp):
        plain = seconds(plain_induction, mdp)
        return work, f"{1000 * ours:,.1f} ms; NumPy {1000 * plain:,.0f} ms: {ours / plain:.2f}×"

    rng = np.random.default_rng(0)
    P, r = rng.dirichlet(np.ones(700), (700, 25)), rng.random((700, 25))
    dense = hf.MDP(P, r / 500, 500)
    np.testing.assert_allclose(hf.solve(dense).values, plain_induction(dense), rtol=1e-7)
    yield row("`solve`, 700 states and 25 actions, H = 500", seconds(hf.solve, dense), dense)

    dense, draw, drawing, ends = hf.MDP(P, r / 50, 50), psrl._dirichlet, [], []

    def timed_draw(*arguments):
        start, model = time.perf_counter(), draw(*arguments)
        drawing.append(time.perf_counter() - start)
        return model

    with patch.object(psrl, "_dirichlet", timed_draw):
        hf.run(hf.PSRL(), dense, 6, after_episode=lambda *_: ends.append(time.perf_counter()))
    work = f"An episode of `PSRL` there, H = 50, besides {np.median(drawing):.1f} s to draw a model"
    yield row(work, np.median(np.diff(ends) - drawing[1:]), dense)

    taxi = hf.from_gymnasium(gymnasium.make("Taxi-v4"), 200)
    taxi = hf.MDP(taxi.P, taxi.r > 0, 200, taxi.start)  # it pays 1 on delivery
    for agent in (hf.UCBVI, hf.MVP):
        ours = seconds(hf.run, agent(), taxi, 200) / 200
        yield row(f"An episode of `{agent.__name__}` on Taxi, H = 200", ours, taxi)


def thousand_episodes(patience=20):
    """A run that outlasts our patience is finished at the pace of its last ten episodes."""

    def time_of(agent, mdp):
        ends = [time.perf_counter()]

        def note(episode, learner):
            ends.append(time.perf_counter())
            is_past_stage_1 = not hasattr(learner, "omitted") or episode > 330  # K₁ is 316
            if ends[-1] - ends[0] > patience and is_past_stage_1 and 10 < episode < 1000:
                raise TimeoutError

        try:
            hf.run(agent, mdp, 1000, after_episode=note)
        except TimeoutError:
            rest = (1001 - len(ends)) * (ends[-1] - ends[-11]) / 10
            return f"about {float(f'{ends[-1] - ends[0] + rest:.2g}'):,.0f} s"
        return f"{ends[-1] - ends[0]:.2g} s"

    for agent in (hf.MVP, hf.PSRL, hf.HorizonFree):
        for H in (100, 10**9):
            times = [time_of(agent(), hf.envs.random(H, S)) for S in (6, 20, 60, 200)]
            yield f"`{agent.__name__}`, H = {H:,}: 6, 20, 60 and 200 states", "; ".join(times)


def memory():
    code = (
        "hf.run(hf.HorizonFree(), hf.envs.lock({}), 2000); print(open('/proc/self/status').read())"
    )
    reports = [in_new_python(code.format(H)).split() for H in (10**3, 10**9, 10**12)]
    peaks = [f"{int(words[words.index('VmHWM:') + 1]) / 1024:.0f}" for words in reports]
    yield "Peak memory of the lock run at H = 10³, 10⁹ and 10¹²", f"{', '.join(peaks)} MB"


def parallel_sweep():
    agents = {"HorizonFree": hf.HorizonFree(), "RMIS": hf.RMIS(), "UCBVI": hf.UCBVI()}
    sweep = partial(hf.sweep, agents, hf.envs.lock, [1e3, 1e9], episodes=2000, seeds=range(10))
    one, two = (seconds(partial(sweep, n_jobs=n, progress=False), repeats=1) for n in (1, 2))
    yield "A sweep of 60 runs: one process, then two", f"{one:.0f} s, {two:.0f} s: {one / two:.2f}×"


def interruption():
    large, delays = hf.envs.random(10**12, 1500), []
    P = large.P.copy()
    P[0] = 1 / 1500  # one fast state, so that evaluation must square
    large = hf.MDP(P, large.r, 10**12)
    for call in (
        partial(hf.solve, large),
        partial(hf.evaluate, large, hf.Policy.uniform(1500, 2)),
        partial(hf.max_total_reward, large),
        partial(hf.run, hf.HorizonFree(), hf.envs.random(10**12, 200), 1000),
    ):
        threading.Timer(2, signal.raise_signal, [signal.SIGINT]).start()
        start = time.perf_counter()
        try:
            call()
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - start - 2)
    yield "Slowest answer to Ctrl-C, over four long calls", f"{max(delays):.2f} s"
