// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <bpf/btf.h>
#include <sys/mman.h>

#include "map_support.h"

#define INPUT_SIZE	(8 + MAX_KEY_SIZE + MAX_VALUE_SIZE)
#define MAX_INSNS	256
#define OUTER_ENTRIES	4

/* The value of an array that the test and the program share. */
struct mailbox {
	u8 input[INPUT_SIZE];		/* padding, the key, and the value of an update */
	u32 place, slot;
	u32 sum;			/* of the tags found, or of the updates' results */
};

enum { PACKET = BPF_REG_6, MAILBOX, MAP, VALUE };

struct program {
	struct bpf_insn insns[MAX_INSNS];
	int count;
};

#define EMIT(p, ...) do {						\
	const struct bpf_insn __insns[] = { __VA_ARGS__ };		\
									\
	memcpy(&(p)->insns[(p)->count], __insns, sizeof(__insns));	\
	(p)->count += ARRAY_SIZE(__insns);				\
} while (0)

#define POINT(dst, base, offset)	COPY(dst, base), ADD_IMM(dst, offset)
#define FIELD(name)			offsetof(struct mailbox, name)
#define LEAVE				MOV(0, XDP_PASS), EXIT
#define LEAVE_UNLESS(op, dst, src)	INSN(BPF_JMP | (op), dst, src, 2, 0), LEAVE
#define LEAVE_IF_NULL			LEAVE_UNLESS(BPF_JNE | BPF_K, 0, 0)

static u32 input_size(const struct map_spec *spec)
{
	return spec->misalignment + spec->key_size + (spec->updates ? spec->value_size : 0);
}

/* Leaves the key's address in r2. */
static void emit_key(struct program *p, const struct map_spec *spec, enum place place)
{
	if (place == IN_PACKET) {
		EMIT(p, POINT(2, PACKET, spec->misalignment));
	} else if (place == IN_MAP_VALUE) {
		EMIT(p, POINT(2, MAILBOX, spec->misalignment));
	} else {
		for (int i = 0; i < input_size(spec); i += 8)
			EMIT(p, LOAD(BPF_DW, 1, MAILBOX, i), STORE_REG(BPF_DW, 10, i - INPUT_SIZE, 1));
		EMIT(p, POINT(2, 10, spec->misalignment - INPUT_SIZE));
	}
}

/* Leaves the tag in r0. */
static void emit_lookup(struct program *p, const struct map_spec *spec)
{
	int lock = offsetof(struct value, lock), hits = offsetof(struct value, hits);

	EMIT(p, CALL(map_lookup_elem), LEAVE_IF_NULL, COPY(VALUE, 0));
	if (spec->locked)
		EMIT(p, POINT(1, VALUE, lock), CALL(spin_lock));
	EMIT(p, LOAD(BPF_B, 1, VALUE, hits), ADD_IMM(1, 1), STORE_REG(BPF_B, VALUE, hits, 1));
	if (spec->locked)
		EMIT(p, POINT(1, VALUE, lock), CALL(spin_unlock));
	EMIT(p, LOAD(BPF_B, 0, VALUE, offsetof(struct value, tag)));
}

static void emit_call(struct program *p, const struct map_spec *spec, enum place place)
{
	int skip;

	EMIT(p, LOAD(BPF_W, 1, MAILBOX, FIELD(place)), INSN(BPF_JMP | BPF_JNE, 1, 0, 0, place));
	skip = p->count;
	emit_key(p, spec, place);
	EMIT(p, COPY(1, MAP));
	if (spec->updates)
		EMIT(p, POINT(3, 2, spec->key_size), MOV(4, spec->update_flags),
		     CALL(map_update_elem));
	else
		emit_lookup(p, spec);
	EMIT(p, LOAD(BPF_W, 1, MAILBOX, FIELD(sum)), ADD(1, 0),
	     STORE_REG(BPF_W, MAILBOX, FIELD(sum), 1), LEAVE);
	p->insns[skip - 1].off = p->count - skip;
}

