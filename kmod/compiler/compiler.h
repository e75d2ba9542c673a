/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The compiler's whole interface: bytecode and a description of the target go
 * in, machine code comes out. It touches nothing else, so the same sources
 * serve the module, the predjit command and the host tests.
 */
#ifndef PJ_COMPILER_H
#define PJ_COMPILER_H

#include "env.h"
#include "kernel.h"

/* The ABI's header has the other limits. PREDJIT_MAX_INSNS also holds after inlining. */
#define PJ_MAX_INSNS_WITH_CALLS	(1 << 20)	/* if every call were inlined */
#define PJ_MAX_CALL_DEPTH	8	/* frames, the first included */
#define PJ_FRAME_SIZE		512	/* of each bytecode function */
#define PJ_MAX_NATIVE_FRAME	2048	/* of the compiled program, spills included */
#define PJ_MAX_CODE		(16 << 20)	/* bytes, all within reach of one jump */

/*
 * What an instruction takes from the loop budget: 1, plus at most these amounts, which are
 * the same on every CPU. A call also costs 1 for each 4 bytes of the callee's frame.
 */
#define PJ_COST_CONSTANT_DIVISION	16
#define PJ_COST_DIVISION32		64
#define PJ_COST_DIVISION64		256
#define PJ_COST_HELPER			128
#define PJ_COST_ATOMIC			64
#define PJ_COST_GLOBALS			16	/* a load or store of more than a byte there */

/*
 * No buffer starts below PJ_LOW_GAP or within PJ_HIGH_GAP of the end of the
 * address space. A pointer plus a small offset therefore cannot wrap, which is
 * what lets a 64-bit bounds check become a compare of one machine word.
 */
#define PJ_LOW_GAP		(1 << 12)
#define PJ_HIGH_GAP		(1 << 22)

/* Most drivers start a packet this far past a word boundary, to align the IP header. */
#define PJ_IP_ALIGN	2

/* The numbers are those of the ABI, which also has bits that the compiler ignores. */
enum pj_feature {
	PJ_ARM_V6		= BIT(0),	/* rev, uxt*, sxt*, ldrex, unaligned ldr */
	PJ_ARM_V7		= BIT(1),	/* movw, movt, ubfx, bfi, mls, dmb */
	PJ_ARM_IDIV		= BIT(2),
	PJ_MIPS_R2		= BIT(3),
	PJ_PPC_ISEL		= BIT(4),
	PJ_PPC_LDBRX		= BIT(6),
	PJ_PPC_POPCNT		= BIT(7),	/* popcntw, popcntd */
};

#define FAMILY(backend, ...) backend
extern const struct pj_backend
#include "families.h"
	;
#undef FAMILY

struct pj_target {
	const struct pj_backend *backend;
	u8 word_bits;
	bool big_endian;
	u32 features;			/* enum pj_feature */
};

/*
 * The door is the kind of program. It decides who verifies it, and how it is called:
 *
 *   raw      u64 code(void *buffer, unsigned long length, u32 *fault)
 *   classic  u32 code(const struct sk_buff *skb)
 *   boost    u32 code(const void *context, unsigned long tail_calls_made)
 *
 * A raw program that fails a guard stores a fault word and returns 0.
 * Otherwise it leaves *fault alone. With takes_budget in the request, a raw
 * program has a fourth argument, "unsigned long budget", and a classic one has
 * "u32 *fault, unsigned long budget" after the first.
 */
enum pj_door { PJ_DOOR_RAW, PJ_DOOR_CLASSIC, PJ_DOOR_BOOST };

enum pj_fault {
	PJ_FAULT_BOUNDS = 1,
	PJ_FAULT_ALIGNMENT,		/* of an atomic operation */
	PJ_FAULT_BUDGET,
	PJ_FAULT_TRAP,
};

#define PJ_FAULT_WORD(kind, insn)	((insn) << 3 | (kind))
#define PJ_FAULT_KIND(word)		((word) & 7)
#define PJ_FAULT_INSN(word)		((word) >> 3)

/*
 * What generated code calls. Like a BPF helper, each routine is a C function
 * that takes up to five u64 and returns u64. Where an argument or the result
 * is a pointer or a 32-bit value, the bits above it hold anything.
 */
