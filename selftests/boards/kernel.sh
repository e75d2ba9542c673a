# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A board's kernel: Debian's own where there is one, else a small one from Debian's source.

# What a board gets of a Debian kernel's modules. The kernel loads them on demand.
MODULES=(veth tun dummy 8021q bridge macvlan vrf ifb pppoe ipip sit ip_gre ip6_gre vxlan nf_tables
	nft_fwd_netdev sch_ingress sch_htb sch_fq_codel sch_cake cls_bpf cls_matchall cls_u32 act_bpf
	act_gact act_mirred act_vlan)

EXCERPT_SOURCE=/usr/src/linux-source-6.12.tar.xz
NEWEST_SUITE=trixie-backports

# untar TARBALL [PATTERN...]: without the top folder.
untar() {
	tar -xf "$1" --use-compress-program='xz -T0' --strip-components=1 --wildcards \
		--no-wildcards-match-slash "${@:2}"
}

unpack_newest_source() {
	# shellcheck disable=SC2034
	local SUITE=$NEWEST_SUITE native package

	native=$(dpkg --print-architecture)
	package=$(dependencies "$native" linux-source ^linux-source-)
	unpack "$native" "$package"
	untar "usr/src/$package.tar.xz"
	rm -r usr/{share,src}
}

# kernel_source VERSION, which may be "newest".
kernel_source() {
	if [[ $1 == newest ]]; then
		cached src/linux-source-newest unpack_newest_source
	else
		cached "src/linux-source-$1" untar "/usr/src/linux-source-$1.tar.xz"
	fi
}

# Prints a folder with the little of Linux's source that tests and linters use. checkpatch knows a
# tree by what lies at its top.
kernel_excerpt() {
	local paths=(COPYING CREDITS Kbuild MAINTAINERS Makefile README '*/Makefile' arch/Kconfig
		LICENSES include/linux lib/test_bpf.c scripts tools/include tools/testing/selftests)

	cached "src/linux-excerpt-$(digest "${paths[@]}")" untar "$EXCERPT_SOURCE" "${paths[@]/#/*/}"
}

fragments() {
	(cd "$HARNESS/kernel" && grep -h CONFIG_ "${@/%/.config}")
}

# Runs Kbuild on LINUX_TREE, for the current folder.
# shellcheck disable=SC2153
kbuild() {
	make -C "$LINUX_TREE" O="$PWD" ARCH="$ARCH" CROSS_COMPILE="$CROSS_COMPILE" -j"$(nproc)" "$@"
}

configure_kernel() {
	echo "$1" >wanted.config
	kbuild KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig
}

# shellcheck disable=SC2153
compile_kernel() {
	kbuild "${IMAGE##*/}" ${DTB:+"${DTB##*/}"} modules
	kbuild INSTALL_MOD_PATH="$PWD/installed" INSTALL_MOD_STRIP=1 modules_install
	rm installed/lib/modules/*/build
	[[ ! $STRIP_MODULES ]] || "$HARNESS/strip-modules" "$CROSS_COMPILE" installed
	(cd installed && archive) >modules.cpio
}

build_kernel() {
	configure_kernel "$1"
	compile_kernel
}

# patch_kernel BUILT-FOLDER PATCH. Kbuild prefers a source file that lies among the objects, so the
# shared tree stays as it is, and only the patched files are compiled again.
patch_kernel() {
	local file

	cp -a "$1/." .
	sed -n 's|^+++ b/||p' <<<"$2" | while read -r file; do
		cp "$LINUX_TREE/$file" "$file"
	done
	patch -p1 <<<"$2"
	compile_kernel
}

# Leaves the modules that the tests need, ready for busybox's modprobe, in modules.cpio.
pick_modules() {
	local release=$1 module

	[[ -d lib/modules ]] || ln -s ../usr/lib/modules lib/modules
	depmod -b . "$release"
	mkdir picked
	modprobe -d . -S "$release" -C /dev/null --show-depends --all "${MODULES[@]}" |
		awk '$1 == "insmod" { print $2 }' | sort -u | while read -r module; do
		install -D -m 644 -t "picked/lib/modules/$release" "$module"
	done
	find picked -name '*.xz' -exec unxz {} +
	cp "lib/modules/$release"/modules.{builtin,builtin.modinfo,order} "picked/lib/modules/$release"
	depmod -b picked "$release"
	(cd picked && archive) >modules.cpio
	rm -r picked "lib/modules/$release/kernel"
}

unpack_kernel() {
	local image headers common scripts release

	image=$(dependencies "$DEBIAN_ARCH" "linux-image-$DEBIAN_KERNEL" ^linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(dependencies "$DEBIAN_ARCH" "$headers" '^linux-headers.*-common')
	scripts=$(dependencies "$DEBIAN_ARCH" "$headers" ^linux-kbuild)
	unpack "$DEBIAN_ARCH" "$image" "$headers" "$common"
	unpack "$(dpkg --print-architecture)" "$scripts"
	sed -i "s|/usr/src/|$PWD&|" "usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" headers
	ln -s boot/vmlinu?-"$release" image
	mkdir -p lib
	pick_modules "$release"
}

# Sets KDIR, KERNEL_IMAGE and KERNEL_MODULES (an initramfs).
# shellcheck disable=SC2034
prepare_kernel() {
	local dir config patch

	if [[ $DEBIAN_KERNEL ]]; then
		dir=$(cached "kernel-$DEBIAN_ARCH-$(digest "$DEBIAN_KERNEL" "${MODULES[@]}")" \
			unpack_kernel)
		KDIR=$(realpath "$dir/headers") KERNEL_IMAGE=$dir/image
		KERNEL_MODULES=$dir/modules.cpio
	else
		LINUX_TREE=$(kernel_source "$LINUX")
		config=$(fragments "${CONFIGS[@]}")
		KDIR=$(cached "kernel-$ARCH-$(digest "$LINUX" "$CROSS_COMPILE" "$config")" \
			build_kernel "$config")
		if ((${#PATCHES[@]})); then
			patch=$(cd "$HARNESS/kernel" && cat "${PATCHES[@]/%/.patch}")
			KDIR=$(cached "kernel-$BOARD-$(digest "$KDIR" "$patch")" \
				patch_kernel "$KDIR" "$patch")
		fi
		KERNEL_IMAGE=$KDIR/$IMAGE KERNEL_MODULES=$KDIR/modules.cpio
	fi
}
