#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Debian's xdp-filter, loaded by its own tool on a veth pair, before, during and after boost.

XDP_DROP=1 XDP_PASS=2

echo 'TAP version 13'
echo '1..2'
name='xdp-filter gives the same verdicts and counts under boost'
dump_name='bpftool dumps the code that a boosted program now enters'

for tool in xdp-filter bpftool predjit; do
	if ! command -v $tool >/dev/null || [ ! -d /sys/fs/bpf ]; then
		echo "ok 1 $name # SKIP needs xdp-filter, bpftool, predjit and CONFIG_BPF_SYSCALL"
		echo "ok 2 $dump_name # SKIP likewise"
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
	rm -r "$scratch"
} >/dev/null 2>&1

send_from() {
	ip netns exec pj-test ping -q -c 1 -W "$2" -I "$1" 192.0.2.1 >/dev/null
}

hits() {
	xdp-filter status | awk '$1 == "192.0.2.3" { print $NF }'
}

# The verdict of "bpftool prog run" on an IPv4 packet from 192.0.2.$1.
run_from() {
	{
		head -c 12 /dev/zero
		printf '\010\0\105\0\0\062\0\0\0\0\100\375\0\0\300\0\002%b' "\\0$1"
		head -c 34 /dev/zero
	} >"$scratch/packet"
	bpftool prog run id "$id" data_in "$scratch/packet" |
		sed -n 's/^Return value: \([0-9]*\).*/\1/p'
}

# The blocked ping is left to wait in the background: the filter's count shows its fate.
check_phase() {
	send_from 192.0.2.2 20 || fail "$1: an allowed packet was lost"
	[ "$(run_from 2) $(run_from 3)" = "$XDP_PASS $XDP_DROP" ] ||
		fail "$1: bpftool's test run gives a wrong verdict"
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

dump_jited() {
	bpftool prog dump jited id "$id" file "$scratch/$1" 2>"$scratch/$1.errors"
}

judge_dumps() {
	if [ ! -s "$scratch/before" ]; then
		echo "ok 2 $dump_name # SKIP even without boost: $(head -n 1 "$scratch/before.errors")"
	elif [ -s "$scratch/during" ] && ! cmp -s "$scratch/before" "$scratch/during" &&
		cmp -s "$scratch/before" "$scratch/after"; then
		echo "ok 2 $dump_name"
	else
		echo "not ok 2 $dump_name"
		exit 1
	fi
}

scratch=$(mktemp -d)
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

check_phase before 2
dump_jited before
predjit boost "$id" >/dev/null || fail 'boost was refused'
check_phase during 4
dump_jited during
bpftool prog show id "$id" | grep -q xdpfilt || fail 'bpftool cannot show it'
dump=$(bpftool prog dump xlated id "$id" 2>&1)
case $dump in
*error*) fail 'bpftool complains as it dumps it' ;;
*exit*) ;;
*) fail 'bpftool cannot dump it' ;;
esac
predjit unboost "$id" >/dev/null || fail 'unboost failed'
check_phase after 6
dump_jited after
echo "ok 1 $name"
judge_dumps
