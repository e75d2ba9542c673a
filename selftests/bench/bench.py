#!/usr/bin/env -S python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions that each engine executes on an emulated board.

"make bench" runs this, with the options in BENCH=.
"""

import argparse
import sys
from pathlib import Path
from typing import Sequence

from board import Board, Job, update
from engines import ENGINES, Contest, print_means, print_rows
from forwarding import Forwarding
from overhead import Overhead
from profiles import Profiler, listing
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
    parser.add_argument("--only", metavar="NAME,...",
                        help="measure these workloads or sets, and nothing else")
    parser.add_argument("--profile", action="store_true",
                        help="also count by function and by instruction; writes profile.tsv "
                        "and listings/")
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
    by_name: dict[str, list[Workload]] = {}
    for workload in workloads:
        for name in filter(None, (workload.name.rpartition("/")[0], workload.name)):
            by_name.setdefault(name, []).append(workload)
    try:
        return list(dict.fromkeys(workload for name in options.only.split(",")
                                  for workload in by_name[name]))
    except KeyError as name:
        raise BenchError(f"no workload {name}; there are: {' '.join(by_name)}") from None


def publish(path: Path, title: str, rows: Sequence[Row], labels: int = 1) -> None:
    write_tsv(path, rows)
    print(title)
    print_table([list(rows[0]), *(list(row.values()) for row in rows)], labels)


def explain(jobs: dict[str, Job]) -> bool:
    """Prints why jobs have no figure. Returns whether all is well with them."""
    for name, job in jobs.items():
        if job.status not in ("ok", "interpreted", "absent"):
            print(printable(f"{name}: {job.status}: {job.reason}"))
    return all(job.status in ("ok", *EXCUSED) for job in jobs.values())


def publish_profile(board: Board, profiler: Profiler, contests: list[Contest]) -> None:
    profiler.read_symbols()
    boosted = [contest for contest in contests
               if "boost" in contest.jobs and contest.jobs["boost"].traces]
    if not boosted:
        raise BenchError("only boosted programs are profiled, and none ran")
    for contest in boosted:
        update(board.output / "listings" / f"{contest.workload.name}.txt",
               listing(contest.jobs["boost"]).encode())
    publish(board.output / "profile.tsv", "Mean instructions per packet, before and after boost",
            [row for contest in boosted for row in profiler.rows(contest)], labels=2)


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
    forwarding = Forwarding(board) if any(w.kind is Kind.MAPS for w in workloads) else None
    ours |= forwarding.jobs if forwarding else {}
    ours |= overhead.jobs if overhead else {}
    # The kernel's JIT goes last, since its faults could harm what follows.
    last = [contest.jobs["kernel"] for contest in contests]
    jobs = [job for job in (ours | baselines).values() if job not in last] + last
    profiler = Profiler(board) if board.tracing else None
    board.measure([profiler.job, *jobs] if profiler else jobs, tools=overhead is not None)

    for contest in contests:
        contest.check()
    path = forwarding.cost() if forwarding else None
    rows = [row for contest in contests for row in contest.rows(path)]
    write_tsv(board.output / "bench.tsv", rows)
    if profiler:
        publish_profile(board, profiler, contests)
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
        board = Board(options.output.resolve(), tracing=options.profile)
        passes = pass_mask(board, options.disable)
        if options.compare:
            return not compare_variants(board, workloads, options.mcpu, passes, options.compare)
        whole = not (options.workloads or options.only or options.profile)
        overhead = Overhead(board) if whole else None
        return not compare_engines(board, workloads, options.mcpu, passes, overhead)
    except (BenchError, OSError) as error:
        print("bench:", *map(printable, str(error).split("\n")), sep="\n  ", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
