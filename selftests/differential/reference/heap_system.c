// SPDX-License-Identifier: GPL-2.0
/* The helpers that read the state of the heap's machine, or note where its packet is to go. */
#include "heap.h"

#define TC_ACT_SHOT	2
#define TC_ACT_REDIRECT	7
#define ACTIONS		3

/* A task's own is cleared at its first use. NULL if the task has none. */
static u8 *redirect_info(struct heap *heap)
{
	if (heap->layout.redirects_per_cpu)
		return heap->redirect;
	if (!heap_get(heap, heap->task, TASK_REDIRECT))
		return NULL;
	if (!heap_get(heap, heap->redirect, REDIRECT_READY))
		heap_fill(heap->redirect, 0, HEAP_REDIRECT_CLEARED);
	heap_set(heap, heap->redirect, REDIRECT_READY, 1);
	return heap->redirect;
}

static void name_no_map(struct heap *heap, u8 *info)
{
	heap_set(heap, info, REDIRECT_MAP_ID, S32_MAX);
	heap_set(heap, info, REDIRECT_MAP_TYPE, BPF_MAP_TYPE_UNSPEC);
}

static u64 redirect(struct heap *heap, u32 index, u64 flags)
{
	bool xdp = heap->layout.hook == ON_XDP;
	u8 *info = redirect_info(heap);

	if (!info || flags & ~(u64)(xdp ? 0 : BPF_F_INGRESS))
		return xdp ? XDP_ABORTED : TC_ACT_SHOT;
	heap_set(heap, info, REDIRECT_INDEX, index);
	if (xdp)
		name_no_map(heap, info);
	else
		heap_set(heap, info, REDIRECT_FLAGS, flags);
	return xdp ? XDP_REDIRECT : TC_ACT_REDIRECT;
}

/* This kernel cannot broadcast. */
static u64 redirect_map(struct heap *heap, u64 key, u64 flags)
{
	u32 word = heap->layout.word_size, index = key;
	u8 *info = redirect_info(heap);
	u64 device;

	if (!info || flags & ~(u64)ACTIONS)
		return XDP_ABORTED;
	device = index < HEAP_DEVICES ? heap_read(heap, heap->devices.table + index * word, word) : 0;
	heap_set(heap, info, REDIRECT_TARGET, device);
	if (!device) {
		name_no_map(heap, info);
		return flags;
	}
	heap_set(heap, info, REDIRECT_INDEX, key);
	heap_set(heap, info, REDIRECT_MAP_ID, heap_get(heap, heap->devices.header, MAP_ID));
	heap_set(heap, info, REDIRECT_MAP_TYPE, BPF_MAP_TYPE_DEVMAP);
	heap_set(heap, info, REDIRECT_MAP, 0);
	heap_set(heap, info, REDIRECT_FLAGS, 0);
	return XDP_REDIRECT;
}

u64 heap_system_helper(struct heap_call *call, enum mock_callee callee)
{
	struct heap *heap = call->heap;

	switch (callee) {
	case MOCK_GET_SMP_PROCESSOR_ID:
		return heap_get(heap, heap->task, TASK_CPU);
	case MOCK_GET_CURRENT_TASK:
		return heap_address(heap, heap->task);
	case MOCK_JIFFIES64:
		return heap_read(heap, heap->jiffies, sizeof(heap->jiffies));
	case MOCK_REDIRECT:
		return redirect(heap, call->number(call, 0), call->number(call, 1));
	default:
		call->invalid = heap_at(heap, call->number(call, 0)) != heap->devices.header;
		return redirect_map(heap, call->number(call, 1), call->number(call, 2));
	}
}
