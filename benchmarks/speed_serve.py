#!/usr/bin/env python3
"""Measure `plimsoll serve` with 100 workloads: its memory, and scrapes while it replans.

    cargo build --release
    benchmarks/speed_serve.py [--workloads 100] [--rounds 2]

A real Prometheus on loopback holds two weeks of a synthetic request rate for each workload, and
every workload is replanned without pause. Prometheus's own /metrics is scraped in turns with the
service's, as a peer. It needs Linux, prometheus and promtool. PLIMSOLL names the program, if not
the release build. It exits with 1 if a target is missed.
"""

import argparse
import http.client
import json
import math
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLIMSOLL = Path(os.environ.get("PLIMSOLL", ROOT / "target/release/plimsoll")).resolve()
DAY = 86_400
# Within Prometheus's look-back of 5 minutes, so that every evaluation finds a sample.
SAMPLE_SECONDS = 240
MAX_MEGABYTES = 500
# A fiftieth of Prometheus's default scrape timeout.
MAX_P99_MS = 200


def fill(folder: Path, workloads: int) -> None:
    """A daily cycle with noise. It runs on past the present, so that data keeps arriving."""
    chance = random.Random(1)
    now = int(time.time())
    with (folder / "samples.txt").open("w") as samples:
        for workload in range(workloads):
            for moment in range(now - 14 * DAY, now + DAY // 8, SAMPLE_SECONDS):
                cycle = math.sin(2 * math.pi * (moment / DAY + workload / workloads))
                rate = (1000 + 600 * cycle) * chance.lognormvariate(0, 0.05)
                samples.write(f'requests_per_s{{job="w{workload}"}} {rate:.1f} {moment}\n')
        samples.write("# EOF\n")
    command = "promtool tsdb create-blocks-from --max-block-duration=500h openmetrics samples.txt data"
    subprocess.run(command.split(), cwd=folder, check=True, stdout=subprocess.DEVNULL)


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def get(address: str, path: str) -> bytes:
    connection = http.client.HTTPConnection(address, timeout=30)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{path} answered {response.status}")
        return response.read()
    finally:
        connection.close()


@contextmanager
def running(command: list[str], folder: Path, address: str, probe: str) -> Iterator[int]:
    """The id of a server's process, once it answers."""
    log = folder / f"{Path(command[0]).name}.log"
    with (
        log.open("w") as out,
        subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as server,
    ):
        try:
            while not answers(address, probe):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield server.pid
        finally:
            server.terminate()


def answers(address: str, path: str) -> bool:
    try:
        get(address, path)
    except OSError:
        return False
    return True


def write_config(folder: Path, prometheus: str, workloads: int) -> None:
    lines = ["[defaults]", f'source = "http://{prometheus}"', 'horizon = "24h"', 'every = "1s"']
    for workload in range(workloads):
        query = f"query = 'sum(requests_per_s{{job=\"w{workload}\"}})'"
        lines += ["[[workload]]", f'name = "w{workload}"', query]
    (folder / "serve.toml").write_text("\n".join(lines))


def watch(addresses: dict[str, str], rounds: int) -> tuple[dict[str, list[float]], int]:
    """Each server's scrape times in ms until all have had `rounds` plans, and the plans made."""
    scrapes: dict[str, list[float]] = defaultdict(list)
    plans: dict[str, set[int | None]] = defaultdict(set)
    while not plans or any(len(times - {None}) < rounds for times in plans.values()):
        for name, address in addresses.items():
            started = time.perf_counter()
            get(address, "/metrics")
            scrapes[name].append(1000 * (time.perf_counter() - started))
        for status in json.loads(get(addresses["plimsoll serve"], "/plans"))["workloads"]:
            if status["error"]:
                sys.exit(f"{status['name']}: {status['error']}")
            plans[status["name"]].add(status["planned_at"])
        time.sleep(0.2)
    return scrapes, sum(len(times - {None}) for times in plans.values())


def usage_of(pid: int) -> tuple[float, float]:
    """A process's peak memory in MB, and its CPU seconds."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    megabytes = int(status["VmHWM"].split()[0]) * 1024 / 1e6
    return megabytes, (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workloads", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fill(folder, options.workloads)
        (folder / "prometheus.yml").touch()
        source = free_address()
        prometheus = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        write_config(folder, source, options.workloads)
        with running([*prometheus, f"--web.listen-address={source}"], folder, source, "/-/ready"):
            service = free_address()
            serve = [str(PLIMSOLL), "serve", "serve.toml", f"--listen={service}"]
            with running(serve, folder, service, "/healthz") as pid:
                scrapes, plans = watch({"plimsoll serve": service, "Prometheus": source}, options.rounds)
                megabytes, seconds = usage_of(pid)

    print(f"{options.workloads} workloads, {plans} plans, {seconds / plans:.2f} CPU seconds a plan")
    print(f"peak memory {megabytes:.0f} MB (target: under {MAX_MEGABYTES})")
    p99 = {
        name: statistics.quantiles(times, n=100, method="inclusive")[98] for name, times in scrapes.items()
    }
    for name, times in scrapes.items():
        spread = (
            f"median {statistics.median(times):.1f} ms, p99 {p99[name]:.1f} ms, slowest {max(times):.1f} ms"
        )
        print(f"{len(times)} scrapes of {name}: {spread}")
    sys.exit(int(megabytes >= MAX_MEGABYTES or p99["plimsoll serve"] > MAX_P99_MS))


if __name__ == "__main__":
    main()
