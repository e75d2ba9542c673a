/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the eBPF generator. A program is a tree of
 * statements. Between statements each register either holds a number, which
 * any statement may read or change, or is taken by an enclosing statement.
 */
#ifndef DIFFERENTIAL_GENERATOR_H
#define DIFFERENTIAL_GENERATOR_H

#include "generate.h"

#define MAX_FUNCTIONS	3
#define MAX_CALLS	6	/* in each, so that all of them can be inlined */
#define MAX_CALLBACKS	24
#define NO_REG		0xff

/* Bytes of each frame that statements access at any size and offset. */
#define STACK_DATA_SIZE	64

/* Slots stay above this, clear of stack data at the bottom of the frame and of a call's spills. */
#define LOWEST_SLOT	(-340)

/* If the constants or the globals start with a pointer, it lies just past the usual windows. */
#define FIRST_POINTER	USUAL_LENGTH

/* The bytes from @reg + @start that a statement believes it may touch. */
struct window {
	u8 reg;
	s16 start;
	u32 size;
	bool read_only;
};

/* Jumps that await their target, chained through their offsets. */
struct label {
	u32 last;
	bool used;
};

struct function {
	u32 index, calls;
	u16 numbers;		/* registers that hold numbers; r0 always does */
	u16 taken;
	u8 base;		/* the start of the function's buffer */
	u8 limit;		/* its end, its length, or NO_REG */
	bool limit_is_end;
	u8 context;		/* with a heap: its register, or NO_REG for its slot */
	s16 context_slot;
	s16 stack_data;		/* offset from r10 */
	s16 next_slot;
	u32 variables;		/* numbers kept in the 8-byte slots of variable_slot() */
	struct label *escape;	/* where a break or continue may go */
};

struct generator {
	struct rng *rng;
	const struct machine *machine;
	const struct heap_layout *heap;		/* or NULL */
	struct program *program;
	struct function function;
	u32 function_count;
	u32 statements_left, depth;
	u32 narrow_percent;	/* of operations that are 32 bits wide */
	u32 length;
	bool walks_down;	/* pointers that are kept in memory may */
	bool holds_packet;	/* a pointer into it is in use, so no helper may move it */
	const struct window *lent;	/* a map's value or the packet, which helpers may be given */
	u64 kinds;		/* the statements that this program uses */
	u32 callbacks;		/* a bit for each that it loads */
	u64 favourites[4];
	struct bpf_insn last_compare;
};

static inline s16 variable_slot(u32 variable)
{
	return -STACK_DATA_SIZE - 8 * (variable + 1);
}

/* Where a register lies during a call. The slots of r6 and r7 are free for other uses. */
static inline s16 saved_slot(const struct generator *g, u8 reg)
{
	return g->function.next_slot - 8 * reg;
}

/* generate.c */
u8 any_number(struct generator *g);
u8 other_number(struct generator *g, u8 reg);
/* Frees a register, folding its value into another. Statements may take two. */
u8 take(struct generator *g);
void give_back(struct generator *g, u8 reg);
u8 any_alu_class(struct generator *g);
u64 any_constant(struct generator *g);
void op_imm(struct generator *g, u8 code, u8 dst, s32 imm);
void op_reg(struct generator *g, u8 code, u8 dst, u8 src);
void copy_reg(struct generator *g, u8 dst, u8 src);
void fold(struct generator *g, u8 dst, u8 src);
void load_slot(struct generator *g, u8 reg, s16 slot);
void store_slot(struct generator *g, u8 reg, s16 slot);
void jump_to(struct generator *g, struct label *label, u8 code, u8 dst, u8 src, s32 imm);
void bind(struct generator *g, struct label *label);
void statements(struct generator *g, u32 most);
/* Gives a boosted program on the mock kernel what a raw one has in r1 and r2. */
void open_context(struct generator *g);
/* Turns each call's imm from a function's number into its distance. */
void link_calls(struct program *program, const u32 *starts);

/* generate_arithmetic.c */
void set_constant(struct generator *g, u8 reg);
void bound_number(struct generator *g, u8 reg, u32 limit);
void gen_arithmetic(struct generator *g);
void gen_constant(struct generator *g);
void gen_extension(struct generator *g);
void gen_division(struct generator *g);
void gen_rotate(struct generator *g);
void gen_bit_field(struct generator *g);
void gen_shifted_operand(struct generator *g);
void gen_wide_product(struct generator *g);

