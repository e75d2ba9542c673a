#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# On a board with 64 MB: a program that is too large for it is refused, and harms nothing else.

cd "$(dirname "$0")" || exit
# shellcheck source=tap.sh
. ./tap.sh

# r3 = *(u32 *)r1, and then for each case "if w3 != KEY goto +2; r0 = VALUE; exit".
awk 'BEGIN {
	print "6113000000000000"
	for (i = 0; i < 20000; i++)
		printf "56030200%08x b7000000%04x0000 9500000000000000\n", i * 7919, i
	print "9500000000000000"
}' >"$scratch/switch"

# A daemon that keeps asking for memory, and is the first choice of the OOM killer.
(
	echo 1000 >/proc/self/oom_score_adj
	while dd if=/dev/zero of=/dev/null bs=2M count=1 2>/dev/null; do :; done
) &
daemon=$!

fails 1 'a switch of 20,000 cases' 'out of memory' predjit run --hex "$scratch/switch" --mem 01020304
dmesg >"$scratch/log" || exit
prints 'no process is killed' '' sed -n '/invoked oom-killer/p' "$scratch/log"
prints 'the daemon lives' '' kill "$daemon"
prints 'a small program still runs' 3 predjit run --hex 'bf20000000000000 9500000000000000' --mem 010203

finish
