// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "mock_kernel.h"

#define UNKNOWN_EXTENT (-1)

/* One field of each form that a real sk_buff has. */
static const struct pj_skb_layout skb_layout = {
	.len = 80,
	.data_len = 84,
	.data = 160,
	.ancillary = {
		[SKF_AD_PROTOCOL / 4] = { .big_endian = true, .size = 2,
					  .offset = 136, .mask = 0xffff },
		[SKF_AD_PKTTYPE / 4] = { .size = 1, .shift = 5, .offset = 97, .mask = 0xe0 },
		[SKF_AD_MARK / 4] = { .size = 4, .offset = 124, .mask = U32_MAX },
		[SKF_AD_VLAN_TAG / 4] = { .size = 2, .offset = 118, .mask = 0xffff },
		[SKF_AD_VLAN_TAG_PRESENT / 4] = { .boolean = true, .size = 4,
						  .offset = 128, .mask = 0x10 },
	},
};

static const struct pj_callee callees[MOCK_CALLEE_COUNT] = {
	[MOCK_MIX_ALL] = { 0, { 64, 64, 64, 64, 64 }, 64 },
	[MOCK_MIX_SOME] = { 0, { 32, 0, 64, 32 }, 32 },
	[MOCK_STIR_8] = { 0, { 64 }, 64, { 8 } },
	[MOCK_STIR] = { 0, { 0, 64, 32 }, 64, { 0, UNKNOWN_EXTENT } },
	[MOCK_LOOKUP] = { 0, { 32 }, 64 },
	[MOCK_FOLLOW] = { 0, { 64 }, 64, { 8 } },
	[MOCK_UNKNOWN] = { 0, { 64, 64, 64, 64, 64 }, 64,
			   { UNKNOWN_EXTENT, UNKNOWN_EXTENT, UNKNOWN_EXTENT, UNKNOWN_EXTENT,
			     UNKNOWN_EXTENT } },
};

void mock_kernel_init(struct mock_kernel *kernel, const u64 callee_addresses[MOCK_CALLEE_COUNT])
{
	kernel->skb = skb_layout;
	for (u32 i = 0; i < ARRAY_SIZE(kernel->skb.ancillary); i++)
		kernel->skb.ancillary[i].supported = true;
	for (u32 i = 0; i < MOCK_CALLEE_COUNT; i++) {
		kernel->callees[i] = callees[i];
		kernel->callees[i].address = callee_addresses[i];
	}
	kernel->boost = (struct pj_boost){
		.callees = kernel->callees,
		.callee_count = MOCK_CALLEE_COUNT,
		.packet_fields = { MOCK_CONTEXT_DATA, MOCK_CONTEXT_END },
		.packet_field_count = 2,
	};
}

/* The lowest offset that the function at @start names, or that a run reaches. */
static u16 stack_depth(const struct bpf_insn *insns, u32 count, u32 start, const bool *starts,
		       u32 reached)
{
	s32 lowest = -max(reached, 8U);

	for (u32 at = start; at < count && (at == start || !starts[at]); at++) {
		u8 class = BPF_CLASS(insns[at].code);
		s32 offset = class >= BPF_LDX && class <= BPF_STX ? insns[at].off : 0;

		if (insns[at].code == (BPF_ALU64 | BPF_ADD | BPF_K))
			offset = insns[at].imm;
		if (offset >= -PJ_FRAME_SIZE)
			lowest = min(lowest, offset);
	}
	return ALIGN(-lowest, 8);
}

void mock_kernel_verify(struct mock_kernel *kernel, const struct program *program,
			u32 reached, struct bpf_insn *insns)
{
	bool *starts = calloc(program->count + 1, sizeof(*starts));

	if (!starts)
		err(2, "finding functions");
	kernel->boost.follows_pointers = false;
	for (u32 at = 0; at < program->count; at++) {
		if (insns[at].code != CALL)
			continue;
		if (insn_has_target(&insns[at]))
			starts[min_t(u64, insn_target(program, at), program->count)] = true;
		else if (insns[at].imm == MOCK_FOLLOW || insns[at].imm == MOCK_UNKNOWN)
			kernel->boost.follows_pointers = true;
	}
	kernel->boost.stack_depth = stack_depth(insns, program->count, 0, starts, reached);
	for (u32 at = 0; at < program->count; at++)
		if (insns[at].code == CALL && insn_has_target(&insns[at]))
			insns[at].off = stack_depth(insns, program->count, insn_target(program, at),
						    starts, reached);
	free(starts);
}

void mock_context_fill(const struct pj_target *target, u8 *context, const u8 *plain, u64 data,
		       u32 length)
{
	memcpy(context, plain, MOCK_CONTEXT_SIZE);
	store_bytes(context + MOCK_CONTEXT_DATA, target->word_bits / 8, target->big_endian, data);
	store_bytes(context + MOCK_CONTEXT_END, target->word_bits / 8, target->big_endian,
		    data + length);
}

void mock_context_collect(u8 *plain, const u8 *context)
{
	memcpy(plain + MOCK_CONTEXT_PLAIN, context + MOCK_CONTEXT_PLAIN,
	       MOCK_CONTEXT_SIZE - MOCK_CONTEXT_PLAIN);
}

void mock_skb_fill(const struct mock_kernel *kernel, const struct pj_target *target, u8 *skb,
		   u64 data, u32 length, u32 fragment)
{
	const struct pj_skb_layout *layout = &kernel->skb;

	store_bytes(skb + layout->data, target->word_bits / 8, target->big_endian, data);
	store_bytes(skb + layout->len, 4, target->big_endian, length);
	store_bytes(skb + layout->data_len, 4, target->big_endian, fragment);
	for (u32 i = 0; i < ARRAY_SIZE(layout->ancillary); i++) {
		const struct pj_skb_field *field = &layout->ancillary[i];
		u32 value = field->boolean ? U32_MAX : mock_ancillary(4 * i, 0, 0) << field->shift;
		bool big_endian = field->big_endian || target->big_endian;

		store_bytes(skb + field->offset, field->size, big_endian, value | ~field->mask);
	}
}
