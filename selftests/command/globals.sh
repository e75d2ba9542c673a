#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Handlers that keep state, through the command. It runs as board.sh does.

cd "$(dirname "$0")" || exit
# shellcheck source=tap.sh
. ./tap.sh

here() {
	ip netns exec predjit-globals "$@"
}

# The globals of each handler, as JSON.
# shellcheck disable=SC2317
globals() {
	here predjit list --json | sed -n 's/.*"globals": \(.*\)},*$/\1/p'
}

# On lo, a ping is two packets.
ping_once() {
	here ping -q -c 1 -W 10 127.0.0.1 >/dev/null
}

# variables RUNS CALLS
variables() {
	printf %s '{"runs": '"$1"', "small": -5, "flag": true, ' \
		'"states": ["BUSY", 7], "wide": "HUGE", "matrix": [[1, -2], [3, 4]], ' \
		'"record": {"low": -2, "high": 300, "byte": 200, "same_byte": -56, ' \
		'"text": "(pointer)", "none": null}, "triple": [1, 2, 255], ' \
		'"count.calls": '"$2"'}'
}

test_run() {
	prints 'run starts afresh' 1 predjit run variables.o
	shows 'run shows the variables' '1?VARIABLE*runs  *1?small  *-5' \
		predjit run variables.o --verbose
	shows 'bench takes globals' 'predjit  *1  *[0-9]' \
		predjit bench rate_limit.o --mem 00 --repeat 10
}

test_list() {
	here predjit attach lo variables.o --count --name typed
	prints 'first values' "$(variables 18446744073709551615 0)" globals
	ping_once
	prints 'values after two packets' "$(variables 3 2)" globals
	shows 'plain list' 'typed*VARIABLE*matrix  *??1, -2?, ?3, 4??*count.calls  *2' \
		here predjit list
	fails 1 'a refusal' refused \
		here predjit attach lo --hex ff00000000000000 --count --name typed
	prints 'leaves the state' "$(variables 3 2)" globals

	here predjit attach lo variables.o --count --egress
	ping_once
	prints 'each handler has its own' "$(lines "$(variables 7 4)" "$(variables 3 2)")" globals
	here predjit detach lo --egress
	here predjit attach lo variables.o --count --name typed
	prints 'a replaced handler starts afresh' "$(variables 18446744073709551615 0)" globals

	here predjit attach lo variables_bare.o --count --replace --result-bits 32
	ping_once
	shows 'without BTF' \
		'"runs": 3, "small": 251,*"record": null, "triple": "0102ff", "count.calls": 2' \
		globals
	here predjit attach lo --filter icmp --count --replace
	prints 'a handler without globals' '{}' globals
}

test_example() {
	here predjit attach lo rate_limit.o --drop --replace
	ping_once
	shows 'the example counts' '"passed": 2[,\}]' globals
}

ip netns add predjit-globals
ip -n predjit-globals link set lo up
test_run
test_list
test_example
ip netns delete predjit-globals
finish