static int load_program(const struct map_spec *spec, const struct twin *twin, int mailbox)
{
	struct program p = {};

	EMIT(&p, PPC32_PROLOGUE,
	     LOAD(BPF_W, PACKET, 1, offsetof(struct xdp_md, data)),
	     LOAD(BPF_W, 2, 1, offsetof(struct xdp_md, data_end)),
	     POINT(1, PACKET, INPUT_SIZE), LEAVE_UNLESS(BPF_JLE | BPF_X, 1, 2),
	     LOAD_MAP(MAILBOX, BPF_PSEUDO_MAP_VALUE, mailbox));
	if (spec->outer)
		EMIT(&p, LOAD_MAP(1, BPF_PSEUDO_MAP_FD, twin->outer), POINT(2, MAILBOX, FIELD(slot)),
		     CALL(map_lookup_elem), LEAVE_IF_NULL, COPY(MAP, 0));
	else
		EMIT(&p, LOAD_MAP(MAP, BPF_PSEUDO_MAP_FD, twin->map));
	for (enum place place = 0; place < PLACES; place++)
		emit_call(&p, spec, place);
	EMIT(&p, LEAVE);
	return MUST(bpf_prog_load(BPF_PROG_TYPE_XDP, "twin", "GPL", p.insns, p.count, NULL));
}

/* The kernel finds the lock in a value by the name of its type. */
static void describe_lock(struct bpf_map_create_opts *options)
{
	static struct btf *btf;
	static int word, value;

	if (!btf) {
		int lock;

		btf = btf__new_empty();
		word = MUST(btf__add_int(btf, "u32", sizeof(u32), 0));
		lock = MUST(btf__add_struct(btf, "bpf_spin_lock", sizeof(struct bpf_spin_lock)));
		MUST(btf__add_field(btf, "val", word, 0, 0));
		value = MUST(btf__add_struct(btf, "value", sizeof(struct value)));
		MUST(btf__add_field(btf, "lock", lock, 8 * offsetof(struct value, lock), 0));
		MUST(btf__load_into_kernel(btf));
	}
	options->btf_fd = btf__fd(btf);
	options->btf_key_type_id = word;
	options->btf_value_type_id = value;
}

static void create_map(const struct map_spec *spec, struct twin *twin, u32 entries)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = spec->flags);

	if (spec->locked)
		describe_lock(&options);
	twin->map = MUST(bpf_map_create(spec->type, NULL, spec->key_size, spec->value_size, entries,
					&options));
}

static void store_inner_map(const struct twin *twin)
{
	MUST(bpf_map_update_elem(twin->outer, &(u32){ 0 }, &twin->map, BPF_ANY));
}

static void open_twin(const struct map_spec *spec, struct twin *twin)
{
	LIBBPF_OPTS(bpf_map_create_opts, shared, .map_flags = BPF_F_MMAPABLE);
	int mailbox = MUST(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32),
					  sizeof(struct mailbox), 1, &shared));

	twin->mailbox = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_SHARED,
			     mailbox, 0);
	if (twin->mailbox == MAP_FAILED)
		err(1, "mmap");
	create_map(spec, twin, spec->entries);
	twin->outer = -1;
	if (spec->outer) {
		LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = twin->map);

		twin->outer = MUST(bpf_map_create(spec->outer, NULL, sizeof(u32), sizeof(u32),
						  OUTER_ENTRIES, &options));
		store_inner_map(twin);
	}
	twin->program = load_program(spec, twin, mailbox);
	close(mailbox);
}

void open_twins(struct twins *twins, const struct map_spec *spec)
{
	int jit = set_jit("enable", 0);

	*twins = (struct twins){ *spec };
	twins->spec.value_size = spec->value_size ?: sizeof(struct value);
	open_twin(&twins->spec, &twins->plain);
	set_jit("enable", jit);
	open_twin(&twins->spec, &twins->boosted);
	if (boost(twins->boosted.program))
		errx(1, "boost: %s", pju_error());
}

static void agree(const struct twins *twins, bool agreed, const char *subject)
{
	if (!agreed)
		errx(1, "the twins differ in %s: map type %d, flags %#x, key size %u, value size %u",
		     subject, twins->spec.type, twins->spec.flags, twins->spec.key_size,
		     twins->spec.value_size);
}

static void compare_maps(const struct twins *twins)
{
	agree(twins, maps_agree(twins->plain.map, twins->boosted.map), "their maps");
}

static void close_twin(struct twin *twin)
{
	munmap(twin->mailbox, sizeof(struct mailbox));
	close(twin->program);
	close(twin->outer);
	close(twin->map);
}

void close_twins(struct twins *twins)
{
	compare_maps(twins);
	MUST(unboost(twins->boosted.program));
	close_twin(&twins->plain);
	close_twin(&twins->boosted);
}

