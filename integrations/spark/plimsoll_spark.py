"""Summarise a log on Spark: `plimsoll summarize` per shard, then `plimsoll merge` in a tree.

Spark schedules, retries and moves bytes. Only Plimsoll reads a log or a summary.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from py4j.protocol import Py4JJavaError
from pyspark import RDD, Broadcast, SparkFiles
from pyspark.errors import PySparkException
from pyspark.sql import Row, SparkSession

# How many summaries one task merges. 500 shards take three rounds, and a task holds only eight.
FAN_IN = 8

# A summary, and its place in the order of the shards that it covers.
Placed = tuple[int, bytes]


class JobError(Exception):
    """A failure whose message tells the user what went wrong."""


@dataclass(frozen=True)
class Plimsoll:
    """Plimsoll, as the executors see it."""

    # The binary that Spark ships. Without one, it is the wheel that their Python has.
    file_name: str | None
    summarize_flags: Sequence[str]
    # For the trace's task_usage: the summary of its task_events, which knows each job's user.
    jobs: Broadcast[bytes] | None = None

    def run(self, arguments: Sequence[str], folder: Path, subject: str) -> bytes:
        """Run one command in a folder of its own, so that a retry starts from nothing."""
        out = folder / "out.summary"
        # A Spark task owns one core. RDD.pipe is no use here: it ignores the exit status.
        program = [SparkFiles.get(self.file_name)] if self.file_name else [sys.executable, "-m", "plimsoll"]
        command = [*program, *arguments, "--threads=1", f"--out={out}"]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != 0:
            cause = " ".join(done.stderr.decode(errors="replace").split())
            raise JobError(f"{subject}: plimsoll exited with {done.returncode}: {cause}")
        return out.read_bytes()

    def summarize(self, shard: Row, place: int) -> Placed:
        """Summarise one file, under its own name and its folder's, which say what it is."""
        source = PurePosixPath(shard.path)
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "shard", source.parent.name, source.name)
            copy.parent.mkdir(parents=True)
            copy.write_bytes(shard.content)
            arguments = ["summarize", str(copy), f"--shard={place}", *self.summarize_flags]
            if self.jobs is not None:
                jobs = Path(scratch, "jobs.summary")
                jobs.write_bytes(self.jobs.value)
                arguments.append(f"--jobs={jobs}")
            return place, self.run(arguments, Path(scratch), f"shard {shard.path}")

    def merge(self, summaries: Iterable[Placed]) -> bytes:
        """Merge the summaries of consecutive shards."""
        with tempfile.TemporaryDirectory() as scratch:
            files = []
            for place, summary in sorted(summaries):
                file = Path(scratch, f"{place}.summary")
                file.write_bytes(summary)
                files.append(str(file))
            return self.run(["merge", *files], Path(scratch), "merging")


