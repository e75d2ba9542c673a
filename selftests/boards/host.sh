#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Shows that the harness passes on what a board printed, and that it fails when it should.

# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
count=0 status=0

# expect NAME WANTED GOT
expect() {
	if [[ $2 == "$3" ]]; then
		echo "ok $((++count)) $1"
	else
		echo "not ok $((++count)) $1: wanted '$2', got '$3'"
		status=1
	fi
}

# console TEXT: the output and exit status of a run in which the serial line carried TEXT.
console() {
	printf '%b' "firmware\r\n\036begin\n$1" | "$HARNESS/console.py" 2>/dev/null && true
	echo "|$?"
}

# totals TAP [EXIT-STATUS]: the last line and exit status of a check with one such job.
totals() {
	printf '%b' "$1" >"$work/tap"
	printf 'job-fake:\n\tcat tap; exit %d\n' "${2:-0}" >"$work/Makefile"
	(cd "$work" && "$HARNESS/check" "$work" fake || echo failure) | tail -n 2 | sed '/^fake/d' |
		xargs
}

kernel='<4>[    1.000000]'
expect 'output is exact' $'a\r\nb|0' "$(console 'a\r\nb\036end 0 4096\n')"
expect 'a message inside a line' 'ab|0' "$(console "a$kernel hello\r\nb\036end 0 0\n")"
expect 'standard error inside a line' 'ab|0' "$(console 'a\036stderr x\nb\036end 0 0\n')"
expect 'the script fails' '|3' "$(console '\036end 3 0\n')"
expect 'a warning' '|125' "$(console "$kernel WARNING: CPU: 0\r\n\036end 0 0\n")"
expect 'a taint with the console silenced' '|125' "$(console '\036end 0 512\n')"
expect 'a hang' 'a|125' "$(console 'a')"

summary='1 selftests: predjit: test\n'
expect 'nested results count once' '2 passed, 0 failed, 1 skipped' \
	"$(totals "# ok 1 a\n# ok 2 b\n# ok 3 c # SKIP\nok $summary")"
expect 'a nested failure' '0 passed, 1 failed, 0 skipped failure' \
	"$(totals "# not ok 1 a\nnot ok $summary")"
expect 'a test program that crashes' '1 passed, 1 failed, 0 skipped failure' \
	"$(totals "# ok 1 a\nnot ok $summary")"
expect 'a job that exits with an error' '1 passed, 1 failed, 0 skipped failure' \
	"$(totals 'ok 1 a\n' 1)"
expect 'a job without tests' '0 passed, 1 failed, 0 skipped failure' "$(totals '')"

echo "1..$count"
exit $status
