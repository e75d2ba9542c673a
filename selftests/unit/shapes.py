#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Checks what code each case compiles to, runs it at the edges, and prints TAP.

A case is a paragraph of a file. Its indented lines are eBPF assembly, and the others say:

    case NAME
    on TARGET...       as "predjit targets" names them; "any" is one of each family and width
    for @A @B: 1 2; 3 4    repeat the case with each row of values
    off PASS,...       compile without these passes
    has PATTERN        some instruction starts so; "\\n" goes on to the next one
    lacks PATTERN
    count N PATTERN
    repeats N PATTERN  the same, within loops only
    branches N         conditional ones, returns included; likewise compares, loops, guards, meters
    by PASS            without this pass, one of the claims above must fail

Registers 6 to 9 hold unknown numbers, of 32 bits unless the case names them as r6 to r9.
r1 is a buffer of r2 >= 200 bytes, r0 is 0, the label "out" returns, and "mark N" is a store
that shows that a path was taken. The test of r2 is left out of the counts.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ANY = "arm mips mips64el ppc32 ppc64le"
MACROS = ".macro mark n\n*(u8 *)(r1 + 64 + \\n) = \\n\n.endm\n"

ARM_CONDITION = "(eq|ne|hs|lo|mi|pl|hi|ls|ge|lt|gt|le)"
PATTERNS = {
    "arm": {
        "branches": rf"bx?{ARM_CONDITION}|(pop|ldm){ARM_CONDITION} .*pc",
        "compares": rf"(cmp|cmn|tst|teq){ARM_CONDITION}?",
    },
    "mips": {
        "branches": r"b(eq|ne|lt|le|gt|ge)z?",
        "compares": r"slti?u?",
    },
    "ppc": {
        "branches": r"b(eq|ne|lt|le|gt|ge|t|f|dnz)(lr)?",
        "compares": r"cmpl?[wd]i?",
    },
}


@dataclass
class Case:
    name: str = ""
    function: str = ""
    targets: list[str] = field(default_factory=list)
    off: list[str] = field(default_factory=list)
    by: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    claims: list[str] = field(default_factory=list)

    def assembly(self) -> str:
        body = "\n".join(self.body).replace(";", "\n")
        loads = "".join(f"r{6 + i} = *(u64 *)(r1 + {2 + 8 * i})\n" if f"r{6 + i}" in body else
                        f"w{6 + i} = *(u32 *)(r1 + {34 + 4 * i})\n" for i in range(4))
        text = f"if r2 < 200 goto short\n{loads}r0 = 0\n{body}\nout: exit\nshort: r0 = 77\nexit\n"
        labels = "|".join(re.findall(r"(\w+):", text))
        text = re.sub(rf"\b({labels})\b", rf".L{self.function}_\1", text)
        return (f".globl {self.function}\n.type {self.function}, @function\n{self.function}:\n"
                f"{text}.size {self.function}, . - {self.function}\n")


def repetitions(paragraph: str) -> Iterator[str]:
    loop = re.search(r"^for (.*?): (.*)\n", paragraph, re.M)
    if not loop:
        yield paragraph
        return
    for row in loop[2].split(";"):
        text = paragraph.replace(loop[0], "", 1)
        for name, value in zip(loop[1].split(), row.split(), strict=True):
            text = text.replace(name, value)
        yield from repetitions(text)


def parse(text: str) -> Case:
    case = Case()
    for line in text.splitlines():
        keyword, _, rest = line.partition(" ")
        if line.startswith("\t"):
            case.body.append(line)
        elif keyword == "case":
            case.name = rest
        elif keyword == "on":
            case.targets = rest.replace("any", ANY).split()
        elif keyword in ("off", "by"):
            getattr(case, keyword).extend(rest.split(","))
        else:
            case.claims.append(line)
    if not (case.name and case.targets and case.body and case.claims):
        sys.exit(f"a case needs a name, targets, code and a claim:\n{text}")
    return case


def read_cases(paths: list[Path]) -> Iterator[Case]:
    for path in paths:
        text = re.sub(r"^#.*\n", "", path.read_text(), flags=re.M)
        for paragraph in filter(str.strip, text.split("\n\n")):
            yield from map(parse, repetitions(paragraph.strip("\n")))


