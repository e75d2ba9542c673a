// SPDX-License-Identifier: GPL-2.0
/*
 * From the instructions that the verifier leaves behind to those of RFC 9669.
 *
 * The first pass refuses every form that is not known, and finds jump targets.
 * The second copies, following constants from one target to the next. They tell
 * which map or how many bytes a helper is given, so that array lookups and loads
 * of frozen data can become plain instructions. The third mends the jumps.
 */
#include <linux/bitmap.h>
#include <linux/filter.h>
#include <linux/percpu.h>
#include <net/xdp.h>

#include "calls.h"
#include "depth.h"
#include "helpers.h"
#include "runtime.h"
#include "translate.h"

/* The most instructions that a call and a load can become. */
#define CALL_GROWTH	12
#define LOAD_GROWTH	2

#define POINTER_SIZE	(BITS_PER_LONG == 64 ? BPF_DW : BPF_W)

static_assert(PJ_INTERPRETED_CALL == (BPF_JMP | BPF_CALL_ARGS));

struct translator {
	struct bpf_prog *bpf;
	struct pj_translation *out;
	struct predjit_options *options;
	u32 index;			/* of the kernel's instruction in hand */
	u32 *positions;			/* of each kernel instruction in the output */
	struct pj_functions *functions;
	unsigned long *targets;
	u32 calls, loads;
	bool may_grow;

	u16 known;			/* registers that hold values[] */
	u64 values[MAX_BPF_EXT_REG];
};

static bool is_wide_load(const struct bpf_insn *insn)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW);
}

static bool is_helper_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg;
}

#define MITIGATED \
	"it has the Spectre defences of a program loaded without CAP_PERFMON, which optimising would undo"

/* Why an instruction is outside RFC 9669 and cannot be brought in, or NULL. */
static const char *find_obstacle(const struct translator *t, u32 index)
{
	const struct bpf_insn *insn = &t->bpf->insnsi[index];
	u8 mode = BPF_MODE(insn->code);

	switch (insn->code) {
	case BPF_JMP | BPF_TAIL_CALL:
		return "it makes a tail call, and the kernel's limit on the chain could not be kept";
	case BPF_JMP | BPF_CALL:
	case BPF_JMP | BPF_CALL_ARGS:
		if (pj_is_subprogram_call(insn))
			return pj_verified_target(t->functions, index) == PJ_NO_JUMP ?
			       "it calls a subprogram in an unknown or ambiguous form" : NULL;
		return insn->src_reg ? "it calls a kernel function (kfunc)" : NULL;
	case BPF_LD | BPF_IMM | BPF_DW:
		if (insn->src_reg == BPF_PSEUDO_FUNC)
			return "it passes a callback to a helper";
		return insn->src_reg ? "it has a wide load of an unknown form" : NULL;
	case BPF_ST | BPF_NOSPEC:
		return MITIGATED;
	case BPF_ALU | BPF_MOV | BPF_K:
		/* The verifier begins to mask a pointer's offset this way. */
		return insn->dst_reg == BPF_REG_AX ? MITIGATED : NULL;
	case BPF_ALU64 | BPF_MOV | BPF_X:
		if (insn->off && insn->off != 8 && insn->off != 16 && insn->off != 32)
			return "it uses a per-CPU address or an arena";
		return NULL;
	}

	switch (BPF_CLASS(insn->code)) {
	case BPF_LDX:
		if (mode != BPF_MEM && mode != BPF_MEMSX)
			return "it has a load that may fault, from a kernel structure or an arena";
		return NULL;
	case BPF_ST:
	case BPF_STX:
		return mode == BPF_MEM || mode == BPF_ATOMIC ? NULL : "it stores to an arena";
	default:
		/* The compiler refuses any other code that it does not know. */
		return NULL;
	}
}

