#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Prints a random C program for the raw door. Usage: random_c.py SEED

Its meaning is whatever clang's bytecode does in the reference interpreter, so it need not be free
of undefined behaviour. It only has to make clang write what clang writes for real programs.
"""
import random
import sys

TYPES = ["u8", "u16", "u32", "u32", "u64", "u64", "s8", "s16", "s32", "s64"]
VARIABLES = [f"v{number}" for number in range(5)]
EDGES = [0, 1, 2, 7, 8, 31, 32, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x7fffffff, 0x80000000,
         0xffffffff, 0x100000000, 0x9e3779b97f4a7c15]
PRELUDE = """\
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef signed char s8; typedef short s16; typedef int s32;
typedef long long s64;
static const u16 table[16] = { 3, 1, 4, 1, 5, 9, 2, 6, 535, 8979, 32384, 62643, 38, 3, 27, 950 };
"""


def constant() -> str:
    number = random.choice([random.choice(EDGES), random.randrange(100), random.getrandbits(32)])
    return f"{number:#x}"


def place() -> str:
    kind = random.choice(TYPES)
    return random.choice([
        f"*({kind} *)(data + {random.randrange(0, 33, 8)})",
        f"data[{random.choice(VARIABLES)} & 31]",
        f"data[{random.randrange(40)}]",
        f"local[{random.choice(VARIABLES)} & 7]",
        f"local[{random.randrange(8)}]",
    ])


def condition(depth: int) -> str:
    if depth > 0 and random.random() < 0.4:
        return f"({condition(depth - 1)} {random.choice(['&&', '||'])} {condition(depth - 1)})"
    operator = random.choice(["==", "!=", "<", "<=", ">", ">=", "&"])
    return f"({expression(depth - 1)} {operator} {random.choice([constant(), expression(0)])})"


def expression(depth: int) -> str:
    if depth <= 0:
        return random.choice(VARIABLES * 2 + [constant(), place()])
    left, right = expression(depth - 1), expression(random.randrange(depth))
    count = random.randrange(1, 32)
    return random.choice([
        *(f"({left} {operator} {right})" for operator in "+-*&|^"),
        f"((u64){left} {random.choice('/%')} {random.choice([right + ' + 1', str(count)])})",
        f"((u32){left} {random.choice('/%')} {count * 7})",
        f"({left} {random.choice(['<<', '>>'])} {random.choice([str(count), f'({right} & 31)'])})",
        f"((u32){left} << {count} | (u32){left} >> {32 - count})",
        f"({random.choice(TYPES)}){left}",
        f"({random.choice('~-!')}{left})",
        f"__builtin_bswap{random.choice([16, 32, 64])}({left})",
        f"__builtin_popcount({left})",
        f"({left} < {right} ? {left} : {right})",
        f"({condition(depth - 1)} ? {left} : {right})",
        f"table[{left} & 15]",
    ])


def block(depth: int, calls: bool) -> str:
    return "{\n" + "".join(statement(depth, calls) for _ in range(random.randint(1, 3))) + "}\n"


def statement(depth: int, calls: bool) -> str:
    variable = random.choice(VARIABLES)
    kind = random.randrange(12 if depth else 6)
    if kind < 3:
        return f"{variable} {random.choice(['+=', '^=', '='])} {expression(2)};\n"
    if kind == 3:
        return f"{place()} = {expression(1)};\n"
    if kind == 4:
        return f"if ({condition(1)} && {condition(0)}) return {expression(1)};\n"
    if kind == 5:
        buffer = random.choice(["data, length", "(u8 *)local, sizeof(local) + 8"])
        return f"{variable} += helper({buffer});\n" if calls else f"{variable}++;\n"
    body = block(depth - 1, calls)
    if kind < 8:
        return f"if ({condition(2)}) {body} else {block(depth - 1, calls)}"
    if kind == 8:
        bound = random.choice([str(random.randint(2, 9)), f"(u8)({variable} & 7)"])
        return f"for (int i = 0; i < {bound}; i++) {{ {variable} += i; {body} }}\n"
    if kind == 9:
        return (f"for (u8 *p = data + 34; p + 2 <= data + length; p += 1 + (p[1] & 7)) "
                f"{{ if (*p == {random.randrange(3)}) break; {variable} ^= *p; {body} }}\n")
    cases = "".join(f"case {key}: {statement(0, calls)} {random.choice(['break;'] * 3 + [''])}\n"
                    for key in random.sample(range(40), random.randint(2, 7)))
    return f"switch ({variable} & 63) {{\n{cases}default: {body} }}\n"


def function(name: str, calls: bool) -> str:
    declarations = "".join(f"{random.choice(TYPES)} {variable} = *(u64 *)(data + {8 * index});\n"
                           for index, variable in enumerate(VARIABLES))
    return (f"u64 {name}(u8 *data, u64 length)\n{{\nif (length < 40) return 0;\n"
            f"u32 local[8] = {{}};\n{declarations}{block(2, calls)}{block(2, calls)}"
            f"return {' + '.join(VARIABLES)} + local[3];\n}}\n")


def main() -> None:
    random.seed(int(sys.argv[1]))
    print(PRELUDE)
    print("static __attribute__((noinline, unused))", function("helper", False))
    print(function("entry", True))


if __name__ == "__main__":
    main()