/* generate_flow.c */
u8 jump_class(u8 alu_class);
void jump_always(struct generator *g, struct label *label);
void jump_sometimes(struct generator *g, struct label *label);
void jump_mostly(struct generator *g, struct label *label);
u8 any_condition(struct generator *g);
/* Spills r0 and what must outlast a call. Returns which registers that is. */
u32 save_registers(struct generator *g);
void restore_registers(struct generator *g, u32 saved);
void pass_numbers(struct generator *g, u8 first);
void point_at_stack(struct generator *g, u8 reg, u32 offset);
bool may_call(const struct generator *g);
/* Gives r1 and r2 the buffer that a function expects. */
void pass_function_buffer(struct generator *g);
void gen_if(struct generator *g);
void gen_select(struct generator *g);
void gen_min_max(struct generator *g);
void gen_switch(struct generator *g);
void gen_escape(struct generator *g);
void gen_trap(struct generator *g);
void gen_helper_call(struct generator *g);
void gen_function_call(struct generator *g);

/* generate_callbacks.c */
void gen_callback_call(struct generator *g);
void append_callbacks(struct generator *g, u32 starts[MAX_CALLBACKS]);

/* generate_arguments.c */
void set_number(struct generator *g, u8 reg, s64 value);
void load_context(struct generator *g, u8 reg);
void access_field(struct generator *g, u8 class, u8 reg, enum heap_field field);
void check_packet(struct generator *g, struct label *too_short, u8 reg, u32 size,
		  enum heap_field end);
void lend_window(struct generator *g, const struct window *w, bool is_packet);
u32 choose_bytes(struct generator *g, u8 reg, u32 size);
void pass_number(struct generator *g, u8 reg, s64 usual, u32 limit);
void pass_flags(struct generator *g, u8 reg, u32 usual, u32 optional);

/* generate_maps.c */
void gen_map_lookup(struct generator *g);
void gen_map_update(struct generator *g);

/* generate_packets.c */
enum mock_callee any_packet_helper(struct generator *g);
void call_packet_helper(struct generator *g, enum mock_callee callee);
void gen_packet_access(struct generator *g);
void gen_context_access(struct generator *g);
void gen_packet_helpers(struct generator *g);

/* generate_loops.c */
void gen_counted_loop(struct generator *g);
void gen_bit_loop(struct generator *g);
void gen_indexed_loop(struct generator *g);
void gen_stepping_loop(struct generator *g);
void gen_conveyor(struct generator *g);
void gen_irreducible_loop(struct generator *g);
void gen_state_machine(struct generator *g);
void gen_repeated_test(struct generator *g);

/* generate_memory.c */
void load_input(struct generator *g, u8 reg);
void check_length(struct generator *g, struct label *too_short, u8 start, s32 bytes);
/* Each points @w at the start of at least USUAL_LENGTH bytes. The last may branch. */
void point_at_object(struct generator *g, struct window *w);
void point_anywhere(struct generator *g, struct window *w);
void choose_region(struct generator *g, struct window *w);
/* Uses @w, and gives its register back. */
void finish_window(struct generator *g, const struct window *w);
void gen_buffer_access(struct generator *g);
void gen_check_chain(struct generator *g);
void gen_alignment_test(struct generator *g);
void gen_stack_access(struct generator *g);
void gen_globals_access(struct generator *g);
void gen_variable(struct generator *g);
void gen_cursor(struct generator *g);
void gen_any_region(struct generator *g);
void gen_buffer_loop(struct generator *g);
void gen_wild_access(struct generator *g);

/* generate_pointers.c */
void compare_objects(struct generator *g, u8 a, u8 b, u8 spare, s32 size);
void choose_slot(struct generator *g, u8 reg, u8 chooser, s16 first, u32 count);
void gen_pointer_difference(struct generator *g);
void gen_length_as_index(struct generator *g);
void gen_pointer_compare(struct generator *g);
void gen_pointer_table(struct generator *g);
void gen_disguised_pointer(struct generator *g);
void gen_constants_store(struct generator *g);

#endif
