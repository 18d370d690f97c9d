#!/usr/bin/env python3
"""Time how long `plimsoll profile` takes to choose its next run, beside scikit-learn.

    cargo build --release
    benchmarks/speed_search.py

The workload is a synthetic formula in awk, so nearly all the time is spent choosing. Plimsoll's
figure is its whole CPU time over its runs, starting awk and writing the final answer included.
The peer fits a Gaussian process to the same runs after each one and predicts every allowed size,
which is one step of ordinary Bayesian optimisation. It needs numpy and scikit-learn. PLIMSOLL
names the program, if not the release build. It exits with 1 if a choice takes over half a second.
"""

import csv
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

ROOT = Path(__file__).resolve().parent.parent
PLIMSOLL = os.environ.get("PLIMSOLL", str(ROOT / "target/release/plimsoll"))
MAX_SECONDS = 0.5
WORKLOAD = """BEGIN {
    by_cpu = 5000 * {cpu}; by_disk = {iops} / (1.02 - {memory_mib} / 1280)
    print (by_cpu < by_disk ? by_cpu : by_disk) * (1 + 0.05 * sin(977 * {cpu} + {memory_mib}))
}"""

Axes = dict[str, list[float]]
SMALL: Axes = {
    "cpu": [step / 10 for step in range(1, 11)],
    "memory_mib": [160.0 * step for step in range(1, 9)],
    "iops": [1000.0],
}
LARGE: Axes = {
    "cpu": [step / 20 for step in range(1, 21)],
    "memory_mib": [64.0 * step for step in range(1, 21)],
    "iops": [100.0 * step for step in range(1, 21)],
}
SEARCH = ["--target", "ops_per_s>=2200", "--budget", "20"]
CASES = [
    ("search", SMALL, SEARCH),
    ("search", LARGE, SEARCH),
    ("uncertainty", LARGE, ["--budget", "30"]),
]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def profile(axes: Axes, flags: list[str]) -> tuple[float, list[dict[str, str]]]:
    """CPU seconds a run, and the runs."""
    vary = [f"--vary={name}={','.join(map(str, values))}" for name, values in axes.items()]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "runs.csv")
        command = [PLIMSOLL, "profile", "--driver=none", f"--out={out}", *vary, *flags]
        command += ["--capture", "ops_per_s=[0-9.]+", "--", "awk", WORKLOAD]
        before = children_cpu()
        subprocess.run(command, check=True, capture_output=True)
        seconds = children_cpu() - before
        runs = list(csv.DictReader(out.read_text().splitlines()))
    return seconds / len(runs), runs


def peer(axes: Axes, runs: list[dict[str, str]]) -> float:
    """CPU seconds a run."""
    sizes = np.log(list(itertools.product(*axes.values())))
    inputs = np.log([[float(run[name]) for name in axes] for run in runs])
    outputs = np.log([float(run["ops_per_s"]) for run in runs])
    before = time.process_time()
    for count in range(1, len(runs) + 1):
        kernel = 1.0 * Matern(np.ones(len(axes)), nu=2.5) + WhiteKernel(0.01)
        model = GaussianProcessRegressor(kernel, normalize_y=True)
        model.fit(inputs[:count], outputs[:count]).predict(sizes, return_std=True)
    return (time.process_time() - before) / len(runs)


def main() -> int:
    # With a handful of runs, the peer warns at every step that a length scale is at its bound.
    warnings.simplefilter("ignore")
    print(f"{'design':<12}{'sizes':>6}{'runs':>6}{'plimsoll':>10}{'scikit-learn':>14}  (CPU s a run)")
    slowest = 0.0
    for design, axes, flags in CASES:
        seconds, runs = profile(axes, flags)
        sizes = np.prod([len(values) for values in axes.values()])
        print(f"{design:<12}{sizes:>6}{len(runs):>6}{seconds:>10.3f}{peer(axes, runs):>14.3f}")
        slowest = max(slowest, seconds)
    return int(slowest > MAX_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
