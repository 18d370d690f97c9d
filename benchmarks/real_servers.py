#!/usr/bin/env python3
"""Check `profile --find-rate` on real servers under real CPU limits.

    cargo build --release
    sudo benchmarks/real_servers.py [PART...] [--seconds 5] [--budget 30] [--p99-ms 50] [--keep FOLDER]

The parts are http (nginx, assembling a page), postgres (pgbench's select-only script), each again
with -busy (beside a process that spins), and wave. All run by default, in about fifteen minutes.

A server's part finds its rate, and then makes fresh runs: at least 9 of 10 must hold at that rate,
and most must miss at 1.25 times it. wave plans a synthetic day from http's runs, starts that many
replicas for each hour in turn, and offers them the hour's demand for a few seconds.

It needs root, nginx and PostgreSQL, and a machine that is otherwise idle. PLIMSOLL names the
program, if not the release build. It exits with 1 if a part misses its mark.
"""

import argparse
import csv
import json
import math
import os
import random
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PLIMSOLL = os.environ.get("PLIMSOLL", str(ROOT / "target/release/plimsoll"))
PARTS = ["http", "postgres", "http-busy", "postgres-busy", "wave"]
# Small enough that several replicas, their load and a neighbour fit on two cores.
SIZES = ["--vary", "cpu=0.1:0.4:0.1"]
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
NGINX = """user nobody nogroup; daemon off; master_process off; pid {folder}/pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{ access_log off; keepalive_requests 1000000; {temporary}
  server {{ listen 127.0.0.1:{port}; root {folder}; ssi on; }} }}
"""


