#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: size.sh OUTPUT, under selftests/boards/with
# Builds the command for routers as a package would, and fails if it is too large.

set -euo pipefail
limit=100000
output=$(realpath -m "$1")

# The boards' libraries are static. Empty shared ones with the same names link the same way.
mkdir -p "$output"
for name in pcap bpf elf z; do
	"${CROSS_COMPILE}nm" -g --defined-only "$SYSROOT/lib/lib$name.a" |
		awk '$2 == "T" && !seen[$3]++ { print "void " $3 "(void) {}" }' |
		$CC -w -shared -fPIC -o "$output/lib$name.so" -x c -
done
make -s -C "$(dirname "$0")/../../tools" O="$output" CAPSTONE=0 TARGETS=0 \
	CFLAGS='-O2 -Werror' LDFLAGS="-s -L$output"

size=$(stat -c %s "$output/predjit")
((size <= limit)) || printf 'not '
echo "ok the command for routers takes $size bytes, of at most $limit"
((size <= limit))
