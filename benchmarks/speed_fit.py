#!/usr/bin/env python3
"""Time the default fit, and `size` on the model that it saves.

    cargo build --release
    benchmarks/speed_fit.py

The small table is 200 configurations of examples/sqlite-lookup.csv, and the large one is synthetic.
The peer is scikit-learn's Gaussian process, cross-validated and then fitted, which is the work of
one member of the blend. It needs numpy, scikit-learn and GNU time. PLIMSOLL names the program, if
not the release build. It exits with 1 if a target is missed.
"""

import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.model_selection import cross_val_predict
from synthetic_runs import HEADER, write_runs
from timing import ROOT, plimsoll

MAX_FIT_SECONDS, MAX_SIZE_SECONDS, MAX_MEGABYTES = 2.0, 0.2, 200.0

Table = NDArray[np.float64]


def measured_table(rows: int) -> Table:
    """One run at each of some random configurations, since repeats would be pooled and cost less."""
    runs = np.loadtxt(ROOT / "examples/sqlite-lookup.csv", delimiter=",", skiprows=1, usecols=range(4))
    _, firsts = np.unique(runs[:, :3], axis=0, return_index=True)
    return np.asarray(runs[np.random.default_rng(1).permutation(firsts)[:rows]])


def cost(*arguments: str | Path, repeats: int) -> tuple[float, float]:
    """A command's median CPU seconds and peak megabytes."""
    costs = [plimsoll("--json", *arguments) for _ in range(repeats)]
    return statistics.median(each.cpu for each in costs), max(each.megabytes or 0 for each in costs)


def peer_seconds(table: Table) -> float:
    """The CPU seconds of five folds and a final fit, on logarithms."""
    inputs, output = np.log(table[:, :3]), np.log(table[:, 3])
    kernel = kernels.ConstantKernel() * kernels.Matern([1.0] * 3) + kernels.WhiteKernel()
    process = GaussianProcessRegressor(kernel, normalize_y=True)
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        cross_val_predict(process, inputs, output, cv=5)
        process.fit(inputs, output)
    return time.process_time() - start


def main() -> int:
    """Prints each cost beside its target."""
    small = measured_table(200)
    with tempfile.TemporaryDirectory() as folder:
        runs, many, model = (Path(folder, name) for name in ("runs.csv", "many.csv", "model.json"))
        np.savetxt(runs, small, "%.6g", ",", header=HEADER, comments="")
        write_runs(many, 100_000)
        question = ["--target", "ops_per_s>=20000", "--given", "iops=1200"]
        results = [
            (
                "fit, 200 rows",
                cost("fit", runs, "--out", model, repeats=3),
                MAX_FIT_SECONDS,
            ),
            (
                "size, saved model",
                cost("size", model, *question, repeats=5),
                MAX_SIZE_SECONDS,
            ),
            ("fit, 100,000 rows", cost("fit", many, repeats=1), float("inf")),
        ]
    missed = False
    for name, (seconds, megabytes), max_seconds in results:
        is_met = seconds <= max_seconds and megabytes <= MAX_MEGABYTES
        missed |= not is_met
        print(f"{name:20}{seconds:7.2f} CPU s{megabytes:6.0f} MB{'' if is_met else '  MISSED'}")
    print(f"{'peer, 200 rows':20}{peer_seconds(small):7.2f} CPU s")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
