# SPDX-License-Identifier: GPL-2.0
"""Tables: as TSV files, as text, and summed up in geometric means."""

import csv
from pathlib import Path
from statistics import geometric_mean
from typing import Iterable, Sequence

Row = dict[str, str]
NONE = "-"


def write_tsv(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def read_tsv(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_table(lines: Sequence[Sequence[str]], labels: int = 1) -> None:
    """The first line is the header, and the first @labels columns are set to the left."""
    lines = [[printable(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(cell.ljust(width) if column < labels else cell.rjust(width)
                        for column, (cell, width) in enumerate(zip(line, widths))).rstrip())
    print()


def set_of(row: Row) -> str:
    """The folder that the row's workload is from; "" for the first."""
    return row["workload"].rpartition("/")[0]


def ratios(rows: Iterable[Row], above: str, below: str) -> list[float]:
    """Of the rows that have both figures, where the second is not 0."""
    return [float(row[above]) / float(row[below]) for row in rows
            if NONE not in (row[above], row[below]) and float(row[below])]


def mean_ratio(rows: Iterable[Row], above: str, below: str) -> str:
    """A ratio of 0, as when one side stores nothing, is left out: it would make the mean 0."""
    found = list(filter(None, ratios(rows, above, below)))
    return f"{geometric_mean(found):.2f}" if found else NONE


def mean(rows: Iterable[Row], column: str) -> str:
    found = [float(row[column]) for row in rows if row[column] != NONE]
    return f"{geometric_mean(found):.1f}" if found else NONE


def saved_share(rows: Iterable[Row]) -> str:
    """Of the instructions that forward a packet, with the workload's program on its way."""
    left = ratios(rows, "whole_after", "whole_before")
    return f"{1 - geometric_mean(left):.0%}" if left else NONE


def nop_share(rows: Iterable[Row]) -> str:
    """Of the delay slots that predjit's code executed. Each workload weighs the same."""
    shares = ratios(rows, "predjit_nops", "predjit_branches")
    return f"{sum(shares) / len(shares):.0%}" if shares else NONE
