#!/usr/bin/env python3
"""Measure `plimsoll rightsize` on a small and a large cluster: its queries and its memory.

    cargo build --release
    benchmarks/speed_cluster.py [--containers 10000] [--days 14]

A stand-in for Prometheus on loopback answers with synthetic series at steps of five minutes, since
a real one would take hours to fill. Each container is a workload of its own, which takes the most
memory. Python's JSON parser reads the same answers, as a peer. PLIMSOLL names the program, if not
the release build. It exits with 1 if a target is missed.
"""

import argparse
import json
import math
import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

from timing import Cost, plimsoll

DAY = 86_400
NOW = 1_710_115_200
SMALL = 100
MAX_MEGABYTES = 1000
# Containers share this many courses of use, so that the stand-in answers quickly.
COURSES = 50


def course(index: int, times: range, level: float) -> str:
    """A daily cycle with noise, with as many digits as Prometheus writes."""
    noise = random.Random(index * NOW + times.start)
    points = (
        (at, level * (1.5 + math.sin(math.tau * at / DAY + index) / 2 + noise.random() / 5)) for at in times
    )
    return ",".join(f'[{at},"{value}"]' for at, value in points)


def series(query: str, times: range, containers: int) -> list[str]:
    """The series of one answer, in JSON."""

    def each(labels: str, courses: list[str]) -> list[str]:
        return [
            f'{{"metric":{{"namespace":"team-{index % 100}","pod":"app{index}-0",{labels.format(index)}}},'
            f'"values":[{courses[index % len(courses)]}]}}'
            for index in range(containers)
        ]

    def constant(value: float) -> list[str]:
        return [f'[{times.start},"{value}"]']

    app = '"container":"app"'
    if query.startswith("count("):
        return [f'{{"metric":{{}},"values":[{constant(containers)[0]}]}}']
    if "kube_pod_owner" in query:
        return each('"owner_kind":"StatefulSet","owner_name":"app{}"', constant(1))
    if "resource_requests" in query:
        return each(app + ',"resource":"cpu"', constant(1)) + each(
            app + ',"resource":"memory"', constant(2**30)
        )
    if "kube_" in query or "offset" in query:
        return []
    for metric, level in ("cpu_usage_seconds", 0.2), ("working_set", 3e8):
        if metric in query:
            return each(app, [course(index, times, level) for index in range(COURSES)])
    return []


def measure(containers: int, days: int) -> tuple[int, Cost, float]:
    """The queries, what the command cost, and the CPU seconds that Python takes to parse its answers."""
    sizes: list[int] = []
    largest = b""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            nonlocal largest
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            start, end, step = (int(form[name][0]) for name in ("start", "end", "step"))
            result = ",".join(series(form["query"][0], range(start, end + 1, step), containers))
            body = f'{{"status":"success","data":{{"resultType":"matrix","result":[{result}]}}}}'.encode()
            sizes.append(len(body))
            largest = max(largest, body, key=len)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        cost = plimsoll("rightsize", url, "--now", str(NOW), "--history", f"{days}d", "--json")
        server.shutdown()
    start = time.process_time()
    json.loads(largest)
    return len(sizes), cost, (time.process_time() - start) * sum(sizes) / len(largest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--containers", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=14)
    arguments = parser.parse_args()
    results = []
    for containers in SMALL, arguments.containers:
        queries, cost, parsing = measure(containers, arguments.days)
        print(f"{containers:6} containers: {queries} queries, {cost}; Python would parse for {parsing:.1f} s")
        results.append((queries, cost.megabytes or 0))
    (few, _), (many, megabytes) = results
    print(f"Targets: no more queries than for {SMALL} containers, and under {MAX_MEGABYTES} MB")
    return int(many > few or megabytes >= MAX_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
