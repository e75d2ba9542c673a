// SPDX-License-Identifier: GPL-2.0
/*
 * Lists the functions that can be called in place of a helper. Most are all that the helper
 * calls. The helpers of maps also assert that the caller is under RCU, as every program is.
 */
#include <linux/irqflags.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>

#include "describe.h"

#define OPERATION(helper, member, returns, ...)					\
	{ { BPF_FUNC_##helper, returns, { PJ_MAP, __VA_ARGS__ }, .native = true },	\
	  offsetof(struct bpf_map_ops, member) }
#define ELEMENT(name, ...)	OPERATION(map_##name##_elem, map_##name##_elem, __VA_ARGS__)

/* The key of a redirect has had both widths. */
#define REDIRECT_KEY	_Generic(((struct bpf_map_ops *)NULL)->map_redirect,	\
	int (*)(struct bpf_map *, u32, u64) : PJ_INT32,				\
	long (*)(struct bpf_map *, u32, u64) : PJ_INT32,			\
	int (*)(struct bpf_map *, u64, u64) : PJ_INT64,				\
	long (*)(struct bpf_map *, u64, u64) : PJ_INT64)

const struct pj_operation pj_operations[] = {
	ELEMENT(lookup,		PJ_POINTER, PJ_KEY),
	ELEMENT(update,		PJ_SIGNED32, PJ_KEY, PJ_VALUE, PJ_INT64),
	ELEMENT(delete,		PJ_SIGNED32, PJ_KEY),
	ELEMENT(push,		PJ_SIGNED32, PJ_VALUE, PJ_INT64),
	ELEMENT(pop,		PJ_SIGNED32, PJ_VALUE_OUT),
	ELEMENT(peek,		PJ_SIGNED32, PJ_STRUCT),
	ELEMENT(lookup_percpu,	PJ_POINTER, PJ_KEY, PJ_INT32),
	OPERATION(redirect_map, map_redirect, PJ_SIGNED32, REDIRECT_KEY, PJ_INT64),
	{}
};

static const struct clock {
	struct pj_signature signature;
	u64 (*read)(void);
} clocks[] = {
	{ { BPF_FUNC_ktime_get_ns, PJ_INT64 }, ktime_get_mono_fast_ns },
	{ { BPF_FUNC_ktime_get_boot_ns, PJ_INT64 }, ktime_get_boot_fast_ns },
	{ { BPF_FUNC_ktime_get_tai_ns, PJ_INT64 }, ktime_get_tai_fast_ns },
	{ { BPF_FUNC_jiffies64, PJ_INT64 }, get_jiffies_64 },
};

/*
 * A lock is held with interrupts off, by programs and by the kernel alike. On one CPU nobody
 * can then find it taken, so it need not be. A program holds at most one at a time.
 */
static unsigned long interrupts;

static void lock_alone(void)
{
	unsigned long flags;

	local_irq_save(flags);
	interrupts = flags;
}

static void unlock_alone(void)
{
	local_irq_restore(interrupts);
}

/* Either is right only with the other. */
static struct pj_shortcut *add_locks(struct pj_shortcut *shortcut, const struct pj_boost *boost)
{
	const struct pj_signature *lock = pj_find_callee(boost, BPF_FUNC_spin_lock).signature;
	const struct pj_signature *unlock = pj_find_callee(boost, BPF_FUNC_spin_unlock).signature;

	if (num_possible_cpus() == 1 && lock && unlock) {
		*shortcut++ = (struct pj_shortcut){ (unsigned long)lock_alone, lock };
		*shortcut++ = (struct pj_shortcut){ (unsigned long)unlock_alone, unlock };
	}
	return shortcut;
}

static struct pj_shortcut *add_map(struct pj_shortcut *shortcut, const struct bpf_map *map)
{
	for (const struct pj_operation *operation = pj_operations; operation->offset; operation++) {
		unsigned long address = pj_operation_of(map, operation);

		if (address)
			*shortcut++ = (struct pj_shortcut){ address, &operation->signature,
							    map->map_type };
	}
	return shortcut;
}

/* It needs the callees. The list is for kvfree(). */
int pj_describe_shortcuts(const struct pj_used_maps *used, struct pj_boost *boost)
{
	u32 most = boost->callee_count + ARRAY_SIZE(clocks) + 2 * used->count * ARRAY_SIZE(pj_operations);
	struct pj_shortcut *shortcut = kvcalloc(most, sizeof(*shortcut), PJ_GFP);

	if (!shortcut)
		return -ENOMEM;
	boost->shortcuts = shortcut;
	for (const struct clock *clock = clocks; clock < clocks + ARRAY_SIZE(clocks); clock++)
		*shortcut++ = (struct pj_shortcut){ (unsigned long)clock->read, &clock->signature };
	shortcut = add_locks(shortcut, boost);
	for (u32 i = 0; i < used->count; i++) {
		const struct bpf_map *map = used->maps[i];

		shortcut = add_map(shortcut, map);
		if (map->inner_map_meta)
			shortcut = add_map(shortcut, map->inner_map_meta);
	}
	boost->shortcut_count = shortcut - boost->shortcuts;
	return 0;
}
