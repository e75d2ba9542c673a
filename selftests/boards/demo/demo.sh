#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The part of "make demo" that runs on the board. It fails unless the right packets are dropped.
set -e

heading() {
	printf '\n== %s\n' "$*"
}

show() {
	echo "\$ $*"
	"$@"
}

# pings SIZE EXPECTED-REPLIES
pings() {
	result=$(ip netns exec outside ping -q -c 3 -i 0.2 -W 2 -s "$1" 192.0.2.1 | grep transmitted)
	printf '%5d-byte pings: %s\n' "$1" "$result"
	echo "$result" | grep -q " $2 packets received"
}

ip netns add outside
ip link add wan type veth peer name uplink netns outside
ip address add 192.0.2.1/24 dev wan
ip link set wan up
ip -n outside address add 192.0.2.2/24 dev uplink
ip -n outside link set uplink up

heading "Linux $(uname -rm), with predjit.ko loaded. The filter:"
tail -n +2 flood.c

heading "clang made bytecode of it, and the module makes this of the bytecode:"
show predjit dump flood.o

heading "Pings arrive on the device wan:"
pings 56 3
pings 1000 3

heading "With the filter attached, the large ones are dropped:"
show predjit attach wan flood.o --drop
pings 56 3
pings 1000 0
show predjit list
show predjit detach wan
pings 1000 3

heading "Instructions per packet, counted in a second boot:"