enum pj_routine {
	PJ_ROUTINE_KTIME,		/* () */
	PJ_ROUTINE_RANDOM,		/* (), 32 bits */
	PJ_ROUTINE_CPU,			/* (), 32 bits */
	PJ_ROUTINE_UDIV32,		/* (dividend, divisor), which is never 0 */
	PJ_ROUTINE_UDIV64,
	/* (address, operand, the instruction's imm, r0): the old value */
	PJ_ROUTINE_ATOMIC32,
	PJ_ROUTINE_ATOMIC64,
	/* (skb, s32 offset, u32 size): the big-endian value there, or ~0ULL */
	PJ_ROUTINE_PACKET_LOAD,
	/* (skb, u32 SKF_AD_*, u32 A, u32 X): 32 bits */
	PJ_ROUTINE_ANCILLARY,
	/* (address, operand): what PJ_ROUTINE_ATOMIC64 does for a counter, with no result */
	PJ_ROUTINE_ADD64,
	PJ_ROUTINE_LOAD_ACQUIRE,	/* (address, u32 size): zero-extended */
	PJ_ROUTINE_STORE_RELEASE,	/* (address, u32 size, value) */
	/* (address, u32 size): the value there, or 0 if the kernel cannot read it */
	PJ_ROUTINE_PROBE_LOAD,
	PJ_ROUTINE_KTIME_COARSE,	/* () */
	/* These take any address, and make one indivisible access if it is aligned. */
	PJ_ROUTINE_LOAD_ONCE,		/* (address, u32 size): zero-extended */
	PJ_ROUTINE_STORE_ONCE,		/* (address, u32 size, value) */
	PJ_ROUTINE_COUNT
};

/* Where a classic filter finds things in the target's struct sk_buff. */
struct pj_skb_layout {
	u16 data, len, data_len;
	/*
	 * By SKF_AD_* / 4. The value is (field & mask) >> shift, after a load in
	 * the stated byte order. With size 0 it comes from PJ_ROUTINE_ANCILLARY.
	 */
	struct pj_skb_field {
		bool supported;
		bool big_endian;	/* else the CPU's order */
		bool boolean;		/* any set bit gives 1 */
		u8 size, shift;
		u16 offset;
		u32 mask;
	} ancillary[SKF_AD_MAX / 4];
};

/* Passes, as users name them and switch them off. The numbers are ABI: add at the end. */
enum pj_pass {
	PJ_PASS_READ, PJ_PASS_SIMPLIFY, PJ_PASS_PROMOTE, PJ_PASS_NARROW, PJ_PASS_HOIST,
	PJ_PASS_RANGES, PJ_PASS_VERIFY, PJ_PASS_METER, PJ_PASS_UNROLL, PJ_PASS_FRAMES,
	PJ_PASS_WIDEN, PJ_PASS_DIVIDE, PJ_PASS_GUARDS, PJ_PASS_ABI, PJ_PASS_SPLIT,
	PJ_PASS_UNALIGNED, PJ_PASS_IDIOMS, PJ_PASS_MERGE, PJ_PASS_IFCONVERT, PJ_PASS_THREAD,
	PJ_PASS_BOOLEANS, PJ_PASS_RETURNS, PJ_PASS_ESTIMATE, PJ_PASS_SINK, PJ_PASS_UNIFY,
	PJ_PASS_SELECT, PJ_PASS_REUSE, PJ_PASS_CONSTANTS, PJ_PASS_ALLOCATE, PJ_PASS_ENCODE,
	PJ_PASS_EXITS, PJ_PASS_PREDICATE, PJ_PASS_LAYOUT, PJ_PASS_SLOTS, PJ_PASS_EMIT,
	PJ_PASS_TESTS, PJ_PASS_INLINE, PJ_PASS_HELPERS, PJ_PASS_ATOMICS, PJ_PASS_PACKET,
	PJ_PASS_GLOBALS, PJ_PASS_TAIL_CALLS,
	PJ_PASS_COUNT
};

struct pj_compiler;

struct pj_request {
	struct pj_target target;
	enum pj_door door;
	union {
		const struct bpf_insn *insns;
		const struct sock_filter *filter;
	};
	u32 count;

