#!/usr/bin/env -S python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions that each engine executes on an emulated board.

"make bench" runs this, with the options in BENCH=.
"""

import argparse
import sys
from pathlib import Path
from typing import Sequence

from board import Board, Job
from engines import ENGINES, Contest, print_means, print_rows
from overhead import Overhead
from table import Row, print_table, printable, write_tsv
from variants import Variants, optional_passes, pass_mask
from workloads import BenchError, Kind, Workload, read_all, read_folder

LEVELS = ("v1", "v2", "v3", "v4")
# Of jobs that could not start, through no fault of what they measure.
EXCUSED = ("absent", "unloadable")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the board's build folder")
    parser.add_argument("--workloads", type=Path, metavar="DIR",
                        help="measure this folder's workloads, and nothing else")
    parser.add_argument("--only", metavar="NAME,...", help="measure these, and nothing else")
    parser.add_argument("--mcpu", choices=LEVELS, default="v3", help="of the bytecode")
    parser.add_argument("--disable", default="", metavar="PASS,...",
                        help='switch off optional passes, or "all"')
    parser.add_argument("--compare", choices=("passes", "levels"),
                        help="instead, try each pass off or each level; writes CHOICE.tsv")
    return parser.parse_args()


def choose_workloads(options: argparse.Namespace) -> list[Workload]:
    workloads = read_folder(options.workloads) if options.workloads else read_all()
    if not options.only:
        return workloads
    by_name = {workload.name: workload for workload in workloads}
    try:
        return [by_name[name] for name in dict.fromkeys(options.only.split(","))]
    except KeyError as name:
        raise BenchError(f"no workload {name}; there are: {' '.join(by_name)}") from None


def publish(path: Path, title: str, rows: Sequence[Row]) -> None:
    write_tsv(path, rows)
    print(title)
    print_table([list(rows[0]), *(list(row.values()) for row in rows)])


def explain(jobs: dict[str, Job]) -> bool:
    """Prints why jobs have no figure. Returns whether all is well with them."""
    for name, job in jobs.items():
        if job.status not in ("ok", "interpreted", "absent"):
            print(printable(f"{name}: {job.status}: {job.reason}"))
    return all(job.status in ("ok", *EXCUSED) for job in jobs.values())


def compare_engines(board: Board, workloads: list[Workload], level: str, passes: int,
                    overhead: Overhead | None) -> bool:
    board.build_probe(workloads)
    contests = [Contest(board, workload, level, passes) for workload in workloads]
    ours: dict[str, Job] = {}
    baselines: dict[str, Job] = {}
    for contest in contests:
        for name, job in contest.jobs.items():
            side = baselines if name in ENGINES else ours
            side[f"{contest.workload.name}, {name}"] = job
    # A span that sleeps also counts other tasks, so these wait until booting's work is over.
    ours |= overhead.jobs if overhead else {}
    # The kernel's JIT goes last, since its faults could harm what follows.
    last = [contest.jobs["kernel"] for contest in contests]
    board.measure([job for job in (ours | baselines).values() if job not in last] + last,
                  tools=overhead is not None)

    for contest in contests:
        contest.check()
    rows = [row for contest in contests for row in contest.rows()]
    write_tsv(board.output / "bench.tsv", rows)
    print_rows(rows)
    print_means(rows, delay_slots=board.family == "mips")
    if overhead:
        overhead.check()
        publish(board.output / "overhead.tsv", "Around the code, in instructions", overhead.rows())
    explain(baselines)
    return explain(ours)


def compare_variants(board: Board, workloads: list[Workload], level: str, passes: int,
                     subject: str) -> bool:
    if subject == "passes":
        settings = {name: (level, passes | mask) for name, mask in optional_passes(board).items()}
    else:
        settings = {other: (other, passes) for other in LEVELS if other != level}
        workloads = [workload for workload in workloads if workload.kind is Kind.PLAIN]
    variants = Variants(board, workloads, (level, passes), settings)
    board.build_probe([])
    board.measure(list(variants.jobs.values()))
    variants.check()
    publish(board.output / f"{subject}.tsv", "Geometric means, relative to the usual setting",
            variants.rows())
    return explain({f"{workload.name}, {name}": job
                    for (name, workload), job in variants.jobs.items()})


def main() -> int:
    options = parse_arguments()
    try:
        workloads = choose_workloads(options)
        board = Board(options.output.resolve())
        passes = pass_mask(board, options.disable)
        if options.compare:
            return not compare_variants(board, workloads, options.mcpu, passes, options.compare)
        overhead = None if options.workloads or options.only else Overhead(board)
        return not compare_engines(board, workloads, options.mcpu, passes, overhead)
    except (BenchError, OSError) as error:
        print("bench:", *map(printable, str(error).split("\n")), sep="\n  ", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
