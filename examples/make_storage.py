#!/usr/bin/env python3
"""Print synthetic-storage.csv: three years of an invented storage cluster's use, day by day."""

import math
import random
from datetime import date, timedelta

START = date(2022, 3, 1)
DAYS = 3 * 365


def main() -> None:
    """Growth of 30% a year at a pace that wanders, with scratch files that come and go."""
    rng = random.Random(1)
    level, pace = math.log(120), 0.0
    print("date,disk_used_tib")
    for day in range(DAYS):
        pace = 0.98 * pace + rng.gauss(0, 0.00006)
        level += math.log(1.3) / 365 + pace + rng.gauss(0, 0.001)
        print(f"{START + timedelta(days=day)},{math.exp(level + rng.gauss(0, 0.003)):.2f}")


if __name__ == "__main__":
    main()
