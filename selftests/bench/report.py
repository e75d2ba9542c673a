#!/usr/bin/env -S python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Rewrites the tables of docs/performance.md, and its chart, from what "make bench" left.

A table stands between the lines <!-- NAME --> and <!-- end -->.
"""

import argparse
import re
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Callable, Sequence

import chart
from board import HERE, PROJECT, run
from table import NONE, Row, mean, mean_ratio, nop_share, ratios, read_tsv, set_of
from variants import host_command

DOCS = PROJECT / "docs"
BOARDS = ("arm", "armv5", "mips", "mipsel", "mips64el", "ppc32", "ppc64le")

Results = dict[str, list[Row]]  # by board
Table = list[Sequence[str]]


def select(rows: list[Row], door: str, *sets: str) -> list[Row]:
    """The door's rows in the given sets; by default in all but those with maps."""
    return [row for row in rows
            if row["door"] == door and set_of(row) in (sets or ("", "extra", "aside"))]


def by_board(results: Results, lines: dict[str, Callable[[list[Row]], str]]) -> Table:
    return [("", *results), *((label, *map(cell, results.values()))
                              for label, cell in lines.items())]


def ratio(above: str, below: str, door: str, *sets: str) -> Callable[[list[Row]], str]:
    return lambda rows: mean_ratio(select(rows, door, *sets), above, below)


def worst(above: str, below: str, door: str) -> Callable[[list[Row]], str]:
    return lambda rows: f"{max(ratios(select(rows, door), above, below)):.2f}"


def against_gcc(results: Results) -> Table:
    lines: dict[str, Callable[[list[Row]], str]] = {}
    for door in "raw", "boost":
        lines |= {f"**{door}, all**": ratio("predjit", "gcc", door),
                  f"{door}, samples": ratio("predjit", "gcc", door, ""),
                  f"{door}, extra": ratio("predjit", "gcc", door, "extra"),
                  f"{door}, aside": ratio("predjit", "gcc", door, "aside"),
                  f"{door}, worst workload": worst("predjit", "gcc", door)}
    lines["raw, unaligned image"] = ratio("unaligned", "gcc", "raw")
    return by_board(results, lines)


def against_kernel(results: Results) -> Table:
    return by_board(results, {
        "JIT ÷ raw": ratio("kernel", "predjit", "raw"),
        "JIT ÷ boost": ratio("kernel", "predjit", "boost"),
        "JIT ÷ classic, samples": ratio("kernel", "predjit", "classic", ""),
        "JIT ÷ classic, extra": ratio("kernel", "predjit", "classic", "extra"),
        "interpreter ÷ boost": ratio("interp", "predjit", "boost"),
        "interpreter ÷ classic": ratio("interp", "predjit", "classic")})


def mix(results: Results) -> Table:
    lines = {}
    for what in "branches", "loads", "stores", "size":
        lines[what] = ratio(f"predjit_{what}", f"kernel_{what}", "raw")
        lines[f"{what}, worst workload"] = worst(f"predjit_{what}", f"kernel_{what}", "raw")
    lines["size, with both images"] = ratio("both_size", "kernel_size", "raw")
    lines["delay slots with a nop"] = lambda rows: (
        nop_share(select(rows, "raw")) if any(ratios(rows, "kernel_nops", "kernel")) else NONE)
    return by_board(results, lines)


def each_workload(results: Results) -> Table:
    def figure(row: Row, engine: str) -> str:
        if row[engine] != NONE:
            return f"{float(row[engine]):.0f}"
        return NONE if row[f"{engine}_status"] == NONE else f"*{row[f'{engine}_status'][0]}*"

    def cell(rows: list[Row], name: str) -> str:
        row = next(row for row in rows if row["workload"] == name)
        last = "interp" if row["gcc_status"] == NONE else "gcc"
        return " / ".join(figure(row, engine) for engine in ("predjit", "kernel", last))

    names = dict.fromkeys(row["workload"] for row in results[BOARDS[0]])
    return [("", *results), *((name, *(cell(rows, name) for rows in results.values()))
                              for name in names)]


