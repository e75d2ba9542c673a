# SPDX-License-Identifier: GPL-2.0
"""Builds the files that a board needs, and runs measurements there."""

import os
import re
import shutil
import subprocess
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Sequence

from workloads import SAMPLES, BenchError, Kind, Workload

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
# What the headers of Linux and the C library ask the compiler, and clang does not say for eBPF.
CPU_MACROS = re.compile(r"^#define (__MIPSE[BL]__|_MIPS_S\w+|_ABI\w+|__ARM_PCS_VFP|__powerpc64__|"
                        r"_CALL_ELF) (\w+)$", re.M)
LAST_MESSAGES = 8  # of libbpf, where the verifier gives its reason
LIBGCC_DIVISION = re.compile(r" U __(u?(div|mod|divmod)di[34]|aeabi_u?ldivmod)$", re.M)


class Counts(NamedTuple):
    """In the order that counter.c writes them."""

    insns: float
    branches: float
    loads: float
    stores: float
    nops: float


Trace = list[tuple[int, int]]  # the address and the length of each block that ran


@dataclass(eq=False)
class Job:
    """One run of the runner, and then what came of it."""

    command: str
    jit: bool = True  # net.core.bpf_jit_enable
    calls: bool = True  # its spans hold a call of a function, not a system call
    status: str = "ok"
    reason: str = ""
    notes: dict[str, int] = field(default_factory=dict)
    text: list[str] = field(default_factory=list)
    # By packet
    counts: list[Counts] = field(default_factory=list)
    results: list[set[int]] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)

    @property
    def mean(self) -> Counts:
        return Counts(*(sum(column) / len(column) for column in zip(*self.counts)))

    @property
    def verdicts(self) -> tuple[int, ...]:
        return tuple(min(results) for results in self.results)

    def fail(self, status: str, reason: str) -> None:
        if self.status == "ok":
            self.status, self.reason = status, reason

    def check(self, expected: Sequence[int]) -> None:
        if len(expected) != len(self.results):
            self.fail("wrong", f"{len(self.results)} packets, but {len(expected)} results expected")
        for packet, (right, results) in enumerate(zip(expected, self.results), 1):
            if results != {right}:
                self.fail("wrong", f"packet {packet} gave {min(results - {right})}, not {right}")


def run(*command: str | Path, stdin: bytes = b"", **variables: str) -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | variables)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise BenchError(f"{command[0]} failed:\n{output.rstrip()}")
    return done.stdout.decode(errors="replace")


def update(path: Path, content: bytes) -> None:
    """Leaves an unchanged file alone, so that Kbuild does not build from it again."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def read_numbers(path: Path) -> list[list[int]]:
    return [[int(word) for word in line.split()] for line in path.read_text().splitlines()]


@cache
def debian_flags() -> list[str]:
    """For the workloads that include Debian's sources."""
    return [f"-idirafter{folder}" for folder in run(HERE / "debian-sources").splitlines()]