def merge_neighbours(plimsoll: Plimsoll, summaries: RDD[Placed], groups: int) -> RDD[Placed]:
    """One round of the tree. RDD.treeReduce would merge shards that are not neighbours."""
    grouped = summaries.groupBy(lambda placed: placed[0] // FAN_IN, numPartitions=groups)
    return grouped.mapValues(plimsoll.merge)


def natural_order(name: str) -> list[str]:
    """A sort key by which jobs-2 comes before jobs-10."""
    return [piece.zfill(32) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def summarize(spark: SparkSession, plimsoll: Plimsoll, paths: list[str]) -> bytes:
    """The merged summary of the files under `paths`."""
    shards = spark.read.format("binaryFile").load(paths)
    names = sorted((row.path for row in shards.select("path").collect()), key=natural_order)
    if not names:
        raise JobError(f"no files in {', '.join(paths)}: name the folder that holds the parts")
    places = {name: place for place, name in enumerate(names)}
    summaries = shards.rdd.map(lambda shard: plimsoll.summarize(shard, places[shard.path]))
    count = len(names)
    while count > 1:
        count = -(-count // FAN_IN)
        summaries = merge_neighbours(plimsoll, summaries, count)
    [(_, merged)] = summaries.collect()
    print(f"Summarised {len(names)} shards from {', '.join(paths)}")
    return merged


def add_usage(spark: SparkSession, plimsoll: Plimsoll, events: bytes, paths: list[str]) -> bytes:
    """A second pass, since a row of the trace's usage names its job but not its user."""
    usage = summarize(spark, replace(plimsoll, jobs=spark.sparkContext.broadcast(events)), paths)
    both = spark.sparkContext.parallelize([(0, events), (1, usage)], numSlices=1)
    [(_, merged)] = merge_neighbours(plimsoll, both, 1).collect()
    return merged


def save(spark: SparkSession, summary: bytes, out: str) -> None:
    """Write beside `out` and rename, so that a failed job leaves an older file as it was."""
    partial = f"{out}.{uuid.uuid4().hex}.partial"
    if "://" not in out:
        Path(partial).write_bytes(summary)
        os.replace(partial, out)
        return
    # PySpark has no public call that writes one plain file to HDFS or an object store.
    context = spark.sparkContext
    assert context._jvm is not None
    hadoop = context._jvm.org.apache.hadoop.fs
    file_system = hadoop.Path(out).getFileSystem(context._jsc.hadoopConfiguration())
    stream = file_system.create(hadoop.Path(partial))
    stream.write(summary)
    stream.close()
    file_system.delete(hadoop.Path(out), False)
    if not file_system.rename(hadoop.Path(partial), hadoop.Path(out)):
        raise JobError(f"cannot rename {partial} to {out}")


def parse(argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The driver's own options, and the flags after `--`, which are Plimsoll's."""
    parser = argparse.ArgumentParser(
        description="Summarise a log on Spark. Flags after -- go to `plimsoll summarize`.",
        epilog="example: spark-submit plimsoll_spark.py hdfs:///trace/task_events "
        "--out trace.summary -- --step 5m",
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a shard, folder or glob")
    parser.add_argument("--usage", action="append", metavar="PATH", help="the trace's task_usage")
    parser.add_argument("--binary", type=Path, help="a plimsoll to ship, for executors without the wheel")
    parser.add_argument("--out", required=True, help="a file on the driver, or a URI")
    split = argv.index("--") if "--" in argv else len(argv)
    options = parser.parse_args(argv[:split])
    if options.binary and not options.binary.is_file():
        parser.error(f"--binary {options.binary} is not a file")
    if "://" not in options.out and not Path(options.out).parent.is_dir():
        parser.error(f"--out {options.out} is in a folder that does not exist")
    return options, argv[split + 1 :]


def cause_of(error: Exception) -> str:
    """What a task said when it failed, without the JVM's stack around it."""
    _, found, rest = str(error).partition(f"{JobError.__name__}: ")
    return rest.partition("\n")[0] if found else str(error)


def main() -> None:
    """Run the job."""
    options, flags = parse(sys.argv[1:])
    # A file per task spreads the work, and makes a retry repeat one shard only.
    builder = SparkSession.builder.config("spark.sql.files.openCostInBytes", 1 << 40)
    spark = builder.appName("plimsoll summarize").getOrCreate()
    try:
        if options.binary:
            spark.sparkContext.addFile(str(options.binary.absolute()))
        plimsoll = Plimsoll(options.binary.name if options.binary else None, flags)
        summary = summarize(spark, plimsoll, options.paths)
        if options.usage:
            summary = add_usage(spark, plimsoll, summary, options.usage)
        save(spark, summary, options.out)
        print(f"Saved {options.out}")
    except (JobError, PySparkException, Py4JJavaError, OSError) as error:
        sys.exit(f"error: {cause_of(error)}")
    finally:
        spark.stop()


if __name__ == "__main__":
    main()
