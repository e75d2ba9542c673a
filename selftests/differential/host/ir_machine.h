/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One run of a snapshot. Unlike the reference interpreter it uses real addresses,
 * which it may choose anywhere that the compiler's interface allows.
 */
#ifndef IR_MACHINE_H
#define IR_MACHINE_H

#include "ir_check.h"

#define IR_STACK_SIZE	(PJ_MAX_CALL_DEPTH * IR_FRAME_STRIDE)
#define IR_REGISTERS	32

/* Fills the bits that the IR leaves undefined. */
#define IR_GARBAGE	0xbad0c0de5eadbeefULL

enum ir_area_name {
	IR_BUFFER, IR_STACK, IR_CONSTANTS, IR_GLOBALS, IR_CONTEXT, IR_MAP, IR_FROZEN, IR_FAULT,
	IR_AREAS
};

struct ir_area {
	u64 address;
	u32 size;
	bool read_only;
	u8 *bytes;
};

enum ir_ending {
	IR_RUNNING,
	IR_ENDED,			/* with the result and the fault in the run */
	IR_RETRIED,			/* it left the packet to the filter's other version */
	IR_OUT_OF_STEPS,
	IR_WRONG,			/* with the reason in the run's misconduct */
};

struct ir_machine {
	/* The caller sets these. */
	const struct ir_snapshot *ir;
	const struct pj_request *request;
	const struct mock_kernel *kernel;
	const struct input *input;
	const u8 *packet;		/* the input's bytes, which do not change */
	struct run *run;
	u64 steps_left;
	bool in_bounds;			/* the reference saw every pointer stay in its region */

	enum ir_ending ending;
	u64 *values;			/* by node */
	u64 registers[IR_REGISTERS];
	u32 helper_calls, globals_accesses;
	bool strayed;			/* the last walk of a bucket did */

	struct ir_area areas[IR_AREAS];
	u8 stack[IR_STACK_SIZE], context[MOCK_SKB_SIZE], fault[4];
	bool written[IR_STACK_SIZE];
};

/* ir_run.c */
void ir_run(struct ir_machine *m);
/* Ends the run, unless it has ended. @n may be NULL. */
__printf(4, 5) void ir_wrong(struct ir_machine *m, const struct ir_node *n, const char *what,
			     const char *format, ...);
void ir_fault(struct ir_machine *m, u32 word);

/* ir_memory.c */
void ir_lay_out_memory(struct ir_machine *m);
void ir_enter_frame(struct ir_machine *m, u32 depth);
/* What a load of @value from @bytes gives while other CPUs are at work. */
u64 ir_disturb(struct ir_machine *m, const u8 *bytes, u64 value);
/* The bytes that @n, an access or a call, touches. NULL if that ends the run. */
u8 *ir_access(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size, bool reads,
	      bool writes);

/* ir_calls.c */
u64 ir_atomic(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size, u64 operand,
	      u32 op, u64 expected);
u64 ir_call(struct ir_machine *m, const struct ir_node *n);

/* ir_claims.c */
void ir_check_fact(struct ir_machine *m, const struct ir_node *n, u64 value);
void ir_check_edge(struct ir_machine *m, const struct ir_block *from, u32 side, u32 *trips);

static inline u64 ir_word(const struct ir_machine *m, u64 value)
{
	return m->request->target.word_bits == 32 ? (u32)value : value;
}

/* NULL if the buffer is no heap. */
static inline struct heap *ir_heap(const struct ir_machine *m)
{
	return m->request->door == PJ_DOOR_BOOST && m->kernel->has_heap ?
	       (struct heap *)m->run->buffer : NULL;
}

static inline bool ir_big_endian(const struct ir_machine *m)
{
	return m->request->target.big_endian;
}

#endif
