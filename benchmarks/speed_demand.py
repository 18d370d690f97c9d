#!/usr/bin/env python3
"""Time `plimsoll demand TRACE --step 5m --by user --out FILE` beside Polars and DuckDB.

    cargo build --release
    benchmarks/speed_demand.py [DATA] [--rounds N]

DATA is a folder with logs/google-2011, whose logs/swf/* are timed too. Without it the trace is
synthetic. It needs GNU time, numpy, polars, duckdb and zlib-ng. PLIMSOLL names the program, if not
the release build. It exits with 1 if a result differs from a peer's or a target is missed.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import synthetic_trace
from timing import Cost, plimsoll
from zlib_ng import gzip_ng

STEP, START = 300_000_000, 600_000_000
UNIX_ZERO = 1_304_290_800 - 600
SYNTHETIC_PARTS = 7
"""About as many events as the first 14 parts of the real trace."""
TARGET = 5.0
RESOURCES = ("cpu", "memory")
COLUMNS: dict[str, tuple[pl.DataType, str]] = {
    "time": (pl.Int64(), "BIGINT"),
    "missing": (pl.String(), "VARCHAR"),
    "job": (pl.Int64(), "BIGINT"),
    "task": (pl.Int32(), "INTEGER"),
    "machine": (pl.String(), "VARCHAR"),
    "kind": (pl.Int8(), "TINYINT"),
    "name": (pl.Categorical(), "VARCHAR"),
    **dict.fromkeys(("class", "priority"), (pl.String(), "VARCHAR")),
    **dict.fromkeys(RESOURCES, (pl.Float64(), "DOUBLE")),
    **dict.fromkeys(("disk", "apart"), (pl.String(), "VARCHAR")),
}
"""The type of each field of task_events, in Polars and in DuckDB."""


def timed(work: Callable[[], None]) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def parts_of(trace: Path) -> list[Path]:
    return sorted(trace.glob("task_events/*"))


def decompress(trace: Path) -> None:
    """The limit: zlib-ng, from which Plimsoll's zlib-rs derives, on every core."""

    def drain(part: Path) -> None:
        with gzip_ng.open(part) as file:  # type: ignore[no-untyped-call, unused-ignore]
            while file.read(1 << 18):
                pass

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(drain, parts_of(trace)))


