# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A board's kernel: Debian's own where there is one, else a small one from Debian's source.

# What a board gets of a Debian kernel's modules. The kernel loads them on demand.
MODULES=(veth tun dummy 8021q bridge macvlan vrf ifb pppoe ipip sit ip_gre ip6_gre vxlan nf_tables
	sch_ingress sch_htb sch_fq_codel sch_cake cls_bpf cls_matchall cls_u32 act_bpf act_gact
	act_mirred act_vlan)

kernel_source() {
	cached "src/linux-source-$1" tar -xf "/usr/src/linux-source-$1.tar.xz" --strip-components=1
}

# shellcheck disable=SC2153
build_kernel() {
	local source kbuild

	source=$(kernel_source "$LINUX")
	kbuild=(make -C "$source" O="$PWD" ARCH="$ARCH" CROSS_COMPILE="$CROSS_COMPILE")
	echo "$1" >wanted.config
	"${kbuild[@]}" KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig
	"${kbuild[@]}" -j"$(nproc)" "${IMAGE##*/}" ${DTB:+"${DTB##*/}"} modules
	"${kbuild[@]}" INSTALL_MOD_PATH="$PWD/installed" INSTALL_MOD_STRIP=1 modules_install
	rm installed/lib/modules/*/build
	(cd installed && archive) >modules.cpio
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
	local image headers common kbuild release

	image=$(dependencies "$DEBIAN_ARCH" "linux-image-$DEBIAN_KERNEL" ^linux-image)
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(dependencies "$DEBIAN_ARCH" "$headers" '^linux-headers.*-common$')
	kbuild=$(dependencies "$DEBIAN_ARCH" "$headers" ^linux-kbuild)
	unpack "$DEBIAN_ARCH" "$image" "$headers" "$common"
	unpack "$(dpkg --print-architecture)" "$kbuild"
	sed -i "s|/usr/src/|$PWD&|" "usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" headers
	ln -s boot/vmlinu?-"$release" image
	mkdir -p lib
	pick_modules "$release"
}

# Sets KDIR, KERNEL_IMAGE and KERNEL_MODULES (an initramfs).
# shellcheck disable=SC2034
prepare_kernel() {
	local dir config

	if [[ $DEBIAN_KERNEL ]]; then
		dir=$(cached "kernel-$DEBIAN_ARCH-$(digest "$DEBIAN_KERNEL" "${MODULES[@]}")" \
			unpack_kernel)
		KDIR=$(realpath "$dir/headers") KERNEL_IMAGE=$dir/image
		KERNEL_MODULES=$dir/modules.cpio
	else
		config=$(cd "$HARNESS/kernel" && grep -h CONFIG_ "${CONFIGS[@]/%/.config}")
		KDIR=$(cached "kernel-$BOARD-$(digest "$LINUX" "$config")" build_kernel "$config")
		KERNEL_IMAGE=$KDIR/$IMAGE KERNEL_MODULES=$KDIR/modules.cpio
	fi
}
