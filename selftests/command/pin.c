// SPDX-License-Identifier: GPL-2.0
/* pin TYPE NAME: gives the kernel a small program, pins it and prints its id. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	const struct bpf_insn insns[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5 },	/* the PPC32 JIT needs this first */
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_numa_node_id },
		{ BPF_ALU64 | BPF_MOV | BPF_K },
		{ BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);
	char path[64];
	int fd;

	if (argc != 3)
		errx(2, "usage: pin xdp|lwt NAME");
	snprintf(path, sizeof(path), "/sys/fs/bpf/%s", argv[2]);
	fd = bpf_prog_load(strcmp(argv[1], "xdp") ? BPF_PROG_TYPE_LWT_IN : BPF_PROG_TYPE_XDP,
			   argv[2], "GPL", insns, sizeof(insns) / sizeof(*insns), NULL);
	if (fd < 0 || bpf_obj_pin(fd, path) || bpf_obj_get_info_by_fd(fd, &info, &size))
		err(1, "%s", argv[2]);
	printf("%u\n", info.id);
	return 0;
}
