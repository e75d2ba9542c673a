# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every script of the harness starts with: paths, the board's facts and the cache.

set -euo pipefail
shopt -s inherit_errexit nullglob
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

HARNESS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/predjit

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

# Sets the variables that docs/boards.md describes.
load_board() {
	local known=("$HARNESS"/conf/*.conf)

	known=("${known[@]##*/}")
	[[ -f $HARNESS/conf/$1.conf ]] || die "no board '$1'; there are: ${known[*]%.conf}"
	# shellcheck disable=SC2034
	BOARD=$1 DEBIAN_ARCH='' DEBIAN_KERNEL='' LINUX='' PATCHES=() DTB='' MEMORY=256 CPUS=1 \
		PREMISE='' COMMAND_LIBC=glibc STRIP_MODULES='' TESTS_PER_BOOT='' APPEND=''
	# shellcheck source=conf/arm.conf
	source "$HARNESS/conf/$1.conf"
}

digest() {
	printf '%s\n' "$@" | sha256sum | cut -c1-12
}

# cached NAME COMMAND...: prints the folder NAME of the cache, first filling it by running
# COMMAND inside it unless that was done before. A concurrent caller waits for the first.
# The caller's make and compiler settings are kept out, since NAME does not reflect them.
cached() {
	local name=$1 dir=$CACHE/$1
	shift

	mkdir -p "${dir%/*}"
	[[ -e $dir.done ]] || (
		flock 9
		[[ -e $dir.done ]] && exit
		say "  PREPARE $name"
		unset MAKEFLAGS MFLAGS MAKELEVEL CC CFLAGS CPPFLAGS LDFLAGS O DESTDIR PREFIX
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		trap 'tail -n 30 "$dir.log" >&2; say "$name failed; see $dir.log"' ERR
		(trap - ERR; "$@") &>"$dir.log" </dev/null
		touch "$dir.done"
	) 9>"$dir.lock"
	echo "$dir"
}

# Writes the current folder as an initramfs on standard output.
archive() {
	find . -mindepth 1 -print0 | cpio --quiet --null --create --format=newc --owner=0:0
}