static bool is_array(const struct bpf_map *map)
{
	return map->map_type == BPF_MAP_TYPE_ARRAY || map->map_type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

static bool masks_index(const struct bpf_map *map)
{
	return (is_array(map) || map->map_type == BPF_MAP_TYPE_ARRAY_OF_MAPS) &&
	       !map->bypass_spec_v1;
}

static int survey(struct translator *t)
{
	const struct bpf_prog *bpf = t->bpf;
	u32 i;

	for (i = 0; i < bpf->aux->used_map_cnt; i++)
		if (masks_index(bpf->aux->used_maps[i]))
			return pj_refuse_load(t->options, -EOPNOTSUPP, MITIGATED);

	for (i = 0; i < bpf->len; i++) {
		const char *obstacle = find_obstacle(t, i);
		s64 target = obstacle ? PJ_NO_JUMP : pj_verified_target(t->functions, i);

		if (target != PJ_NO_JUMP && (target < 0 || target >= bpf->len))
			obstacle = "it has a jump of an unknown form";
		if (obstacle) {
			t->options->refused_insn = i;
			return pj_refuse_load(t->options, -EOPNOTSUPP, "instruction %u: %s", i,
					      obstacle);
		}
		if (target != PJ_NO_JUMP)
			__set_bit(target, t->targets);
		t->calls += is_helper_call(&bpf->insnsi[i]);
		t->loads += BPF_CLASS(bpf->insnsi[i].code) == BPF_LDX;
	}
	return 0;
}

static void emit(struct translator *t, struct bpf_insn insn)
{
	t->out->kernel_indices[t->out->count] = t->index;
	t->out->insns[t->out->count++] = insn;
}

static void emit_constant(struct translator *t, int reg, u64 value)
{
	const struct bpf_insn load[] = { BPF_LD_IMM64(reg, value) };

	emit(t, load[0]);
	emit(t, load[1]);
}

static void emit_call(struct translator *t, const struct pj_callee *callee)
{
	emit(t, BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, t->out->facts.callee_count));
	t->out->callees[t->out->facts.callee_count++] = *callee;
}

static bool is_known(const struct translator *t, int reg)
{
	return t->known & BIT(reg);
}

static struct bpf_map *known_map(const struct translator *t, int reg)
{
	const struct bpf_prog_aux *aux = t->bpf->aux;
	u32 i;

	for (i = 0; is_known(t, reg) && i < aux->used_map_cnt; i++)
		if ((unsigned long)aux->used_maps[i] == t->values[reg])
			return aux->used_maps[i];
	return NULL;
}

static u8 value_bits(enum pj_value value)
{
	switch (value) {
	case PJ_UNUSED:
		return 0;
	case PJ_INT32:
	case PJ_SIZE32:
		return 32;
	case PJ_INT64:
	case PJ_SIZE64:
		return 64;
	default:
		return BITS_PER_LONG;
	}
}

/* How many bytes a helper may touch through the argument in @reg; -1 if unknown. */
static s16 value_bytes(const struct translator *t, enum pj_value value, int reg)
{
	const struct bpf_map *map = known_map(t, BPF_REG_1);
	u64 bytes = U64_MAX;

	if (value != PJ_KEY && value != PJ_VALUE && value != PJ_BYTES)
		return 0;
	if (value == PJ_KEY && map)
		bytes = map->key_size;
	if (value == PJ_VALUE && map)
		bytes = map->value_size;
	if (value == PJ_BYTES && is_known(t, reg + 1))
		bytes = t->values[reg + 1];
	return bytes <= S16_MAX ? bytes : -1;
}

static u64 this_cpu_value(u64 pointer)
{
	return (unsigned long)raw_cpu_ptr((void __percpu __force *)pj_word_to_pointer(pointer));
}

/* r0 = the value in @map for the key at r2, or NULL. The key then need not be in memory. */
static void emit_array_lookup(struct translator *t, struct bpf_map *map)
{
	struct bpf_array *array = container_of(map, struct bpf_array, map);
	bool per_cpu = map->map_type == BPF_MAP_TYPE_PERCPU_ARRAY;
	u32 test;

	emit(t, BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_2, 0));
	test = t->out->count;
	emit(t, BPF_JMP32_IMM(BPF_JGE, BPF_REG_0, map->max_entries, 0));
	emit(t, BPF_ALU64_IMM(BPF_MUL, BPF_REG_0, per_cpu ? sizeof(void *) : array->elem_size));
	emit_constant(t, BPF_REG_1, (unsigned long)array->value);
	emit(t, BPF_ALU64_REG(BPF_ADD, BPF_REG_0, BPF_REG_1));
	if (per_cpu)
		emit(t, BPF_LDX_MEM(POINTER_SIZE, BPF_REG_1, BPF_REG_0, 0));
	if (per_cpu && IS_ENABLED(CONFIG_SMP))
		emit_call(t, &(struct pj_callee) {
			.address = (unsigned long)this_cpu_value,
			.arg_bits = { BITS_PER_LONG },
			.result_bits = BITS_PER_LONG,
		});
	else if (per_cpu)
		emit(t, BPF_MOV64_REG(BPF_REG_0, BPF_REG_1));
	emit(t, BPF_JMP_A(1));
	t->out->insns[test].off = t->out->count - test - 1;
	emit(t, BPF_MOV64_IMM(BPF_REG_0, 0));
}

