#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Installs the OpenWrt package's files over stand-ins for OpenWrt, and uses its service.
# shellcheck disable=SC2317

cd "$(dirname "$0")" || exit
[ "$1" = inside ] || exec unshare -m -n "$0" inside
# shellcheck source=../command/tap.sh
. ./tap.sh
# shellcheck source=../command/traffic.sh
. ./traffic.sh

service() {
	/etc/init.d/predjit "$1"
}

# hotplug SUBSYSTEM ACTION
hotplug() {
	for script in "/etc/hotplug.d/$1"/*; do
		ACTION=$2 sh "$script" || return
	done
}

configure() {
	lines "$@" >/etc/config/predjit
}

# handler NAME LINE...: a section that drops large packets on wan, unless the lines say otherwise.
handler() {
	section=$1
	shift
	lines "config handler '$section'" "option device 'wan'" "option action 'drop'" \
		"option filter 'greater 500'" "$@"
}

attached() {
	predjit list | awk '/ uci:/ { print $1, $2, $3, $12 }'
}

matches_of() {
	predjit list | awk -v name="uci:$1" '$12 == name { print $6 }'
}

# refused PATTERN LINE...: a reload of these lines fails, and changes nothing.
refused() {
	wanted=$1
	shift
	configure "$@"
	capture service reload
	[ "$status" = 1 ] && matches "$errors" "$wanted" &&
		[ "$(attached)" = 'wan ingress drop uci:large' ]
	verdict "refused: $wanted"
}

test_handlers() {
	prints 'the file as shipped' '' service start
	prints 'attaches nothing' '' attached

	configure "$(handler large)"
	capture service reload
	[ "$status" = 0 ] && matches "$errors" "'large' waits for the device wan"
	verdict 'a device that is not there yet'
	plug_wan
	prints 'the device appears' '' hotplug net add
	prints 'large packets are dropped' 56 answered 56 1000
	hotplug iface ifup
	prints 'another event leaves the counters' 1 matches_of large
	ip link del wan
	plug_wan
	hotplug net add
	prints 'a device that is made again' 56 answered 56 1000
	prints restart '' service restart
	prints 'it still filters' 56 answered 56 1000
}

test_errors() {
	ran=$scratch/ran
	refused 'Parse error' "$(handler other)" "option filter 'tcp"
	refused "unknown type 'handlr'" "config handlr 'other'"
	refused "unknown option 'directon'" "$(handler large "option directon 'egress'")"
	refused "action is 'DROP', not 'drop'" "$(handler large "option action 'DROP'")"
	refused "direction is 'out'" "$(handler large "option direction 'out'")"
	refused "enabled is 'nope'" "$(handler large "option enabled 'nope'")"
	refused "not a device's name" "$(handler large "option device '../*'")"
	refused "not an interface's name" "$(handler large "list interface 'a;b'")"
	refused "'filter' cannot be a list" "$(handler large "list filter 'tcp'")"
	refused 'not an absolute path' "$(handler large "option object 'x.o'")"
	refused "either a 'filter' or an 'object'" "$(handler large "option object '/x.o'")"
	refused "needs a 'device'*needs an 'action'" "config handler 'large'" "option filter 'tcp'"
	refused "section 'large'*budget" "$(handler large "option budget 'lots'")"
	refused "section 'large'*syntax error" \
		"$(handler large "option filter 'tcp \$(touch $ran) \`touch $ran\`'")"
	prints 'an expression stays text' '' test ! -e "$ran"

	service stop
	configure "$(handler bad "option action 'dorp'")" "$(handler large)"
	fails 1 'a start with one bad section' "section 'bad'" service start
	prints 'attaches the others' 'wan ingress drop uci:large' attached
}

test_changes() {
	predjit attach wan --filter 'udp port 19' --count --name mine
	configure "config handler 'pings'" "list interface 'uplink'" "option direction 'egress'" \
		"option object '$PWD/big_ping.o'" "option function 'big_ping'" \
		"option action 'drop'" "$(handler off "option enabled '0'")"
	sed -i 's/$/\r/' /etc/config/predjit
	capture service reload
	[ "$status" = 0 ] && matches "$errors" 'waits for the interface uplink' &&
		[ -z "$(attached)" ]
	verdict 'a section that is removed is detached'
	echo wan >/var/run/interface.uplink
	hotplug iface ifup
	prints 'an interface comes up' 'wan egress drop uci:pings' attached

	prints stop '' service stop
	hotplug net add
	prints 'it detaches its handlers for good' '' attached
	prints 'and no others' '' predjit detach wan mine

	echo "predjit attach wan --filter 'greater 500' --drop" >>/etc/predjit/handlers
	hotplug iface ifup
	prints '/etc/predjit/handlers runs without the service' 56 answered 56 1000
}

test_boost() {
	configure "config boost 'boost'"
	prints 'boosting starts' '' service start
	first=$(./pin xdp first)
	prints 'a program that is loaded later is boosted' '' eventually is_boosted "$first"

	configure "config boost 'boost'" "list program 'second'"
	prints 'a list of programs' '' service reload
	second=$(./pin xdp second)
	prints 'one that is listed' '' eventually is_boosted "$second"
	fails 1 'one that is not' '' is_boosted "$first"
	service stop
	fails 1 'stop gives programs back' '' is_boosted "$second"
	rm /sys/fs/bpf/first /sys/fs/bpf/second
}

mount -t sysfs sys /sys
mount -t bpf bpf /sys/fs/bpf
mount -t tmpfs run /run
mount --bind package/usr/sbin /usr/sbin
cp -r stand-ins/* package/etc /
ip netns add outside

test_handlers
test_errors
test_changes
test_boost
finish
