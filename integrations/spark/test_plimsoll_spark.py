"""The driver on a real local cluster of two executors, on loopback, with a synthetic trace.

Run it with `python -m unittest discover integrations/spark`. PLIMSOLL names the program, if not
the debug build.
"""

import gzip
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pyspark

HERE = Path(__file__).resolve().parent
PLIMSOLL = Path(os.environ.get("PLIMSOLL", HERE / "../../target/debug/plimsoll")).resolve()
SPARK_HOME = Path(pyspark.__file__).parent
# More than one task merges, so that the tree has two rounds.
PARTS = 10
SECOND = 1_000_000
SUBMIT, SCHEDULE, FINISH = 0, 1, 4

# Stands in for the binary. Its first run on part 3 leaves half a summary and is killed.
FAILS_ONCE = """#!/bin/sh
echo "$* in $(pwd)" >> {calls}
for last in "$@"; do :; done
case "$*" in *task_events/part-00003-*)
    if mkdir {marker} 2>/dev/null; then echo half > "${{last#--out=}}"; kill -9 $$; fi
esac
exec {plimsoll} "$@"
"""


def write_parts(folder: Path, rows: list[list[object]], parts: int) -> None:
    folder.mkdir(parents=True)
    lines = [",".join(map(str, row)) + "\n" for row in sorted(rows, key=lambda row: str(row[0]).zfill(20))]
    for part in range(parts):
        text = "".join(lines[part * len(lines) // parts : (part + 1) * len(lines) // parts])
        (folder / f"part-{part:05}-of-{parts:05}.csv.gz").write_bytes(gzip.compress(text.encode()))


def write_trace(folder: Path) -> None:
    """Tasks in the form of the Google 2011 trace, most of which cross several parts."""
    chance = random.Random(1)
    events: list[list[object]] = []
    usage: list[list[object]] = []
    for job in range(1, 301):
        start = chance.randrange(700, 20_000) * SECOND
        end = start + chance.randrange(300, 9_000) * SECOND
        user, cpu, memory = f"user{job % 7}", chance.randrange(1, 64) / 256, job / 4096
        for time, event in ((start - SECOND, SUBMIT), (start, SCHEDULE), (end, FINISH)):
            events.append([time, "", job, 0, 1, event, user, 0, 0, cpu, memory, 0, 0])
        usage.append([start, start + 300 * SECOND, job, 0, 1, cpu / 2, memory / 2, *[0] * 13])
    write_parts(folder / "task_events", events, PARTS)
    write_parts(folder / "task_usage", usage, 2)


def demand(source: Path, basis: str) -> dict[tuple[str, str, int], float | None]:
    flags = ["--step=5m", "--by=user", f"--basis={basis}", "--json"]
    answer = json.loads(subprocess.check_output([PLIMSOLL, "demand", source, *flags]))
    return {
        (series["name"], series["resource"], point["time"]): point["value"]
        for series in answer["series"]
        for point in series["points"]
    }


class OnALocalCluster(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.trace = self.scratch / "a #trace"
        self.out = self.scratch / "trace.summary"
        self.out.write_text("an older summary")
        write_trace(self.trace)

    def submit(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        settings = ["spark.ui.enabled=false", "spark.driver.host=127.0.0.1"]
        command = [str(SPARK_HOME / "bin/spark-submit"), "--master=local-cluster[2,1,1024]"]
        command += [f"--conf={setting}" for setting in settings]
        environment = {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "PYSPARK_PYTHON": sys.executable,
        }
        return subprocess.run(
            [*command, str(HERE / "plimsoll_spark.py"), *arguments, "--", "--step=5m"],
            env=os.environ | environment,
            cwd=self.scratch,
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )

    def test_the_result_is_the_local_one_though_a_task_fails_once(self) -> None:
        paths = {
            "calls": self.scratch / "calls",
            "marker": self.scratch / "failed",
            "plimsoll": PLIMSOLL,
        }
        binary = self.scratch / "fails-once"
        binary.write_text(FAILS_ONCE.format_map({k: shlex.quote(str(v)) for k, v in paths.items()}))
        done = self.submit(
            str(self.trace / "task_events"),
            f"--usage={self.trace / 'task_usage'}",
            f"--binary={binary}",
            f"--out=file://{self.out}",
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        calls = paths["calls"].read_text().splitlines()
        self.assertEqual(sum("task_events/part-00003-" in call for call in calls), 2)
        self.assertEqual(sum(call.startswith("merge") for call in calls), 2 + 1 + 1 + 1)
        executors = {call.rpartition(" in ")[2] for call in calls}
        self.assertEqual(len(executors), 2)
        for basis in ("allocated", "used"):
            local = demand(self.trace, basis)
            self.assertGreater(sum(filter(None, local.values())), 0)
            self.assertEqual(demand(self.out, basis), local)

    def test_a_bad_shard_fails_the_job_by_name(self) -> None:
        shard = self.trace / f"task_events/part-00001-of-{PARTS:05}.csv.gz"
        shard.write_bytes(shard.read_bytes()[:-200])
        done = self.submit(str(shard.parent / "part-0000[01]-*"), f"--out={self.out}")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout + done.stderr, rf"(?m)^error: shard file:.+/{shard.name}: ")
        self.assertEqual(self.out.read_text(), "an older summary")
