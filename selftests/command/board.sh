#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The command and the examples on a board, with the module loaded. It runs as root, from where
# `make install` put it, and leaves the board's own devices alone.

cd "$(dirname "$0")" || exit
# shellcheck source=tap.sh
. ./tap.sh

length=bf200000000000009500000000000000
second_byte=71100100000000009500000000000000
macs=020000000001020000000002
arp_frame=${macs}08060001080006040001
ip_frame=${macs}08004500001c00000000401100000a0000010a0000020013001300080000

unhex() {
	echo "$*" | xxd -r -p
}

# packet HEX [WIRE-LENGTH]: a record of a big-endian capture.
packet() {
	printf '%016x%08x%08x%s' 0 $((${#1} / 2)) "${2:-$((${#1} / 2))}" "$1"
}

pcap() {
	unhex a1b2c3d4 00020004 00000000 00000000 0000ffff 00000001 "$@"
}

test_run() {
	prints 'no input' 0 predjit run --hex $length
	prints 'a buffer' 3 predjit run --hex $length --mem '01 02 03'
	prints '64 bits' 18446744073709551615 predjit run --hex b7000000ffffffff9500000000000000
	prints 'a buffer is aligned for atomics' 0 predjit run --mem 0000000000000000 \
		--hex 'b700000000000000 db01000001000000 9500000000000000'
	prints 'calls and constants' $((0x300000000 + 9 + 4000 + 13 + 100)) \
		predjit run linked.o --function tables --mem 000000
	prints 'another function' 10 predjit run linked.o --function second --mem 000000
	prints 'a classic filter' 7 predjit run --classic '2,48 0 0 1,22 0 0 0' --mem 0007
	prints 'the protocol of a frame' 2054 predjit run --mem $arp_frame \
		--classic '2,32 0 0 4294963200,22 0 0 0'
	fails 1 'a refusal' 'refused: instruction 1*flawed.c:32' \
		predjit run flawed.o --function wild_pointer
	fails 1 'a failed guard' 'out of bounds*flawed.c:37: return data' \
		predjit run flawed.o --function unchecked --mem 00
	fails 1 'no permission' 'run as root' su nobody -c "$(command -v predjit) list"
	shows dump '; 0: r0 = ?(u8 ' predjit dump --hex $second_byte --bytecode
}

# Each handler must give what the board's gcc makes it give.
test_clangs() {
	./jumps inputs >"$scratch/inputs"
	for object in jumps.*.o varied.*.o stateful.*.o; do
		for handler in $("./${object%%.*}"); do
			prints "$object: $handler" "$("./${object%%.*}" "$handler")" \
				predjit run "$object" --function "$handler" --pcap "$scratch/inputs"
		done
	done
	for object in traps.*.o; do
		prints "$object: no trap" 2 predjit run "$object" --function traps --mem 0000
		fails 1 "$object: a trap" 'guard failed*a trap ?call __bpf_trap? at traps.c:8:' \
			predjit run "$object" --function traps --mem 00
		fails 1 "$object: past a table's end" 'a trap ?gotox r?? at traps.c:' \
			predjit run "$object" --function leaves_its_table --mem 020000
	done
}

test_return_types() {
	for name in word choice half byte; do
		capture predjit run narrow_bare.o --function $name --mem 00
		[ "$status" = 0 ] && [ "$output" != 0 ] && matches "$errors" 'no BTF*all of r0'
		verdict "$name: all of r0 without BTF"
		prints "$name: the C result with BTF" 0 predjit run narrow.o --function $name --mem 00
	done
	prints 'a stated width' 0 \
		predjit run narrow_bare.o --function word --result-bits 32 --mem 00
	prints 'a bool' 1 predjit run narrow.o --function truth --mem 00
	prints 'all of a 32-bit result' $((1 << 31)) predjit run narrow.o --function word
	prints 'a 64-bit result' $((1 << 32)) predjit run narrow.o --function wide --mem 00
}

test_captures() {
	file=$scratch/capture

	pcap "$(packet $arp_frame)" "$(packet 05)" "$(packet $ip_frame 1000)" >"$file"
	prints pcap "$(lines 22 1 42)" predjit run --hex $length --pcap "$file"
	prints 'pcap from a pipe' "$(lines 0 0 65535)" \
		predjit run --filter 'udp port 19' --pcap - <"$file"
	prints 'length on the wire' "$(lines 0 0 65535)" \
		predjit run --filter 'greater 900' --pcap "$file"
	capture predjit run --hex $second_byte --pcap "$file"
	[ "$status" = 1 ] && [ "$output" = "$(lines 0 0)" ] && matches "$errors" 'packet 2: a guard'
	verdict 'a failed guard costs one line'

	head -c 70 "$file" >"$file.cut"
	capture predjit run --hex $length --pcap "$file.cut"
	[ "$status" = 1 ] && [ "$output" = 22 ] && matches "$errors" 'packet 2: truncated'
	verdict 'a capture that ends early'

	unhex 0a0d0d0a 0000001c 1a2b3c4d 00010000 ffffffffffffffff 0000001c \
		00000001 00000014 00650000 0000ffff 00000014 \
		00000006 0000003c 00000000 "$(packet "${ip_frame#"${macs}"0800}")" 0000003c >"$file"
	prints 'pcapng of raw IP' 65535 predjit run --filter 'udp port 19' --pcap "$file"
}

test_budget() {
	# It counts down from the first byte times 256.
	countdown='7112000000000000 6702000008000000 5502010000000000 9500000000000000
		1702000001000000 0500fcff00000000'
	file=$scratch/capture

	pcap "$(packet 01)" "$(packet ff)" "$(packet "ff$(printf %0400d 0)")" >"$file"
	capture predjit run --hex "$countdown" --pcap "$file"
	[ "$status" = 1 ] && [ "$output" = "$(lines 0 0)" ] &&
		matches "$errors" 'packet 2: out of budget*it had 18432, and --budget'
	verdict "a capture has a device's budget"
	prints 'a larger budget' "$(lines 0 0 0)" \
		predjit run --hex "$countdown" --pcap "$file" --budget 1000000
	prints 'a buffer has the largest budget' 0 predjit run --hex "$countdown" --mem ff
	fails 1 'a smaller budget' 'it had 100,' \
		predjit run --hex "$countdown" --mem ff --budget 100
}

# test_expression LINE RESULTS
test_expression() {
	capture predjit run --filter "$(sed -n "$1p" workloads/classic.txt)" \
		--pcap workloads/classic.pcap
	[ "$status" = 0 ] && [ "$(echo "$output" | xargs)" = "$2" ]
	verdict "expression $1"
}

# Each build of a workload must give its row of expected.tsv, in the low 32 bits.
test_workloads() {
	while read -r workload expected; do
		if matches "$workload" 'classic[0-9]'; then
			test_expression "${workload#classic}" "$expected"
			continue
		fi
		for object in workloads/"$workload"-*.o; do
			capture predjit run "$object" --pcap "workloads/$workload.pcap"
			results=''
			for result in $output; do
				# In two parts, as the shell's numbers are signed.
				tens=${result%?} ones=${result#"${result%?}"}
				results="$results $(((tens * 10 + ones) & 0xffffffff))"
			done
			errors="$errors in $object"
			[ "$status$results" = "0 $expected" ] || break
		done
		[ "$status$results" = "0 $expected" ]
		verdict "workload $workload"
	done <workloads/expected.tsv
}

here() {
	ip netns exec predjit-here "$@"
}

# ping_from_there SIZE SECONDS
ping_from_there() {
	capture ip netns exec predjit-there ping -q -c 1 -s "$1" -W "$2" 192.0.2.1
}

passes() {
	ping_from_there "$2" 10
	[ "$status" = 0 ]
	verdict "$1"
}

is_dropped() {
	ping_from_there "$2" 1
	matches "$output" '1 packets transmitted, 0 '
	verdict "$1"
}

test_hooks() {
	ip netns add predjit-here
	ip netns add predjit-there
	ip -n predjit-here link add near type veth peer name far netns predjit-there
	prints 'attach to a device that is down' '' here predjit attach near --filter icmp --count
	ip -n predjit-here address add 192.0.2.1/24 dev near
	ip -n predjit-there address add 192.0.2.2/24 dev far
	ip -n predjit-here link set near up
	ip -n predjit-there link set far up

	passes 'count lets packets pass' 56
	shows list 'near *ingress *count * 1  *0  *0  *0  *-  *1  *icmp' here predjit list
	prints 'replace with the example' '' here predjit attach near big_ping.o --drop --replace
	passes 'the example passes a small ping' 56
	is_dropped 'the example drops a large ping' 1000
	shows 'list as JSON' \
		'"action": "drop"*"matches": 1, "faults": 0*"program": "big_ping.o:big_ping"' \
		here predjit list --json
	prints detach '' here predjit detach near
	passes 'a large ping passes again' 1000
	fails 1 'detach twice' 'near has no ingress handler' here predjit detach near

	prints 'keep on egress' '' here predjit attach near --keep --egress --filter 'arp or less 200'
	passes 'keep passes a match' 56
	is_dropped 'keep drops the rest' 1000
	fails 1 'a refusal' refused here predjit attach near --hex ff00000000000000 --drop --egress
	shows 'leaves the handler' 'egress *keep*arp or less 200' here predjit list

	hostile=$scratch/$(printf 'a"\033b')
	cp big_ping.o "$hostile"
	here predjit attach near "$hostile" --count
	shows 'a name in text' 'a"\\x1bb' here predjit list
	shows 'a name in JSON' '"a\\"\\u001bb:big_ping"' here predjit list --json

	here predjit attach near --filter 'ip broadcast' --count
	ip netns exec predjit-there ping -q -c 1 -W 1 192.0.2.255 >/dev/null
	shows "the device's netmask" ' 1  *0  *0  *0  *-  *2  *ip broadcast' here predjit list

	test_vlan
	test_names
	test_faults
	test_devices
	test_tunnel
	ip -n predjit-here link delete near
	shows 'handlers go with their device' '"handlers": [[]],' here predjit list --json
	ip netns delete predjit-here
	ip netns delete predjit-there
}

test_vlan() {
	if ! ip -n predjit-there link add link far tagged up type vlan id 100 2>/dev/null; then
		skip 'a stripped VLAN tag' 'the kernel has no VLAN devices'
		return
	fi
	here predjit attach near --filter 'vlan 100 and arp' --count --replace
	ip netns exec predjit-there arping -q -D -c 1 -w 1 -I tagged 192.0.2.9
	shows 'a stripped VLAN tag' ' 1  *0  *0  *0  *-  *1  *vlan 100 and arp' here predjit list
}

attach() {
	here predjit attach near "$@"
}

# Each handler's order and name.
# shellcheck disable=SC2317
names() {
	here predjit list --json |
		sed -n 's/.*"order": \([0-9]*\), "name": "\(.*\)", "prog.*/\1 \2/p'
}

test_names() {
	prints 'detach all' '' here predjit detach --all
	prints 'nothing is left' '' names
	prints 'detach all twice' '' here predjit detach --all

	attach --filter 'icmp and greater 500' --drop
	attach --filter 'udp port 19' --drop
	is_dropped 'a second rule leaves the first' 1000
	attach --filter 'icmp and greater 500' --count
	attach --filter tcp --count --name 'my rule'
	attach --filter arp --count --egress
	prints 'a name keeps its place' \
		"$(lines '1 icmp and greater 500' '2 udp port 19' '3 my rule' '1 arp')" names
	passes 'and gets the new action' 1000
	prints 'detach by name' '' here predjit detach near 'udp port 19'
	fails 1 'an unknown name' "no ingress handler 'arp'" here predjit detach near arp
	prints 'the others stay' "$(lines '1 icmp and greater 500' '2 my rule' '1 arp')" names
	here predjit detach near --egress

	mkdir "$scratch/a" "$scratch/b"
	cp big_ping.o "$scratch/a"
	cp big_ping.o "$scratch/b"
	echo arp >"$scratch/a/rules"
	attach "$scratch/a/big_ping.o" --count --replace
	attach "$scratch/b/big_ping.o" --count
	(cd "$scratch/b" && attach ./big_ping.o --count && attach --filter ../a/rules --count)
	echo 'udp # from a pipe' | attach --filter - --count
	prints 'files are told apart by their folders' "$(lines "1 $scratch/a/big_ping.o:big_ping" \
		"2 $scratch/b/big_ping.o:big_ping" "3 $scratch/a/rules" '4 udp')" names
	fails 1 'a short name for two' 'give one in full' \
		here predjit detach near big_ping.o:big_ping
	prints 'a short name for one' '' here predjit detach near b/big_ping.o:big_ping

	long=$(seq 30 | sed 's/.*/port & or/' | tr '\n' ' ')
	attach --filter "${long}arp" --count --replace
	attach --filter "${long}tcp" --count
	for program in $length $second_byte $length; do
		attach --hex "$program" --count
	done
	attach --classic '1,6 0 0 0' --count
	attach --classic '1,6 0 0 1' --count
	shows 'long and nameless programs stay apart' \
		'1 port*2 port*3 hex:*4 hex:*5 classic:*6 cl' names
	prints 'detach by a long name' '' here predjit detach near "${long}tcp"
	here predjit detach near
}

test_faults() {
	fails 1 'a result of unknown width' 'no BTF*build with -g*--result-bits' \
		attach narrow_bare.o --function half --drop
	prints 'a result of at most 8 bits' '' attach narrow_bare.o --function truth --count
	prints 'a result of a stated width' '' \
		attach narrow_bare.o --function half --result-bits 16 --count

	attach --hex '7110e80300000000 9500000000000000' --keep --replace
	is_dropped 'keep drops a packet that fails a guard' 56
	shows 'which is counted' '"failed_guards": [1-9]*"unjudged": 0' here predjit list --json
	attach --hex '0500ffff00000000' --drop --budget 1000 --replace
	is_dropped 'drop drops a packet that is not judged' 56
	shows 'which is counted too' '"failed_guards": 0, "unjudged": [1-9]*"budget": 1000' \
		here predjit list --json
	here predjit detach near
}

test_devices() {
	altname=$(printf 'a%0126d' 0)
	ip -n predjit-here link property add dev near altname "$altname"
	prints 'a long alternative name' '' \
		here predjit attach "$altname" --filter 'ip broadcast' --count
	prints 'is the same device' '' here predjit detach near
	fails 1 'a link type that does not fit' 'near has link type EN10MB (Ethernet), not RAW' \
		attach --filter udp --link RAW --drop

	ip -n predjit-here link add shaper type ifb
	fails 1 "the module's reason" 'cannot attach to shaper: *ifb' \
		here predjit attach shaper --filter udp --drop
}

# This end has no remote, which gives its captures a header that a handler does not see.
test_tunnel() {
	ip -n predjit-here link add tunnel up type gre local 192.0.2.1
	ip -n predjit-here address add 198.51.100.1/24 dev tunnel
	ip -n predjit-here neighbour add 198.51.100.2 lladdr 192.0.2.2 dev tunnel
	ip -n predjit-there link add tunnel up type gre local 192.0.2.2 remote 192.0.2.1
	ip -n predjit-there address add 198.51.100.2/24 dev tunnel

	here predjit attach tunnel --filter 'icmp and dst host 198.51.100.1' --count
	ip netns exec predjit-there predjit attach tunnel --filter 'src host 198.51.100.1' --count
	ip netns exec predjit-there ping -q -c 1 -W 10 198.51.100.1 >/dev/null
	shows 'GRE without a remote' '"matches": 1,' here predjit list --json
	shows 'GRE with a remote' '"matches": 1,' ip netns exec predjit-there predjit list --json

	fails 1 'a tunnel has no Ethernet header' 'tunnel has link type RAW' \
		here predjit attach tunnel --filter udp --link EN10MB --drop
	capture here predjit attach tunnel big_ping.o --count
	[ "$status" = 0 ] && matches "$errors" 'warning: tunnel has link type RAW'
	verdict 'a handler on a tunnel'
	prints 'a handler for a tunnel' '' here predjit attach tunnel big_ping.o --count --link RAW
	ip -n predjit-here link delete tunnel
}

test_boost() {
	if [ ! -d /sys/fs/bpf ]; then
		fails 1 'boost without bpf()' CONFIG_BPF_SYSCALL predjit boost --all
		return
	fi
	good=$(./pin xdp predjit_good)
	bad=$(./pin syscall predjit_bad)
	shows boost "$good *predjit_good *xdp * boosted" predjit boost "$good"
	shows 'boost verbose' ' 1 *ktime_get_ns *direct*2 *get_numa_node_id *kept *no expansion' \
		predjit boost "$good" --verbose
	shows 'boost verbose JSON' \
		'"calls": [[]*{"insn": 1, "helper": "ktime_get_ns", "outcome": "direct", *]}*]' \
		predjit boost "$good" --verbose --json
	shows 'list boosted' "\"id\": $good, \"name\": \"predjit_good\"" predjit list --json
	shows 'dump boosted' 'instructions: 5 bytecode' predjit dump --boosted "$good" --bytecode
	fails 1 'boost refused' "program $bad is refused" predjit boost "$bad"
	fails 1 'boost unknown' 'no BPF program has id' predjit boost 2000000000
	prints unboost '' predjit unboost "$good"
	fails 1 'unboost twice' 'is not boosted' predjit unboost "$good"
	shows 'boost all' 'predjit_good * boosted*predjit_bad *syscall * refused *may sleep' \
		predjit boost --all

	predjit boost --watch --json >"$scratch/watch" &
	await predjit_bad "$scratch/watch"
	./pin xdp predjit_late >/dev/null
	await predjit_late "$scratch/watch"
	kill $!
	wait $!
	shows 'boost watch' '"predjit_late"*"outcome": "boosted"*]' cat "$scratch/watch"
	prints 'unboost all' '' predjit unboost --all
	shows 'nothing is boosted' '"boosted": [[]]' predjit list --json
	rm /sys/fs/bpf/predjit_good /sys/fs/bpf/predjit_bad /sys/fs/bpf/predjit_late
}

# await PATTERN FILE
await() {
	for _ in $(seq 100); do
		grep -q "$1" "$2" && return
		sleep 0.1
	done
}

test_bench() {
	row=' *1  *[0-9]*.[0-9]'
	shows 'bench a filter' "predjit$row*kernel [ji]*$row" \
		predjit bench --filter 'udp port 19' --mem $ip_frame --repeat 10
	if [ "$(uname -m)" = ppc ]; then
		shows 'bench spares the PPC32 JIT' "predjit$row*not run" \
			predjit bench big_ping.o --mem $ip_frame --repeat 10
	elif [ -d /sys/fs/bpf ]; then
		shows 'bench an object' "predjit$row*kernel [ji]*$row" \
			predjit bench big_ping.o --mem $ip_frame --repeat 10
		shows 'bench what the kernel refuses' '"ns_per_packet": null, "note": "the kernel' \
			predjit bench --json --mem 00 --hex 'b700000000000000 3700000000000000
				9500000000000000'
	fi
	fails 1 'bench a failing guard' 'a guard failed' predjit bench --hex $second_byte --mem 00
}

test_example_module() {
	insmod predjit_example.ko && rmmod predjit_example
	shows 'the example module' '14 bytes: type 0x86dd*6 bytes: too short' \
		sh -c 'dmesg | grep predjit_example'
}

test_run
test_clangs
test_return_types
test_captures
test_budget
test_workloads
test_hooks
test_boost
test_bench
test_example_module
finish