void replace_inner_maps(struct twins *twins, u32 entries)
{
	struct twin *both[] = { &twins->plain, &twins->boosted };

	compare_maps(twins);
	for (int i = 0; i < ARRAY_SIZE(both); i++) {
		close(both[i]->map);
		create_map(&twins->spec, both[i], entries);
		store_inner_map(both[i]);
	}
}

/* A 64-bit kernel's verifier replaces these calls by instructions, if it compiles the program. */
static bool verifier_may_inline(const struct map_spec *spec)
{
	return sizeof(long) == 8 && !spec->updates &&
	       (spec->type == BPF_MAP_TYPE_ARRAY || spec->type == BPF_MAP_TYPE_PERCPU_ARRAY);
}

int count_kept_calls(const struct twins *twins, const char *reason)
{
	struct predjit_call *calls;
	int count = MUST(pju_list_calls(device(), program_id(twins->boosted.program), &calls));
	int expanded = 0, kept = 0;

	for (struct predjit_call *call = calls; call < calls + count; call++) {
		if (call->helper == BPF_FUNC_spin_lock || call->helper == BPF_FUNC_spin_unlock)
			continue;
		if (call->outcome == PREDJIT_CALL_EXPANDED)
			expanded++;
		else if (reason && strstr(call->reason, reason))
			kept++;
		else
			errx(1, "map type %d, flags %#x, key size %u: instruction %u calls %s: %s",
			     twins->spec.type, twins->spec.flags, twins->spec.key_size, call->insn,
			     call->name, call->reason);
	}
	free(calls);
	if (expanded + kept < PLACES && !verifier_may_inline(&twins->spec))
		errx(1, "only %d calls were reported", expanded + kept);
	return kept;
}

static bool is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_HASH || type == BPF_MAP_TYPE_LRU_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

static int insert(int map, const void *key, const void *value)
{
	int error;

	/* Without preallocation, elements come from a small cache that the next tick may refill. */
	(void)EVENTUALLY((error = bpf_map_update_elem(map, key, value, BPF_ANY)) != -ENOMEM);
	return error;
}

int put(struct twins *twins, const void *key, u8 tag)
{
	u8 values[libbpf_num_possible_cpus()][(twins->spec.value_size + 7) & ~7];
	int error;

	memset(values, 0, sizeof(values));
	values[is_per_cpu(twins->spec.type) ? sched_getcpu() : 0][0] = tag;
	error = insert(twins->plain.map, key, values);
	agree(twins, insert(twins->boosted.map, key, values) == error, "an insertion");
	return error;
}

void drop(struct twins *twins, const void *key)
{
	MUST(bpf_map_delete_elem(twins->plain.map, key));
	MUST(bpf_map_delete_elem(twins->boosted.map, key));
}

/* @input is the key, and then the value of an update. */
static u32 run(const struct twins *twins, const struct twin *twin, enum place place,
	       const void *input, u32 runs)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = twin->mailbox->input,
		    .data_size_in = INPUT_SIZE, .repeat = runs);
	const struct map_spec *spec = &twins->spec;
	struct mailbox *mailbox = twin->mailbox;

	/* What surrounds the key must make no difference. */
	memset(mailbox->input, rand(), INPUT_SIZE);
	memcpy(mailbox->input + spec->misalignment, input, input_size(spec) - spec->misalignment);
	mailbox->place = place;
	mailbox->slot = twins->slot;
	mailbox->sum = 0;
	MUST(bpf_prog_test_run_opts(twin->program, &options));
	return mailbox->sum;
}

static u32 run_both(struct twins *twins, enum place place, const void *input)
{
	u32 result = run(twins, &twins->plain, place, input, 1);

	agree(twins, run(twins, &twins->boosted, place, input, 1) == result, "a result");
	return result;
}

u8 look_up_from(struct twins *twins, enum place place, const void *key)
{
	return run_both(twins, place, key);
}

u8 look_up(struct twins *twins, const void *key)
{
	u8 tag = look_up_from(twins, 0, key);

	for (enum place place = 1; place < PLACES; place++)
		agree(twins, look_up_from(twins, place, key) == tag, "the places of a key");
	return tag;
}

int update_from(struct twins *twins, enum place place, u32 index, const void *value)
{
	u8 input[INPUT_SIZE];
	int result;

	memcpy(input, &index, sizeof(index));
	memcpy(input + sizeof(index), value, twins->spec.value_size);
	result = run_both(twins, place, input);
	compare_maps(twins);
	return result;
}

u32 sum_lookups(struct twins *twins, const void *key, u32 runs)
{
	return run(twins, &twins->boosted, rand() % PLACES, key, runs);
}
