#!/usr/bin/env python3
"""Time `rightsize` on a synthetic table of two weeks, beside KRR's bare rule in Polars.

    benchmarks/speed_rightsize.py [--workloads 2000] [--keep TABLE.csv]

It needs numpy, polars and GNU time. PLIMSOLL names the program, if not the release build.
It exits with 1 if Plimsoll takes over 2.5 times as long, or over 500 MB.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import Cost, plimsoll

START, STEP, STEPS = 1_704_067_200, 300, 14 * 288
MAX_RATIO, MAX_MEGABYTES = 2.5, 500


def write_table(path: Path, workloads: int) -> None:
    """Each workload has a level, a daily cycle and noise of its own. Rows come workload by workload."""
    rng = np.random.default_rng(1)
    days = np.arange(STEPS) * STEP / 86_400
    with path.open("wb") as out:
        for index in range(workloads):
            cycle = rng.uniform(0, 0.7) * np.sin(2 * np.pi * (days + rng.random()))
            cpu = rng.lognormal(-1, 1) * np.exp(cycle + rng.normal(0, 0.2, STEPS))
            memory = rng.lognormal(6.5, 1) * np.exp(cycle / 10 + rng.normal(0, 0.02, STEPS))
            rows = {
                "timestamp": START + STEP * np.arange(STEPS),
                "name": f"team{index % 40}/service{index}",
                "cpu": cpu.round(3),
                "memory_mib": memory.round(1),
            }
            pl.DataFrame(rows).write_csv(out, include_header=index == 0)


def krr(path: Path) -> tuple[Cost, dict[str, float]]:
    """What the rule costs, and each workload's CPU request."""
    wall, cpu = time.perf_counter(), time.process_time()
    rule = [pl.col("cpu").quantile(0.95, "linear"), 1.15 * pl.col("memory_mib").max()]
    advice = pl.read_csv(path).group_by("name").agg(rule)
    cost = Cost(time.perf_counter() - wall, time.process_time() - cpu)
    return cost, dict(zip(advice["name"], advice["cpu"], strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="where to leave the table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table, answer = arguments.keep or Path(scratch, "fleet.csv"), Path(scratch, "advice.json")
        write_table(table, arguments.workloads)
        turns = [(plimsoll("rightsize", table, "--out", answer), krr(table)) for _ in range(arguments.rounds)]
        advice = json.loads(answer.read_text())["workloads"]
    ours = min((turn[0] for turn in turns), key=lambda cost: cost.wall)
    peer, requests = min((turn[1] for turn in turns), key=lambda result: result[0].wall)
    # These workloads do not change, so the two rules must nearly agree.
    gap = max(abs(one["cpu_request"] / requests[one["name"]] - 1) for one in advice)
    print(f"{arguments.workloads * STEPS:,} rows of {len(advice):,} workloads, best of {arguments.rounds}")
    print(f"  plimsoll {ours}\n  Polars   {peer}")
    print(f"  {ours.wall / peer.wall:.2f} times the wall time, {ours.cpu / peer.cpu:.2f} times the CPU time")
    print(f"  CPU requests within {gap:.0%} of KRR's")
    is_whole = len(advice) == arguments.workloads and gap < 0.2
    return (
        0 if is_whole and ours.wall <= MAX_RATIO * peer.wall and (ours.megabytes or 0) < MAX_MEGABYTES else 1
    )


if __name__ == "__main__":
    sys.exit(main())
