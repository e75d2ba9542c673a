#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The command and the kernel's programs: naming them, watching them, and finding their code.
# Functions that are only passed to others seem unreachable.
# shellcheck disable=SC2317

cd "$(dirname "$0")" || exit
# shellcheck source=tap.sh
. ./tap.sh

pins=/sys/fs/bpf
second_byte=71100100000000009500000000000000

# ids OUTCOME: of the programs in that array of the list.
ids() {
	predjit list --json | sed -n "/^ \"$1\": \[\$/,/^]/s/^  {\"id\": \([0-9]*\).*/\1/p" | xargs
}

# await PATTERN FILE
await() {
	for _ in $(seq 200); do
		grep -q "$1" "$2" && return
		sleep 0.1
	done
}

unpin() {
	predjit unboost --all
	(cd $pins && rm -r "$@")
}

# with_sysctl NAME VALUE COMMAND...
with_sysctl() {
	file=/proc/sys/kernel/$1
	old=$(cat "$file")
	echo "$2" >"$file"
	shift 2
	"$@"
	echo "$old" >"$file"
}

test_names() {
	first=$(./pin xdp twin)
	mv $pins/twin $pins/first
	second=$(./pin xdp twin)
	bad=$(./pin syscall bad)
	./pin map table

	shows 'boost by path' "$first *twin *xdp * boosted" predjit boost $pins/first
	shows 'dump by a name that one boosted program has' 'call helper 5' \
		predjit dump --boosted twin --bytecode
	shows 'boost by a shared name' "$first *was so already*$second *boosted" predjit boost twin
	fails 1 'dump by a shared name' "2 boosted programs*ids: $first $second" \
		predjit dump --boosted twin
	shows 'dump by path' 'instructions: 5' predjit dump --boosted $pins/twin --bytecode
	fails 1 'unboost a good name and a bad one' 'program bad is not boosted' \
		predjit unboost twin bad
	prints 'changes nothing' "$first $second" ids boosted
	prints 'unboost one program in three ways' '' predjit unboost twin "$first" $pins/first
	fails 1 'boost a good name and an unknown one' "no BPF program is named 'twi'" \
		predjit boost twin twi
	fails 1 'a missing path' "$pins/absent: No such file" predjit boost twin $pins/absent
	for path in $pins/table $pins/ ./tap.sh; do
		fails 1 "$path is no program" 'not a pinned BPF program' predjit boost twin "$path"
	done
	prints 'and nothing is boosted' '' ids boosted

	capture predjit boost bad "$second"
	[ "$status" = 1 ] && matches "$output" "$second *boosted" && matches "$errors" "$bad is refused"
	verdict 'a refusal does not stop the others'
	shows 'list shows a refusal' "$second *twin*OUTCOME*$bad *bad *syscall * refused  *[a-z]" \
		predjit list
	shows 'also in JSON' '"refused": *"name": "bad", *"outcome": "refused", "reason": "[a-z]' \
		predjit list --json
	unpin first twin bad table
	prints 'unboost --all leaves an empty list' '' predjit list
}

test_long_names() {
	./pin named.o named
	capture predjit boost a_long_program_name_two
	[ "$(echo "$output" | grep -c boosted)" = 1 ]
	verdict 'a whole name tells cut names apart'
	shows 'and is that program' 'named.c:12: return 2;' \
		predjit dump --boosted a_long_program_ --bytecode
	fails 1 'another ending' 'no BPF program is named' predjit boost a_long_program_name_six
	shows 'a cut name' 'boosted*was so already' predjit boost a_long_program_
	cut=$(./pin xdp without_any_btf_at_all)
	shows 'a long name without BTF' "$cut *without_any_btf " predjit boost without_any_btf_at_all
	unpin named without_any_btf_at_all
}

test_statistics() {
	./pin xdp timed >/dev/null
	./pin run timed
	predjit boost timed >/dev/null
	shows 'no runs since boost' 'NS_BEFORE  NS_SINCE* [0-9]*.[0-9]  *-' predjit list
	./pin run timed
	./pin run timed
	shows 'runs on both sides' \
		'"ns_before": [0-9]*, "ns_since": [0-9]*, "runs_before": 10, "runs_since": 20}' \
		predjit list --json
	predjit unboost --all
	./pin run timed
	predjit boost timed >/dev/null
	shows 'an earlier boost counts for neither' \
		'"ns_since": null, "runs_before": 20, "runs_since": 0}' predjit list --json
	unpin timed
}

start_watching() {
	predjit boost --watch "$@" >"$scratch/log" 2>&1 &
	watcher=$!
}