def count(pattern: str, code: list[str]) -> int:
    return len(re.findall(rf"^(?:{pattern})(?![\w.])", "\n".join(code), re.M))


class Listing:
    """What "predjit dump" shows, with numbers in decimal and registers without "$"."""

    def __init__(self, dump: str, target: str) -> None:
        self.patterns = PATTERNS[next((f for f in PATTERNS if target.startswith(f)), "ppc")]
        self.dump = dump
        plain = re.sub(r"0x\w+", lambda number: str(int(number[0], 16)), dump).replace("$", "")
        self.code: list[str] = re.findall(r"^ *\w+:  ([^;\n]*[^; \n])", plain, re.M)
        self.loops = list(self.find_loops())

    def find_loops(self) -> Iterator[list[str]]:
        """A jump back past a return is one to a shared exit."""
        for end, text in enumerate(self.code):
            jump = re.fullmatch(r"b(?!ic|f[ic])\S* (?:.*[ #]|#)?(\d+)", text)
            body = self.code[int(jump[1]) // 4:end + 1] if jump else []
            if body and not count(r"bx lr|(pop|ldm) .*pc|jr ra|blr", body):
                yield body

    def measure(self, what: str) -> int:
        if what in ("guards", "meters"):
            return int(re.findall(rf"(\d+) {what[:5]}", self.dump)[0])
        if what == "loops":
            return len(self.loops)
        return count(self.patterns[what], self.code) - 1

    def bears_out(self, claim: str) -> bool:
        keyword, _, rest = claim.partition(" ")
        if keyword in ("has", "lacks"):
            return (keyword == "has") == bool(count(rest, self.code))
        number, _, pattern = rest.partition(" ")
        if keyword in ("count", "repeats"):
            return int(number) == count(pattern, self.code if keyword == "count" else
                                        sum(self.loops, []))
        return int(number) == self.measure(keyword)


class Suite:
    def __init__(self, build: Path, assembler: str, cases: list[Case]) -> None:
        self.build = build
        self.command = build / "tools/predjit"
        rows = subprocess.check_output([self.command, "targets"], text=True).splitlines()[1:]
        self.objects = {row.split()[0]: build / f"cases-{row.split()[1]}.o" for row in rows}
        source = MACROS + "".join(case.assembly() for case in cases)
        for order in ("bpfel", "bpfeb"):
            subprocess.run([assembler, "-triple", order, "-mcpu=v4", "-filetype=obj", "-o",
                            build / f"cases-{order}.o"], input=source, text=True, check=True)

    def listing(self, case: Case, target: str, off: list[str]) -> Listing:
        options = ["--disable", ",".join(off)] if off else []
        return Listing(subprocess.run(
            [self.command, "dump", "--target", target, "--bytecode", self.objects[target],
             "--function", case.function, *options],
            stdout=subprocess.PIPE, text=True, check=True).stdout, target)

    def check_shape(self, case: Case, target: str) -> bool:
        listing = self.listing(case, target, case.off)
        faults = [f"not so: {claim}" for claim in case.claims if not listing.bears_out(claim)]
        for name in case.by:
            if all(map(self.listing(case, target, case.off + [name]).bears_out, case.claims)):
                faults.append(f"all holds without {name} too")
        if faults:
            print("#", "\n# ".join(faults), f"\n# {case.function}:", "; ".join(listing.code))
        print("not ok" if faults else "ok", f"- {target}: {case.name}", flush=True)
        return not faults

    def check_edges(self, cases: list[Case], target: str) -> bool:
        functions = [case.function for case in cases if target in case.targets]
        return not subprocess.call([self.build / "edges", self.build, self.objects[target], target,
                                    *functions])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--assembler", default="llvm-mc-19")
    parser.add_argument("--only", default="", help="the cases whose name contains this")
    parser.add_argument("build", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    cases = list(read_cases(args.files))
    for number, case in enumerate(cases):
        case.function = f"case{number}"
    cases = [case for case in cases if args.only in case.name]
    suite = Suite(args.build, args.assembler, cases)
    results = [suite.check_shape(case, target) for case in cases for target in case.targets]
    results += [suite.check_edges(cases, target)
                for target in sorted({target for case in cases for target in case.targets})]
    print(f"1..{len(results)}")
    return not (results and all(results))


if __name__ == "__main__":
    sys.exit(main())