static void translate_helper_call(struct translator *t, const struct bpf_insn *insn)
{
	struct pj_callee callee = { .address = pj_call_address(insn), .result_bits = 64 };
	const struct pj_signature *signature = pj_identify_callee(t->bpf, callee.address);
	struct bpf_map *map = known_map(t, BPF_REG_1);
	int i;

	if (signature && signature->helper == BPF_FUNC_map_lookup_elem && map && t->may_grow &&
	    is_array(map)) {
		emit_array_lookup(t, map);
		return;
	}

	for (i = 0; i < MAX_BPF_FUNC_REG_ARGS; i++) {
		callee.arg_bits[i] = signature ? value_bits(signature->arguments[i]) : 64;
		callee.arg_bytes[i] =
			signature ? value_bytes(t, signature->arguments[i], BPF_REG_1 + i) : -1;
	}
	if (signature)
		callee.result_bits = value_bits(signature->result);
	else
		t->out->facts.follows_pointers = true;
	emit_call(t, &callee);
}

/* The compiler takes the size of the callee's frame in off. mend_jumps() sets the distance. */
static void translate_subprogram_call(struct translator *t, const struct bpf_insn *insn)
{
	u16 depth = pj_callee_stack_depth(t->bpf, insn, pj_verified_target(t->functions, t->index));

	emit(t, BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, depth, 0));
}

/* Whether these bytes lie in a map that neither programs nor user space can write again. */
static bool is_frozen(const struct translator *t, u64 address, u32 size)
{
	const struct bpf_prog_aux *aux = t->bpf->aux;
	u32 i;

	for (i = 0; i < aux->used_map_cnt; i++) {
		struct bpf_map *map = aux->used_maps[i];
		u64 offset;

		if (map->map_type != BPF_MAP_TYPE_ARRAY || !(map->map_flags & BPF_F_RDONLY_PROG) ||
		    !READ_ONCE(map->frozen) || atomic64_read(&map->writecnt))
			continue;
		offset = address - (unsigned long)container_of(map, struct bpf_array, map)->value;
		if (offset < map->value_size && size <= map->value_size - offset)
			return true;
	}
	return false;
}

static void translate_load(struct translator *t, const struct bpf_insn *insn)
{
	u32 size = bpf_size_to_bytes(BPF_SIZE(insn->code));
	u64 address = t->values[insn->src_reg] + insn->off, value = 0;

	if (!t->may_grow || BPF_MODE(insn->code) != BPF_MEM || !is_known(t, insn->src_reg) ||
	    !is_frozen(t, address, size)) {
		emit(t, *insn);
		return;
	}
	memcpy((u8 *)&value + (IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? sizeof(value) - size : 0),
	       pj_word_to_pointer(address), size);
	emit_constant(t, insn->dst_reg, value);
}

/* Follows the few ways in which compilers set up a helper's arguments. */
static void track_constants(struct translator *t, const struct bpf_insn *insn)
{
	u64 value = (s64)insn->imm;
	bool known = true;

	switch (insn->code) {
	case BPF_LD | BPF_IMM | BPF_DW:
		value = (u64)insn[1].imm << 32 | (u32)insn->imm;
		break;
	case BPF_ALU64 | BPF_MOV | BPF_K:
	case BPF_ALU | BPF_MOV | BPF_K:
		break;
	case BPF_ALU64 | BPF_MOV | BPF_X:
	case BPF_ALU | BPF_MOV | BPF_X:
		known = is_known(t, insn->src_reg) && !insn->off;
		value = t->values[insn->src_reg];
		break;
	case BPF_ALU64 | BPF_ADD | BPF_K:
		known = is_known(t, insn->dst_reg);
		value += t->values[insn->dst_reg];
		break;
	case BPF_JMP | BPF_CALL:
	case BPF_JMP | BPF_CALL_ARGS:
		t->known &= GENMASK(BPF_REG_9, BPF_REG_6);
		return;
	case BPF_STX | BPF_ATOMIC | BPF_B:
	case BPF_STX | BPF_ATOMIC | BPF_H:
	case BPF_STX | BPF_ATOMIC | BPF_W:
	case BPF_STX | BPF_ATOMIC | BPF_DW:
		/* A fetch writes r0 or the source, and a load-acquire the destination. */
		t->known &= ~(BIT(BPF_REG_0) | BIT(insn->src_reg) | BIT(insn->dst_reg));
		return;
	default:
		if (BPF_CLASS(insn->code) == BPF_ALU || BPF_CLASS(insn->code) == BPF_ALU64 ||
		    BPF_CLASS(insn->code) == BPF_LDX)
			t->known &= ~BIT(insn->dst_reg);
		return;
	}
	t->values[insn->dst_reg] = BPF_CLASS(insn->code) == BPF_ALU ? (u32)value : value;
	t->known = (t->known & ~BIT(insn->dst_reg)) | known << insn->dst_reg;
}

