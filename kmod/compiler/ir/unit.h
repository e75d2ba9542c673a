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
	PJ_TRUSTED_ACCESSES	= BIT(3),	/* they are safe as they stand */
};

/* A front end, and all that the passes need to know about its kind of program. */
struct pj_front_end {
	/* Checks the program, and adds its functions. */
	void (*prepare)(struct pj_compiler *c);
	/* Builds the graph of c->function. */
	void (*read)(struct pj_compiler *c);
	u8 traits;			/* enum pj_front_trait */
	u8 result_bits;
	u8 fault_parameter;		/* its index; the budget's is the next */
};

/* The parameters of a local function: one that is called and not inlined. r1 to r5 are 1 to 5. */
enum pj_local_parameter {
	PJ_STACK_BOTTOM,		/* the lowest address of the callers' frames */
	PJ_BUFFER_PARAMETER = 6,
	PJ_LENGTH_PARAMETER,
	PJ_STACK_TOP,			/* the end of the callers' frames */
	PJ_BUDGET_PARAMETER,
	PJ_LOCAL_PARAMETERS
};

#define PJ_PARAMETER_BYTES	(8 * PJ_LOCAL_PARAMETERS)
#define PJ_CALL_WORDS		10	/* five u64 on a 32-bit CPU */
#define PJ_TAIL_CALL_WORDS	3	/* a filter's three arguments, or those of a bridge */

/* A local function's second result is the remaining budget, or this bit and a fault word. */
#define PJ_FAILED	BIT(31)

/* What is known of a function apart from its graph. */
struct pj_function {
	struct pj_function *next;	/* to compile; a local function precedes its callers */
	void *source;			/* private to the front end */
	bool is_local;			/* it is reached by PJ_LOCAL_CALL */
	bool is_callback;		/* a helper calls it, with u64 arguments and result */
	struct pj_function *fallback;	/* takes over if a guard without a fault word fails */
	u16 parameters;			/* a bit for each one that it uses */
	struct pj_mfunction *machine;	/* its code, from selection on */

	/* For a local function. The front end sets the first two, and compiling finds the rest. */
	u16 argument_regions;		/* the regions that its arguments may point into */
	bool may_repeat;		/* it may be called in a loop, or have one */
	bool may_fail;
	u32 cost;			/* from the budget, up to the charges that it makes itself */
	u32 stack_bytes;		/* of bytecode frames, its callees' included */
};

/* Does a run of the program start here, so that its first parameter is the context? */
static inline bool pj_is_entry(const struct pj_function *function)
{
	return !function->is_local && !function->is_callback;
}

/* The IR of the current function. */
struct pj_graph {
	u16 properties;			/* enum pj_property */
	struct pj_block *entry;
	struct pj_node *buffer, *length;	/* until the accesses are verified */

	/* With PJ_HAS_ORDER */
	struct pj_block **blocks;	/* each after its forward predecessors; then NULL */
	u32 block_count, loop_count;
	bool has_irreducible;		/* cycles that are not natural loops */

	struct pj_frame **frames;	/* one for each inlined call */
	u32 frame_count;
	u8 call_depth;			/* the most frames that are live together */
	u32 call_bytes;			/* the stack that its local calls need */
	bool calls_helpers;
	bool makes_tail_calls;		/* to other programs */
	bool shares_stack;		/* a local function may read any of it */
	u32 local_bytes;		/* at PJ_STACK */
	bool makes_calls;
	u8 argument_words;		/* the most that a call passes */

	struct pj_estimate {
		u32 frequency;
		u16 probability;	/* of out[0] */
	} *estimates;			/* by block id, with PJ_HAS_FREQUENCIES */

	/* Storage, private to ir/ */
	struct pj_arena arena, order_arena;
	u32 node_ids, block_ids;	/* every id is below these */
	struct pj_node *queue;
	struct pj_node *free_nodes[2];
	struct pj_block *all_blocks, *free_blocks;
};

/* The builder's cursor, and its tables of existing nodes. */
struct pj_builder {
	struct pj_block *block;
	struct pj_node *before;		/* NULL for the block's end */
	u32 insn;
	struct pj_frame *frame;

	/* A pass may set these two. They are cleared after it. */
	bool numbering;			/* value numbering; blocks must be visited in order */
	bool may_gain_uses;		/* copied to each new node */

	struct pj_node **floating;	/* hash tables */
	struct pj_numbered *numbers;
	u32 floating_mask, numbers_mask;
	u32 position;
};

/* A program that needs too much stack is compiled again. Each step includes the one before. */
enum pj_stack_saving {
	PJ_SAVE_NOTHING,
	PJ_INLINE_ALL,			/* if that fits; it sizes the frames more exactly */
	PJ_LIMIT_FRAMES,		/* by guards; see analysis/pointers.c */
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
	int error;			/* the first one; see resources.h */

	enum pj_stack_saving stack_saving;
	bool has_local_functions;
	bool buffer_may_change;		/* in the functions so far, which include all callees */
	bool any_call_may_call_back;	/* a callback may reach a function of unknown kind */
	const u32 *added_for;		/* by instruction that was added for callbacks: the call */
	u32 first_added;
	u32 growth;			/* instructions that expanded helpers have added */

	struct pj_resources resources;
	struct pj_function *main;
	struct pj_function *function;	/* the current one; the front end sets the first */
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

/* The size of a raw program's constants or globals; 0 for any other @region. */
static inline u32 pj_data_size(const struct pj_request *request, u32 region)
{
	if (region == PJ_CONSTANTS_REGION)
		return request->constants_size;
	return region == PJ_GLOBALS_REGION ? request->globals_size : 0;
}

/* The region of an enum predjit_data, or PJ_NO_REGION if the program has no such @data. */
static inline enum pj_region pj_data_region(const struct pj_request *request, u32 data)
{
	enum pj_region region = data ? PJ_GLOBALS_REGION : PJ_CONSTANTS_REGION;

	return data <= PREDJIT_DATA_GLOBALS && pj_data_size(request, region) ? region : PJ_NO_REGION;
}

/* In a number stored in @whole bytes, how many bits lie below the @size bytes at @offset. */
static inline unsigned int pj_bits_below(const struct pj_compiler *c, unsigned int whole,
					 unsigned int offset, unsigned int size)
{
	return 8 * (c->target->big_endian ? whole - size - offset : offset);
}

/* The index of a u64's @high or low word, in memory or in the calling convention. */
static inline unsigned int pj_word_of_half(const struct pj_compiler *c, bool high)
{
	return high != c->target->big_endian ? 1 : 0;
}

#endif
