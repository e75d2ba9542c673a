// SPDX-License-Identifier: GPL-2.0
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
