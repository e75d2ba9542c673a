#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Installs the Debian package as docs/install.md says, and uses its services.
# shellcheck disable=SC2317

# shellcheck source=../command/tap.sh
. ./tap.sh
# shellcheck source=../command/traffic.sh
. ./traffic.sh

# systemd is the first process of a PID namespace, so that the system can boot twice.
start_systemd() {
	container=other unshare --pid --mount --fork --mount-proc sh -c \
		'mount --bind /dev/null /dev/console && exec /lib/systemd/systemd' >/dev/null 2>&1 &
	eventually pgrep -P $! >"$scratch/systemd"
	eventually inside systemctl --quiet is-active multi-user.target 2>/dev/null
}

inside() {
	nsenter -t "$(cat "$scratch/systemd")" --pid --mount -- "$@"
}

is_module_unloaded() {
	rmmod predjit 2>/dev/null
}

# does NAME COMMAND...: it succeeds under systemd, whatever it prints.
does() {
	name=$1
	shift
	capture inside "$@"
	[ "$status" = 0 ]
	verdict "$name"
}

ip netns add outside
plug_wan
# Emulation is slow, so of Debian's own units only the journal starts, when it is first used.
rm -r /lib/systemd/system-generators /lib/systemd/system/*.target.wants
mkdir /lib/systemd/system/sockets.target.wants
ln -s ../systemd-journald.socket /lib/systemd/system/sockets.target.wants
prints 'systemd boots' '' start_systemd

does 'dpkg installs the package' dpkg --install "$PWD"/*.deb
shows 'the command runs' 'predjit [0-9]' predjit --version
fails 1 'installing loads no module' '' test -e /dev/predjit
# This is the step that DKMS would take. It has no compiler here.
install -D predjit.ko "/lib/modules/$(uname -r)/updates/predjit.ko"
depmod

echo "predjit attach wan --filter 'greater 500' --drop" >>/etc/predjit/handlers
prints 'nothing is filtered yet' '56 1000' answered 56 1000
does 'the services start' systemctl enable --now predjit predjit-boost
prints 'large packets are dropped' 56 answered 56 1000
first=$(./pin xdp first)
prints 'a program that is loaded later is boosted' '' eventually is_boosted "$first"

does 'the services restart' systemctl restart predjit predjit-boost
prints 'packets are still dropped' 56 answered 56 1000
prints 'the program is boosted again' '' eventually is_boosted "$first"

does 'the package is upgraded' dpkg --install "$PWD"/predjit_*.deb
second=$(./pin xdp second)
prints 'boosting goes on' '' eventually is_boosted "$second"

xargs kill -KILL <"$scratch/systemd"
prints 'the system goes down' '' eventually is_module_unloaded
prints 'and boots again' '' start_systemd
prints 'its handlers are back' 56 answered 56 1000
prints 'and so is boosting' '' eventually is_boosted "$second"

does 'the package is removed' dpkg --remove predjit
prints 'no service holds the module' '' is_module_unloaded
[ "$failures" = 0 ] || inside journalctl --no-pager --lines 60 | sed 's/^/# /'
finish
