#!/usr/bin/env python3
"""Print synthetic-cluster-jobs.csv: two months of an invented batch cluster's jobs.

Its scheduler has backfill and fair share and runs once a minute, and one of its CPU nodes is out of service.
"""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

START = int(datetime(2025, 3, 1, tzinfo=UTC).timestamp())
MINUTE, HOUR, DAY = 60, 3600, 86400
END = START + 61 * DAY
# What jobs can have: the cores of 10 of the 11 CPU nodes, and the GPUs of 2 GPU nodes.
USABLE = {"cpu": 10 * 16, "gpu": 8}


@dataclass(frozen=True)
class Habit:
    """A kind of job that some users submit again and again."""

    name: str
    account: str
    users: int
    days_between: float
    copies: int
    cpus: tuple[int, ...]
    gpus: int
    gib_per_cpu: int
    hours: float
    limit_hours: int
    cpu_use: float
    memory_use: float


HABITS = [
    Habit("flow", "engineering", 4, 1.5, 1, (32, 48, 64, 96), 0, 2, 7.0, 24, 0.95, 0.45),
    Habit("relax", "chemistry", 5, 1.3, 2, (16,), 0, 2, 9.0, 48, 0.9, 0.6),
    Habit("align", "biology", 4, 2.2, 8, (8,), 0, 4, 2.5, 24, 0.3, 0.15),
    Habit("test", "physics", 7, 0.9, 1, (1, 1, 2, 4), 0, 4, 0.2, 1, 0.7, 0.2),
    Habit("train", "vision", 4, 1.0, 1, (8,), 2, 6, 11.0, 24, 0.4, 0.35),
    Habit("infer", "vision", 3, 0.8, 1, (4,), 1, 6, 1.5, 12, 0.5, 0.2),
]


@dataclass
class Job:
    user: str
    habit: Habit
    submit: int
    cpus: int
    run: int
    state: str
    start: int | None = None

    @property
    def partition(self) -> str:
        return "gpu" if self.habit.gpus else "cpu"

    @property
    def size(self) -> int:
        return self.habit.gpus or self.cpus

    @property
    def limit(self) -> int:
        return self.habit.limit_hours * HOUR


def is_working(time: int) -> bool:
    moment = datetime.fromtimestamp(time, UTC)
    return moment.weekday() < 5 and 8 <= moment.hour < 19


def submissions(rng: random.Random) -> list[Job]:
    """Each user submits at random, six times as often in working hours as outside them."""
    jobs = []
    habits = [habit for habit in HABITS for _ in range(habit.users)]
    for number, habit in enumerate(habits, 1):
        time = START
        while (time := time + round(rng.expovariate(2.3 / (habit.days_between * DAY)))) < END:
            if not is_working(time) and rng.random() > 1 / 6:
                continue
            cpus = rng.choice(habit.cpus)
            for _ in range(habit.copies):
                run, state = round(habit.hours * HOUR * rng.lognormvariate(0, 0.4)), "COMPLETED"
                if run > habit.limit_hours * HOUR:
                    run, state = habit.limit_hours * HOUR, "TIMEOUT"
                elif rng.random() < 0.06:
                    run, state = 1 + round(run * rng.random() ** 2), "FAILED"
                jobs.append(Job(f"user{number:02}", habit, time, cpus, run, state))
    return sorted(jobs, key=lambda job: job.submit)


def schedule(jobs: list[Job], capacity: int) -> None:
    """Gives each job of one partition its start, if that is before the log's end."""
    coming, waiting = jobs[::-1], list[Job]()
    running: list[tuple[int, int, Job]] = []
    usage: dict[str, float] = defaultdict(float)
    for now in range(START, END, MINUTE):
        running = [entry for entry in running if entry[0] > now]
        for _, _, job in running:
            usage[job.user] += job.size * 2 ** ((now - START) / (7 * DAY))
        while coming and coming[-1].submit <= now:
            waiting.append(coming.pop())
        free, reserved_at, spare = capacity - sum(job.size for _, _, job in running), math.inf, 0
        for job in sorted(waiting, key=lambda job: usage[job.user]):
            ends_in_time = now + job.limit <= reserved_at
            if job.size <= free and (ends_in_time or job.size <= spare):
                job.start, free, spare = now, free - job.size, spare - (0 if ends_in_time else job.size)
                running.append((now + job.run, now + job.limit, job))
                waiting.remove(job)
            elif reserved_at == math.inf:
                spare = free - job.size
                for _, due, other in sorted(running, key=lambda entry: entry[1]):
                    if spare < 0:
                        reserved_at, spare = due, spare + other.size


def main() -> None:
    rng = random.Random(1)
    jobs = submissions(rng)
    for partition, capacity in USABLE.items():
        schedule([job for job in jobs if job.partition == partition], capacity)
    print(
        "job,user,account,partition,submit,start,end,state,nodes,cpus,memory_gib,gpus,"
        "time_limit,cpu_seconds,memory_used_gib,job_name"
    )
    for number, job in enumerate(jobs, 1001):
        habit, memory = job.habit, job.cpus * job.habit.gib_per_cpu
        cpu_seconds = job.run * job.cpus * min(1.0, habit.cpu_use * rng.lognormvariate(0, 0.05))
        used = f"{cpu_seconds:.0f},{memory * habit.memory_use * rng.lognormvariate(0, 0.12):.1f}"
        if job.start is None:
            life, used = ",,PENDING", ","
        elif job.start + job.run > END:
            life, used = f"{job.start},,RUNNING", ","
        else:
            life = f"{job.start},{job.start + job.run},{job.state}"
        request = f"{math.ceil(job.cpus / 16)},{job.cpus},{memory},{habit.gpus},{job.limit}"
        print(
            f"{number},{job.user},{habit.account},{job.partition},{job.submit},{life},{request},{used},{habit.name}"
        )


if __name__ == "__main__":
    main()
