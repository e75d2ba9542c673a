# SPDX-License-Identifier: GPL-2.0
"""Where a program's instructions go: by function, and by instruction of the boosted code."""

import os
import re
import zlib
from bisect import bisect
from collections import Counter
from typing import Iterator

from board import Board, Job, run
from engines import Contest
from table import Row
from workloads import BenchError

OWN_CODE = "(the program's code)"
INSN_SIZE = 4


class Profiler:
    """Its job asks the board where the functions are, in the boot that is profiled."""

    def __init__(self, board: Board) -> None:
        self.board = board
        # Sending the kernel's symbols through the console is slow, so it is done once, and the
        # board boots with nokaslr.
        self.cache = board.work / f"kallsyms{zlib.crc32(os.environ['KDIR'].encode()):x}"
        command = 'echo "note text $(cat /sys/module/predjit/sections/.text)"'
        if not self.cache.exists():
            command += r"; sed -n 's/^\([0-9a-f]*\) [tTW] \([^[]*\)$/text \1 \2/p' /proc/kallsyms"
        self.job = Job(command)
        self.symbols: list[tuple[int, str]] = []

    def read_symbols(self) -> None:
        """Whatever lies outside the kernel's text and predjit's functions is generated code."""
        if "text" not in self.job.notes:
            raise BenchError(f"the board gave no symbols: {self.job.reason}")
        if self.job.text:
            self.cache.write_text("\n".join(self.job.text))
        starts = {int(address, 16): name
                  for address, name in map(str.split, self.cache.read_text().splitlines())}
        # The kernel's last function is one of those that it frees after booting.
        starts |= {0: OWN_CODE, max(starts): OWN_CODE}

        table = run(os.environ["CROSS_COMPILE"] + "objdump", "-t",
                    self.board.output / "module/predjit.ko")
        for offset, size, name in re.findall(r"^(\w+) .* F \.text\t(\w+) .*?(\S+)$", table, re.M):
            start = self.job.notes["text"] + int(offset, 16)
            starts[start] = name
            starts.setdefault(start + int(size, 16), OWN_CODE)
        self.symbols = sorted(starts.items())

    def by_function(self, job: Job) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for address, count in executions(job).items():
            place = bisect(self.symbols, address, key=lambda symbol: symbol[0])
            totals[self.symbols[place - 1][1]] += count
        return {name: total / len(job.traces) for name, total in totals.items()}

    def rows(self, contest: Contest) -> Iterator[Row]:
        before, after = self.by_function(contest.before), self.by_function(contest.jobs["boost"])
        names = sorted(before | after, key=lambda name: (-after.get(name, 0), -before.get(name, 0)))
        for name in names:
            yield {"workload": contest.workload.name, "function": name,
                   "before": f"{before.get(name, 0):.1f}", "after": f"{after.get(name, 0):.1f}"}


def executions(job: Job) -> Counter[int]:
    """How often each instruction ran, over all packets."""
    return Counter(address + INSN_SIZE * number for trace in job.traces
                   for address, length in trace for number in range(length))


def listing(job: Job) -> str:
    """The boosted code, with each instruction's mean executions per packet."""
    counts = executions(job)
    # The note has the low half of the code's address. A run starts in the stub just before that.
    start = job.traces[0][0][0] >> 32 << 32 | job.notes["start"]
    lines = []
    for line in job.text:
        offset = re.match(r" *([0-9a-f]+):", line)
        count = counts[start + int(offset[1], 16)] / len(job.traces) if offset else 0
        lines.append(f"{count:6.2f} {line}\n" if count else f"{'':6} {line}\n")
    return "".join(lines)
