# SPDX-License-Identifier: GPL-2.0
"""predjit against itself: with a pass switched off, or on bytecode of another -mcpu level."""

import json
from pathlib import Path
from typing import Sequence

from board import PROJECT, Board, Job, run
from engines import figures, predjit_job
from table import Row, mean_ratio
from workloads import BenchError, Kind, Workload

COLUMNS = ("insns", "branches", "size")


def host_command(build: Path) -> Path:
    """Builds the predjit command for this machine, whichever board the environment names."""
    run("make", "-C", PROJECT / "tools", f"O={build}/bench-tools", "CC=gcc", "CFLAGS=-O0",
        "CPPFLAGS=", "LDFLAGS=", MAKEFLAGS="")
    return build / "bench-tools/predjit"


def optional_passes(board: Board) -> dict[str, int]:
    """Each one's bits in disabled_passes. A pass that runs twice has two."""
    passes = json.loads(run(host_command(board.output), "passes", "--json"))
    masks: dict[str, int] = {}
    for number, entry in enumerate(passes):
        if entry["optional"]:
            masks[entry["pass"]] = masks.get(entry["pass"], 0) | 1 << number
    return masks | {"all": sum(masks.values())}


def pass_mask(board: Board, names: str) -> int:
    masks, mask = optional_passes(board) if names else {}, 0
    for name in filter(None, names.lower().split(",")):
        if name not in masks:
            raise BenchError(f"no optional pass {name!r}; there are: {' '.join(masks)}")
        mask |= masks[name]
    return mask


class Variants:
    """Runs the raw and classic doors under each setting, a -mcpu level and a mask of passes."""

    def __init__(self, board: Board, workloads: Sequence[Workload], usual: tuple[str, int],
                 settings: dict[str, tuple[str, int]]) -> None:
        self.workloads = [workload for workload in workloads if workload.kind is not Kind.MAPS]
        self.names = list(settings)
        self.jobs: dict[tuple[str, Workload], Job] = {
            (name, workload): predjit_job(board, workload, workload.doors[0], *setting)
            for name, setting in ({"usual": usual} | settings).items()
            for workload in self.workloads}

    def check(self) -> None:
        for (_, workload), job in self.jobs.items():
            job.check(workload.expected or self.jobs["usual", workload].verdicts)

    def ratio(self, name: str, door: str, column: str) -> str:
        return mean_ratio(({"changed": figures(self.jobs[name, workload])[column],
                            "usual": figures(self.jobs["usual", workload])[column]}
                           for workload in self.workloads if door in workload.doors),
                          "changed", "usual")

    def rows(self) -> list[Row]:
        doors = dict.fromkeys(workload.doors[0] for workload in self.workloads)
        return [{"setting": name} | {f"{door}_{column}": self.ratio(name, door, column)
                                     for door in doors for column in COLUMNS}
                for name in self.names]