def overhead(results: Results) -> Table:
    return [("", *results), *((rows[0]["measure"], *(row["value"] for row in rows))
                              for rows in zip(*results.values()))]


def variants(results: Results, columns: Sequence[str]) -> Table:
    def change(value: str) -> str:
        return NONE if value == NONE else f"{float(value) - 1:+.0%}".replace("+0%", "0")

    return [("", *results), *(
        (f"`{rows[0]['setting']}`",
         *(" / ".join(change(row[column]) for column in columns) for row in rows))
        for rows in zip(*results.values()))]


def draw_chart(results: Results) -> str:
    programs, filters = {}, {}
    for board, rows in results.items():
        # The bars of a group cover the same workloads.
        rows = [row for row in rows if row["kernel"] != NONE]
        programs[board] = {"kernel's JIT": float(ratio("kernel", "gcc", "raw")(rows)),
                           "predjit": float(ratio("predjit", "gcc", "raw")(rows)), "gcc -O2": 1.0}
        filters[board] = {"kernel's JIT": float(mean(select(rows, "classic"), "kernel")),
                          "predjit": float(mean(select(rows, "classic"), "predjit"))}
    return chart.draw("Instructions executed per packet; fewer is better",
                      [chart.Panel("eBPF programs, relative to gcc", 2, programs),
                       chart.Panel("tcpdump filters", 0, filters)])


def before_and_after(build: Path) -> str:
    source, program = HERE / "example.bpf.c", build / "example.o"
    command = host_command(build)

    def listing(target: str, *options: str) -> list[str]:
        lines = run(command, "dump", "--target", target, program, *options).splitlines()
        return [f"{4 * number:2x}  {line}" for number, line in enumerate(lines)]

    text = "```c\n" + source.read_text().partition("\n")[2] + "```\n"
    for target, order in ("arm", "bpfel"), ("mips", "bpfeb"), ("ppc32", "bpfeb"):
        run("clang-19", "-target", order, "-O2", "-mcpu=v3", "-c", source, "-o", program)
        lines = zip_longest([f"{target}, passes off", *listing(target, "--disable", "all")],
                            ["passes on", *listing(target)], fillvalue="")
        text += "\n```\n" + "".join(f"{off:38}{on}".rstrip() + "\n" for off, on in lines) + "```\n"
    return text


def markdown(table: Table) -> str:
    rule = ["---", *["--:"] * (len(table[0]) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (table[0], rule, *table[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"))
    build = parser.parse_args().build.resolve()

    def read(name: str) -> Results:
        paths = {board: build / board / f"{name}.tsv" for board in BOARDS}
        return {board: read_tsv(path) for board, path in paths.items() if path.exists()}

    results, overheads = read("bench"), read("overhead")
    for board in BOARDS:
        if board not in overheads or not select(results[board], "boost", "maps"):
            sys.exit(f"report: {build / board} lacks the results of: make bench BOARD={board}")
    tables = {"gcc": against_gcc(results), "kernel": against_kernel(results), "mix": mix(results),
              "workloads": each_workload(results), "overhead": overhead(overheads)}
    for name, columns in (("passes", ("raw_insns", "raw_branches", "classic_insns")),
                          ("levels", ("raw_insns",))):
        if found := read(name):
            tables[name] = variants(found, columns)
        else:
            print(f"report: there is no {name}.tsv, so that table stays as it is")

    parts = {name: markdown(table) for name, table in tables.items()}
    parts["example"] = before_and_after(build)

    page = DOCS / "performance.md"
    page.write_text(re.sub(
        r"(<!-- (?!end )(\w+) -->\n)(.*?)(?=<!-- end -->)",
        lambda match: match[1] + (f"\n{parts[match[2]]}\n" if match[2] in parts else match[3]),
        page.read_text(encoding="utf-8"), flags=re.S), encoding="utf-8")
    (DOCS / "performance.svg").write_text(draw_chart(results), encoding="utf-8")


if __name__ == "__main__":
    main()
