/* SPDX-License-Identifier: GPL-2.0 */
/* The mock kernel, as a request describes it to the compiler. */
#ifndef MOCK_KERNEL_H
#define MOCK_KERNEL_H

#include "../../../kmod/boost/decode.h"
#include "bytecode.h"
#include "heap.h"

/* The ways in which kernels differ. Any set of these is a kernel. */
enum mock_variant {
	MOCK_INTERPRETS		= BIT(0),
	MOCK_SWAPS_CALLS	= BIT(1),
	MOCK_HAS_ONE_CPU	= BIT(2),
	MOCK_USES_EXTRA_REGISTER = BIT(3),
	MOCK_HAS_BTF		= BIT(4),	/* some calls are of kfuncs, and some loads may fault */
	MOCK_VARIANTS		= BIT(5)
};

struct listing;

#define MOCK_KFUNC_CALLS	16
/* The id of a helper that the kernel's JIT inlines. It does what MOCK_MIX_ALL does. */
#define MOCK_INLINED		BPF_FUNC_get_current_task_btf

struct mock_kernel {
	struct pj_skb_layout skb;
	u64 addresses[MOCK_CALLEE_COUNT];
	struct pj_callee callees[MOCK_HELPER_COUNT];	/* those that the compiler knows */
	struct pj_bpf_map maps[MOCK_MAP_COUNT + 1 + HEAP_MAPS];
	struct pj_shortcut shortcuts[2 * HEAP_MAPS];
	u8 frozen[MOCK_FROZEN_SIZE];
	u64 functions[PJ_MAX_BPF_FUNCTIONS];
	struct pj_boost boost;

	/* Of the program that was last loaded */
	struct pj_verified verified;
	struct pj_kfunc_call kfunc_calls[MOCK_KFUNC_CALLS];
	bool unverifiable, has_heap;
};

/* The callees must lie within 2 GB of the first. */
void mock_kernel_init(struct mock_kernel *kernel, const struct pj_target *target,
		      const u64 callee_addresses[MOCK_CALLEE_COUNT]);
/* Like pj_compile(), but a boosted program is the loaded one, and goes through the decoder. */
int mock_kernel_compile(const struct mock_kernel *kernel, const struct pj_request *request,
			struct pj_image *image);

/*
 * mock_verifier.c. Loads @program into a kernel of that @variant, which keeps it in
 * @insns. The program's runs have @reached so many bytes into a frame.
 */
void mock_kernel_load(struct mock_kernel *kernel, unsigned int variant,
		      const struct program *program, u32 reached, struct bpf_insn *insns);

/*
 * Replaces the loaded program, which has one function, by one in private forms. Its extra register
 * is r12. In a kfunc call, imm is a mock callee, and argument dst_reg has the extension in off.
 */
void mock_kernel_replace(struct mock_kernel *kernel, const struct listing *listing,
			 struct bpf_insn *insns);

/* Before a program is loaded: how its tail calls count. After: what they reach. */
void mock_kernel_set_engine(struct mock_kernel *kernel, unsigned int engine);
void mock_kernel_describe_chain(struct mock_kernel *kernel);

/* mock_heap.c. Gives the loaded program the context and the maps of @heap. */
void mock_kernel_describe_heap(struct mock_kernel *kernel, const struct pj_target *target,
			       const struct heap *heap);
void mock_kernel_forget_heap(struct mock_kernel *kernel);

/* Makes a boosted program's context from one without pointers, and the other way round. */
void mock_context_fill(const struct pj_target *target, u8 *context, const u8 *plain, u64 data,
		       u32 length);
void mock_context_collect(u8 *plain, const u8 *context);

/* Writes an sk_buff of that layout for @target. */
void mock_skb_fill(const struct mock_kernel *kernel, const struct pj_target *target, u8 *skb,
		   u64 data, u32 length, u32 fragment);

#endif
