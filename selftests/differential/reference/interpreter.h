/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the reference interpreter for eBPF. It never sees an
 * address: a value is a number plus multiples of where some regions start. So it
 * knows which region each access belongs to, and it notices when a program's
 * behaviour would depend on an address, which lets the tests run any program.
 */
#ifndef DIFFERENTIAL_INTERPRETER_H
#define DIFFERENTIAL_INTERPRETER_H

#include "interpret.h"

/* Enough for "p + end - q" with each in a region of its own. */
#define MAX_TERMS	3
#define MAX_ORDERS	6

/* A frame's region is FIRST_FRAME plus its depth, and another multiple of this for each call. */
#define CALL_STRIDE	16

enum { BUFFER = 1, CONSTANTS, GLOBALS, CONTEXT, MAP, FROZEN, CODE, FIRST_FRAME };

#define MEMORIES	(FIRST_FRAME + PJ_MAX_CALL_DEPTH)

struct value {
	u64 number;
	struct term {
		u32 region:24;
		s32 weight:8;		/* of the region's address; 1 in a pointer */
	} terms[MAX_TERMS];		/* those with a weight come first */
	bool truncated;			/* the sum is cut to 32 bits */
	u8 unknown;			/* enum excuse: why nothing is known of it */
	/*
	 * With a mask it is a piece, which counts as unknown: each byte N in the mask
	 * is byte N + shift of the sum, and the others are zero.
	 */
	u8 mask;
	s8 shift;
};

struct memory {
	u32 region;			/* 0 if there is none */
	u8 *bytes;
	u32 size;
	u32 lowest;			/* its objects lie from here up */
	/* Both by byte, and NULL until something other than a number is stored. */
	u8 *tags;
	struct value *values;
};

/* The state of a helper that calls back. */
struct iteration {
	enum mock_callee helper;	/* 0 for none */
	u32 call, callback;		/* instructions */
	struct value context;
	u32 index, count;
	s64 error;
};

struct frame {
	u32 return_to;
	struct iteration iteration;	/* that called it */
	struct value saved[BPF_REG_10 + 1];
	u8 bytes[PJ_FRAME_SIZE];
};

struct state {
	const struct machine *machine;
	const struct program *program;
	struct outcome *outcome;
	u32 misalignment;
	u32 pc, depth, calls, helper_calls;
	u64 tail_calls;
	bool done;
	u32 checked[64];		/* one past some instructions known to be well formed */
	u16 ordered[MAX_ORDERS];	/* the pairs of regions that the run has asked about */
	struct value regs[BPF_REG_10 + 1];
	struct memory memories[MEMORIES];
	struct frame *frames;
};

static inline struct value number(u64 n)
{
	return (struct value){ .number = n };
}

static inline struct value pointer(u32 region, u64 offset)
{
	return (struct value){ .number = offset, .terms[0] = { region, 1 } };
}

/* The region of an enum predjit_data. */
static inline u32 data_region(u32 data)
{
	return data == PREDJIT_DATA_GLOBALS ? GLOBALS : CONSTANTS;
}

static inline struct value unknown(enum excuse why)
{
	return (struct value){ .unknown = why };
}

static inline bool is_number(struct value v)
{
	return !v.unknown && !v.terms[0].weight;
}

static inline bool is_pointer(struct value v)
{
	return !v.unknown && v.terms[0].weight == 1 && !v.terms[1].weight && !v.truncated;
}

static inline struct value whole_of(struct value piece)
{
	piece.unknown = EXCUSE_NONE;
	piece.mask = 0;
	piece.shift = 0;
	return piece;
}

/* The bytes in @mask of @v, a sum or a piece, once it is shifted down by @shift bytes. */
static inline struct value piece_of(struct value v, s32 shift, u8 mask)
{
	u8 bytes = v.mask ?: 0xff;

	v.mask = (shift < 0 ? bytes << -shift : bytes >> shift) & mask;
	v.shift += shift;
	v.unknown = EXCUSE_ADDRESS_BITS;
	if (!v.mask)
		return number(0);
	return v.mask == 0xff ? whole_of(v) : v;
}

static inline bool is_same_sum(const struct value *a, const struct value *b)
{
	return a->number == b->number && a->truncated == b->truncated && a->unknown == b->unknown &&
	       !memcmp(a->terms, b->terms, sizeof(a->terms));
}

/* NULL for a frame whose function has returned. */
static inline struct memory *memory_of(struct state *s, u32 region)
{
	struct memory *memory = &s->memories[region % CALL_STRIDE];

	return memory->region == region ? memory : NULL;
}

/* The one thing that a program may learn of an address. */
static inline u32 misalignment(const struct state *s, u32 region)
{
	return region == BUFFER ? s->misalignment : 0;
}

/* NULL if the buffer is no heap. */
static inline struct heap *heap_of(const struct state *s)
{
	return s->machine->has_heap ? (struct heap *)s->memories[BUFFER].bytes : NULL;
}

/* interpret.c. Each ends the run, and returns false. */
bool excuse(struct state *s, enum excuse why);
bool fault(struct state *s, enum pj_fault kind);

/* interpret_callbacks.c */
void check_operands(struct state *s, const struct bpf_insn *insn);
u64 keep_callback(struct state *s);
struct iteration start_iteration(struct state *s, enum mock_callee helper);
bool next_iteration(struct state *s, struct iteration *it);

/* interpret_values.c */
struct value compute(struct state *s, const struct bpf_insn *insn, struct value a, struct value b);
bool decide(struct state *s, u8 code, struct value a, struct value b);

/* interpret_memory.c */
void clear_frame(struct state *s, struct memory *frame);
void store_first_pointers(struct state *s);
void access_memory(struct state *s, const struct bpf_insn *insn);
/* For a mock callee: the @size plain bytes at @address, or NULL if that ends the run. */
u8 *plain_bytes(struct state *s, struct value address, u64 size, bool writes);
/* The same for bytes that it only writes, which may have held anything. */
u8 *output_bytes(struct state *s, struct value address, u64 size);
struct value read_pointer(struct state *s, struct value address);
void release_memory(struct state *s);

#endif
