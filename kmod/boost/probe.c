// SPDX-License-Identifier: GPL-2.0
/* Has the kernel create the maps and load the programs that serve as probes. */
#include <linux/fdtable.h>

#include "boost.h"
#include "compat.h"
#include "probe.h"
#include "types.h"

PJ_IMPORT_NS(BPF_INTERNAL);

/* bpf() takes no colon in a name, so nothing of a user's can have this one. */
static const char hidden_name[] = "predjit:hidden";

/* Others can open @bpf from the moment it is loaded, but their boost waits for the caller's. */
void pj_hide_program(struct bpf_prog *bpf)
{
	strscpy(bpf->aux->name, hidden_name, sizeof(bpf->aux->name));
}

int pj_hide_map(int fd)
{
	struct bpf_map *map = bpf_map_get(fd);

	if (IS_ERR(map))
		return -EBADF;
	strscpy(map->name, hidden_name, sizeof(map->name));
	bpf_map_put(map);
	return 0;
}

bool pj_is_hidden(struct bpf_prog *bpf)
{
	struct bpf_prog_aux *aux = bpf->aux;
	bool hidden = !strcmp(aux->name, hidden_name);

	mutex_lock(&aux->used_maps_mutex);
	for (u32 i = 0; i < aux->used_map_cnt; i++)
		hidden |= !strcmp(aux->used_maps[i]->name, hidden_name);
	mutex_unlock(&aux->used_maps_mutex);
	return hidden;
}

/* @attr has the program's type, and whatever that needs. */
struct bpf_prog *pj_load_hidden(union bpf_attr *attr, const struct bpf_insn *insns, u32 count)
{
	struct bpf_prog *bpf;
	int fd;

	attr->insn_cnt = count;
	attr->insns = (unsigned long)insns;
	attr->license = (unsigned long)"GPL";
	strscpy(attr->prog_name, "predjit_probe", sizeof(attr->prog_name));
	fd = kern_sys_bpf(BPF_PROG_LOAD, attr, sizeof(*attr));
	if (fd < 0)
		return ERR_PTR(fd);
	bpf = bpf_prog_get_type(fd, attr->prog_type);
	close_fd(fd);
	if (!IS_ERR(bpf))
		pj_hide_program(bpf);
	return bpf;
}

/* @typed is NULL, or has the types of two functions. */
static struct bpf_prog *load(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count,
			     const struct pj_helper_probe *typed)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.expected_attach_type = pj_program_type(type)->attach_type;
	if (typed) {
		attr.prog_btf_fd = typed->types;
		attr.func_info = (unsigned long)typed->functions;
		attr.func_info_cnt = ARRAY_SIZE(typed->functions);
		attr.func_info_rec_size = sizeof(*typed->functions);
	}
	return pj_load_hidden(&attr, insns, count);
}

/* Has the kernel load a program, only to see what the verifier makes of it. */
struct bpf_prog *pj_load_probe(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count)
{
	return load(type, insns, count, NULL);
}

struct bpf_prog *pj_load_helper_probe(const struct pj_helper_probe *probe)
{
	return load(probe->type, probe->insns, probe->count, probe->types < 0 ? NULL : probe);
}
