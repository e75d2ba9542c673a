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

# check RECIPE: the output of a check with one such job, and whether it failed.
check() {
	printf 'job-fake:\n\t%s\n' "$1" >"$work/Makefile"
	(cd "$work" && "$HARNESS/check" "$work" fake || echo failure)
}

# totals TAP [EXIT-STATUS]
totals() {
	printf '%b' "$1" >"$work/tap"
	check "cat tap; exit ${2:-0}" | grep -oE '^([0-9]+ (passed.*|skipped)|failure)' | xargs
}

unset DEADLINE
kernel='<4>[    1.000000]'
expect 'output is exact' $'a\r\nb|0' "$(console 'a\r\nb\036end 0 4096\n')"
expect 'a message inside a line' 'ab|0' "$(console "a$kernel hello\r\nb\036end 0 0\n")"
expect 'standard error inside a line' 'ab|0' "$(console 'a\036stderr x\nb\036end 0 0\n')"
expect 'the script fails' '|3' "$(console '\036end 3 0\n')"
expect 'a warning' '|125' "$(console "$kernel WARNING: CPU: 0\r\n\036end 0 0\n")"
expect 'a taint with the console silenced' '|125' "$(console '\036end 0 512\n')"
expect 'files that do not fit' '|125' \
	"$(console "$kernel Initramfs unpacking failed\r\n\036end 0 0\n")"
expect 'a hang' 'a|125' "$(console 'a')"

summary='1 selftests: predjit: test\n'
expect 'nested results count once' '1 skipped 2 passed, 0 failed' \
	"$(totals "# ok 1 a\n# ok 2 b\n# ok 3 c # SKIP\nok $summary")"
expect 'a nested failure' '0 passed, 1 failed failure' \
	"$(totals "# not ok 1 a\nnot ok $summary")"
expect 'a test program that crashes' '1 passed, 1 failed failure' \
	"$(totals "# ok 1 a\nnot ok $summary")"
expect 'a job that exits with an error' '1 passed, 1 failed failure' \
	"$(totals 'ok 1 a\n' 1)"
expect 'a job without tests' '0 passed, 1 failed failure' "$(totals '')"
expect 'a job after the deadline' '1 skipped 0 passed, 0 failed' \
	"$(DEADLINE=1 totals 'not ok 1 a\n')"
expect 'the totals come last' '1 passed, 0 failed' "$(check 'echo ok; echo "ok # SKIP"' | tail -n 1)"
expect 'progress is shown' '0 of 1 jobs done; now fake (1 tests)' \
	"$(PROGRESS_SECONDS=0 check 'echo ok; until [ -e seen ]; do sleep 0.1; done' |
		{ timeout 60 grep -om 1 '0 of 1 .*tests)' || true; touch "$work/seen"; cat >/dev/null; })"

echo "1..$count"
exit $status
