#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Splits a board's one serial line into the script's output, its errors and the kernel's log.

The kernel's messages and init's marks may land in the middle of a line. Each is recognised by
its form and cut out, so the script's output comes through byte for byte.
"""

import argparse
import re
import sys
from typing import BinaryIO, Iterable, Iterator

KERNEL_MESSAGE = re.compile(rb"<\d+>\[ *\d+\.\d{6}\].*\r\n")
MARK = re.compile(rb"\x1e(begin|stderr|end) ?(.*)\n")
KERNEL_FAULT = re.compile(
    rb"WARNING:|BUG[: ]|Oops|Kernel panic|Call [Tt]race|Internal error|Unable to handle|UBSAN:"
    rb"|INFO: (rcu|task)|suspected memory leaks|unregister_netdevice: waiting"
)
# The kernel goes on booting with whatever fitted in memory.
FILES_MISSING = b"Initramfs unpacking failed"
SCRIPT_BEGINS = b"The script begins.\n"
# Bad page, oops, warning and soft lockup.
FAULT_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14


def without_kernel_messages(console: Iterable[bytes], log: list[bytes]) -> Iterator[bytes]:
    start = b""
    for line in console:
        if message := KERNEL_MESSAGE.search(line):
            log.append(message[0].replace(b"\r", b""))
            if FILES_MISSING in message[0]:
                return
            start += line[: message.start()]
        else:
            yield start + line
            start = b""
    yield start


def write(stream: BinaryIO, text: bytes) -> None:
    stream.write(text)
    stream.flush()


def relay(console: Iterable[bytes], log: list[bytes]) -> tuple[int, int] | None:
    """Returns the script's exit status and the kernel's taints, if the script ended."""
    running = False
    for line in without_kernel_messages(console, log):
        mark = MARK.search(line)
        text = line[: mark.start()] if mark else line
        if running:
            write(sys.stdout.buffer, text)
        else:
            log.append(text)
        if not mark:
            continue
        running = True
        if mark[1] == b"begin":
            log.append(SCRIPT_BEGINS)
        elif mark[1] == b"stderr":
            write(sys.stderr.buffer, mark[2] + b"\n")
        else:
            status, taints = mark[2].split()
            return int(status), int(taints)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allow-oops", action="store_true")
    parser.add_argument("--log", type=argparse.FileType("wb"))
    options = parser.parse_args()

    log: list[bytes] = []
    result = relay(sys.stdin.buffer, log)
    if options.log:
        write(options.log, b"".join(log))

    # Booting complains of emulated firmware in the same words; a real fault there leaves a taint.
    if SCRIPT_BEGINS in log:
        log = log[log.index(SCRIPT_BEGINS) + 1:]
    faults = [number for number, line in enumerate(log) if KERNEL_FAULT.search(line)]
    if result is None:
        problem = "the board stopped before the script ended"
    elif not options.allow_oops and (faults or result[1] & FAULT_TAINTS):
        problem = "the kernel reported a warning or an oops"
    else:
        return result[0]
    excerpt = log[max(faults[0] - 5, 0):][:150] if faults else log[-30:]
    write(sys.stderr.buffer, b"".join(excerpt) + f"boot: {problem}\n".encode())
    return 125


if __name__ == "__main__":
    sys.exit(main())
