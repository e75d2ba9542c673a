#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# An oops names the generated code that it came from. This taints the kernel, so it has a boot of
# its own.

# shellcheck source=tap.sh
. ./tap.sh

# report WORDS: the place that the module's line with these words names.
report() {
	dmesg | sed -n "s/.*predjit: $1 \(.*+0x[0-9a-f]*\/0x[0-9a-f]*\).*/\1/p" | head -n 1
}

echo 0 >/proc/sys/kernel/panic_on_oops
insmod /kselftest/kernel/predjit_crash.ko
for _ in $(seq 200); do
	[ "$(dmesg | grep -c 'end trace')" -lt 2 ] || break
	sleep 0.1
done

shows 'a fault in generated code' 'pc is at wild load+0x*, instruction 1' dmesg
shows 'dump marks it' '=> *; 1: r0 = ?(u32 ?)(r1 + 4)' predjit dump --address "$(report 'pc is at')"
shows 'a fault in a routine that it calls' 'the stack holds torn packet+0x*, instruction 0' dmesg
finish
