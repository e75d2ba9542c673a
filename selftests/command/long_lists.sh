#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Long lists of addresses on a board: as an expression, and as the example block_list.c.

cd "$(dirname "$0")" || exit
# shellcheck source=tap.sh
. ./tap.sh

# capture_from ADDRESS...: a capture with a UDP packet from each.
capture_from() {
	{
		echo a1b2c3d4 00020004 0000000000000000 0000ffff 00000001
		for address; do
			echo 0000000000000000 0000002a 0000002a 020000000001020000000002 0800
			echo 4500001c0000000040110000
			echo "$address" | tr . ' ' | xargs printf %02x
			echo c0000202 0013001300080000
		done
	} | xxd -r -p
}

# table_of LINE...
# shellcheck disable=SC2317
table_of() {
	printf '%b\n' "$@" | ./block_list.sh
}

# The first and the last of the list, and two that are not on it.
capture_from 1.0.0.1 158.81.3.207 247.0.0.0 1.0.0.2 >"$scratch/few.pcap"
./addresses.sh 1000 | sed '1!s/^/or /; s/[0-9]/host &/' >"$scratch/hosts"
prints '1,000 hosts' "$(lines 65535 65535 0 0)" \
	predjit run --filter "$scratch/hosts" --pcap "$scratch/few.pcap"
./addresses.sh 2001 | sed '1!s/^/or /; s/[0-9]/host &/' >"$scratch/hosts"
fails 1 '2,001 hosts' 'the limit is 2000*block_list.c' predjit run --filter "$scratch/hosts"

# The lowest, the highest and the last of the list, and some that are not on it.
capture_from 1.0.0.1 223.255.52.147 170.41.195.159 0.0.0.0 1.0.0.0 1.0.0.2 255.255.255.255 >"$scratch/many.pcap"
prints 'a block list of 50,000' "$(lines 1 1 1 0 0 0 0)" \
	predjit run block_list.o --pcap "$scratch/many.pcap"

prints 'a table is sorted and merged' \
	"$(printf '\t{ %sU, %sU },\n' 1 1 167772160 167772416 4294967295 4294967295)" \
	table_of '\0357\0273\0277255.255.255.255\r' '' '10.0.1.0 ; a comment' '# another' \
	10.0.0.9 10.0.0.0/24 ' 0.0.0.1' 10.0.0.9
fails 1 'a table without addresses' 'empty' table_of '# nothing'
for line in 10.0.0 '10.0.0.1 10.0.0.2' 10.0.0.256 10.0.0.010 10.0.0.1/24 10.0.0.0/33 ::1; do
	fails 1 "a table with $line" 'line 2: ' table_of 10.0.0.1 "$line"
done

ip netns add predjit-lists
ip -n predjit-lists link add near type veth peer name far
prints 'vlan, with every device down' '' \
	ip netns exec predjit-lists predjit attach near --filter 'vlan 7 and inbound' --drop
prints 'attach the block list' '' ip netns exec predjit-lists predjit attach near block_list.o --drop
fails 1 'an expression that can never match' 'never match' \
	ip netns exec predjit-lists predjit attach near --filter 'tcp and udp' --drop
ip netns delete predjit-lists

finish
