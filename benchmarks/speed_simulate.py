#!/usr/bin/env python3
"""Time `plimsoll simulate`: a replay beside backfill in plain Python, a fitted answer, and their growth.

    cargo build --release
    benchmarks/speed_simulate.py [DATA]

With DATA/logs/swf, the fitted answer is that of the largest log there, and each log's held-out fit is
printed. Otherwise it is of a synthetic log whose waits no policy explains. A replay's time is what one
more --capacity adds, so it includes the figures by group. With GROWTH_PARTS set, ten times the jobs are
timed too. It needs numpy and pandas, and exits with 1 if a target is missed.
"""

import heapq
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import PLIMSOLL, Cost, plimsoll

JOBS = 450_000
# In each stretch of that many jobs, this many come at once. No two in a row are alike.
BURST = 120_000
CORES = 4096
MAX_REPLAY_SECONDS, MAX_FIT_SECONDS, MAX_MEGABYTES, MAX_GROWTH = 2.0, 60.0, 500.0, 14.0


def synthetic(count: int, burst: int) -> pd.DataFrame:
    """Jobs of 200 users that keep 80% of CORES busy, as a cluster with room for all would log them."""
    rng = np.random.default_rng(1)
    cpus, run = 2 ** rng.integers(0, 7, count), rng.integers(60, 7200, count)
    gaps = rng.exponential((cpus * run).mean() / (0.8 * CORES), count)
    position = np.arange(count) % JOBS
    gaps = np.where(position < burst, 0, gaps * JOBS / (JOBS - burst))
    submit = 1_600_000_000 + gaps.cumsum().astype(int)
    users, limit = rng.integers(0, 200, count), run * rng.integers(1, 5, count)
    columns = {"user": users, "submit": submit, "start": submit, "end": submit + run, "cpus": cpus}
    return pd.DataFrame(columns | {"time_limit": limit})


def peer(jobs: pd.DataFrame) -> float:
    """The mean wait under EASY backfill, with a list for the queue."""
    coming = list(zip(jobs.submit, jobs.end - jobs.start, jobs.time_limit, jobs.cpus, strict=True))[::-1]
    queue: list[tuple[int, int, int, int]] = []
    running: list[tuple[int, int, int]] = []
    free, waited = CORES, 0
    while coming or queue:
        now = min(events[index][0] for events, index in ((coming, -1), (running, 0)) if events)
        while running and running[0][0] <= now:
            free += heapq.heappop(running)[2]
        while coming and coming[-1][0] <= now:
            queue.append(coming.pop())
        waiting, queue, reserved_at, spare = queue, [], 0, 0
        for job in waiting:
            submit, run, limit, cpus = job
            is_in_time = not queue or now + limit <= reserved_at
            if cpus <= free and (is_in_time or cpus <= spare):
                free, spare, waited = free - cpus, spare - (0 if is_in_time else cpus), waited + now - submit
                heapq.heappush(running, (now + run, now + limit, cpus))
                continue
            if not queue:
                spare = free - cpus
                for due, held in sorted(entry[1:] for entry in running):
                    if spare < 0 or due == reserved_at:
                        reserved_at, spare = due, spare + held
            queue.append(job)
    return waited / len(jobs)


def replay_seconds(log: Path, *flags: str, capacity: str) -> float:
    """The CPU seconds that one more size takes."""
    once, five_times = (plimsoll("simulate", log, *flags, *[f"--capacity={capacity}"] * n) for n in (1, 5))
    return (five_times.cpu - once.cpu) / 4


def beside_peer(folder: Path) -> bool:
    jobs, log = synthetic(JOBS, 0), folder / "steady.csv"
    jobs.to_csv(log, index=False)
    flags = [f"--current=cpu={100 * CORES}", f"--out={folder / 'answer.json'}"]
    seconds = replay_seconds(log, *flags, capacity=f"cpu={CORES}")
    ours = json.loads((folder / "answer.json").read_text())["scenarios"][0]["wait"]["mean"]
    before = time.process_time()
    theirs = peer(jobs)
    peer_seconds = time.process_time() - before
    print(f"A replay of {JOBS:,} jobs: {seconds:.2f} s CPU; in Python {peer_seconds:.2f} s")
    print(f"  Their mean waits are {ours:.3f} s and {theirs:.3f} s")
    return bool(abs(ours - theirs) <= 0.01 * theirs)


