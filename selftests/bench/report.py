#!/usr/bin/env -S python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Rewrites the tables of docs/performance.md, and its chart, from what "make bench" left.

A table stands between the lines <!-- NAME --> and <!-- end -->. A board that has no results for
it keeps its column.
"""

import argparse
import re
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Callable, Sequence

import chart
from board import HERE, PROJECT, run
from table import NONE, Row, mean, mean_ratio, nop_share, ratios, read_tsv, saved_share, set_of
from variants import host_command
from workloads import MAP_SETS, PLAIN_SETS, read_sets

DOCS = PROJECT / "docs"
BOARDS = ("arm", "arm-new", "armv5", "mips", "mipsel", "openwrt", "mips64", "mips64el", "ppc32",
          "ppc32-new", "ppc64le")
PART = re.compile(r"(<!-- (?!end )(\w+) -->\n)(.*?)(?=<!-- end -->)", re.S)
HEADLINE = "**JIT ÷ boost, all**"

Results = dict[str, list[Row]]  # by board
Table = list[Sequence[str]]


def select(rows: list[Row], door: str, *sets: str) -> list[Row]:
    """The door's rows in the given sets; by default in all."""
    return [row for row in rows if row["door"] == door and (not sets or set_of(row) in sets)]


def by_board(results: Results, lines: dict[str, Callable[[list[Row]], str]]) -> Table:
    return [("", *results), *((label, *map(cell, results.values()))
                              for label, cell in lines.items())]


def ratio(above: str, below: str, door: str, *sets: str) -> Callable[[list[Row]], str]:
    return lambda rows: mean_ratio(select(rows, door, *sets), above, below)


def worst(above: str, below: str, door: str) -> Callable[[list[Row]], str]:
    return lambda rows: f"{max(ratios(select(rows, door), above, below)):.2f}"


def least_gain(door: str) -> Callable[[list[Row]], str]:
    return lambda rows: f"{min(ratios(select(rows, door), 'kernel', 'predjit')):.2f}"


def gain_of(workload: str) -> Callable[[list[Row]], str]:
    return lambda rows: mean_ratio((row for row in rows if row["workload"] == workload),
                                   "kernel", "predjit")


def boost_gains(results: Results) -> Table:
    def compiled(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["kernel"] != NONE]

    def with_interpreted(rows: list[Row]) -> str:
        return mean_ratio((row | {"before": row["interp" if row["kernel"] == NONE else "kernel"]}
                           for row in rows), "before", "predjit")

    return by_board(results, {
        "programs that the JIT compiles correctly": lambda rows: str(len(compiled(rows))),
        HEADLINE: ratio("kernel", "predjit", "boost"),
        "JIT ÷ boost, `maps`": ratio("kernel", "predjit", "boost", "maps"),
        "JIT ÷ boost, `maps-aside`": ratio("kernel", "predjit", "boost", "maps-aside"),
        "JIT ÷ boost, `debian`": ratio("kernel", "predjit", "boost", "debian"),
        "JIT ÷ boost, tail calls": gain_of("maps/pipeline"),
        "JIT ÷ boost, `bpf_loop`": gain_of("maps/options"),
        "JIT ÷ boost, worst program": least_gain("boost"),
        "**saved of a forwarded packet**": lambda rows: saved_share(compiled(rows)),
        "with the others: kernel ÷ boost": with_interpreted,
        "with the others: saved of a packet": saved_share,
        "instructions outside the program": lambda rows: mean(
            ({"path": f"{float(row['whole_after']) - float(row['predjit'])}"} for row in rows
             if row["whole_after"] != NONE), "path").partition(".")[0]})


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
        "JIT ÷ classic, worst filter": least_gain("classic"),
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


def draw_chart(tables: dict[str, Table]) -> str:
    def panel(title: str, table: str, label: str) -> chart.Panel:
        header, *lines = tables[table]
        line = next(line for line in lines if line[0] == label)
        return chart.Panel(title, {board: {"kernel's JIT": float(value), "predjit": 1.0}
                                   for board, value in zip(header[1:], line[1:]) if value != NONE})

    return chart.draw("Instructions per packet, relative to predjit; fewer is better",
                      [panel("Programs with maps and helpers", "maps", HEADLINE),
                       panel("Programs that call nothing", "kernel", "JIT ÷ raw"),
                       panel("tcpdump filters", "kernel", "JIT ÷ classic, samples")])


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


def parse(text: str) -> Table:
    return [[cell.strip() for cell in line.strip("|").split("|")]
            for line in text.splitlines() if line and not line.startswith("| ---")]


def merge(old: Table, new: Table) -> Table:
    """The lines of @new, with the columns of @old for the boards that it lacks."""
    cells = {(line[0], board): cell for table in (old, new) for line in table
             for board, cell in zip(table[0], line)}
    boards = [board for board in BOARDS if ("", board) in cells]
    return [[line[0], *(cells.get((line[0], board), NONE) for board in boards)] for line in new]


def read_results(build: Path, name: str, sets: Sequence[str] = ()) -> Results:
    """Of the boards that have the file, with every workload of @sets in it."""
    paths = {board: build / board / f"{name}.tsv" for board in BOARDS}
    results = {board: read_tsv(path) for board, path in paths.items() if path.exists()}
    if not sets:
        return results
    wanted = {workload.name for workload in read_sets(sets)}
    return {board: [row for row in rows if row["workload"] in wanted]
            for board, rows in results.items() if wanted <= {row["workload"] for row in rows}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build"))
    build = parser.parse_args().build.resolve()

    with_maps, plain = (read_results(build, "bench", sets) for sets in (MAP_SETS, PLAIN_SETS))
    sources: dict[str, tuple[Callable[[Results], Table], Results]] = {
        "maps": (boost_gains, with_maps),
        "gcc": (against_gcc, plain),
        "kernel": (against_kernel, plain),
        "mix": (mix, plain),
        "overhead": (overhead, read_results(build, "overhead")),
        "passes": (partial(variants, columns=("raw_insns", "raw_branches", "classic_insns")),
                   read_results(build, "passes")),
        "levels": (partial(variants, columns=("raw_insns",)), read_results(build, "levels"))}

    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    tables = {match[2]: parse(match[3]) for match in PART.finditer(text) if match[2] in sources}
    for name, (make, results) in sources.items():
        old = tables[name]
        if stale := [board for board in (old[0][1:] if old else BOARDS) if board not in results]:
            print(f"report: in the table {name}, these stay as they are: {' '.join(stale)}")
        if results:
            tables[name] = merge(old, make(results))

    parts = {name: markdown(table) for name, table in tables.items()}
    parts["example"] = before_and_after(build)
    page.write_text(PART.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n", text),
                    encoding="utf-8")
    (DOCS / "performance.svg").write_text(draw_chart(tables), encoding="utf-8")


if __name__ == "__main__":
    main()
