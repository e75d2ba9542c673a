// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a program that the verifier accepts and that calls a given helper. It is only
 * loaded, never run. Its arguments follow from the helper's signature.
 */
#include <linux/btf.h>

#include "decode.h"
#include "signatures.h"

/* The registers that outlive a call. Writes to the last one mark the call that matters. */
enum { CONTEXT = BPF_REG_6, OBJECT, MAP, MARKER };

/* A buffer lies at the top of the stack, and a structure below it. */
#define BUFFER_SIZE	8
#define STACK_SIZE	48

/* Linux 6.1 lacks the name. */
#define CGROUP_STORAGE_TYPE	32

#define NAMES		"\0int\0bpf_spin_lock\0bpf_timer"
#define INT_NAME	1
#define LOCK_NAME	(INT_NAME + sizeof("int"))
#define TIMER_NAME	(LOCK_NAME + sizeof("bpf_spin_lock"))
#define STRUCT_OF(members)	(BTF_KIND_STRUCT << 24 | (members))

enum type_id { INT = 1, LOCK, TIMER, WITH_LOCK, WITH_TIMER, PROTOTYPE, FUNCTION };

/* The verifier knows a lock or a timer only by the name of its type. */
static const struct types {
	struct btf_header header;
	u32 words[28];
	char names[sizeof(NAMES)];
} types = {
	{ BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(types.header), .type_len = sizeof(types.words),
	  .str_off = sizeof(types.words), .str_len = sizeof(types.names) },
	{
		/* Name, kind and size; then an int's bits, or a member's name, type and offset */
		INT_NAME, BTF_KIND_INT << 24, sizeof(int), 32,
		LOCK_NAME, STRUCT_OF(0), sizeof(struct bpf_spin_lock),
		TIMER_NAME, STRUCT_OF(0), sizeof(struct bpf_timer),
		0, STRUCT_OF(1), sizeof(struct bpf_spin_lock), INT_NAME, LOCK, 0,
		0, STRUCT_OF(1), sizeof(struct bpf_timer), INT_NAME, TIMER, 0,
		0, BTF_KIND_FUNC_PROTO << 24, INT,
		INT_NAME, BTF_KIND_FUNC << 24 | BTF_FUNC_STATIC, PROTOTYPE,
	},
	NAMES,
};

static const struct shape {
	u8 type, key_size, value_size, value_type;
	u32 entries, flags;
} shapes[] = {
	[PJ_PROBE_HASH]		= { BPF_MAP_TYPE_HASH, 4, 4, 0, 1 },
	[PJ_PROBE_PER_CPU]	= { BPF_MAP_TYPE_PERCPU_ARRAY, 4, 4, 0, 1 },
	[PJ_PROBE_QUEUE]		= { BPF_MAP_TYPE_QUEUE, 0, 4, 0, 1 },
	[PJ_PROBE_DEVICE]		= { BPF_MAP_TYPE_DEVMAP, 4, 4, 0, 1 },
	[PJ_PROBE_EVENT]		= { BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 0, 1 },
	[PJ_PROBE_RING]		= { BPF_MAP_TYPE_RINGBUF, 0, 0, 0, 1 << PAGE_SHIFT },
	[PJ_PROBE_USER_RING]	= { BPF_MAP_TYPE_USER_RINGBUF, 0, 0, 0, 1 << PAGE_SHIFT },
	[PJ_PROBE_CGROUP]		= { BPF_MAP_TYPE_CGROUP_ARRAY, 4, 4, 0, 1 },
	[PJ_PROBE_LOCK]		= { BPF_MAP_TYPE_ARRAY, 4, 4, WITH_LOCK, 1 },
	[PJ_PROBE_TIMER]		= { BPF_MAP_TYPE_ARRAY, 4, 16, WITH_TIMER, 1 },
	[PJ_PROBE_STRING]		= { BPF_MAP_TYPE_ARRAY, 4, 4, 0, 1, BPF_F_RDONLY_PROG },
	[PJ_PROBE_SOCKET_STORAGE]	= { BPF_MAP_TYPE_SK_STORAGE, 4, 4, INT, 0, BPF_F_NO_PREALLOC },
	[PJ_PROBE_CGROUP_STORAGE]	= { CGROUP_STORAGE_TYPE, 4, 4, INT, 0, BPF_F_NO_PREALLOC },
	[PJ_PROBE_LOCAL_STORAGE]	= { BPF_MAP_TYPE_CGROUP_STORAGE, 8, 4 },
	[PJ_PROBE_SOCKET_ARRAY]	= { BPF_MAP_TYPE_SOCKMAP, 4, 4, 0, 1 },
	[PJ_PROBE_SOCKET_HASH]	= { BPF_MAP_TYPE_SOCKHASH, 4, 4, 0, 1 },
	[PJ_PROBE_TASK_STORAGE]	= { BPF_MAP_TYPE_TASK_STORAGE, 4, 4, INT, 0, BPF_F_NO_PREALLOC },
};