def backlog(folder: Path, times: int) -> float:
    log = folder / "backlog.csv"
    synthetic(times * JOBS, BURST).to_csv(log, index=False)
    seconds = replay_seconds(log, f"--current=cpu={10_000 * CORES}", capacity=f"cpu={CORES}")
    print(f"A replay of {times * JOBS:,} jobs, with over 100,000 waiting: {seconds:.2f} s CPU")
    return seconds


def read_swf(path: Path) -> tuple[pd.DataFrame, int]:
    """The jobs, and the cores of the largest, which stand for the cluster's."""
    fields = pd.read_csv(path, sep=r"\s+", comment=";", header=None)
    submit, start = fields[1] + 1_600_000_000, fields[1] + fields[2] + 1_600_000_000
    columns = {
        "user": fields[11],
        "submit": submit,
        "start": start,
        "end": start + fields[3],
        "cpus": fields[4],
    }
    return pd.DataFrame(columns | {"time_limit": fields[8]}), int(fields[4].max())


def answer(*arguments: str | Path) -> str:
    return subprocess.run([PLIMSOLL, "--json", *arguments], capture_output=True, text=True, check=True).stdout


def fitted(folder: Path, jobs: pd.DataFrame, cores: int, times: int) -> Cost:
    """The whole answer for some jobs, repeated end to end."""
    log, span = folder / "fitted.csv", jobs.end.max() - jobs.submit.min()
    moved = [{name: jobs[name] + copy * span for name in ("submit", "start", "end")} for copy in range(times)]
    pd.concat(jobs.assign(**columns) for columns in moved).to_csv(log, index=False)
    cost = plimsoll("simulate", log, f"--current=cpu={cores}", "--capacity=+20%")
    print(f"A fitted answer for {times * len(jobs):,} jobs: {cost}")
    return cost


def held_out(log: Path) -> None:
    fit = json.loads(answer("simulate", log, "--capacity=+20%"))["fit"]
    if test := fit["held_out"]:
        kinds = ("recorded", "predicted", "replayed", "plain")
        figures = ", ".join(f"{kind} {test[kind]['mean']:.0f} and {test[kind]['p90']:.0f}" for kind in kinds)
        print(
            f"{log.name} {'fits' if fit['fits'] else 'does not fit'}. Held-out mean and p90 in s: {figures}"
        )


def main() -> int:
    logs = [log for data in sys.argv[1:] for log in sorted(Path(data).glob("logs/swf/*"))]
    if logs:
        jobs, cores = max(map(read_swf, logs), key=lambda log: len(log[0]))
    else:
        jobs, cores = synthetic(JOBS, 0), CORES
        waits = np.random.default_rng(2).integers(0, 600, JOBS)
        jobs = jobs.assign(start=jobs.start + waits, end=jobs.end + waits)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [beside_peer(folder)]
        replay, whole = backlog(folder, 1), fitted(folder, jobs, cores, 1)
        scenario = replay_seconds(folder / "fitted.csv", f"--current=cpu={cores}", capacity="+20%")
        print(f"  One more size, under up to three policies: {scenario:.2f} s CPU")
        met += [scenario < MAX_REPLAY_SECONDS, whole.cpu < MAX_FIT_SECONDS]
        met.append((whole.megabytes or 0) < MAX_MEGABYTES)
        if os.environ.get("GROWTH_PARTS"):
            growth = [backlog(folder, 10) / replay, fitted(folder, jobs, cores, 10).cpu / whole.cpu]
            print(f"Ten times the jobs take {growth[0]:.1f} and {growth[1]:.1f} times as long")
            met.append(max(growth) <= MAX_GROWTH)
    for log in logs:
        held_out(log)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
