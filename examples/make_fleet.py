#!/usr/bin/env python3
"""Print synthetic-fleet.csv: three weeks of six invented workloads, with their requests and limits."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

START = 1_738_540_800  # 2025-02-03 00:00 UTC
HOURS = 21 * 24


class Workload(NamedTuple):
    labels: str
    cores: Callable[[int], float]
    mib: Callable[[int], float]
    given: str
    first_hour: int = 0


def wave(hour: int) -> float:
    return 1 + 0.5 * math.cos((hour - 15) * math.tau / 24)


WORKLOADS = [
    Workload("shop,web", lambda hour: 0.4 * wave(hour), lambda _: 420, "6,2,2048,2048"),
    Workload("shop,cart", lambda hour: 0.2 * wave(hour), lambda hour: 300 + 1.3 * hour, "2,0.3,768,1024"),
    Workload("shop,search", lambda hour: 1.1 * wave(hour), lambda _: 1500, "3,1,1700,2560"),
    Workload("shop,reviews", lambda _: 0.05, lambda _: 90, "2,0.5,512,1024", HOURS - 20),
    Workload(
        "data,etl",
        lambda hour: 2.5 if hour % 24 < 3 else 0.1,
        lambda hour: 2900 if hour % 24 < 3 else 400,
        "1,4,6144,8192",
    ),
    Workload("data,cache", lambda _: 0.1, lambda _: 3600, "2,0.11,4096,6144"),
]


def main() -> None:
    rng = random.Random(1)
    print("timestamp,namespace,name,cpu,memory_mib,replicas,cpu_request,memory_request_mib,memory_limit_mib")
    for labels, cores, mib, given, first_hour in WORKLOADS:
        for hour in range(first_hour, HOURS):
            used = f"{cores(hour) * rng.gauss(1, 0.05):.3f},{mib(hour) * rng.gauss(1, 0.01):.0f}"
            print(f"{START + 3600 * hour},{labels},{used},{given}")


if __name__ == "__main__":
    main()