static int open_object(struct pj_helper_probe *probe, int command, union bpf_attr *attr)
{
	int fd = kern_sys_bpf(command, attr, sizeof(*attr));

	if (fd >= 0)
		probe->fds[probe->fd_count++] = fd;
	return fd;
}

static int load_types(struct pj_helper_probe *probe)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.btf = (unsigned long)&types;
	attr.btf_size = offsetof(struct types, names) + sizeof(types.names);
	return open_object(probe, BPF_BTF_LOAD, &attr);
}

static int create_map(struct pj_helper_probe *probe, const struct shape *shape, int btf)
{
	union bpf_attr attr;
	int fd;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = shape->type;
	attr.key_size = shape->key_size;
	attr.value_size = shape->value_size;
	attr.max_entries = shape->entries;
	attr.map_flags = shape->flags;
	attr.btf_fd = btf;
	attr.btf_key_type_id = shape->value_type ? INT : 0;
	attr.btf_value_type_id = shape->value_type;
	fd = open_object(probe, BPF_MAP_CREATE, &attr);
	if (fd < 0 || shape->flags != BPF_F_RDONLY_PROG)
		return fd;

	/* A string must be constant. */
	memset(&attr, 0, sizeof(attr));
	attr.map_fd = fd;
	return kern_sys_bpf(BPF_MAP_FREEZE, &attr, sizeof(attr)) ?: fd;
}

static void put(struct pj_helper_probe *probe, u8 code, u8 dst, u8 src, s16 off, s32 imm)
{
	probe->insns[probe->count++] = (struct bpf_insn){ code, dst, src, off, imm };
}

static void put_number(struct pj_helper_probe *probe, u8 reg, s32 number)
{
	put(probe, BPF_ALU64 | BPF_MOV | BPF_K, reg, 0, 0, number);
}

