// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "tailcalls". It needs each tail call of a boosted program as the front end left it: a
 * call with the arguments and results below. It leaves the kernel's tests, and a jump to the target.
 *
 * A chain passes its count of tail calls from program to program, as the second argument. A boosted
 * target is known by the two words before its entry: the address of our code, and that of the
 * entry itself. Any other is reached through the bridge, which gives the count to the kernel.
 *
 * A subprogram's tail call ends only that subprogram, so it is a call of the target. The chain may
 * then make more tail calls after that returns. So in place of the count it passes the count's
 * address, which is known by being above the limit.
 */
#include "front/ebpf.h"
#include "helpers/expansion.h"
#include "passes.h"

enum argument { CONTEXT, ARRAY, KEY, COUNT };
enum result { NEW_COUNT, WAS_TAKEN, TARGETS_RESULT, RESULTS };

static const struct pj_signature unlowered = {
	BPF_FUNC_tail_call, PJ_POINTER, { PJ_CONTEXT, PJ_MAP, PJ_INT32, PJ_POINTER },
};

/* (context, count or its address, struct bpf_prog) */
static const struct pj_signature program = {
	BPF_FUNC_unspec, PJ_INT64, { PJ_CONTEXT, PJ_STRUCT, PJ_POINTER }, .native = true,
};

struct tail_call {
	struct tail_call *next;
	struct pj_expansion x;
	struct pj_frame *frame;
	struct pj_node *phis[RESULTS];
};

/*
 * For the front end. @args holds r1 to r3. It updates *@count. In a subprogram it also sets
 * *@result, and returns whether the call was taken.
 */
struct pj_node *pj_tail_call(struct pj_compiler *c, struct pj_node *const *args,
			     struct pj_node **count, struct pj_node **result)
{
	struct pj_node *values[] = {
		[CONTEXT] = pj_resize(c, args[CONTEXT], c->word_bits),
		[ARRAY] = pj_resize(c, args[ARRAY], c->word_bits),
		[KEY] = pj_resize(c, args[KEY], 32),
		[COUNT] = pj_resize(c, *count, c->word_bits),
	};
	struct pj_node *taken;

	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++)
		pj_argument(c, i, values[i]);
	pj_effect(c, PJ_CALL, pj_null(c), NULL)->signature = &unlowered;
	c->graph.makes_tail_calls = true;
	*count = pj_result(c, NEW_COUNT, c->word_bits);
	taken = pj_result(c, WAS_TAKEN, 32);
	*result = pj_result(c, TARGETS_RESULT, 64);
	/* The pass finds the results by their positions. */
	(*count)->pinned = true;
	taken->pinned = true;
	(*result)->pinned = true;
	return taken;
}

static void begin(struct tail_call *call)
{
	struct pj_expansion *x = &call->x;
	struct pj_node *n = x->call;

	for (int i = COUNT; i >= 0; i--) {
		n = n->prev;
		x->args[i] = n->arg[0];
	}
	x->map = pj_find_map(x->boost, pj_untruncated(x->args[ARRAY]));
	call->frame = n->access.frame;
	pj_begin_expansion(x);
	call->phis[NEW_COUNT] = x->result;
	for (unsigned int i = WAS_TAKEN; i < RESULTS; i++) {
		n = x->join->body.first;
		while (n->op != PJ_RESULT)
			n = n->next;
		call->phis[i] = pj_new_phi(x->c, x->join, n->bits);
		pj_unpin(x->c, n);
		pj_replace(x->c, n, call->phis[i]);
	}
}

/* Ends the current path by going on after the tail call. A @result means that it was taken. */
static void go_on(struct tail_call *call, struct pj_node *count, struct pj_node *result)
{
	struct pj_compiler *c = call->x.c;
	struct pj_edge *e = c->builder.block->out;

	pj_give(&call->x, count);
	pj_set_incoming(c, e, call->phis[WAS_TAKEN], pj_const(c, 32, !!result));
	pj_set_incoming(c, e, call->phis[TARGETS_RESULT], result ?: pj_const(c, 64, 0));
}

static struct pj_label cold_label(struct pj_expansion *x, unsigned int bits)
{
	struct pj_label label = pj_new_label(x, bits, 0);

	label.block->cold = true;
	return label;
}

/* Returns the number of tail calls that the chain has made. */
static struct pj_node *read_count(struct pj_expansion *x)
{
	struct pj_node *count = x->args[COUNT];
	struct pj_label shared, known;
	struct pj_compiler *c = x->c;

	if (!x->boost->tail_calls.shares_count)
		return count;
	shared = cold_label(x, 0);
	known = pj_new_label(x, c->word_bits, 0);
	pj_goto_if(x, pj_compare_imm(c, PJ_GT, count, x->boost->tail_calls.limit), &shared);
	pj_goto(x, &known, count);
	pj_resume_at(x, &shared);
	pj_goto(x, &known, pj_load_pointer(c, count, 0));
	pj_resume_at(x, &known);
	return known.values[0];
}

/*
 * Counts one more than @made. Returns the count or its address, and sets *@address to
 * the address, or else to @slot.
 */
static struct pj_node *write_count(struct pj_expansion *x, struct pj_node *made,
				   struct pj_node *slot, struct pj_node **address)
{
	struct pj_node *count = x->args[COUNT], *more = pj_build_imm(x->c, PJ_ADD, made, 1);
	struct pj_label shared, written;
	struct pj_compiler *c = x->c;

