/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one compilation. Its functions go through the pipeline one at a time. */
#ifndef PJ_UNIT_H
#define PJ_UNIT_H

#include "cpu.h"
#include "node.h"
#include "resources.h"

enum pj_front_trait {
	PJ_UNSAFE_ACCESSES	= BIT(0),	/* they must be proven or guarded */
	PJ_UNBOUNDED_LOOPS	= BIT(1),	/* they must be proven short or metered */
	PJ_STACK_AND_CALLS	= BIT(2),	/* it is eBPF, with frames and 64-bit registers */
	PJ_TRUSTED_ACCESSES	= BIT(3),	/* the opposite of the first */
};

/* All that the passes need to know about a kind of program. */
struct pj_front_end {
	/* Checks the program, and adds its functions. */
	void (*prepare)(struct pj_compiler *c);
	/* Builds the graph of c->function. */
	void (*read)(struct pj_compiler *c);
	u8 traits;			/* enum pj_front_trait */
	u8 result_bits;
	u8 fault_parameter;		/* the one after it is the budget */
};

/* The parameters of a local function. r1 to r5 have their own numbers. */
enum pj_local_parameter {
	PJ_STACK_BOTTOM,		/* the callers' frames lie from here */
	PJ_BUFFER_PARAMETER = 6,
	PJ_LENGTH_PARAMETER,
	PJ_STACK_TOP,			/* to here */
	PJ_BUDGET_PARAMETER,
	PJ_LOCAL_PARAMETERS
};

#define PJ_PARAMETER_BYTES	(8 * PJ_LOCAL_PARAMETERS)
#define PJ_CALL_WORDS		10	/* five u64 on a 32-bit CPU */

/* A local function's second result is what is left of the budget, or this bit and a fault word. */
#define PJ_FAILED	BIT(31)

/* What is known of a function apart from its graph. */
struct pj_function {
	struct pj_function *next;	/* to compile; a local function precedes its callers */
	void *source;			/* the front end's own */
	bool is_local;			/* it is reached by PJ_LOCAL_CALL */
	struct pj_function *fallback;	/* takes over if a guard without a fault word fails */
	u16 parameters;			/* that it uses, a bit for each */
	struct pj_mfunction *machine;	/* its code, from selection on */

	/* Of a local function. All but the first are found by compiling it. */
	u16 argument_regions;		/* that a caller may give it pointers into */
	bool reaches_down;		/* it may access memory below such a pointer */
	bool may_fail;
	u32 cost;			/* of a call, less its loops, which it charges itself */
	u32 stack_bytes;		/* of bytecode frames, its callees' included */
};

/* The IR of the function at hand. */
struct pj_graph {
	u16 properties;			/* enum pj_property */
	struct pj_block *entry;
	struct pj_node *buffer, *length;	/* until the accesses are verified */

	/* With PJ_HAS_ORDER */
	struct pj_block **blocks;	/* each after its dominators and forward predecessors */
	u32 block_count, loop_count;
	bool has_irreducible;		/* cycles that are not natural loops */

	struct pj_frame **frames;	/* one for each inlined call */
	u32 frame_count;
	u8 call_depth;			/* the most frames that are live together */
	u32 call_bytes;			/* of stack, that its local calls take */
	bool calls_helpers;
	bool shares_stack;		/* a local function may read any of it */
	u32 local_bytes;		/* at PJ_STACK */
	bool makes_calls;
	u8 argument_words;		/* the most that a call passes */

	struct pj_estimate {
		u32 frequency;
		u16 probability;	/* of out[0] */
	} *estimates;			/* by block id, with PJ_HAS_FREQUENCIES */

	/* The storage, which is graph.c's own */
	struct pj_arena arena, order_arena;
	u32 node_ids, block_ids;	/* all are below these */
	struct pj_node *queue;
	struct pj_node *free_nodes[2];
	struct pj_block *all_blocks, *free_blocks;
};

/* Where new nodes go, and what they can be matched with. */
struct pj_builder {
	struct pj_block *block;
	struct pj_node *before;		/* NULL for the block's end */
	u32 insn;
	struct pj_frame *frame;

	/* A pass may set these two. They are cleared after it. */
	bool numbering;			/* it builds in order, so equal nodes can be shared */
	bool may_gain_uses;			/* it may give a new node more uses later */

	struct pj_node **floating;	/* hash tables */
	struct pj_number *numbers;
	u32 floating_mask, numbers_mask;
	u32 position;
};

/* A program that needs too much stack is compiled again. Each step includes the one before. */
enum pj_stack_saving {
	PJ_SAVE_NOTHING,
	PJ_INLINE_ALL,			/* if that fits; frames are then sized more exactly */
	PJ_LIMIT_FRAMES,		/* by guards; see touch() in analysis/pointers.c */
};

struct pj_compiler {
	const struct pj_request *request;
	const struct pj_front_end *front;
	const struct pj_target *target;
	const struct pj_backend *backend;
	struct pj_cpu cpu;
	struct pj_context_layout context;
	unsigned int word_bits;
	struct pj_image *image;
	int error;			/* the first; once it is set, passes wind up */

	enum pj_stack_saving stack_saving;
	bool has_local_functions;

	struct pj_resources resources;
	struct pj_function *main;
	struct pj_function *function;	/* at hand; the front end sets the first */
	struct pj_graph graph;
	struct pj_builder builder;
};

/* Is the optional @pass switched on? */
static inline bool pj_is_enabled(const struct pj_compiler *c, enum pj_pass pass)
{
	return !(c->request->disabled_passes & BIT_ULL(pass));
}

/* Accounts for some work. Returns false once compiling has failed. */
static __always_inline bool pj_work(struct pj_compiler *c, u32 amount)
{
	c->resources.work += amount;
	return c->resources.work < c->resources.next_checkpoint || pj_checkpoint(c);
}

static inline bool pj_has_property(const struct pj_compiler *c, enum pj_property property)
{
	return c->graph.properties & property;
}

static inline bool pj_has_loops(const struct pj_compiler *c)
{
	return c->graph.loop_count || c->graph.has_irreducible;
}

/* In a number of @whole bytes in memory, how many bits lie below the @size bytes at @offset. */
static inline unsigned int pj_bits_below(const struct pj_compiler *c, unsigned int whole,
					 unsigned int offset, unsigned int size)
{
	return 8 * (c->target->big_endian ? whole - size - offset : offset);
}

/* Which of a u64's two words, in memory or in the calling convention, has that half. */
static inline unsigned int pj_word_of_half(const struct pj_compiler *c, bool high)
{
	return high != c->target->big_endian ? 1 : 0;
}

#endif