class Board:
    """The board that the harness's "with" command has put in the environment."""

    def __init__(self, output: Path, tracing: bool = False) -> None:
        self.name, self.family = os.environ["BOARD"], os.environ["ARCH"]
        macros = run(os.environ["CC"], "-dM", "-E", "-")
        self.big_endian, self.wide = "__BYTE_ORDER__ __ORDER_BIG" in macros, "__LP64__" in macros
        self.two_versions = self.family == "mips" or "__ARM_ARCH 5" in macros
        self.cpu_macros = [f"-D{name}={value}" for name, value in CPU_MACROS.findall(macros)]
        self.tracing = tracing
        self.traces: dict[int, Trace] = defaultdict(list)  # by span, in the last boot
        self.output = output
        self.work = output / "bench"
        self.data = self.work / "data"
        self.files: dict[object, str] = {}
        self.natives: dict[Workload, tuple[int, int]] = {}  # number, and size of the code
        shutil.rmtree(self.data, ignore_errors=True)
        self.data.mkdir(parents=True)
        run("make", f"-j{os.cpu_count()}", "-C", HERE, f"O={self.work}", MAKEFLAGS="")
        shutil.copy(self.work / "runner", self.data)

    def add_file(self, content: bytes) -> str:
        """Returns the file's name on the board. Users' own names stay out of its shell."""
        if content not in self.files:
            self.files[content] = f"file{len(self.files)}"
            (self.data / self.files[content]).write_bytes(content)
        return self.files[content]

    def add_packets(self, workload: Workload) -> str:
        return self.add_file(workload.packets.read_bytes())

    def add_object(self, source: Path, *flags: str) -> str:
        key = source, flags
        if key not in self.files:
            self.files[key] = f"file{len(self.files)}"
            run(os.environ["CLANG"], "-target", "bpfeb" if self.big_endian else "bpfel", "-O2",
                f"-I{SAMPLES}", *flags, "-c", source, "-o", self.data / self.files[key])
        return self.files[key]

    def add_libbpf_object(self, source: Path, *flags: str) -> str:
        triplet = os.environ["CROSS_COMPILE"].removesuffix("-")
        return self.add_object(source, "-g", *flags, *self.cpu_macros, f"-I{SAMPLES}/maps",
                               f"-I/usr/{triplet}/include", f"-I{os.environ['SYSROOT']}/include")

    def add_filter(self, expression: str, packets: bytes, optimised: bool = False) -> str:
        """The predjit command leaves libpcap's optimiser off. tcpdump turns it on."""
        return self.add_file(run("tcpdump", "-r", "-", "-ddd", *["-O"] * (not optimised), "--",
                                 expression, stdin=packets).encode())

    def add_program(self, workload: Workload, door: str, level: str,
                    for_kernel: bool = False) -> str:
        """For boost, this is also the program that the kernel's own engines run."""
        if door == "classic":
            return self.add_filter(workload.expression, workload.packets.read_bytes(), for_kernel)
        if workload.kind is Kind.MAPS:
            return self.add_libbpf_object(workload.source, f"-mcpu={level}",
                                          *debian_flags() if workload.is_debians else ())
        if door in ("raw", "unaligned"):
            return self.add_object(workload.source, "-g", f"-mcpu={level}", "-DAS_RAW")
        # libbpf knows a program by its section.
        return self.add_object(workload.source, f"-mcpu={level}", "-DAS_XDP",
                               '-Dentry=__attribute__((section("xdp"))) entry')

    def kbuild(self, objects: dict[Workload, Path], *goals: str) -> None:
        folder = self.work / "probe"
        names = [path.stem for path in objects.values()]
        header = "".join(f"u32 {name}(u8 *const *bounds);\n" for name in names)
        header += f"static const void *const natives[] = {{ {', '.join(names)} }};\n"
        update(folder / "natives.h", header.encode())
        # Kbuild would not notice that predjit's symbols have new versions.
        (folder / "Module.symvers").unlink(missing_ok=True)
        run("make", f"-j{os.cpu_count()}", "-C", os.environ["KDIR"], f"M={folder}",
            f"PJ_ROOT={PROJECT}", "KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=",
            f"KBUILD_EXTRA_SYMBOLS={self.output}/module/Module.symvers",
            "NATIVES=" + " ".join(path.name for path in objects.values()), *goals, MAKEFLAGS="")

    def build_probe(self, workloads: Sequence[Workload]) -> None:
        """Builds the probe module, with gcc's code for @workloads inside it."""
        folder, tools = self.work / "probe", os.environ["CROSS_COMPILE"]
        for path in (HERE / "probe").iterdir():
            update(folder / path.name, path.read_bytes())
        objects = {}
        for number, workload in enumerate(w for w in workloads if w.kind is Kind.PLAIN):
            # Kbuild cannot follow every path, so it gets copies with plain names.
            copies = folder / f"sources{zlib.crc32(bytes(workload.source.resolve())):x}"
            headers = {path.name: path.read_bytes() for path in workload.source.parent.glob("*.h")}
            for name, content in (headers | {"body.c": workload.source.read_bytes()}).items():
                update(copies / name, content)
            update(folder / f"native{number}.c",
                   f'#define NAME native{number}\n#include "{copies.name}/body.c"\n'.encode())
            objects[workload] = folder / f"native{number}.o"
        try:
            self.kbuild(objects, "modules")
        except BenchError:
            # The kernel has no libgcc, so some C that suits eBPF cannot be part of a module.
            objects = {workload: path for workload, path in objects.items() if not
                       (path.exists() and LIBGCC_DIVISION.search(run(f"{tools}nm", path)))}
            self.kbuild(objects, "modules")
        shutil.copy(folder / "probe.ko", self.data)
        for number, (workload, path) in enumerate(objects.items()):
            sizes = re.findall(r"^\.text\S* +(\d+)", run(f"{tools}size", "-A", path), re.M)
            self.natives[workload] = number, sum(map(int, sizes))

    def module_size(self) -> int:
        stripped = self.work / "stripped.ko"
        run(os.environ["CROSS_COMPILE"] + "strip", "--strip-unneeded", "-o", stripped,
            self.output / "module/predjit.ko")
        return stripped.stat().st_size

    def measure(self, jobs: Sequence[Job], tools: bool = False) -> None:
        """Runs the jobs in one boot. Only if one of them kills the board is there another."""
        while jobs:
            output, spans = self.boot(jobs, tools)
            for job, text in zip(jobs, output):
                self.read_output(job, text, spans)
            jobs = jobs[len(output):]

    def boot(self, jobs: Sequence[Job], tools: bool) -> tuple[list[str], dict[int, Counts]]:
        script, spans = self.work / "script", self.work / "spans"
        trace = self.work / "trace"
        script.write_text("insmod probe.ko || exit\n" + "".join(
            f"echo job; echo {job.jit:d} >/proc/sys/net/core/bpf_jit_enable\n"
            f'{{ {job.command}; }} 2>&1; echo "exit $?"\n' for job in jobs))
        plugin = (f"file={self.work}/counter.so", f"family={self.family}", f"output={spans}",
                  f"order={'big' if self.big_endian else 'little'}",
                  *[f"trace={trace}"] * self.tracing)
        done = subprocess.run(
            [PROJECT / "selftests/boards/boot", self.name, "--root", self.output / "root",
             "--data", self.data, "--smp", "1", "--allow-oops", "--append", "nokaslr",
             # Whenever ARM frees code, it flushes the TLB page by page across all of memory.
             *["--memory", "256"] * (self.family == "arm"),
             "--log", self.work / "kernel.log", *["--tools"] * tools, script,
             "--", "-plugin", ",".join(part.replace(",", ",,") for part in plugin)],
            capture_output=True, text=True, errors="replace")
        output = re.split("^job\n", done.stdout, flags=re.M)[1:]
        if not output:
            raise BenchError(f"the board ran nothing:\n{done.stdout}{done.stderr}")
        self.traces.clear()
        for span, address, length in read_numbers(trace) if self.tracing else ():
            self.traces[span].append((address, length))
        return output, {row[0]: Counts(*row[1:]) for row in read_numbers(spans)}

    def read_output(self, job: Job, output: str, spans: dict[int, Counts]) -> None:
        messages: list[str] = []
        status = None
        for line in output.splitlines():
            match line.split():
                case ["sample", first, digest, *results]:
                    pairs = range(int(first), int(first) + 2 * len(results), 2)
                    empty = min(pairs, key=lambda n: spans[n])
                    full = min(pairs, key=lambda n: spans[n + 1]) + 1
                    job.counts.append(self.cost(job, spans[empty], spans[full]))
                    # What the empty span also ran belongs to the probe.
                    job.traces.append([block for block in self.traces[full]
                                       if block not in self.traces[empty]])
                    job.results.append({int(result) for result in results})
                    job.digests.append(int(digest))
                case ["note", name, number]:
                    job.notes[name] = int(number, 0)
                case ["text", *_]:
                    job.text.append(line.removeprefix("text "))
                case ["status", word, *reason]:
                    job.fail(word, "; ".join([" ".join(reason), *messages[-LAST_MESSAGES:]]))
                case ["exit", number]:
                    status = int(number)
                case _:
                    messages.append(line)
        if status is None or status > 128:
            job.fail("oops", f"see {self.work}/kernel.log")
        elif status or not job.counts:
            job.fail("failed", "; ".join(messages) or "no packets")

    def cost(self, job: Job, empty: Counts, full: Counts) -> Counts:
        """From entry to return, so the return that the empty function executed is added back."""
        slot = self.family == "mips"
        bare_return = Counts(1 + slot, 1, 0, 0, slot) if job.calls else Counts(0, 0, 0, 0, 0)
        return Counts(*(a - b + c for a, b, c in zip(full, empty, bare_return)))
