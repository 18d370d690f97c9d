#!/usr/bin/env python3
"""Print synthetic-daily.csv: three years of an invented shop's busiest moment of each day, in cores."""

import math
import random
from datetime import date, timedelta

START = date(2022, 3, 1)
DAYS = 3 * 365 + 1
# The past sales of synthetic-events.csv, which last three days each.
SALES = [date(2022, 7, 12), date(2023, 6, 20), date(2024, 8, 6)]


def usual_cores(index: int) -> float:
    """Growth of 25% a year, with quiet weekends, a slow summer and a dip at Christmas."""
    day = START + timedelta(days=index)
    year = 1 + 0.1 * math.cos((day.timetuple().tm_yday - 20) * math.tau / 365.25)
    christmas = 0.7 if (day.month, day.day) >= (12, 24) else 1.0
    weekend = 0.7 if day.weekday() >= 5 else 1.0
    sale = 1.6 if any(0 <= (day - first).days < 3 for first in SALES) else 1.0
    return 400 * math.pow(1.25, index / 365.25) * year * christmas * weekend * sale


def main() -> None:
    rng = random.Random(1)
    mood = 0.0
    print("date,cpu")
    for index in range(DAYS):
        mood = 0.98 * mood + rng.gauss(0, 0.006)
        cores = usual_cores(index) * math.exp(mood + rng.gauss(0, 0.025))
        print(f"{START + timedelta(days=index)},{cores:.0f}")


if __name__ == "__main__":
    main()
