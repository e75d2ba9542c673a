# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# TAP for shell tests. Each check runs one command and judges its status, output and errors.

tests=0 failures=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo 'TAP version 13'

# verdict NAME: passes if the command before it succeeded.
verdict() {
	passed=$?
	tests=$((tests + 1))
	if [ $passed = 0 ]; then
		echo "ok $tests $1"
		return
	fi
	failures=$((failures + 1))
	echo "not ok $tests $1"
	printf '%s\n' "status: $status" "$output" "$errors" | head -n 20 | sed 's/^/# | /'
}

skip() {
	tests=$((tests + 1))
	echo "ok $tests $1 # SKIP $2"
}

# capture COMMAND...: sets status, output and errors.
capture() {
	output=$("$@" 2>"$scratch/errors")
	status=$?
	errors=''
	[ ! -s "$scratch/errors" ] || errors=$(cat "$scratch/errors")
}

# matches TEXT PATTERN: whether the shell pattern occurs in the text.
matches() {
	case $1 in
	*$2*) ;;
	*) false ;;
	esac
}

# prints NAME OUTPUT COMMAND...: it succeeds quietly with exactly this output.
prints() {
	name=$1 wanted=$2
	shift 2
	capture "$@"
	[ "$status" = 0 ] && [ "$output" = "$wanted" ] && [ -z "$errors" ]
	verdict "$name"
}

# shows NAME PATTERN COMMAND...: it succeeds quietly, and its output holds the pattern.
shows() {
	name=$1 wanted=$2
	shift 2
	capture "$@"
	[ "$status" = 0 ] && matches "$output" "$wanted" && [ -z "$errors" ]
	verdict "$name"
}

# fails STATUS NAME PATTERN COMMAND...: it prints nothing, and its message holds the pattern.
fails() {
	wanted_status=$1 name=$2 wanted=$3
	shift 3
	capture "$@"
	[ "$status" = "$wanted_status" ] && [ -z "$output" ] && matches "$errors" "$wanted"
	verdict "$name"
}

lines() {
	printf '%s\n' "$@"
}

finish() {
	echo "1..$tests"
	exit $((failures != 0))
}