	*address = slot;
	if (!x->boost->tail_calls.shares_count)
		return more;
	shared = cold_label(x, 0);
	written = pj_new_label(x, c->word_bits, c->word_bits);
	pj_goto_if(x, pj_compare_imm(c, PJ_GT, count, x->boost->tail_calls.limit), &shared);
	pj_goto(x, &written, more, slot);
	pj_resume_at(x, &shared);
	pj_store_field(c, count, 0, c->word_bits / 8, more);
	pj_goto(x, &written, count, count);
	pj_resume_at(x, &written);
	*address = written.values[1];
	return written.values[0];
}

/* Returns the struct bpf_prog in the slot. If there is none, it goes to @failed with the count. */
static struct pj_node *find_target(struct pj_expansion *x, struct pj_node *made,
				   const struct pj_label *failed)
{
	const struct pj_tail_call_rules *rules = &x->boost->tail_calls;
	struct pj_node *array = x->args[ARRAY], *count = x->args[COUNT], *size, *offset, *target;
	struct pj_compiler *c = x->c;

	pj_goto_if(x, pj_compare_imm(c, PJ_EQ, made, rules->limit), failed, count);
	if (x->map) {
		array = pj_const(c, c->word_bits, x->map->address);
		size = pj_const(c, 32, x->map->max_entries);
	} else {
		size = pj_load_field(c, array, x->boost->array.max_entries, sizeof(u32));
	}
	pj_goto_if(x, pj_compare(c, PJ_GE, x->args[KEY], size), failed,
		   pj_build_imm(c, PJ_ADD, count, rules->counts_bad_key));
	offset = pj_build_imm(c, PJ_MUL, pj_resize(c, x->args[KEY], c->word_bits), c->word_bits / 8);
	array = pj_build_imm(c, PJ_ADD, array, x->boost->array.entries);
	target = pj_load_pointer(c, pj_build(c, PJ_ADD, offset, array), 0);
	pj_goto_if(x, pj_compare_imm(c, PJ_EQ, target, 0), failed,
		   pj_build_imm(c, PJ_ADD, count, rules->counts_empty_slot));
	return target;
}

/* Returns our code for @target, or else the bridge. */
static struct pj_node *find_code(struct pj_expansion *x, struct pj_node *target)
{
	const struct pj_tail_call_rules *rules = &x->boost->tail_calls;
	struct pj_compiler *c = x->c;
	struct pj_label foreign = cold_label(x, 0), found = pj_new_label(x, c->word_bits, 0);
	struct pj_node *entry = pj_load_pointer(c, target, rules->entry), *mark;
	int word = c->word_bits / 8;

	/* The kernel's code is only 4-aligned. A CPU that runs Thumb code loads from anywhere. */
	mark = pj_load(c, pj_build_imm(c, PJ_ADD, entry, -word), word, word == 4 ? PJ_ALIGNED : 0);
	pj_goto_if(x, pj_compare(c, PJ_NE, mark, entry), &foreign);
	pj_goto(x, &found, pj_load_pointer(c, entry, -2 * word));
	pj_resume_at(x, &foreign);
	pj_goto(x, &found, pj_load_pointer(c, pj_const(c, c->word_bits, rules->bridge), 0));
	pj_resume_at(x, &found);
	return found.values[0];
}

static void lower(struct tail_call *call)
{
	struct pj_node *made, *target, *code, *count, *slot, *address, *result;
	struct pj_expansion *x = &call->x;
	struct pj_compiler *c = x->c;
	unsigned int word = c->word_bits / 8;
	struct pj_label failed;
	bool returns;

	begin(call);
	returns = call->frame->caller;
	failed = cold_label(x, c->word_bits);
	made = read_count(x);
	target = find_target(x, made, &failed);
	/* The subprogram is about to end, so its frame is free. */
	slot = returns ? pj_build_imm(c, PJ_ADD, pj_frame_pointer(c, call->frame), -8) : pj_null(c);
	count = write_count(x, made, slot, &address);
	code = find_code(x, target);
	if (returns)
		pj_store_field(c, slot, 0, word, count);
	pj_argument(c, 0, x->args[CONTEXT]);
	pj_argument(c, 1, returns ? address : count)->access.size = returns ? word : 0;
	pj_argument(c, 2, target);
	if (returns) {
		pj_effect(c, PJ_CALL, code, NULL)->signature = &program;
		c->image->calls_programs = true;
		result = pj_result(c, 0, 64);
		go_on(call, pj_load_pointer(c, slot, 0), result);
	} else {
		pj_end_with(c, c->builder.block, PJ_TAIL_CALL, code);
	}
	pj_resume_at(x, &failed);
	go_on(call, failed.values[0], NULL);
	pj_end_expansion(x, true);
	pj_grow(c, 32);
}

void pj_lower_tail_calls(struct pj_compiler *c)
{
	struct tail_call *calls = NULL, *call;

	if (!c->graph.makes_tail_calls)
		return;
	c->builder.may_gain_uses = true;
	pj_for_nodes(n, c) {
		if (n->op != PJ_CALL || n->signature != &unlowered || !pj_work(c, 1))
			continue;
		call = pj_scratch(c, struct tail_call);
		*call = (struct tail_call){ calls, { c, c->request->boost, n } };
		calls = call;
	}
	for (call = calls; call && pj_work(c, 1); call = call->next)
		lower(call);
}
