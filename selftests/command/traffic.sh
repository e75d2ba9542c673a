# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the tests of the services share. The namespace "outside" must exist.

# Makes the device "wan", whose other end is outside.
plug_wan() {
	ip link add wan type veth peer name uplink netns outside
	ip address add 192.0.2.1/24 dev wan
	ip link set wan up
	ip -n outside address add 192.0.2.2/24 dev uplink
	ip -n outside link set uplink up
	# The link takes a moment to pass packets.
	eventually is_answered 56
}

# is_answered SIZE: whether a ping from outside is.
is_answered() {
	ip netns exec outside ping -c 1 -W 1 -s "$1" 192.0.2.1 >/dev/null
}

# answered SIZE...: prints those that are.
answered() {
	for size; do
		! is_answered "$size" || echo "$size"
	done | xargs
}

# eventually COMMAND...
eventually() {
	for _ in $(seq 300); do
		"$@" && return
		sleep 0.2
	done
	false
}

is_boosted() {
	predjit dump --boosted "$1" >/dev/null 2>&1
}
