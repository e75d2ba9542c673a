// SPDX-License-Identifier: GPL-2.0
/* Describes a heap's context and maps to the compiler, as the module does those of Linux. */
#include "mock_kernel.h"

#define OFFSET(field)		(layout->fields[field].offset)
#define BIT_FIELD(field)	{ OFFSET(field), mask_of(&layout->fields[field]) }

static void describe_map(const struct heap *heap, u32 number, struct pj_bpf_map *maps)
{
	const struct heap_shape *shape = &heap->layout.maps[number];
	const struct heap_map *object = &heap->maps[number];
	struct pj_bpf_map *map = &maps[number];

	*map = (struct pj_bpf_map){
		.type = shape->type,
		.key_size = shape->key_size,
		.value_size = shape->value_size,
		.max_entries = shape->max_entries,
		.inner = shape->inner ? &maps[shape->inner] : NULL,
		.proven = shape->proven,
		.plain_values = true,
		.entry_size = is_array(shape) ? entry_size(&heap->layout, shape) : 0,
		.value_offset = shape->value_offset,
		.hashes_words = shape->hashes_words,
	};
	if (shape->is_inner)
		return;
	map->address = heap_address(heap, object);
	if (is_array(shape)) {
		map->entries = heap_address(heap, object->table);
	} else if (is_hash(shape)) {
		map->buckets = heap_get(heap, object->header, MAP_BUCKETS);
		map->bucket_count = heap_get(heap, object->header, MAP_BUCKET_COUNT);
		map->seed = heap_get(heap, object->header, MAP_SEED);
	}
}

static void describe_map_layouts(const struct heap_layout *layout, struct pj_boost *boost)
{
	boost->array = (struct pj_array_layout){
		.max_entries = OFFSET(MAP_MAX_ENTRIES),
		.entries = offsetof(struct heap_map, table),
	};
	boost->hash = (struct pj_hash_layout){
		.buckets = OFFSET(MAP_BUCKETS),
		.bucket_count = OFFSET(MAP_BUCKET_COUNT),
		.seed = OFFSET(MAP_SEED),
		.bucket_size = layout->bucket_size,
		.hash = OFFSET(ELEMENT_HASH),
		.key = layout->element_key,
		.referenced = OFFSET(ELEMENT_REFERENCED),
	};
	boost->trie = (struct pj_trie_layout){
		.root = OFFSET(MAP_ROOT),
		.children = OFFSET(NODE_LEFT),
		.prefix_length = OFFSET(NODE_PREFIX),
		.flags = OFFSET(NODE_INTERMEDIATE),
		.data = layout->node_data,
		.intermediate = mask_of(&layout->fields[NODE_INTERMEDIATE]),
	};
}

static void describe_packet(const struct heap_layout *layout, struct pj_boost *boost)
{
	boost->packet = (struct pj_packet_layout){
		.skb = {
			.head = OFFSET(CONTEXT_HEAD),
			.len = OFFSET(CONTEXT_LEN),
			.data_len = OFFSET(CONTEXT_DATA_LEN),
			.hdr_len = OFFSET(CONTEXT_HDR_LEN),
			.mac_header = OFFSET(CONTEXT_MAC_HEADER),
			.network_header = OFFSET(CONTEXT_NETWORK_HEADER),
			.csum = OFFSET(CONTEXT_CSUM),
			.csum_start = OFFSET(CONTEXT_CSUM_START),
			.hash = OFFSET(CONTEXT_HASH),
			.end = OFFSET(CONTEXT_SHARED),
			.dataref = OFFSET(SHARED_USERS),
			.dataref_shift = layout->users_shift,
			.protocol = OFFSET(CONTEXT_PROTOCOL),
			.mac_len = OFFSET(CONTEXT_MAC_LEN),
			.vlan_proto = OFFSET(CONTEXT_VLAN),
			.vlan_tci = OFFSET(CONTEXT_VLAN) + 2,
			.vlan_present = BIT_FIELD(CONTEXT_HAS_VLAN),
			.cloned = BIT_FIELD(CONTEXT_CLONED),
			.ip_summed = BIT_FIELD(CONTEXT_SUMMED),
			.l4_hash = BIT_FIELD(CONTEXT_L4_HASH),
			.sw_hash = BIT_FIELD(CONTEXT_SW_HASH),
		},
		.xdp = {
			.data_hard_start = OFFSET(CONTEXT_HEAD),
			.frame_sz = OFFSET(CONTEXT_FRAME_SIZE),
			.has_frags = BIT_FIELD(CONTEXT_HAS_FRAGS),
		},
		.xdp_headroom = HEAP_XDP_FRAME,
		.xdp_tailroom = HEAP_TAILROOM,
		.diff_style = layout->diff_style,
		.has_ipv6_flag = layout->has_ipv6_flag,
		.push_resets_mac_len = layout->resets_mac_len,
	};
	if (!layout->has_vlan_flag)
		boost->packet.skb.vlan_present.mask = 0;
	boost->context = (struct pj_context_layout){
		{ OFFSET(CONTEXT_DATA), OFFSET(CONTEXT_END), OFFSET(CONTEXT_META) },
		layout->hook == ON_SOCKET ? 1 : 3
	};
}

