#!/usr/bin/env python3
"""Write holidays.txt, beside this script, from the `holidays` package (pip install holidays)."""

from collections import defaultdict
from datetime import date
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import holidays
import numpy as np

YEARS = range(2010, 2041)
HEADER = """\
Nationwide public holidays from {first} to {last}, written by make_holidays.py.
A line has a country's ISO 3166 code, and then its holidays. Each is MONTH-DAY if it is the same every year,
or else the days from 1 January {first} to its first date and from each date to the next, in base 36.

The dates are those of the Python package holidays {version} (https://github.com/vacanza/holidays):

{licence}"""


def written(dates: list[date]) -> str:
    if len(dates) == len(YEARS) and len({(day.month, day.day) for day in dates}) == 1:
        return f"{dates[0].month}-{dates[0].day}"
    gaps = ((later - earlier).days for earlier, later in pairwise([date(YEARS[0], 1, 1), *dates]))
    return ".".join(np.base_repr(gap, 36).lower() for gap in gaps)


def line(country: str) -> str:
    # The United Kingdom's bank holidays are listed by nation, and most people live in England.
    known = holidays.country_holidays(country, subdiv="ENG" if country == "GB" else None, years=YEARS)
    by_name = defaultdict(list)
    for day in sorted(day for day in known if day.year in YEARS):
        for name in known.get_list(day):
            # Sweden lists every Sunday.
            if name not in ("Sunday", "Söndag"):
                by_name[name].append(day)
    return " ".join([country, *map(written, by_name.values())]) if by_name else ""


def main() -> None:
    package = distribution("holidays")
    licence = (package.read_text("licenses/LICENSE") or "").strip()
    header = HEADER.format(first=YEARS[0], last=YEARS[-1], version=package.version, licence=licence)
    countries = sorted(holidays.list_supported_countries(include_aliases=False))
    lines = [f"# {text}".rstrip() for text in header.splitlines()] + [line(code) for code in countries]
    Path(__file__).with_name("holidays.txt").write_text("".join(f"{text}\n" for text in lines if text))


if __name__ == "__main__":
    main()
