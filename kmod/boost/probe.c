// SPDX-License-Identifier: GPL-2.0
/* Has the kernel create the maps and load the programs that serve as probes. */
#include <linux/fdtable.h>

#include "compat.h"
#include "probe.h"

PJ_IMPORT_NS(BPF_INTERNAL);

/* Has the kernel load a program, only to see what the verifier makes of it. */
struct bpf_prog *pj_load_probe(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count)
{
	union bpf_attr attr;
	struct bpf_prog *bpf;
	int fd;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.insn_cnt = count;
	attr.insns = (unsigned long)insns;
	attr.license = (unsigned long)"GPL";
	strscpy(attr.prog_name, "predjit_probe", sizeof(attr.prog_name));
	fd = kern_sys_bpf(BPF_PROG_LOAD, &attr, sizeof(attr));
	if (fd < 0)
		return ERR_PTR(fd);
	bpf = bpf_prog_get_type(fd, type);
	close_fd(fd);
	return bpf;
}
