# SPDX-License-Identifier: GPL-2.0
"""The main table: each workload under predjit, the kernel's JIT, its interpreter and gcc."""

from typing import Iterator, Sequence

from board import Board, Counts, Job
from table import NONE, Row, mean, mean_ratio, nop_share, print_table, saved_share, set_of
from workloads import Kind, Workload

ENGINES = ("predjit", "kernel", "interp", "gcc")


def predjit_job(board: Board, workload: Workload, door: str, level: str, passes: int) -> Job:
    # Where its JIT fails, a kernel may not load a program at all. So the JIT is on only where
    # that changes the bytecode: a 64-bit kernel then rewrites map lookups.
    return Job(f"./runner {door} {board.add_program(workload, door, level)} "
               f"{board.add_packets(workload)} {passes}",
               jit=workload.kind is Kind.MAPS and board.wide)


class Contest:
    """One workload's jobs, by door for predjit and by engine for its baselines."""

    def __init__(self, board: Board, workload: Workload, level: str, passes: int) -> None:
        self.workload, self.wide = workload, board.wide
        self.jobs = {door: predjit_job(board, workload, door, level, passes)
                     for door in workload.doors}
        if board.two_versions and "raw" in workload.doors:
            self.jobs["unaligned"] = predjit_job(board, workload, "unaligned", level, passes)
        packets = board.add_packets(workload)
        mode = "kernel-classic" if workload.kind is Kind.CLASSIC else "loaded"
        program = board.add_program(workload, workload.doors[-1], level, for_kernel=True)
        self.jobs["interp"] = Job(f"./runner {mode} {program} {packets}", jit=False)
        self.jobs["kernel"] = Job(f"./runner {mode} {program} {packets}")
        # A stranger's maps may hold times or padding, which no two runs share.
        if workload.kind is Kind.MAPS and workload.is_ours:
            for job in self.jobs.values():
                job.command = f"DIGEST_MAPS=1 {job.command}"
        if board.tracing and "boost" in self.jobs:
            self.jobs["boost"].command = f"LIST_CODE=1 {self.jobs['boost'].command}"
        if workload in board.natives:
            number, size = board.natives[workload]
            self.jobs["gcc"] = Job(f"./runner native {number} {packets}", notes={"size": size})

    def check(self) -> None:
        """Holds each engine to the expected results, and to what a baseline leaves behind."""
        kernel, interp = self.jobs["kernel"], self.jobs["interp"]
        if kernel.status == "unloadable" and interp.status == "ok":
            kernel.status = "refused"
        if not kernel.notes.get("size"):
            kernel.fail("interpreted", "the JIT left it to the interpreter")
        if interp.notes.pop("size", 0):
            interp.fail("compiled", "this kernel has no interpreter")

        judges = [self.jobs[name] for name in ("gcc", "interp") if name in self.jobs]
        # The interpreter runs no callbacks. A 32-bit JIT is trusted only for want of results.
        if interp.status == "unloadable" and (self.wide or not self.workload.expected):
            judges.append(kernel)
        witness = next((job for job in judges if job.status == "ok"), interp)
        for job in self.jobs.values():
            job.check(self.workload.expected or witness.verdicts)
        judge = next((job for job in judges if job.status == "ok"), None)
        if not judge:
            return
        for job in self.jobs.values():
            if job.digests != judge.digests:
                job.fail("wrong", "it left other bytes in the packet")
            if job.notes.get("maps") != judge.notes.get("maps"):
                job.fail("wrong", "it left other contents in the maps")

    @property
    def before(self) -> Job:
        """What runs without predjit: the kernel's JIT where that works, else its interpreter."""
        return self.jobs["kernel" if self.jobs["kernel"].status == "ok" else "interp"]

    def whole_packet(self, path: float | None) -> Row:
        """The instructions of a forwarded packet, of which @path lie outside the program."""
        jobs = {"whole_before": self.before, "whole_after": self.jobs[self.workload.doors[-1]]}
        return {column: f"{path + job.mean.insns:.2f}"
                if path and self.workload.kind is Kind.MAPS and job.status == "ok" else NONE
                for column, job in jobs.items()}

    def rows(self, path: float | None) -> Iterator[Row]:
        for door in self.workload.doors:
            jobs = {engine: self.jobs.get(door if engine == "predjit" else engine)
                    for engine in ENGINES}
            cells = {engine: figures(job) for engine, job in jobs.items()}
            unaligned = figures(self.jobs.get("unaligned") if door == "raw" else None)
            yield ({"workload": self.workload.name, "door": door}
                   | {engine: cells[engine]["insns"] for engine in ENGINES}
                   | {f"{engine}_{column}": cells[engine][column]
                      for column in ("status", *Counts._fields[1:], "size") for engine in ENGINES}
                   | {"unaligned": unaligned["insns"], "both_size": unaligned["size"]}
                   | self.whole_packet(path))


def figures(job: Job | None) -> Row:
    cells = dict.fromkeys(("status", *Counts._fields, "size"), NONE)
    if job:
        cells["status"] = job.status
    if job and job.status == "ok":
        cells |= {name: f"{value:.2f}" for name, value in job.mean._asdict().items()}
        cells["size"] = str(job.notes.get("size", NONE))
    return cells


def print_rows(rows: Sequence[Row]) -> None:
    def shown(row: Row, engine: str, suffix: str = "") -> str:
        if row[engine + suffix] == NONE:
            return NONE if suffix else row[f"{engine}_status"]
        return f"{float(row[engine + suffix]):.{0 if suffix == '_size' else 1}f}"

    def side_by_side(row: Row, suffix: str) -> str:
        return "/".join(shown(row, engine, suffix) for engine in ("predjit", "kernel", "gcc"))

    print("Mean instructions per packet; the share of a whole forwarded packet that boost saves;\n"
          "branches and bytes of code, as predjit/kernel/gcc")
    print_table([("workload", "door", *ENGINES, "predjit/gcc", "kernel/predjit", "saved",
                  "branches", "bytes")] + [
        (row["workload"], row["door"], *(shown(row, engine) for engine in ENGINES),
         mean_ratio([row], "predjit", "gcc"), mean_ratio([row], "kernel", "predjit"),
         saved_share([row]), side_by_side(row, "_branches"), side_by_side(row, "_size"))
        for row in rows], labels=2)


def print_means(rows: Sequence[Row], delay_slots: bool) -> None:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((set_of(row), row["door"]), []).append(row)
    print("Geometric means; each ratio is over the workloads that both sides ran correctly")
    print_table([("workloads", "door", "predjit", "predjit/gcc", "kernel/predjit", "interp/predjit",
                  "saved", "branches/kernel", "bytes/kernel", *["nop slots"] * delay_slots)] + [
        (f"{name}/*".lstrip("/"), door, mean(group, "predjit"), mean_ratio(group, "predjit", "gcc"),
         mean_ratio(group, "kernel", "predjit"), mean_ratio(group, "interp", "predjit"),
         saved_share(group),
         mean_ratio(group, "predjit_branches", "kernel_branches"),
         mean_ratio(group, "predjit_size", "kernel_size"), *[nop_share(group)] * delay_slots)
        for (name, door), group in groups.items()], labels=2)
