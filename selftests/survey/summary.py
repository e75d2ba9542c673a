#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Adds up the rows of a survey, and prints TAP. It fails if too few programs were boosted."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

LEAST_BOOSTED = 0.95


class Row(NamedTuple):
    object: str
    program: str
    type: str
    state: str
    reason: str


def describe(rows: list[Row], objects: Path) -> None:
    sources = len((objects / "sources").read_text().split())
    print(f"# {sources} objects, of which {len(list(objects.glob('*.o')))} compile")
    states = Counter(row.state for row in rows)
    print(f"# {len(rows)} programs, of which {len(rows) - states['unloaded']} load")
    print(f"# Test runs: {states['same']} agree, {states['varies']} vary without boost, "
          f"and {states['untested']} cannot be run")
    reasons = Counter(re.sub(r"^instruction \d+: ", "", row.reason)
                      for row in rows if row.state == "refused")
    for reason, count in reasons.most_common():
        print(f"# {count} refused: {reason}")
    for row in rows:
        if row.state == "differs":
            print(f"# {row.object}: {row.program} differs: {row.reason}")


def enough(what: str, loaded: int, refused: int) -> tuple[bool, str]:
    boosted = loaded - refused
    return (boosted > 0 and boosted >= LEAST_BOOSTED * loaded,
            f"{boosted} of the {loaded} {what} that load are boosted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path)
    parser.add_argument("rows", type=Path)
    args = parser.parse_args()

    rows = [Row(*line.split("\t")) for line in args.rows.read_text().splitlines()]
    loaded = [row for row in rows if row.state != "unloaded"]
    refused = [row for row in rows if row.state == "refused"]
    states = {row.state for row in rows}
    describe(rows, args.objects)
    tests = [
        # An object counts only if every program of it that loads is boosted.
        enough("objects", len({row.object for row in loaded}),
               len({row.object for row in refused})),
        enough("programs", len(loaded), len(refused)),
        ("same" in states and "differs" not in states, "boost changes no result"),
    ]
    for number, (passed, name) in enumerate(tests, 1):
        print(f"{'ok' if passed else 'not ok'} {number} {name}")
    print(f"1..{len(tests)}")
    sys.exit(not all(passed for passed, _ in tests))


if __name__ == "__main__":
    main()
