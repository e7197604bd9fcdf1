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
from functools import partial
from pathlib import Path
from timeit import repeat

import gymnasium
import numpy as np
from quantecon.markov import DiscreteDP, backward_induction

import hfrl_lib as hf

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


def compiling():
    code = "hf.run(hf.HorizonFree(), hf.envs.lock(1e9), 9); hf.run(hf.MVP(), hf.envs.lock(1e9), 9)"
    with tempfile.TemporaryDirectory() as cache:
        launch = partial(in_new_python, code, NUMBA_CACHE_DIR=cache)
        first, later = seconds(launch, repeats=1), seconds(launch)
    yield "Start Python and run: the first time, which compiles", f"{first:.0f} s"
    yield "The same, later", f"{later:.1f} s"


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
    for task in (hf.envs.lock, hf.envs.river):
        runs = (task(10**3), 2000), (task(10**9), 2000)
        yield compare(f"on {task.__name__}, K = 2,000: H = 10³, then 10⁹", *runs, hf.MVP)
    yield compare("on lock, H = 10⁹: K = 2,000, then 20,000", (long, 2000), (long, 20_000))
    small, large = ((hf.envs.random(10**9, S), 200) for S in (6, 60))
    yield compare("on `envs.random`, H = 10⁹, K = 200: S = 6, then 60", small, large)


def against_dense_numpy():
    """Taxi, paying 1 on delivery: 500 states, of which each pair can reach one."""
    taxi = hf.from_gymnasium(gymnasium.make("Taxi-v4"), 200)
    mdp = hf.MDP(taxi.P, taxi.r > 0, 200, taxi.start)
    P, r = mdp.P.reshape(-1, mdp.n_states), mdp.r

    def dense_induction():
        V = np.zeros(mdp.n_states)
        for _ in range(mdp.horizon):
            V = (r + (P @ V).reshape(r.shape)).max(axis=1)

    for agent in (hf.UCBVI, hf.MVP):
        dense, ours = seconds(dense_induction), seconds(hf.run, agent(), mdp, 200) / 200
        yield (
            f"An episode of `{agent.__name__}` on Taxi, H = 200",
            f"{1000 * ours:.1f} ms; one dense induction {1000 * dense:.0f} ms: {ours / dense:.2f}×",
        )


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
