#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Checks the back ends' encoders against binutils, and prints TAP.

Each distinct word of some random programs is disassembled, and its text is assembled again
for the target's CPU level. The assembler must give the same word back, without a remark. So
every word is an instruction which that CPU has, with no reserved bit set. Whether it is the
right instruction is for the differential tests to say.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Family:
    tools: str
    disassembler: str
    assembler: str
    heading: str


MIPS_HEADING = ".set noreorder\n.set nomacro\n.set noat\n"
MIPS_NAMES = "-M no-aliases,gpr-names=numeric"
ARM = Family("arm-linux-gnueabi", "-m arm", "-EB", ".syntax unified\n")
MIPS32 = Family("mips-linux-gnu", f"-m mips:isa32r2 {MIPS_NAMES}",
                "-32 -mno-fix-loongson3-llsc", MIPS_HEADING)
MIPS64 = Family("mips-linux-gnu", f"-m mips:isa64r2 {MIPS_NAMES}",
                "-64 -mno-fix-loongson3-llsc", MIPS_HEADING)
PPC32 = Family("powerpc-linux-gnu", "-m powerpc -M power9,raw", "-mregnames", "")
PPC64 = Family("powerpc-linux-gnu", "-m powerpc -M power9,raw", "-mregnames -a64", "")

# By target: the assembler's name for its level, and for one that its code must be too new for.
LEVELS = {
    "arm": (ARM, "-march=armv7ve", "-march=armv7-a"),
    "armv7": (ARM, "-march=armv7-a", "-march=armv6"),
    "armv6": (ARM, "-march=armv6", "-march=armv5te"),
    "armv5": (ARM, "-march=armv5te", None),
    "mips": (MIPS32, "-march=mips32r2", "-march=mips32"),
    "mipsel": (MIPS32, "-march=mips32r2", "-march=mips32"),
    "mips32r1": (MIPS32, "-march=mips32", "-march=mips2"),
    "mips64": (MIPS64, "-march=mips64r2", "-march=mips64"),
    "mips64el": (MIPS64, "-march=mips64r2", "-march=mips64"),
    "mips64r1": (MIPS64, "-march=mips64", "-march=mips3"),
    "ppc32": (PPC32, "-me500", "-m603"),
    "ppc32-classic": (PPC32, "-m603", None),
    "ppc64le": (PPC64, "-mpower8", "-mpower4"),
    "ppc64le-base": (PPC64, "-mpower4", "-m603"),
}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def as_source(address: str, text: str) -> str:
    """The disassembler shows where a branch leads, and the assembler wants to know how far."""
    branch = re.fullmatch(r"(b(?!ic|f[ic])\S*\s+(?:.*,)?)(0x\w+)", text)
    if not branch:
        # It also shows the optional operand that mfcr lacks.
        return text.removesuffix(",-1") if text.startswith("mfcr") else text
    distance = (int(branch[2], 16) - int(address, 16) + 2**31) % 2**32 - 2**31
    return f"{branch[1]}.{distance:+}"


def disassemble(family: Family, words: list[int], scratch: Path) -> list[str]:
    scratch.write_bytes(b"".join(word.to_bytes(4, "big") for word in words))
    listing = output(f"{family.tools}-objdump", "-Dz", "-b", "binary", "-EB",
                     "--no-show-raw-insn", *family.disassembler.split(), scratch)
    lines = re.findall(r"^ *(\w+):\t(.*)", listing, re.M)
    return [as_source(address, text.partition("@")[0].strip()) for address, text in lines]


def faults(family: Family, level: str, words: list[int], texts: list[str],
           scratch: Path) -> list[str]:
    unknown = [f"{word:08x} is no instruction" for word, text in zip(words, texts, strict=True)
               if not text[:1].isalpha()]
    command = [f"{family.tools}-as", *family.assembler.split(), level, "-o", str(scratch)]
    assembled = subprocess.run(command, input=family.heading + "\n".join(texts) + "\n", text=True,
                               stderr=subprocess.PIPE, check=False)
    if unknown or assembled.stderr or assembled.returncode:
        return unknown + (assembled.stderr.splitlines() or ["the assembler failed"])
    output(f"{family.tools}-objcopy", "-O", "binary", "-j", ".text", scratch)
    code = scratch.read_bytes()
    again = (int.from_bytes(code[4 * i:4 * i + 4], "big") for i in range(len(words)))
    return [f"{word:08x} reads as '{text}', which is {new:08x}"
            for word, text, new in zip(words, texts, again) if new != word]


def check(build: Path, target: str, programs: int) -> bool:
    family, level, older = LEVELS[target]
    scratch = build / "encodings.bin"
    emitted = output(build / "words", target, str(programs)).split()
    words = sorted(int(word, 16) for word in set(emitted))
    texts = disassemble(family, words, scratch)
    found = faults(family, level, words, texts, scratch) if words else ["there is no code"]
    if older and not faults(family, older, words, texts, scratch):
        found.append(f"{older} takes it all too, so the level was not put to the test")
    for fault in found[:8]:
        print("#", fault)
    mnemonics = {text.split()[0] for text in texts if text}
    print("not ok" if found else "ok", f"- {target}: {len(emitted)} words, {len(words)} distinct,",
          f"of {len(mnemonics)} mnemonics, suit {level}", flush=True)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("effort", type=int)
    args = parser.parse_args()

    rows = output(args.build / "tools/predjit", "targets").splitlines()[1:]
    results = [check(args.build, row.split()[0], 100 * args.effort) for row in rows]
    print(f"1..{len(results)}")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
