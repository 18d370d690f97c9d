#!/usr/bin/env python3
"""Time each command at a usual size and at ten times it, on synthetic data, as a Markdown table.

    benchmarks/growth.py TRACE

TRACE is a folder that synthetic_trace.py wrote, with at least ten parts. It needs GNU time, numpy
and polars. PLIMSOLL names the program, if not the release build. It exits with 1 if ten times the
input takes over fifteen times as long, or a command takes over 1 GB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from synthetic_runs import write_runs
from timing import plimsoll

MAX_MEGABYTES, MAX_GROWTH = 1000, 15


def job_table(path: Path, jobs: int, users: int) -> list[Path]:
    """Synthetic jobs over a month, in no order."""
    rng = np.random.default_rng(1)
    user, submit = rng.integers(0, users, jobs), rng.integers(0, 30 * 86_400, jobs) + 1_700_000_000
    end = submit + 60 + rng.integers(1, 600, jobs) * (1 + user % 50)
    pl.DataFrame(
        {"user": user, "submit": submit, "start": submit + 60, "end": end, "cpus": 2 ** (user % 7)}
    ).write_csv(path)
    return [path]


def series_table(path: Path, count: int, length: int) -> list[Path]:
    """Synthetic series in long form."""
    row = np.arange(count * length)
    pl.DataFrame(
        {"time": row // count * 300 + 1_700_000_000, "id": row % count, "value": np.sin(row) + 1}
    ).write_csv(path)
    return [path]


def cases(trace: Path, scratch: Path) -> list[tuple[str, str, list[Path], list[Path]]]:
    """Each command, in an order in which its inputs exist, with its small and its large input."""
    parts = sorted(trace.glob("task_events/*"))
    events = f"{len(parts) // 10} and {len(parts)} parts of a trace", parts[: len(parts) // 10], parts
    runs = {rows: [write_runs(scratch / f"runs-{rows}", rows)] for rows in (200, 2000, 10_000, 100_000)}
    few_runs, many_runs = [(f"{n:,} and {10 * n:,} runs", runs[n], runs[10 * n]) for n in (200, 10_000)]
    model = scratch / "model.json"
    plimsoll("fit", *runs[200], "--out", model)
    jobs = job_table(scratch / "jobs", 300_000, 1000)
    more_jobs = "0.3 and 3 million jobs", jobs, job_table(scratch / "more-jobs", 3_000_000, 1000)
    more_users = "1,000 and 10,000 users", jobs, job_table(scratch / "more-users", 300_000, 10_000)
    series, ten, one = (series_table(scratch / f"series-{count}", count, 8640) for count in (100, 10, 1))
    more_series = "10 and 100 series of 30 days", ten, series
    longer = "30 and 300 days", one, series_table(scratch / "long", 1, 86_400)
    return [
        ("fit", *few_runs),
        ("fit", *many_runs),
        ("evaluate", *few_runs),
        ("size --target ops_per_s>=20000 --given iops=1200", *few_runs),
        (f"predict {model}", "10,000 and 100,000 points", *many_runs[1:]),
        (f"drift {model}", *few_runs),
        (f"demand --step 5m --by user --out {scratch / 'demand.parquet'}", *events),
        ("users", *events),
        ("forecast --step 5m --horizon 1h", *events),
        ("demand", *more_jobs),
        (f"summarize --out {scratch / 'summary'}", *more_jobs),
        ("users", *more_users),
        ("demand", "100 and 1,000 series of 30 days", series, series_table(scratch / "wide", 1000, 8640)),
        ("demand", "30 and 300 days of 100 series", series, series_table(scratch / "longer", 100, 86_400)),
        ("forecast --horizon 24h", *more_series),
        ("plan", *more_series),
        ("forecast --horizon 24h", *longer),
        ("backtest --horizon 24h", *longer),
        ("plan --replay", *longer),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trace", type=Path, metavar="TRACE")
    met = True
    print("| Command | Input | Seconds | MB | CPU time grows |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for command, sizes, *sources in cases(parser.parse_args().trace, Path(folder)):
            small, large = (plimsoll(*command.split(), *source) for source in sources)
            growth = large.cpu / max(small.cpu, 0.01)
            cells = [
                f"`{command.split()[0]}{' --replay' * command.endswith('--replay')}`",
                sizes,
                f"{small.wall:.2f}, {large.wall:.2f}",
                f"{small.megabytes:.0f}, {large.megabytes:.0f}",
                f"{growth:.1f}x",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            met &= growth <= MAX_GROWTH and (large.megabytes or 0) < MAX_MEGABYTES
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
