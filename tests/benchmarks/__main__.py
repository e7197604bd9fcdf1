"""`make bench`: print the table of book/benchmarks.md. Run it on an otherwise idle machine."""

import argparse
import os
import platform

import numba
import numpy as np

from tests.benchmarks import grading, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--uv", default="uv", help="the uv that makes rlberry's environment")
arguments = parser.parse_args()

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, ", end="")
print(f"NumPy {np.__version__}, numba {numba.__version__}\n\n| Work | Measured |\n|---|---|")
for measure in (
    speed.compiling,
    lambda: speed.against_rlberry(arguments.uv),
    speed.against_quantecon,
    speed.growth,
    speed.against_dense_numpy,
    speed.memory,
    speed.parallel_sweep,
    speed.interruption,
    grading.measure,
):
    for work, figure in measure():
        print(f"| {work} | {figure} |", flush=True)
