/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The helpers that networking programs may call, and programs that call them. This needs
 * nothing of the kernel but kern_sys_bpf(), so the tests build it too.
 */
#ifndef PJ_SIGNATURES_H
#define PJ_SIGNATURES_H

#include "compiler.h"

/* The map that a helper accepts, or in whose value it finds its argument. */
enum pj_probe_map_kind {
	PJ_PROBE_NO_MAP, PJ_PROBE_HASH, PJ_PROBE_PER_CPU, PJ_PROBE_QUEUE, PJ_PROBE_DEVICE,
	PJ_PROBE_EVENT, PJ_PROBE_RING, PJ_PROBE_CGROUP, PJ_PROBE_LOCK, PJ_PROBE_TIMER,
	PJ_PROBE_STRING, PJ_PROBE_SOCKET_STORAGE, PJ_PROBE_CGROUP_STORAGE, PJ_PROBE_TASK_STORAGE,
	PJ_PROBE_LOCAL_STORAGE, PJ_PROBE_SOCKET_ARRAY, PJ_PROBE_SOCKET_HASH, PJ_PROBE_USER_RING,
};

struct pj_helper {
	const char *name;
	struct pj_signature signature;

	/* What it takes for the verifier to accept a call. */
	u8 map;				/* enum pj_probe_map_kind */
	u8 before[2];			/* helpers that make or prepare its argument */
	u8 after;			/* the helper that releases it, or its result */
	u8 type;			/* of the program, if not every type can make the probe */
	u8 socket_end;			/* its argument is the context's field that ends here */
};

/* The commonest come first, and a helper may have more than one. The last row has no name. */
extern const struct pj_helper pj_helpers[];
#define PJ_MAX_HELPERS	200

#define PJ_HELPER_PROBE_INSNS	64

/* A program that calls one helper, and those that it needs for that. */
struct pj_helper_probe {
	enum bpf_prog_type type;
	struct bpf_insn insns[PJ_HELPER_PROBE_INSNS];
	u32 count;
	int types;			/* with a callback: the BTF that these refer to; else -1 */
	struct bpf_func_info functions[2];
	int fds[4];			/* for the caller to close, also after an error */
	u32 fd_count;
};

static inline bool pj_takes_callback(const struct pj_signature *signature)
{
	return pj_takes(signature, PJ_CALLBACK) || pj_takes(signature, PJ_KEPT_CALLBACK);
}

/* signatures.c */
const struct pj_helper *pj_find_helper(unsigned int id);

/* helper_probe.c */
int pj_write_helper_probe(struct pj_helper_probe *probe, const struct pj_helper *helper,
			  enum bpf_prog_type type);
int pj_find_probed_call(const struct bpf_insn *insns, u32 count);

/* Exported for the kernel's preloaded programs, and declared in no header. */
int kern_sys_bpf(int cmd, union bpf_attr *attr, unsigned int size);

#endif
