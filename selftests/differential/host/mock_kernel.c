// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the module's kernel side: it describes the mock kernel to the compiler
 * in plain data, and takes a boosted program through the decoder.
 */
#include <err.h>

#include "mock_chain.h"
#include "mock_kernel.h"
#include "trial.h"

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

#define LINUX(helper, result, ...) { BPF_FUNC_##helper, result, { __VA_ARGS__ } }

/* The compiler is told nothing of a callee that has none. */
static const struct pj_signature signatures[MOCK_HELPER_COUNT] = {
	[MOCK_MIX_ALL] = { 0, PJ_INT64, { PJ_INT64, PJ_INT64, PJ_INT64, PJ_INT64, PJ_INT64 } },
	[MOCK_MIX_SOME] = { 0, PJ_INT32, { PJ_INT32, PJ_UNUSED, PJ_INT64, PJ_INT32 } },
	[MOCK_WRITE_VALUE] = { 0, PJ_INT64, { PJ_MAP, PJ_UNUSED, PJ_VALUE_OUT } },
	[MOCK_STIR] = { 0, PJ_INT64, { PJ_UNUSED, PJ_BYTES, PJ_SIZE32 } },
	[MOCK_LOOKUP] = { 0, PJ_POINTER, { PJ_INT32 } },
	[MOCK_MAP_LOOKUP] = { BPF_FUNC_map_lookup_elem, PJ_POINTER, { PJ_MAP, PJ_KEY } },
	[MOCK_FOLLOW] = { 0, PJ_INT64, { PJ_UNTYPED }, .follows_pointers = true },
	[MOCK_LOOP] = LINUX(loop, PJ_INT64, PJ_INT32, PJ_CALLBACK, PJ_UNTYPED, PJ_INT64),
	[MOCK_EACH] =
		LINUX(for_each_map_elem, PJ_INT64, PJ_INT32, PJ_CALLBACK, PJ_UNTYPED, PJ_INT64),
	[MOCK_KEEP] = LINUX(timer_set_callback, PJ_INT64, PJ_UNUSED, PJ_KEPT_CALLBACK),
	[MOCK_MAP_UPDATE] = LINUX(map_update_elem, PJ_SIGNED32, PJ_MAP, PJ_KEY, PJ_VALUE, PJ_INT64),
	[MOCK_FIND_ELEMENT] = { PJ_FUNC_find_element, PJ_POINTER, { PJ_MAP, PJ_KEY } },
	[MOCK_CSUM_DIFF] =
		LINUX(csum_diff, PJ_INT64, PJ_BYTES_IN, PJ_SIZE32, PJ_BYTES_IN, PJ_SIZE32, PJ_INT32),
	[MOCK_TRIM] = LINUX(skb_change_tail, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32),
	[MOCK_GET_SMP_PROCESSOR_ID] = LINUX(get_smp_processor_id, PJ_INT32),
	[MOCK_GET_CURRENT_TASK] = LINUX(get_current_task, PJ_INT64),
	[MOCK_JIFFIES64] = LINUX(jiffies64, PJ_INT64),
	[MOCK_REDIRECT] = LINUX(redirect, PJ_SIGNED32, PJ_INT32, PJ_INT64),
	[MOCK_REDIRECT_MAP] = LINUX(redirect_map, PJ_SIGNED32, PJ_MAP, PJ_INT64, PJ_INT64),
	[MOCK_LOAD_BYTE] = { PJ_FUNC_load_byte, PJ_INT64, { PJ_CONTEXT, PJ_INT32 } },
	[MOCK_LOAD_HALF] = { PJ_FUNC_load_half, PJ_INT64, { PJ_CONTEXT, PJ_INT32 } },
	[MOCK_LOAD_WORD] = { PJ_FUNC_load_word, PJ_INT64, { PJ_CONTEXT, PJ_INT32 } },
	[MOCK_SKB_LOAD_BYTES] =
		LINUX(skb_load_bytes, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_BYTES_OUT, PJ_SIZE32),
	[MOCK_SKB_LOAD_BYTES_RELATIVE] =
		LINUX(skb_load_bytes_relative, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32,
		      PJ_BYTES_OUT, PJ_SIZE32, PJ_INT32),
	[MOCK_SKB_STORE_BYTES] =
		LINUX(skb_store_bytes, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_BYTES_IN, PJ_SIZE32,
		      PJ_INT64),
	[MOCK_SKB_PULL_DATA] = LINUX(skb_pull_data, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32),
	[MOCK_L3_CSUM_REPLACE] =
		LINUX(l3_csum_replace, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_INT64, PJ_INT64,
		      PJ_INT64),
	[MOCK_L4_CSUM_REPLACE] =
		LINUX(l4_csum_replace, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_INT64, PJ_INT64,
		      PJ_INT64),
	[MOCK_SKB_VLAN_PUSH] = LINUX(skb_vlan_push, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_INT32),
	[MOCK_SKB_VLAN_POP] = LINUX(skb_vlan_pop, PJ_SIGNED32, PJ_CONTEXT),
	[MOCK_CSUM_UPDATE] = LINUX(csum_update, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	[MOCK_GET_HASH_RECALC] = LINUX(get_hash_recalc, PJ_INT32, PJ_CONTEXT),
	[MOCK_SET_HASH] = LINUX(set_hash, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	[MOCK_SET_HASH_INVALID] = LINUX(set_hash_invalid, PJ_INT64, PJ_CONTEXT),
	[MOCK_XDP_ADJUST_HEAD] = LINUX(xdp_adjust_head, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32),
	[MOCK_XDP_ADJUST_META] = LINUX(xdp_adjust_meta, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32),
	[MOCK_XDP_ADJUST_TAIL] = LINUX(xdp_adjust_tail, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32),
	[MOCK_XDP_GET_BUFF_LEN] = LINUX(xdp_get_buff_len, PJ_INT64, PJ_CONTEXT),
	[MOCK_XDP_LOAD_BYTES] =
		LINUX(xdp_load_bytes, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_BYTES_OUT, PJ_SIZE32),
	[MOCK_XDP_STORE_BYTES] =
		LINUX(xdp_store_bytes, PJ_SIGNED32, PJ_CONTEXT, PJ_INT32, PJ_BYTES_IN, PJ_SIZE32),
};

/* mock_kernel_load() finishes the per-CPU array's. */
static void describe_maps(struct mock_kernel *kernel, const struct pj_target *target)
{
	for (u32 i = 0; i < MOCK_MAP_COUNT; i++) {
		const struct mock_map_shape *map = &mock_maps[i];

		kernel->maps[i] = (struct pj_bpf_map){
			MOCK_HANDLE(i), map->type, map->key_size, map->value_size, map->max_entries
		};
		if (map->type == BPF_MAP_TYPE_ARRAY) {
			kernel->maps[i].proven = true;
			kernel->maps[i].entries = map->values;
			kernel->maps[i].entry_size = ALIGN(map->value_size, 8);
		}
	}
	kernel->maps[MOCK_PER_CPU].proven = true;
	kernel->maps[MOCK_FROZEN].frozen = kernel->frozen;
	kernel->maps[MOCK_PER_CPU].entry_size = target->word_bits / 8;
	mock_fill_frozen(kernel->frozen, target->word_bits / 8, target->big_endian);
}

void mock_kernel_init(struct mock_kernel *kernel, const struct pj_target *target,
		      const u64 callee_addresses[MOCK_CALLEE_COUNT])
{
	kernel->skb = skb_layout;
	for (u32 i = 0; i < ARRAY_SIZE(kernel->skb.ancillary); i++)
		kernel->skb.ancillary[i].supported = true;
	memcpy(kernel->addresses, callee_addresses, sizeof(kernel->addresses));
	describe_maps(kernel, target);
	kernel->boost = (struct pj_boost){
		.call_base = callee_addresses[MOCK_STIR],
		.callees = kernel->callees,
		.maps = kernel->maps,
		.kfunc_calls = kernel->kfunc_calls,
	};
	for (u32 i = 0; i < MOCK_HELPER_COUNT; i++)
		if (signatures[i].result)
			kernel->callees[kernel->boost.callee_count++] =
				(struct pj_callee){ callee_addresses[i], &signatures[i] };
	kernel->callees[MOCK_MIX_ALL].alias = kernel->boost.call_base + MOCK_INLINED;
}

void mock_kernel_set_engine(struct mock_kernel *kernel, unsigned int engine)
{
	kernel->boost.tail_calls = (struct pj_tail_call_rules){
		.bridge = MOCK_BRIDGE,
		.entry = MOCK_BPF_FUNC,
		.limit = engine ? MOCK_TAIL_CALL_LIMIT : 0,
		.counts_bad_key = engine & MOCK_COUNTS_BAD_KEY,
		.counts_empty_slot = engine & MOCK_COUNTS_EMPTY_SLOT,
		.shares_count = engine & MOCK_SHARES_COUNT,
	};
}

void mock_kernel_describe_chain(struct mock_kernel *kernel)
{
	kernel->boost.array = (struct pj_array_layout){ MOCK_MAX_ENTRIES, MOCK_FIRST_SLOT };
	kernel->maps[kernel->boost.map_count++] = (struct pj_bpf_map){
		MOCK_ARRAY_AT(0), BPF_MAP_TYPE_PROG_ARRAY, .max_entries = MOCK_SLOTS(0)
	};
}

/* A copy of the exact size lets the sanitizer see a read past the end. */
static struct bpf_insn *copy_insns(const struct bpf_insn *insns, u32 count)
{
	struct bpf_insn *copy = reallocarray(NULL, count, sizeof(*copy));

	if (!copy)
		err(2, "copying a program");
	return memcpy(copy, insns, count * sizeof(*copy));
}

static int compile_loaded(const struct mock_kernel *kernel, struct pj_request *request,
			  struct pj_image *image)
{
	struct pj_verified verified = kernel->verified;
	struct bpf_insn *loaded = copy_insns(verified.insns, verified.count);
	struct bpf_insn *decoded = copy_insns(verified.insns, verified.count);
	const char *obstacle;
	int error = -EOPNOTSUPP;

	verified.insns = loaded;
	request->insns = decoded;
	request->count = verified.count;
	request->boost = &kernel->boost;
	obstacle = pj_decode(&verified, decoded, &image->refused_insn);
	if (obstacle)
		snprintf(request->log, request->log_size, "instruction %u: %s", image->refused_insn,
			 obstacle);
	else
		error = pj_compile(request, image);
	free(loaded);
	free(decoded);
	return error;
}

int mock_kernel_compile(const struct mock_kernel *kernel, const struct pj_request *given,
			struct pj_image *image)
{
	struct pj_request request = *given;
	struct bpf_insn *insns;
	int error;

	*image = (struct pj_image){ .refused_insn = PJ_NO_INSN };
	if (request.door != PJ_DOOR_BOOST) {
		insns = copy_insns(request.insns, request.count);
		request.insns = insns;
		error = pj_compile(&request, image);
		free(insns);
		return error;
	}
	error = compile_loaded(kernel, &request, image);
	if (error || !kernel->unverifiable)
		return error;
	/* Such a program must not crash the compiler, but its code means nothing. */
	pj_image_free(image);
	snprintf(request.log, request.log_size, "the mock verifier does not take it");
	return -EUNVERIFIED;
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
