# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A board's programs and libraries. Debian has no big-endian port, so what every board needs is
# built from Debian's sources. Raise REVISION when a recipe's result changes.

REVISION=1
DEBIAN_TOOLS=(iproute2 bpftool xdp-tools nftables tcpdump ethtool)
# Its musl is 1.2.5, as OpenWrt's is.
MUSL_SUITE=trixie

# build_libraries [SETTING...]
build_libraries() {
	local package sources=()

	for package in zlib elfutils libbpf libpcap capstone; do
		sources+=("${package^^}=$(debian_source "$package")")
	done
	make -sj"$(nproc)" -f "$HARNESS/userland/libraries.mk" SHELL=bash ARCH="$ARCH" \
		CROSS_COMPILE="$CROSS_COMPILE" "${sources[@]}" "$@"
	rm -r objects
}

# bin/musl-gcc finds what is installed here, and nothing else.
build_musl() {
	local source

	source=$(SUITE=$MUSL_SUITE debian_source musl)
	mkdir objects
	(cd objects && "$source/configure" --prefix="$OLDPWD" --target="${CROSS_COMPILE%-}" \
		--disable-shared --disable-optimize --enable-wrapper=gcc CFLAGS=-O1)
	make -sC objects -j"$(nproc)" install
	ln -s "/usr/${CROSS_COMPILE%-}"/include/{linux,asm,asm-generic} include
	build_libraries LIBC=musl CC="$PWD/bin/musl-gcc"
}

build_busybox() {
	local source kbuild

	source=$(debian_source busybox)
	kbuild=(make -C "$source" O="$PWD" CROSS_COMPILE="$CROSS_COMPILE" HOSTCFLAGS=-O0)
	"${kbuild[@]}" allnoconfig
	# The first mention of an option counts; one that has none gets its default.
	{
		printf 'CONFIG_%s=y\n' "$@"
		grep 'is not set' .config | grep -vE '_(FEATURE|ASH)_' |
			grep -vwFf <(printf 'CONFIG_%s\n' "$@")
	} >wanted.config
	mv wanted.config .config
	"${kbuild[@]}" oldconfig < <(yes '')
	"${kbuild[@]}" -j"$(nproc)" CFLAGS='-O1 -w -pipe' busybox
}

# BusyBox's ip cannot name a veth's peer and has no "ip netns", and its tc has no actions.
build_iproute() {
	local source

	source=$(debian_source iproute2)
	cp -rs "$source" tree
	printf '%s\n' "CC := ${CROSS_COMPILE}gcc" "AR := ${CROSS_COMPILE}ar" 'LDFLAGS += -static -s' \
		'CFLAGS += -DHAVE_SETNS -DHAVE_HANDLE_AT -DNEED_STRLCPY' TC_CONFIG_NO_XT:=y \
		>tree/config.mk
	make -sC tree -j"$(nproc)" SUBDIRS='lib ip tc' SHARED_LIBS=n CCOPTS=-pipe WFLAGS=-w
	mv tree/ip/ip tree/tc/tc .
	rm -r tree
}

unpack_tools() {
	unpack_with_libraries "$DEBIAN_ARCH" "${DEBIAN_TOOLS[@]}"
	rm -rf usr/share usr/lib/*/{gconv,perl*,xtables} usr/lib/*/lib{db,stdc++}*
	archive >"$PWD.cpio"
}

# Sets SYSROOT, which holds include/ and lib/, and MUSL_CC if the command is linked with musl.
# shellcheck disable=SC2034
prepare_libraries() {
	SYSROOT=$(cached "libraries-$CROSS_COMPILE$REVISION" build_libraries)
	MUSL_CC=''
	[[ $COMMAND_LIBC != musl ]] ||
		MUSL_CC=$(cached "musl-$CROSS_COMPILE$REVISION" build_musl)/bin/musl-gcc
}

# Sets the array PROGRAMS. Debian's TOOLS, if the board gets them, bring their own ip and tc.
# shellcheck disable=SC2034
prepare_programs() {
	local options dir

	mapfile -t options < <(grep -v '^#' "$HARNESS/userland/busybox.txt" | xargs -n 1)
	dir=$(cached "busybox-$CROSS_COMPILE$(digest "$REVISION" "${options[@]}")" \
		build_busybox "${options[@]}")
	PROGRAMS=("$dir/busybox")
	if [[ ! $TOOLS ]]; then
		dir=$(cached "iproute-$CROSS_COMPILE$REVISION" build_iproute)
		PROGRAMS+=("$dir"/{ip,tc})
	fi
}

# Sets TOOLS to an initramfs of DEBIAN_TOOLS, or to nothing where Debian has no port.
# shellcheck disable=SC2034
prepare_tools() {
	TOOLS=''
	[[ $DEBIAN_ARCH ]] || return 0
	TOOLS=$(cached "tools-$DEBIAN_ARCH-$(digest "$REVISION" "${DEBIAN_TOOLS[@]}")" \
		unpack_tools).cpio
}
