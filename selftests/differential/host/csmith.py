#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Fills a folder with csmith's programs as BPF objects, and expected.tsv with their results.

Usage: csmith.py FOLDER FIRST-SEED COUNT

The tester has room for few globals, so these become fields of a structure in the buffer, and
each function gets a pointer to that. The result is a hash of them all, as the host's gcc finds it.
"""
import re
import subprocess
import sys
from pathlib import Path
from typing import Optional, TextIO

LENGTH = 2048
LEVELS = ["-O0", "-O1", "-O2"]
CLANGS = ["clang-19", "clang-22"]
BPF_ARGUMENTS = 5

# BPF passes no structure by value, and unions would make the result depend on the byte order.
CSMITH = """csmith --concise --no-argc --no-unions --no-arg-structs --no-return-structs
    --max-array-dim 2 --max-array-len-per-dim 3 --max-struct-fields 4""".split()
# Each level gets the first of a seed's programs whose frames fit in 512 bytes.
SIZES = {
    "large": "--max-funcs 4 --max-block-depth 3 --max-block-size 3 --max-expr-complexity 6",
    "medium": "--max-funcs 4 --max-block-depth 2 --max-block-size 2 --max-expr-complexity 4",
    "small": "--max-funcs 5 --max-block-depth 1 --max-block-size 3 --max-expr-complexity 3",
}
FLAGS = ["-w", "-ffreestanding", "-fno-strict-aliasing", "-I/usr/include/csmith"]
# What clang says of C that BPF cannot express, and when clang 22 loses an array's initial value.
BPF_LIMITS = "stack limit|built-in function 'mem(cpy|set)'|Undefined temporary symbol"

PRELUDE = """\
#include <stdint.h>
#define INT_MAX __INT_MAX__
#define CHAR_BIT __CHAR_BIT__
#define STATIC static
#define FUNC_NAME(name) (safe_##name)
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define UNSAFE_FLOAT
#include "safe_math.h"
#define transparent_crc(value, ...) (hash = (hash ^ hash >> 29) * 0x100000001b3 + (value))
"""

HOST_MAIN = f"""\
#ifndef __bpf__
int printf(const char *format, ...);
int main(void)
{{
    static uint64_t buffer[{LENGTH} / 8];
    printf("%llu", (unsigned long long)entry((void *)buffer, sizeof(buffer)));
    return 0;
}}
#endif
"""


def without_signed_division() -> str:
    """Before -mcpu=v4 BPF has none, and csmith's signed products test for overflow with one."""
    return "".join(
        f"#define safe_{op}_func_int{bits}_t_s_s (int{bits}_t)safe_{op}_func_uint{bits}_t_u_u\n"
        for op in ("mul", "div", "mod") for bits in (8, 16, 32, 64))


def pass_globals(code: str) -> str:
    code = re.sub(r"\bg_(\d+)", r"globals->g_\1", code)
    code = re.sub(r"\b(func_\d+)\((void)?\)", r"\1(globals)", code)
    code = re.sub(r"\b(func_\d+)\((?!globals\))", r"\1(globals, ", code)

    def declare(header: re.Match[str]) -> str:
        too_many = header[2].count(",") >= BPF_ARGUMENTS
        inline = "inline __attribute__((always_inline)) " if too_many else ""
        return f"static {inline}{header[1]}(struct globals *globals{header[2]}"

    return re.sub(r"^static (.*func_\d+)\(globals(.*)", declare, code, flags=re.M)


def adapt(source: str, cpu: int) -> str:
    definition = re.compile(r"^static (.*?\b(g_\d+)[^=]*) = (.*);.*\n", re.M)
    found = definition.findall(source)
    source = definition.sub("", source).replace('#include "csmith.h"', "")
    types, functions = source.split("\nstatic long __undefined;")[-1].split("\nstatic ", 1)
    functions, main = f"static {functions}".split("int main (void)")
    main = re.sub(r".*(platform_main|crc32_gentab|printf|return 0).*\n", "", main)

    text = PRELUDE + (without_signed_division() if cpu < 4 else "") + types
    text += "\nstruct globals {\n" + "".join(f"{field};\n" for field, _, _ in found) + "};\n"
    text += f'_Static_assert(sizeof(struct globals) <= {LENGTH}, "the buffer is too short");\n'
    for field, name, value in found:
        text += (f"static __attribute__((noinline)) void set_{name}(struct globals *globals)\n"
                 f"{{ {field.replace(name, 'value')} = {pass_globals(value)};\n"
                 f"__builtin_memcpy((void *)&globals->{name}, (void *)&value, sizeof(value)); }}\n")
    text += pass_globals(functions)
    text += "uint64_t entry(struct globals *globals, uint64_t length)\n{\nuint64_t hash = 0;\n"
    text += "if (length < sizeof(*globals)) return 0;\n"
    text += "".join(f"set_{name}(globals);\n" for _, name, _ in found)
    return text + pass_globals(main) + "return hash;\n}\n" + HOST_MAIN


def right_value(source: Path) -> Optional[str]:
    """None if the program does not end, which csmith allows."""
    program = source.with_suffix(".host")
    subprocess.run(["gcc", *FLAGS, source, "-o", program], check=True)
    try:
        return subprocess.run([program], check=True, capture_output=True, text=True,
                              timeout=2).stdout
    except subprocess.TimeoutExpired:
        return None
    finally:
        program.unlink()


def compile_for_bpf(source: Path, seed: int, cpu: int, level: str) -> bool:
    order = ["el", "eb"][seed // 4 % 2]
    clang = CLANGS[seed // 3 % len(CLANGS)]
    output = source.with_suffix(f".{clang}.{order}.v{cpu}{level}.o")
    done = subprocess.run([clang, *FLAGS, "-target", f"bpf{order}", f"-mcpu=v{cpu}", level, "-c",
                           source, "-o", output], capture_output=True, text=True)
    if done.returncode and not re.search(BPF_LIMITS, done.stderr):
        sys.exit(f"{source}: {clang} {level} failed:\n{done.stderr}")
    return not done.returncode


def build(folder: Path, seed: int, table: TextIO) -> list[str]:
    """Returns the levels that got an object."""
    cpu = 1 + seed % 4
    built: list[str] = []
    for size, options in SIZES.items():
        source = folder / f"csmith{seed}{size}.c"
        # It leaves a file of its own in the current folder.
        generated = subprocess.run([*CSMITH, *options.split(), "--seed", str(seed)], cwd=folder,
                                   check=True, capture_output=True, text=True).stdout
        source.write_text(adapt(generated, cpu))
        value = right_value(source)
        if value is None:
            continue
        table.write(f"{source.stem}\traw\t00\t{LENGTH}\t{value}\n")
        built += [level for level in LEVELS
                  if level not in built and compile_for_bpf(source, seed, cpu, level)]
        if len(built) == len(LEVELS):
            break
    return built


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder, first, count = Path(sys.argv[1]).resolve(), int(sys.argv[2]), int(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "expected.tsv", "w") as table:
        built = [level for seed in range(first, first + count)
                 for level in build(folder, seed, table)]
    shares = ", ".join(f"{built.count(level)} at {level}" for level in LEVELS)
    print(f"# csmith: of {count} seeds, clang compiles {shares}")


if __name__ == "__main__":
    main()