def plimsoll(*arguments: object) -> Any:
    done = subprocess.run([PLIMSOLL, "--json", *map(str, arguments)], capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else {"error": done.stderr}


@dataclass
class Bench:
    folder: Path
    seconds: int
    budget: int
    p99_ms: float

    @property
    def question(self) -> list[str]:
        return ["--target", f"p99_ms<={self.p99_ms}", "--price", "cpu=0.03"]

    def new_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o755)
        return folder

    def http(self) -> list[str]:
        """The flags that start and load a new nginx, which assembles a page from twenty parts."""
        folder = self.new_folder()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        (folder / "part.html").write_text("<p>A synthetic paragraph.</p>\n" * 20)
        (folder / "index.html").write_text('<!--# include virtual="/part.html" -->\n' * 20)
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port, temporary=temporary))
        load = ["--url", f"http://127.0.0.1:{port}/", "--duration", f"{self.seconds}s"]
        return [*load, "--", "nginx", "-e", "stderr", "-c", f"{folder}/nginx.conf"]

    def postgres(self) -> list[str]:
        """The same for a new database, which listens on a Unix socket alone."""
        folder = self.new_folder()
        shutil.chown(folder, "nobody")
        programs = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
        options = f"-k {folder} -h ''"
        control = [*AS_NOBODY, f"{programs}/pg_ctl", "-D", f"{folder}/db", "-l", f"{folder}/log"]
        client = ["-h", str(folder), "-U", "nobody"]
        for command in (
            [*control, "init", "-o", "--auth=trust --no-sync"],
            [*control, "start", "-o", options],
            [f"{programs}/pgbench", *client, "-i", "-s", "2", "postgres"],
            [*control, "stop"],
        ):
            subprocess.run(command, capture_output=True, check=True, cwd=folder)
        server = f"{shlex.join(AS_NOBODY)} {programs}/postgres -D {folder}/db {options}"
        ready = shlex.join([f"{programs}/pg_isready", *client, "-d", "postgres"])
        load = [f"{programs}/pgbench", *client, "-n", "-S", "-c", "4", "-T", str(self.seconds)]
        flags = ["--server", server, "--ready", ready, "--tool", "pgbench-rate"]
        return [*flags, "--", *load, "--rate", "{rate}", "postgres"]

    def holds(self, server: list[str], cpu: float, rate: float) -> bool:
        """Makes one fresh run, and judges it from the file alone."""
        out = self.new_folder() / "run.csv"
        once = ["--design", "grid", "--repeats", 1, "--warmup", 0, "--drift-every", 0, "--out", out]
        answer = plimsoll("profile", "--given", f"cpu={cpu}", "--vary", f"rate={round(rate)}", *once, *server)
        if not out.exists():
            print(f"  no run at {rate:.0f}: {answer['error'].strip()}")
            return False
        with out.open() as file:
            run = next(csv.DictReader(file))
        served = run.get("requests_per_s") or run.get("transactions_per_s") or 0
        return run["status"] == "ok" and float(run["p99_ms"]) <= self.p99_ms and float(served) >= 0.9 * rate

    def search(self, part: str, server: list[str]) -> Any:
        out = self.folder / f"{part}.csv"
        out.unlink(missing_ok=True)
        runs = ["--budget", self.budget, "--warmup", 0, "--out", out, "--report", out.with_suffix(".html")]
        answer = plimsoll("profile", "--find-rate", "rate=20:20000", *SIZES, *self.question, *runs, *server)
        if not answer.get("allocation"):
            print(f"{part}: no size was found. {answer.get('error', '')}")
            return None
        warnings = ", ".join(warning["code"] for warning in answer["warnings"]) or "none"
        print(
            f"{part}: cpu={answer['allocation']['cpu']} carries {answer['max_rate']:g} a second, "
            f"and typically {answer['capacity']['typical_rate']:g}; {answer['runs']} runs; "
            f"limited by {answer['binding']}; warnings: {warnings}",
            flush=True,
        )
        return answer

    def check(self, part: str) -> bool:
        server = self.http() if part.startswith("http") else self.postgres()
        with neighbour(part.endswith("-busy")):
            if not (answer := self.search(part, server)):
                return False
            cpu, rate = answer["allocation"]["cpu"], answer["max_rate"]
            held = sum(self.holds(server, cpu, rate) for _ in range(10))
            missed = sum(not self.holds(server, cpu, 1.25 * rate) for _ in range(5))
        print(f"  fresh runs: {held} of 10 held at that rate, and {missed} of 5 missed at 1.25 times it")
        return held >= 9 and missed >= 3

    def wave(self) -> bool:
        runs, history = self.folder / "http.csv", self.folder / "demand.csv"
        if not runs.exists() and not self.search("http", self.http()):
            return False
        size = plimsoll("size", runs, *self.question)
        cpu, noise = size["allocation"]["cpu"], random.Random(1)
        demand = [
            size["max_rate"] * (1.5 - math.cos(hour * math.tau / 24)) * noise.gauss(1, 0.05)
            for hour in range(22 * 24)
        ]
        rows = (f"{1_700_006_400 + 3600 * hour},{rate:.0f}\n" for hour, rate in enumerate(demand[:-24]))
        history.write_text("timestamp,requests_per_s\n" + "".join(rows))
        plan = plimsoll("plan", history, "--model", runs, *self.question, "--vary", f"cpu={cpu}")
        counts = [int(point["count"]) for point in plan["series"][0]["points"]]
        replicas, kept = [self.http() for _ in range(max(counts))], 0
        with ThreadPoolExecutor(len(replicas)) as pool:
            for count, rate in zip(counts, demand[-24:], strict=True):
                started = [pool.submit(self.holds, each, cpu, rate / count) for each in replicas[:count]]
                kept += all([run.result() for run in started])
        print(
            f"wave: {min(counts)} to {max(counts)} replicas of cpu={cpu}, planned at a risk of 5%; "
            f"every replica kept the target in {kept} of 24 steps ({kept / 24:.0%})"
        )
        # At a risk of 5%, more than three misses in 24 would happen one time in thirty.
        return kept >= 21


@contextmanager
def neighbour(is_busy: bool) -> Iterator[None]:
    spinning = subprocess.Popen(["sh", "-c", "while :; do :; done"]) if is_busy else None
    try:
        yield
    finally:
        if spinning:
            spinning.kill()
            spinning.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seconds", type=int, default=5, help="the length of a run")
    parser.add_argument("--budget", type=int, default=30, help="the most runs of a search")
    parser.add_argument("--p99-ms", type=float, default=50, help="the target")
    parser.add_argument("--keep", type=Path, help="a folder for each search's runs and report")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), options.seconds, options.budget, options.p99_ms)
        bench.folder.chmod(0o755)
        parts = options.parts or PARTS
        missed = [part for part in parts if not (bench.wave() if part == "wave" else bench.check(part))]
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            for path in bench.folder.glob("*.*"):
                shutil.copy(path, options.keep)
    if missed:
        print(f"missed: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