static void put_copy(struct pj_helper_probe *probe, u8 to, u8 from)
{
	put(probe, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void put_exit(struct pj_helper_probe *probe)
{
	put_number(probe, BPF_REG_0, 0);
	put(probe, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* Given a choice of two maps, the verifier cannot call one's own operation instead. */
static int put_maps(struct pj_helper_probe *probe, const struct shape *shape)
{
	int btf = shape->value_type ? load_types(probe) : 0;
	/* A program may have only one map of this type. */
	int count = shape->type == BPF_MAP_TYPE_CGROUP_STORAGE ? 1 : 2;

	if (btf < 0)
		return btf;
	put(probe, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_prandom_u32);
	for (int i = 0; i < count; i++) {
		int map = create_map(probe, shape, btf);

		if (map < 0)
			return map;
		if (i)
			put(probe, BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_0, 0, 2, 0);
		put(probe, BPF_LD | BPF_IMM | BPF_DW, MAP, BPF_PSEUDO_MAP_FD, 0, map);
		put(probe, 0, 0, 0, 0, 0);
	}
	return 0;
}

static void put_argument(struct pj_helper_probe *probe, u8 reg, enum pj_type type)
{
	if (type == PJ_CONTEXT) {
		put_copy(probe, reg, CONTEXT);
	} else if (type == PJ_MAP) {
		put_copy(probe, reg, MAP);
	} else if (type == PJ_POINTER) {
		put_copy(probe, reg, OBJECT);
	} else if (type == PJ_CALLBACK || type == PJ_KEPT_CALLBACK) {
		put(probe, BPF_LD | BPF_IMM | BPF_DW, reg, BPF_PSEUDO_FUNC, 0, 0);
		put(probe, 0, 0, 0, 0, 0);
	} else if (pj_points_to_memory(type) && type != PJ_UNTYPED) {
		put_copy(probe, reg, BPF_REG_10);
		put(probe, BPF_ALU64 | BPF_ADD | BPF_K, reg, 0, 0,
		    type == PJ_STRUCT ? -STACK_SIZE : -BUFFER_SIZE);
	} else {
		put_number(probe, reg, type == PJ_SIZE32 || type == PJ_SIZE64 ? BUFFER_SIZE : 0);
	}
}

static void put_call(struct pj_helper_probe *probe, const struct pj_signature *signature)
{
	static const u8 sizes[] = { BPF_B, BPF_H, BPF_W };

	if (signature->helper >= PJ_FUNC_load_byte) {
		put(probe, BPF_LD | BPF_ABS | sizes[signature->helper - PJ_FUNC_load_byte], 0, 0, 0, 0);
		return;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(signature->arguments); i++) {
		if (signature->arguments[i])
			put_argument(probe, BPF_REG_1 + i, signature->arguments[i]);
	}
	/* With flags, the verifier does not replace the call by a loop. */
	if (signature->helper == BPF_FUNC_loop)
		put_number(probe, BPF_REG_4, 1);
	put(probe, BPF_JMP | BPF_CALL, 0, 0, 0, signature->helper);
}

/* The first call gives the object that the others work on, if it gives a pointer. */
static void put_calls(struct pj_helper_probe *probe, const struct pj_helper *helper)
{
	const u8 ids[] = { helper->before[0], helper->before[1], helper->signature.helper,
			   helper->after };
	bool first = true;

	for (unsigned int i = 0; i < ARRAY_SIZE(ids); i++) {
		const struct pj_helper *callee =
			ids[i] == helper->signature.helper ? helper : pj_find_helper(ids[i]);

		if (!callee)
			continue;
		if (callee == helper)
			put_number(probe, MARKER, 0);
		put_call(probe, &callee->signature);
		if (callee == helper)
			put_number(probe, MARKER, 0);
		if (first && callee->signature.result == PJ_POINTER) {
			put_copy(probe, OBJECT, BPF_REG_0);
			put(probe, BPF_JMP | BPF_JNE | BPF_K, OBJECT, 0, 2, 0);
			put_exit(probe);
		}
		first = false;
	}
}

/* The verifier takes a callback only if each function has a type. */
static int put_callback(struct pj_helper_probe *probe)
{
	for (u32 pc = 0; pc < probe->count; pc++) {
		if (pj_loads_callback(&probe->insns[pc]))
			probe->insns[pc].imm = probe->count - pc - 1;
	}
	probe->functions[0] = (struct bpf_func_info){ 0, FUNCTION };
	probe->functions[1] = (struct bpf_func_info){ probe->count, FUNCTION };
	put_exit(probe);
	probe->types = load_types(probe);
	return min(probe->types, 0);
}

/* The probe shows which function is @helper in a program of @type. */
int pj_write_helper_probe(struct pj_helper_probe *probe, const struct pj_helper *helper,
			  enum bpf_prog_type type)
{
	int error;

	probe->type = helper->type ?: type;
	probe->fd_count = 0;
	probe->insns[0] = PJ_PROBE_PROLOGUE;
	probe->count = 1;
	put_copy(probe, CONTEXT, BPF_REG_1);
	put_number(probe, OBJECT, 0);
	if (helper->socket_end)
		put(probe, BPF_LDX | BPF_MEM | BPF_DW, OBJECT, CONTEXT,
		    helper->socket_end - sizeof(u64), 0);
	for (int offset = -STACK_SIZE; offset < 0; offset += sizeof(u64))
		put(probe, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, offset, 0);
	error = helper->map ? put_maps(probe, &shapes[helper->map]) : 0;
	put_calls(probe, helper);
	put_exit(probe);
	probe->types = -1;
	return error ?: pj_takes_callback(&helper->signature) ? put_callback(probe) : 0;
}

/* Where that call is after verification, or -1 if the verifier has inlined the helper. */
int pj_find_probed_call(const struct bpf_insn *insns, u32 count)
{
	int found = -1, calls = 0;
	bool marked = false;

	for (u32 i = 0; i < count; i++) {
		if (insns[i].code == (BPF_ALU64 | BPF_MOV | BPF_K) && insns[i].dst_reg == MARKER)
			marked = !marked;
		if (marked && pj_is_helper_call(&insns[i])) {
			found = i;
			calls++;
		}
	}
	return calls == 1 ? found : -1;
}
