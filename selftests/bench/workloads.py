# SPDX-License-Identifier: GPL-2.0
"""Reads folders of workloads."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Sequence

SAMPLES = Path(__file__).resolve().parent / "workloads"
MAP_SETS = ("maps", "maps-aside", "debian")
PLAIN_SETS = ("", "extra", "aside")


class BenchError(Exception):
    """The benchmark cannot go on, for a reason that the message gives."""


class Kind(Enum):
    PLAIN = "C that builds three ways; see workload.h"
    MAPS = "C for libbpf; see maps.h"
    CLASSIC = "a tcpdump expression"


@dataclass(frozen=True)
class Workload:
    name: str  # "acl" in the first folder, "extra/ping" in another
    kind: Kind
    source: Path
    packets: Path
    expected: tuple[int, ...] | None
    expression: str = ""

    @property
    def is_ours(self) -> bool:
        return self.source.resolve().is_relative_to(SAMPLES)

    @property
    def is_debians(self) -> bool:
        return self.source.resolve().is_relative_to(SAMPLES / "debian")

    @property
    def doors(self) -> tuple[str, ...]:
        return {Kind.PLAIN: ("raw", "boost"), Kind.MAPS: ("boost",),
                Kind.CLASSIC: ("classic",)}[self.kind]


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank; none if there is no such file."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except FileNotFoundError:
        return []
    except UnicodeError:
        raise BenchError(f"{path} is not UTF-8 text") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_expected(path: Path) -> dict[str, tuple[int, ...]]:
    expected = {}
    for number, line in numbered_lines(path):
        name, *rest = line.split("\t" if "\t" in line else None)
        name, words = name.strip(), " ".join(rest).replace(",", " ").split()
        if not words or not all(word.isdecimal() for word in words):
            raise BenchError(f"{path}:{number}: a name must be followed by decimal results")
        if name in expected:
            raise BenchError(f"{path}:{number}: {name!r} is there twice")
        expected[name] = tuple(int(word) for word in words)
    return expected


def read_filters(path: Path, expected: set[str]) -> dict[str, str]:
    """Blank lines take no number, unless the expected results show that they were counted."""
    lines = numbered_lines(path)
    by_line = {f"classic{number}": text for number, text in lines}
    if by_line.keys() <= expected:
        return by_line
    return {f"classic{number}": text for number, (_, text) in enumerate(lines, 1)}


def read_folder(folder: Path, prefix: str = "") -> list[Workload]:
    if not folder.is_dir():
        raise BenchError(f"{folder}: no such folder")
    expected = read_expected(folder / "expected.tsv")
    found = []
    for source in sorted(folder.glob("[!.]*.c")):
        name = source.stem.removesuffix(".bpf")
        kind = Kind.PLAIN if name == source.stem else Kind.MAPS
        found.append(Workload(prefix + name, kind, source, folder / f"{name}.pcap",
                              expected.get(name)))
    filters = folder / "classic.txt"
    for name, expression in read_filters(filters, set(expected)).items():
        found.append(Workload(prefix + name, Kind.CLASSIC, filters, folder / "classic.pcap",
                              expected.get(name), expression))

    if not found:
        raise BenchError(f"{folder} holds neither a NAME.c nor a classic.txt")
    for workload in found:
        if not workload.packets.is_file():
            raise BenchError(f"{workload.name!r} has no packets: {workload.packets} is missing")
    return found


def read_sets(names: Sequence[str]) -> list[Workload]:
    return [workload for name in names
            for workload in read_folder(SAMPLES / name, f"{name}/".lstrip("/"))]


def read_all() -> list[Workload]:
    return read_sets(MAP_SETS + PLAIN_SETS)
