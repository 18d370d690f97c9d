#!/usr/bin/env python3
"""Time pack on 10,000 synthetic workloads, by requests and by joint use, beside first fit in NumPy.

    benchmarks/speed_pack.py [--workloads N] [--step SECONDS]

Each time is that of the whole command: reading two weeks of use, sizing, packing and the replay. The peer
only places the same requests. It needs numpy, polars and GNU time. PLIMSOLL names the program, if not the
release build. It exits with 1 if a target is missed, or the peer needs fewer nodes.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from timing import plimsoll

START, DAY = 1_704_067_200, 86_400
CORES, MIB = 32, 131_072
MAX_MEGABYTES = 1000
BATCH = 500


def write_fleet(path: Path, workloads: int, step: int) -> None:
    """Sizes that vary widely, each with a daily cycle of its own phase, noise and rare bursts."""
    rng = np.random.default_rng(1)
    times = START + np.arange(0, 14 * DAY, step)
    with path.open("wb") as out:
        for first in range(0, workloads, BATCH):
            shape = (min(BATCH, workloads - first), len(times))
            each = (shape[0], 1)
            wave = 1 + rng.uniform(0, 0.8, each) * np.sin(2 * np.pi * (times / DAY + rng.random(each)))
            bursts = 1 + (rng.random(shape) < 0.01) * rng.random(shape)
            cpu = rng.lognormal(-0.5, 1, each).clip(max=6) * wave * bursts * rng.lognormal(0, 0.1, shape)
            memory = rng.lognormal(7.8, 1, each).clip(max=40_000) * wave**0.2 * rng.lognormal(0, 0.02, shape)
            table = pl.DataFrame(
                {
                    "timestamp": np.tile(times, shape[0]),
                    "name": np.repeat(np.arange(first, first + shape[0]), len(times)),
                    "cpu": cpu.ravel().round(3),
                    "memory_mib": memory.ravel().astype(int),
                }
            )
            table.with_columns(name=pl.format("vm{}", "name")).write_csv(out, include_header=first == 0)


def first_fit(shares: NDArray[np.float64]) -> int:
    """The nodes that it takes with the largest first."""
    free, count = np.ones_like(shares), 0
    for share in shares[np.argsort(-shares.max(axis=1))]:
        node = int((free[: count + 1] >= share).all(axis=1).argmax())
        free[node] -= share
        count = max(count, node + 1)
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", type=int, default=10_000)
    parser.add_argument("--step", type=int, default=3600)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, saved = Path(scratch) / "fleet.csv", Path(scratch) / "answer.json"
        write_fleet(table, arguments.workloads, arguments.step)
        print(f"{arguments.workloads:,} workloads for two weeks, in steps of {arguments.step} s")
        print(f"  {'rightsize alone':16} {plimsoll('rightsize', table, '--out', saved)}")
        advice = json.loads(saved.read_text())["workloads"]
        shares = np.array([[one["cpu_request"] / CORES, one["memory_request_mib"] / MIB] for one in advice])
        start = time.process_time()
        peer = first_fit(shares)
        print(f"  {'first fit':16} {time.process_time() - start:20.2f} s CPU {peer:15} nodes")
        is_met = True
        for name, flags, seconds in (("by requests", [], 10), ("by joint use", ["--overcommit"], 60)):
            cost = plimsoll("pack", table, "--node", f"cpu={CORES},memory={MIB}Mi", "--out", saved, *flags)
            answer = json.loads(saved.read_text())
            nodes = answer["advised"]["nodes"]
            print(f"  {name:16} {cost} {nodes:6} nodes, of at least {answer['lower_bound']}")
            is_met &= cost.wall < seconds and (cost.megabytes or 0) < MAX_MEGABYTES and nodes <= peer
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