	/*
	 * Raw: read-only data in the target's byte order. At run time it lies at
	 * constants_address, which is 8-aligned, as is the writable data at
	 * globals_address. See enum predjit_data.
	 */
	const u8 *constants;
	u32 constants_size;
	u64 constants_address;
	u64 globals_address;
	u32 globals_size;
	u16 pointer_holders, pointer_targets;	/* sets of regions, from pj_link_pointers() */
	bool runs_alone;		/* nothing else touches the globals during a run */
	u8 result_bits;			/* raw: the low bits of r0 to return; 0 for all */
	bool ip_aligned;		/* raw: buffers start PJ_IP_ALIGN past a word */

	/* Classic: it may be longer than BPF_MAXINSNS, and jump backward. Needs takes_budget. */
	bool extended;
	/* Each run is given its budget, up to PREDJIT_MAX_BUDGET. Otherwise it has that much. */
	bool takes_budget;
	/*
	 * With takes_budget: a loop needs no metering if it is proven to stay within this
	 * budget. 0 stands for the budget that a packet has on a device.
	 */
	u32 budget;

	const struct pj_skb_layout *skb;	/* classic */
	const struct pj_boost *boost;	/* NULL for any other door */
	u64 routines[PJ_ROUTINE_COUNT];
	bool one_cpu;			/* no other can ever come online */
	bool atomic64_takes_lock;	/* in the kernel's own code, with interrupts off */

	/* The code will lie within this range; size 0 if it may lie anywhere. */
	u64 reserve_address;
	u32 reserve_size;

	u64 disabled_passes;		/* bit N switches off optional pass N */
	bool check;			/* check the IR after each pass */

	/* Receives the reason for a refusal, as one line without a newline. */
	char *log;
	u32 log_size;

	/* Optional: is shown the compiler's state after each pass, before any check. */
	void (*dump)(void *owner, const struct pj_compiler *c, enum pj_pass pass);
	void *dump_owner;

	/* Optional: is shown the checked IR after each pass that works on it. For tests. */
	void (*inspect)(void *owner, const struct pj_compiler *c, const char *pass);
	void *inspect_owner;
};

#define PJ_NO_INSN U32_MAX

struct pj_link;

struct pj_image {
	u8 *code;			/* in the target's byte order; it is entered at its start */
	u32 size;
	u32 *origins;			/* by word: its bytecode instruction, or PJ_NO_INSN */
	u32 frame_size;
	u32 guards, metered_loops;	/* how many are checked at run time */
	bool writes_buffer;		/* raw: the code may write to the buffer */
	bool frames_limited;		/* raw: it was compiled with PJ_LIMIT_FRAMES */
	bool calls_programs;		/* boost: a tail call's target runs above its frame */
	u8 result_width;		/* the result fits in this many bits */
	u32 peak_memory;		/* that compiling took, in bytes */
	u32 refused_insn;		/* after a refusal, or PJ_NO_INSN */

	struct pj_link *links;
	u32 link_count;
};

/*
 * pj_compile() returns 0, or a negative error with the reason in request->log
 * and nothing to free: -EINVAL for a bad program, -EOPNOTSUPP for one that
 * needs what the door lacks, -E2BIG past a limit, -ENOMEM, -EINTR after a fatal
 * signal, or -EFAULT if the compiler caught a fault of its own.
 */
int pj_compile(const struct pj_request *request, struct pj_image *image);

/*
 * Makes addresses of the @pointers in a raw program's data, and notes in @request where
 * they lie and lead. It needs the data's sizes and addresses there. Returns how many it
 * has linked: it stops at the first that is not valid.
 */
u32 pj_link_pointers(struct pj_request *request, u8 *constants, u8 *globals,
		     const struct predjit_pointer *pointers, u32 count);

/* Relocates image->code to run at @address. An image may be linked more than once. */
void pj_link(const struct pj_target *target, struct pj_image *image, u64 address);
void pj_image_free(struct pj_image *image);

/* A word that traps, in the target's byte order, to fill unused code memory. */
void pj_trap(const struct pj_target *target, u8 word[4]);

/* For an enum pj_pass. The name past the last is NULL. */
const char *pj_pass_name(unsigned int pass);
bool pj_pass_optional(unsigned int pass);

#endif