static void copy_instructions(struct translator *t)
{
	t->out->count = 0;
	t->out->facts.callee_count = 0;
	t->known = 0;

	for (t->index = 0; t->index < t->bpf->len; t->index++) {
		const struct bpf_insn *insn = &t->bpf->insnsi[t->index];

		t->positions[t->index] = t->out->count;
		if (test_bit(t->index, t->targets))
			t->known = 0;

		if (is_helper_call(insn))
			translate_helper_call(t, insn);
		else if (pj_is_subprogram_call(insn))
			translate_subprogram_call(t, insn);
		else if (BPF_CLASS(insn->code) == BPF_LDX)
			translate_load(t, insn);
		else if (insn->code == (BPF_ALU | BPF_MOV | BPF_X))
			/* The verifier marks its own zero extensions with an imm of 1. */
			emit(t,
			     BPF_RAW_INSN(insn->code, insn->dst_reg, insn->src_reg, insn->off, 0));
		else
			emit(t, *insn);
		track_constants(t, insn);
		if (is_wide_load(insn))
			emit(t, t->bpf->insnsi[++t->index]);
		cond_resched();
	}
}

/* Returns false if growth has put a target out of a jump's reach. */
static bool mend_jumps(struct translator *t)
{
	u32 i;

	for (i = 0; i < t->bpf->len; i++) {
		s64 target = pj_verified_target(t->functions, i);
		struct bpf_insn *jump;
		s32 distance;

		if (target == PJ_NO_JUMP)
			continue;
		jump = &t->out->insns[t->positions[i]];
		distance = t->positions[target] - t->positions[i] - 1;
		if (jump->code == (BPF_JMP | BPF_CALL) || jump->code == (BPF_JMP32 | BPF_JA))
			jump->imm = distance;
		else if (distance == (s16)distance)
			jump->off = distance;
		else
			return false;
	}
	return true;
}

static void describe_context(enum bpf_prog_type type, struct pj_boost *facts)
{
	const u16 cb = offsetof(struct sk_buff, cb);

	if (type == BPF_PROG_TYPE_SOCKET_FILTER)
		return;
	if (type == BPF_PROG_TYPE_XDP) {
		facts->packet_fields[0] = offsetof(struct xdp_buff, data);
		facts->packet_fields[1] = offsetof(struct xdp_buff, data_end);
		facts->packet_fields[2] = offsetof(struct xdp_buff, data_meta);
	} else {
		facts->packet_fields[0] = offsetof(struct sk_buff, data);
		facts->packet_fields[1] = cb + offsetof(struct bpf_skb_data_end, data_end);
		facts->packet_fields[2] = cb + offsetof(struct bpf_skb_data_end, data_meta);
	}
	facts->packet_field_count = 3;
}

static int translate(struct translator *t)
{
	struct pj_translation *out = t->out;
	size_t room;
	int error;

	t->targets = bitmap_zalloc(t->bpf->len, PJ_GFP);
	t->positions = kvcalloc(t->bpf->len, sizeof(*t->positions), PJ_GFP);
	t->functions = kmalloc(sizeof(*t->functions), PJ_GFP);
	if (!t->targets || !t->positions || !t->functions)
		return -ENOMEM;
	pj_find_functions(t->functions, t->bpf->insnsi, t->bpf->len);
	error = survey(t);
	if (error)
		return error;

	room = t->bpf->len + t->calls * (CALL_GROWTH - 1) + t->loads * (LOAD_GROWTH - 1);
	out->insns = kvcalloc(room, sizeof(*out->insns), PJ_GFP);
	out->kernel_indices = kvcalloc(room, sizeof(*out->kernel_indices), PJ_GFP);
	out->callees = kvcalloc(t->calls, sizeof(*out->callees), PJ_GFP);
	if (!out->insns || !out->kernel_indices || !out->callees)
		return -ENOMEM;
	out->facts.callees = out->callees;
	out->facts.stack_depth = max(t->bpf->aux->stack_depth, 1U);
	describe_context(t->bpf->type, &out->facts);

	t->may_grow = true;
	copy_instructions(t);
	if (out->count > PJ_MAX_INSNS || !mend_jumps(t)) {
		t->may_grow = false;
		copy_instructions(t);
		mend_jumps(t);
	}
	return 0;
}

int pj_translate(struct bpf_prog *bpf, struct pj_translation *translation,
		 struct predjit_options *options)
{
	struct translator t = { .bpf = bpf, .out = translation, .options = options };
	int error = pj_check_size(bpf->len, options);

	if (error)
		return error;
	memset(translation, 0, sizeof(*translation));

	/* BPF_PROG_BIND_MAP can replace the list of maps at any time. */
	mutex_lock(&bpf->aux->used_maps_mutex);
	error = translate(&t);
	mutex_unlock(&bpf->aux->used_maps_mutex);

	kfree(t.functions);
	bitmap_free(t.targets);
	kvfree(t.positions);
	if (error)
		pj_translation_free(translation);
	return error;
}

void pj_translation_free(struct pj_translation *translation)
{
	kvfree(translation->insns);
	kvfree(translation->kernel_indices);
	kvfree(translation->callees);
}