/* A member of the task, through the thread register or at its address. */
static struct pj_place in_task(const struct heap_layout *layout, bool has_register,
			       enum heap_field field)
{
	return (struct pj_place){
		.base = has_register ? PJ_THREAD_REGISTER : PJ_NO_REGISTER,
		.size = layout->fields[field].size,
		.offset = OFFSET(field) + (has_register ? 0 : HEAP_ADDRESS_OF(layout, task)),
	};
}

static void describe_system(const struct heap_layout *layout, const struct pj_target *target,
			    struct pj_system *system)
{
	bool has_register = layout->has_thread_register &&
			    (target->backend != &pj_arm_backend || target->features & PJ_ARM_V7);

	system->jiffies = HEAP_ADDRESS_OF(layout, jiffies);
	system->task = in_task(layout, has_register, TASK_SELF);
	if (has_register && layout->lists_cpu_offsets)
		system->task = (struct pj_place){ PJ_THREAD_REGISTER };
	if (!layout->smp)
		return;
	system->cpu = in_task(layout, has_register, TASK_CPU);
	if (layout->lists_cpu_offsets)
		system->cpu_offsets = HEAP_ADDRESS_OF(layout, cpu_offsets);
	else
		system->cpu_offset = in_task(layout, has_register, TASK_CPU_OFFSET);
}

static void describe_redirect(const struct heap_layout *layout, struct pj_redirect_layout *redirect)
{
	u64 per_cpu = HEAP_ADDRESS_OF(layout, redirect) - (layout->smp ? MOCK_CPU_OFFSET : 0);

	*redirect = (struct pj_redirect_layout){
		.per_cpu = layout->redirects_per_cpu ? per_cpu : 0,
		.in_task = OFFSET(TASK_REDIRECT),
		.state = OFFSET(REDIRECT_READY),
		.cleared_size = HEAP_REDIRECT_CLEARED,
		.ready = mask_of(&layout->fields[REDIRECT_READY]),
		.index = OFFSET(REDIRECT_INDEX),
		.index_size = layout->fields[REDIRECT_INDEX].size,
		.target = OFFSET(REDIRECT_TARGET),
		.map = OFFSET(REDIRECT_MAP),
		.flags = OFFSET(REDIRECT_FLAGS),
		.map_id = OFFSET(REDIRECT_MAP_ID),
		.map_type = OFFSET(REDIRECT_MAP_TYPE),
		.id = OFFSET(MAP_ID),
		.devices = OFFSET(MAP_BUCKETS),
		.is_xdp = layout->hook == ON_XDP,
	};
}

static void add_shortcuts(struct mock_kernel *kernel, u32 type)
{
	static const struct pj_signature lookup = {
		BPF_FUNC_map_lookup_elem, PJ_POINTER, { PJ_MAP, PJ_KEY }, .native = true
	}, update = {
		BPF_FUNC_map_update_elem, PJ_SIGNED32, { PJ_MAP, PJ_KEY, PJ_VALUE, PJ_INT64 },
		.native = true
	};
	struct pj_shortcut *shortcuts = kernel->shortcuts;
	u32 *count = &kernel->boost.shortcut_count;

	kernel->boost.shortcuts = shortcuts;
	shortcuts[(*count)++] = (struct pj_shortcut){ kernel->addresses[MOCK_NATIVE_LOOKUP], &lookup, type };
	shortcuts[(*count)++] = (struct pj_shortcut){ kernel->addresses[MOCK_NATIVE_UPDATE], &update, type };
}

/* Without a heap there is no layout that a helper's expansion could use. */
static void set_heap(struct mock_kernel *kernel, bool has_heap)
{
	kernel->has_heap = has_heap;
	for (u32 i = 0; i < kernel->boost.callee_count; i++)
		kernel->callees[i].proven = has_heap ||
					    kernel->callees[i].signature->helper == BPF_FUNC_loop;
}

void mock_kernel_forget_heap(struct mock_kernel *kernel)
{
	set_heap(kernel, false);
	kernel->boost.context = (struct pj_context_layout){ { MOCK_CONTEXT_DATA, MOCK_CONTEXT_END }, 2 };
	kernel->boost.map_count = MOCK_MAP_COUNT;
	kernel->boost.shortcut_count = 0;
}

void mock_kernel_describe_heap(struct mock_kernel *kernel, const struct pj_target *target,
			       const struct heap *heap)
{
	set_heap(kernel, true);
	describe_map_layouts(&heap->layout, &kernel->boost);
	describe_packet(&heap->layout, &kernel->boost);
	describe_system(&heap->layout, target, &kernel->boost.system);
	describe_redirect(&heap->layout, &kernel->boost.redirect);
	kernel->maps[kernel->boost.map_count++] = (struct pj_bpf_map){
		heap_address(heap, &heap->devices), BPF_MAP_TYPE_DEVMAP, 4, 4, HEAP_DEVICES
	};
	/* The templates come last, and are not among the program's maps. */
	for (u32 i = 0; i < HEAP_MAPS; i++) {
		describe_map(heap, i, kernel->maps + MOCK_MAP_COUNT + 1);
		kernel->boost.map_count += !heap->layout.maps[i].is_inner;
		if (i % 2)
			add_shortcuts(kernel, heap->layout.maps[i].type);
	}
}
