#!/usr/bin/env python3
"""Time half a year ahead for 1,000 synthetic daily series, beside Prophet.

    benchmarks/speed_months.py [--peer-series 10]

Prophet takes about a second a series, so it is timed on the first few and its time is scaled up.
It needs numpy, pandas and prophet. PLIMSOLL names the program, if not the release build. It exits
with 1 unless Plimsoll takes at most a tenth of Prophet's CPU time.
"""

import argparse
import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from prophet import Prophet
from timing import plimsoll

SERIES, HISTORY, HORIZON = 1000, 4 * 365, 182
DATES = pd.date_range("2020-01-01", periods=HISTORY + HORIZON)
TARGET = 10

Array = NDArray[np.float64]


def synthetic(seed: int) -> Array:
    """Growth that changes, weekly and yearly seasons, a wandering level, noise and rare spikes."""
    rng = np.random.default_rng(seed)
    days = np.arange(HISTORY + HORIZON)
    rates = rng.normal(0.2, 0.2) + np.cumsum(rng.normal(0, 0.005, len(days)))
    level = np.cumsum(rates / 365 + rng.normal(0, 0.004, len(days)))
    year = rng.uniform(0, 0.2) * np.sin(2 * np.pi * (days / 365.25 + rng.random()))
    weekend = rng.uniform(0, 0.6) * (days % 7 >= 5)
    spikes = (rng.random(len(days)) < 0.01) * rng.exponential(0.5, len(days))
    noise = rng.normal(0, rng.uniform(0.02, 0.1), len(days))
    values: Array = 1000 * np.exp(level + year - weekend + spikes + noise)
    return values


def peer(past: Array) -> Array:
    """With a 90% interval, as Plimsoll gives."""
    model = Prophet(interval_width=0.9).fit(pd.DataFrame({"ds": DATES[:HISTORY], "y": past}))
    return np.array(model.predict(pd.DataFrame({"ds": DATES[HISTORY:]}))["yhat"], dtype=float)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-series", type=int, default=10)
    few = parser.parse_args().peer_series
    logging.getLogger("cmdstanpy").disabled = True
    series = np.array([synthetic(seed) for seed in range(SERIES)]).round(1)
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "daily.csv"), Path(scratch, "forecast.csv")
        names = [f"s{index:04}" for index in range(SERIES)]
        pd.DataFrame(series[:, :HISTORY].T, DATES[:HISTORY], names).to_csv(source, index_label="date")
        cost = plimsoll("forecast", source, "--horizon", f"{HORIZON}d", "--out", out)
        points = pd.read_csv(out).sort_values(["resource", "time"])
    ours = points["value"].to_numpy().reshape(SERIES, HORIZON)[:few]

    peer(series[0, :HISTORY])  # Whatever it loads on first use stays out of its time.
    before = sum(os.times()[:4])
    theirs = np.array([peer(one[:HISTORY]) for one in series[:few]])
    peer_cpu = (sum(os.times()[:4]) - before) * SERIES / few
    errors = [np.abs(made / series[:few, HISTORY:] - 1).mean() for made in (ours, theirs)]
    print(f"{HORIZON} days ahead for {SERIES} synthetic daily series of {HISTORY} days")
    print(f"  plimsoll {cost}, error {errors[0]:.1%} on the first {few}")
    print(f"  Prophet  {peer_cpu:6.0f} s CPU, scaled up from those {few}, error {errors[1]:.1%}")
    print(f"  {peer_cpu / cost.cpu:.0f}x by CPU time (target {TARGET}x)")
    return 0 if peer_cpu >= TARGET * cost.cpu else 1


if __name__ == "__main__":
    sys.exit(main())
