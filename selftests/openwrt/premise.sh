#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Fails, and says why, unless the board is like a small router under OpenWrt.

lacks() {
	echo "# the board lacks $*"
	exit 1
}

grep -q 'cpu model.*MIPS 24K' /proc/cpuinfo || lacks 'a MIPS 24K'
[ "$(printf '\1\2' | od -An -tx2)" = ' 0102' ] || lacks 'big-endian byte order'
[ "$(awk '/^MemTotal/ { print $2 }' /proc/meminfo)" -le 65536 ] || lacks 'a limit of 64 MB'
[ ! -e /proc/kallsyms ] || lacks 'a kernel without kallsyms'
[ ! -e /sys/kernel/btf ] || lacks 'a kernel without BTF'
grep -q '^predjit .* 0x8' /proc/modules || lacks 'modules in KSEG0'
/openwrt/has_feature lo rx-gro-list || lacks 'fraglist GRO by default'

# Each has this symbol until it is stripped.
for module in /lib/modules/predjit.ko /lib/modules/*/kernel/drivers/net/ifb.ko; do
	[ -e "$module" ] || lacks "$module"
	! grep -q cleanup_module "$module" || lacks "a stripped $module"
done
# That is what musl, and no other C library, says of an unknown errno.
grep -q 'No error information' /usr/sbin/predjit || lacks 'a command linked with musl'
