# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The networking objects among Linux's BPF selftests, compiled into the cache once for each byte
# order. It needs LINUX_TREE.

SECTIONS='xdp|tc|classifier|action|netkit|socket|cgroup|sockops|sk_|lwt_|flow_dissector|netfilter'

# vmlinux.h has the types of the one board whose kernel is of that source and has BTF.
make_headers() {
	"$LINUX_TREE/scripts/bpf_doc.py" --header \
		--file "$LINUX_TREE/tools/include/uapi/linux/bpf.h" >bpf_helper_defs.h
	load_board ppc64le
	prepare_kernel
	bpftool btf dump file "$KERNEL_IMAGE" format c >vmlinux.h
}

# The sources that have a networking section, or that include a file with one.
networking_sources() {
	local direct

	cd "$LINUX_TREE/tools/testing/selftests/bpf/progs" || return
	mapfile -t direct < <(grep -lE "SEC\(\"\??($SECTIONS)" -- *.[ch])
	{
		printf '%s\n' "${direct[@]}"
		grep -lFf <(printf '#include "%s"\n' "${direct[@]}") -- *.c
	} | sed -n 's/\.c$//p' | sort -u
}

# compile_objects TARGET HEADERS: leaves NAME.o, or else the compiler's errors in NAME.log. Most
# boards have no BTF, so accesses are not relocated. Tests of the newest instructions are only
# compiled for some CPUs, ARM among them.
compile_objects() {
	local tools=$LINUX_TREE/tools

	(networking_sources) >sources
	# shellcheck disable=SC2016
	xargs -a sources -P"$(nproc)" -I{} \
		sh -c '"$@" -o "$0.o" 2>"$0.log" && rm "$0.log" || :' {} \
		clang-19 -target "$1" -mcpu=v3 -O2 -g -w -fno-strict-aliasing -D__TARGET_ARCH_arm \
		-DENABLE_ATOMICS_TESTS -DBPF_NO_PRESERVE_ACCESS_INDEX -I"$2" \
		-I"$HARNESS/../kernel/progs" \
		-I"$tools/testing/selftests/bpf" -I"$tools/lib" -I"$tools/include/uapi" \
		-D"__$(uname -m)__" -idirafter "/usr/include/$(gcc -print-multiarch)" \
		-c "$tools/testing/selftests/bpf/progs/{}.c"
	llvm-strip-19 --strip-debug -- *.o
}

# linux_objects TARGET: prints the folder of the objects for bpfel or bpfeb.
linux_objects() {
	local headers

	headers=$(cached survey/headers make_headers)
	cached "survey/$1-$(digest "$SECTIONS" "$(declare -f compile_objects)")" \
		compile_objects "$1" "$headers"
}

compile_libbpf() {
	local tools=$LINUX_TREE/tools

	printf '%s\n' "$tools"/lib/bpf/*.c | xargs -P"$(nproc)" -n1 \
		"${CROSS_COMPILE}gcc" -c -O1 -w -D_FILE_OFFSET_BITS=64 \
		-I"$tools/include" -I"$tools/include/uapi" -I"$SYSROOT/include"
	"${CROSS_COMPILE}ar" rcs libbpf.a ./*.o
	rm ./*.o
}

# Prints the folder of that source's libbpf, for the board. Debian's is too old for many objects.
linux_libbpf() {
	cached "survey/libbpf-${CROSS_COMPILE%-}" compile_libbpf
}