stop_watching() {
	kill $watcher
	wait $watcher
	verdict 'a signal ends the watcher quietly'
}

test_watch() {
	bad=$(./pin syscall bad)
	start_watching
	mine=$(./pin xdp predjit_probe)
	await predjit_probe "$scratch/log"
	shows "the watcher's log" "program $bad (bad, syscall): refused: [a-z]*
program $mine (predjit_probe, xdp): boosted" cat "$scratch/log"
	prints "list shows the watcher's refusal" "$bad" ids refused
	predjit unboost predjit_probe
	predjit bench --hex $second_byte --mem 0000 --repeat 20000 >/dev/null
	late=$(./pin xdp late)
	await late "$scratch/log"
	prints 'the watcher leaves what was unboosted' "$late" ids boosted
	prints 'and sees nothing of predjit' 3 grep -c '' "$scratch/log"
	stop_watching

	predjit unboost --all
	start_watching
	await late "$scratch/log"
	shows 'a new watcher leaves it too' "$mine (predjit_probe, xdp): skipped*late, xdp): boosted" \
		cat "$scratch/log"
	stop_watching
	shows 'boost takes it again' "$mine * boosted" predjit boost predjit_probe

	predjit unboost --all
	start_watching wanted $pins/moved
	wanted=$(./pin xdp wanted)
	await wanted "$scratch/log"
	mv $pins/late $pins/moved
	await late "$scratch/log"
	prints 'a watcher takes only what is named' "$wanted $late" ids boosted
	stop_watching
	unpin bad predjit_probe moved wanted
}

test_nothing_loaded() {
	# The module lets go of a program soon, but each boost takes hold of it again.
	for pause in 1 2 4 8 16; do
		capture predjit boost --all --json
		[ "$output" != '[]' ] || break
		predjit unboost --all
		sleep $pause
	done
	[ "$status" = 0 ] && [ "$output" = '[]' ] && matches "$errors" 'no BPF programs are loaded'
	verdict 'boost --all finds nothing'
}

# address_of NAME OFFSET
address_of() {
	start=$(predjit symbols | awk -v name="$1" '$3 == name { print $1 }')
	# In two parts, as the shell's numbers are signed.
	printf '%s%07x' "${start%???????}" $((0x${start#"${start%???????}"} + $2))
}

test_hidden_addresses() {
	fails 1 'kptr_restrict hides the list' kptr_restrict predjit symbols
	shows 'but not an offset' '=> *0:' predjit dump --address 'udp port 19+0'
}

test_handlers_code() {
	ip netns add predjit-code
	ip netns exec predjit-code predjit attach lo --hex $second_byte --count
	ip netns exec predjit-code predjit attach lo --filter 'udp port 19' --count
	shows "another namespace's code" '[0-9a-f] [0-9a-f]*[048c] udp port 19' predjit symbols
	shows 'symbols in JSON' '{"address": "0x*", "size": [1-9]*, "name": "(hex)", "id": null}' \
		predjit symbols --json
	shows 'dump an address' '; => is at (hex)+0x5/0x*=>    4:' \
		predjit dump --address "$(address_of '(hex)' 5)"
	shows 'with its bytecode' '; 0: r0 = ?(u8 ' \
		predjit dump --address "[<$(address_of '(hex)' 0)>]"
	shows 'dump an offset' '=>    8:*ldh [[]12]' predjit dump --address 'udp port 19+0x8'
	fails 1 'code of another size' 'no generated code' predjit dump --address 'udp port 19+0/0x4'
	fails 1 'past the end' 'no generated code' predjit dump --address 'udp port 19+0x10000'
	fails 1 'an address elsewhere' 'no generated code is at 0x1000' predjit dump --address 0x1000
	with_sysctl kptr_restrict 2 test_hidden_addresses
	ip netns exec predjit-code predjit attach lo --filter 'udp port 19' --count --egress
	fails 1 'a shared name' 'fits 2 programs' predjit dump --address 'udp port 19+0'
	ip netns delete predjit-code
}

test_boosted_code() {
	traced=$(./pin xdp traced)
	predjit boost traced >/dev/null
	shows "a boosted program's code" " traced (BPF program $traced)" predjit symbols
	shows 'and its dump' "traced+0x4/0x*, BPF program $traced*=>    4:*call helper" \
		predjit dump --address "$(address_of traced 4)"
	unpin traced
}

test_handlers_code
if [ ! -d $pins ]; then
	skip "the kernel's programs" 'the kernel lacks CONFIG_BPF_SYSCALL'
	finish
fi
test_names
test_long_names
with_sysctl bpf_stats_enabled 1 test_statistics
test_boosted_code
test_nothing_loaded
test_watch
finish
