#!/usr/bin/env -S python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Tests how the benchmark reads workloads and judges results. Prints TAP."""

import sys
import tempfile
from pathlib import Path

from board import Job
from report import markdown, merge, parse
from workloads import BenchError, read_all, read_folder


def read(filters: str, expected: str) -> list[tuple[str, str, tuple[int, ...] | None]] | str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "classic.pcap").touch()
        (folder / "classic.txt").write_bytes(filters.encode())
        (folder / "expected.tsv").write_bytes(expected.encode())
        try:
            return [(each.name, each.expression, each.expected) for each in read_folder(folder)]
        except BenchError as error:
            return str(error).removeprefix(f"{name}/")


def verdict(results: list[set[int]], expected: list[int]) -> str:
    job = Job("", results=results)
    job.check(expected)
    return job.status


def main() -> int:
    clean = [("classic1", "tcp", (0, 1)), ("classic2", "udp", (1, 0))]
    tests = {
        "clean files": read("tcp\nudp\n", "classic1\t0 1\nclassic2\t1 0\n") == clean,
        "BOM, CRLF and blank lines":
            read("\ufeff\r\ntcp\r\n \r\nudp", "\r\nclassic1 0 1\r\n\r\nclassic2\t1 0\r\n") == clean,
        "blank lines that the results count": read("tcp\n\nudp\n", "classic1 0\nclassic3 1\n")
            == [("classic1", "tcp", (0,)), ("classic3", "udp", (1,))],
        "a bad result is refused with its line": read("tcp\n", "\nclassic1 yes\n")
            == "expected.tsv:2: a name must be followed by decimal results",
        "every workload has expected results": all(each.expected for each in read_all()),
        "right results": verdict([{1}, {2}], [1, 2]) == "ok",
        "a wrong result": verdict([{1}, {3}], [1, 2]) == "wrong",
        "a result that is wrong in one round": verdict([{1}, {2, 3}], [1, 2]) == "wrong",
        "a missing result": verdict([{1}], [1, 2]) == "wrong",
        "a board without results keeps its column":
            merge(parse(markdown([("", "arm", "mips"), ("kept", "1", "2"), ("gone", "3", "4")])),
                  [("", "mips"), ("kept", "5"), ("new", "6")])
            == [["", "arm", "mips"], ["kept", "1", "5"], ["new", "-", "6"]],
    }
    print(f"1..{len(tests)}")
    for number, (name, passed) in enumerate(tests.items(), 1):
        print(f"{'ok' if passed else 'not ok'} {number} {name}")
    return not all(tests.values())


if __name__ == "__main__":
    sys.exit(main())