def with_polars(trace: Path, out: Path) -> None:
    """Each event changes its user's level by what the task holds now less what it held before."""
    schema = {name: types[0] for name, types in COLUMNS.items()}
    amounts, moment = pl.col(RESOURCES), pl.col("time")
    changes = (
        pl.scan_csv(parts_of(trace), has_header=False, schema=schema, quote_char=None)
        .filter(moment < 2**63 - 1)
        .select(
            moment.clip(START), "job", "task", "name", amounts.fill_null(0) * pl.col("kind").is_in([1, 8])
        )
        .select("name", "time", amounts - amounts.shift(fill_value=0).over("job", "task"))
        .collect()
    )
    end: int = changes.select(moment.max()).item()
    moves = changes.lazy().filter(pl.any_horizontal(amounts != 0))
    ticks = pl.LazyFrame({"time": range(START, end, STEP)}).with_columns(cpu=0.0, memory=0.0)

    def per_step(moves: pl.LazyFrame) -> pl.LazyFrame:
        grid = moves.select("name").unique().join(ticks, how="cross")
        length = pl.col("length")
        return (
            pl.concat([moves, grid])
            .sort("time")
            .with_columns(
                amounts.cum_sum().over("name"),
                length=(moment.shift(-1, fill_value=end) - moment).over("name"),
            )
            # What is held after the last event lasts no time, yet it is held.
            .filter((length > 0) | pl.col("name").is_last_distinct())
            .group_by("name", time=moment // STEP * 300 + UNIX_ZERO)
            .agg((amounts * length).sum() / length.sum(), amounts.max().name.suffix("_peak"))
        )

    total = moves.with_columns(name=pl.lit("total", pl.Categorical))
    pl.concat([per_step(total), per_step(moves)]).collect().write_csv(out)


def with_duckdb(trace: Path, out: Path) -> None:
    """The same in SQL."""
    columns = {name: types[1] for name, types in COLUMNS.items()}
    database = duckdb.connect()
    database.execute(
        f"""CREATE TABLE events AS
        SELECT greatest(time, {START}) AS time, job, task, name,
               if(kind IN (1, 8), coalesce(cpu, 0), 0) AS cpu,
               if(kind IN (1, 8), coalesce(memory, 0), 0) AS memory
        FROM read_csv($parts, header = false, auto_detect = false, columns = $columns)
        WHERE time < {2**63 - 1}""",
        {"parts": list(map(str, parts_of(trace))), "columns": columns},
    )
    ((end,),) = database.sql("SELECT max(time) FROM events").fetchall()
    database.sql(
        f"""WITH moves AS MATERIALIZED (
            SELECT name, time, cpu - lag(cpu, 1, 0) OVER life AS more_cpu,
                   memory - lag(memory, 1, 0) OVER life AS more_memory
            FROM events WINDOW life AS (PARTITION BY job, task ORDER BY rowid)
            QUALIFY more_cpu != 0 OR more_memory != 0
        ), moments AS (
            SELECT coalesce(name, 'total') AS name, time, sum(more_cpu) AS cpu, sum(more_memory) AS memory
            FROM (FROM moves UNION ALL SELECT name, range, 0, 0
                  FROM (SELECT DISTINCT name FROM moves), range({START}, {end}, {STEP}))
            GROUP BY GROUPING SETS ((name, time), (time))
        ), levels AS (
            SELECT name, time, sum(cpu) OVER past AS cpu, sum(memory) OVER past AS memory,
                   lead(time, 1, {end}) OVER past - time AS length
            FROM moments WINDOW past AS (PARTITION BY name ORDER BY time ROWS UNBOUNDED PRECEDING)
        )
        SELECT name, time // {STEP} * 300 + {UNIX_ZERO} AS time,
               sum(cpu * length) / sum(length) AS cpu, sum(memory * length) / sum(length) AS memory,
               max(cpu) AS cpu_peak, max(memory) AS memory_peak
        FROM levels GROUP BY ALL"""
    ).write_csv(str(out))


def largest_gap(ours: Path, peer: Path) -> float:
    """Over every mean and peak of every user and step, in machines. An absent point is zero."""
    found, expected = (pl.read_csv(path, infer_schema_length=None) for path in (ours, peer))
    # A name that a spreadsheet would run as a formula is saved behind an apostrophe.
    found = found.with_columns(pl.col("name").str.strip_prefix("'"))
    gaps = []
    for resource in RESOURCES:
        both = found.filter(pl.col("resource") == resource).join(expected, on=["name", "time"], how="full")
        for own, theirs in (("value", resource), ("peak", f"{resource}_peak")):
            gaps.append(
                both.select((pl.col(own).fill_null(0) - pl.col(theirs).fill_null(0)).abs().max()).item()
            )
    return float(max(gaps))


def compare(trace: Path, scratch: Path, rounds: int) -> bool:
    """Runs all sides in turns, and keeps each one's fastest round."""
    ours = scratch / "plimsoll.csv"
    peers = {"Polars": with_polars, "DuckDB": with_duckdb}
    sides: dict[str, Callable[[], Cost]] = {
        "Plimsoll": partial(plimsoll, "demand", trace, "--step", "5m", "--by", "user", "--out", ours),
        **{
            name: partial(timed, partial(peer, trace, scratch / f"{name}.csv"))
            for name, peer in peers.items()
        },
        "decompressing only": partial(timed, partial(decompress, trace)),
    }
    runs = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    best = {name: min((run[name] for run in runs), key=lambda cost: cost.wall) for name in sides}
    print(f"demand by user at 5m; Polars {pl.__version__}, DuckDB {duckdb.__version__}")
    for name, cost in best.items():
        print(f"  {name:20}{cost}")
    gap = max(largest_gap(ours, scratch / f"{name}.csv") for name in peers)
    wall = min(best[name].wall for name in peers) / best["Plimsoll"].wall
    cpu = min(best[name].cpu for name in peers) / best["Plimsoll"].cpu
    print(f"  {wall:.1f}x the faster peer ({cpu:.1f}x in CPU time), target {TARGET:.0f}x")
    print(f"  results differ by at most {gap:.1e}")
    return wall >= TARGET and gap < 1e-6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA")
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not arguments.data:
            synthetic_trace.write(scratch, SYNTHETIC_PARTS)
        met = compare(
            arguments.data / "logs/google-2011" if arguments.data else scratch, scratch, arguments.rounds
        )
    for log in sorted(arguments.data.glob("logs/swf/*")) if arguments.data else []:
        for command in ("demand", "users"):
            print(f"{command:7}{log.name:32}{plimsoll(command, log)}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
