"""`make bench`: print the table of book/benchmarks.md. Run it on an otherwise idle machine."""

import argparse
import os
import platform

import numba
import numpy as np

from hfrl_lib._engine import compiler
from tests.benchmarks import browser, grading, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--uv", default="uv", help="the uv that makes rlberry's environment")
arguments = parser.parse_args()
compiler.compile_all()
compiler.load_what_is_ready()

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, ", end="")
print(f"NumPy {np.__version__}, numba {numba.__version__}\n\n| Work | Measured |\n|---|---|")
for measure in (
    speed.first_use,
    lambda: speed.against_rlberry(arguments.uv),
    speed.against_quantecon,
    speed.growth,
    speed.against_plain_numpy,
    speed.thousand_episodes,
    speed.memory,
    speed.parallel_sweep,
    speed.interruption,
    browser.measure,
    lambda: grading.measure(["ps1"]),
):
    for work, figure in measure():
        print(f"| {work} | {figure} |", flush=True)
