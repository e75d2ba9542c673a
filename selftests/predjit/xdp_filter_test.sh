#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Debian's xdp-filter, loaded by its own tool on a veth pair, before, during and after boost.

echo 'TAP version 13'
echo '1..1'
name='xdp-filter gives the same verdicts and counts under boost'

for tool in xdp-filter bpftool predjit; do
	if ! command -v $tool >/dev/null || [ ! -d /sys/fs/bpf ]; then
		echo "ok 1 $name # SKIP needs xdp-filter, bpftool, predjit and CONFIG_BPF_SYSCALL"
		exit 4
	fi
done

fail() {
	echo "not ok 1 $name # $*"
	exit 1
}

clean_up() {
	xdp-filter unload pj-far
	ip link del pj-far
	ip netns del pj-test
} >/dev/null 2>&1

send_from() {
	ip netns exec pj-test ping -q -c 1 -W "$2" -I "$1" 192.0.2.1 >/dev/null
}

hits() {
	xdp-filter status | awk '$1 == "192.0.2.3" { print $NF }'
}

# The blocked ping is left to wait in the background: the filter's count shows its fate.
check_phase() {
	send_from 192.0.2.2 20 || fail "$1: an allowed packet was lost"
	before=$(echo_requests)
	send_from 192.0.2.3 1 &
	for _ in $(seq 100); do
		[ "$(hits)" = "$2" ] && break
	done
	[ "$(hits)" = "$2" ] || fail "$1: the filter counted $(hits) packets, not $2"
	[ "$(echo_requests)" = "$before" ] || fail "$1: a blocked packet got through"
}

echo_requests() {
	awk '$1 == "Icmp:" { for (i = 2; i <= NF; i++) if ($i == "InEchos") column = i; n = $column }
		END { print n }' /proc/net/snmp
}

trap clean_up EXIT
ip -batch - <<END || fail 'cannot make the link'
netns add pj-test
link add pj-far type veth peer name pj-near netns pj-test
address add 192.0.2.1/24 dev pj-far
link set pj-far up
END
ip -netns pj-test -batch - <<END || fail 'cannot make the link'
address add 192.0.2.2/24 dev pj-near
address add 192.0.2.3/24 dev pj-near
link set pj-near up
END
xdp-filter load --mode skb --features ipv4 pj-far >/dev/null 2>&1 || fail 'cannot load it'
xdp-filter ip --mode src 192.0.2.3 || fail 'cannot add a rule'
id=$(ip link show pj-far | sed -n 's/.*prog\/xdp id \([0-9]*\).*/\1/p')

check_phase before 1
predjit boost "$id" >/dev/null || fail 'boost was refused'
check_phase during 2
bpftool prog show id "$id" | grep -q xdpfilt || fail 'bpftool cannot show it'
dump=$(bpftool prog dump xlated id "$id" 2>&1)
case $dump in
*error*) fail 'bpftool complains as it dumps it' ;;
*exit*) ;;
*) fail 'bpftool cannot dump it' ;;
esac
predjit unboost "$id" >/dev/null || fail 'unboost failed'
check_phase after 3
echo "ok 1 $name"
