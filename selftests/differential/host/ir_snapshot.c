// SPDX-License-Identifier: GPL-2.0
/* Copies the IR. This is the only file of the IR interpreter that knows how it is stored. */
#include <err.h>

#include "ir/ir.h"
#include "ir_snapshot.h"

_Static_assert(PJ_CALL_WORDS <= IR_MAX_ARGS, "a call's operands must fit");

struct copier {
	const struct pj_compiler *c;
	struct ir_snapshot *ir;
	u32 *index;			/* by node id */
	u32 node_capacity;
	bool has_trip_counts;
};

static bool may_call_back(const struct pj_compiler *c)
{
	for (u32 i = 0; i < c->graph.block_count; i++) {
		pj_for_body(n, c->graph.blocks[i]) {
			if (n->op == PJ_CALL && n->signature &&
			    (pj_takes(n->signature, PJ_CALLBACK) ||
			     (!n->signature->helper && c->any_call_may_call_back)))
				return true;
		}
	}
	return false;
}

bool ir_advance(struct ir_stage *stage, const struct pj_compiler *c, const char *pass)
{
	bool raw = c->request->door == PJ_DOOR_RAW;

	if (!strcmp(pass, "read"))
		memset(stage, 0, sizeof(*stage));
	stage->guarded = !raw || pj_has_property(c, PJ_HAS_SAFE_ACCESSES);
	stage->has_regions = c->front->traits & PJ_STACK_AND_CALLS && pj_has_property(c, PJ_HAS_REGIONS);
	stage->metered |= !strcmp(pass, "meter");
	stage->native_frame = pj_has_property(c, PJ_HAS_NATIVE_ABI);
	stage->aligned = pj_has_property(c, PJ_HAS_LEGAL_ALIGNMENT);
	stage->fast_version = raw ? c->request->ip_aligned : !!c->function->fallback;
	stage->strict_alignment = c->cpu.strict_alignment;
	stage->frames_limited = c->image->frames_limited;
	stage->stack_size = stage->native_frame ? c->graph.local_bytes :
						  c->graph.call_depth * IR_FRAME_STRIDE;
	/* A snapshot holds one function. */
	return pj_is_entry(c->function) && !c->graph.call_bytes && !may_call_back(c) &&
	       !c->graph.makes_tail_calls;
}

static u32 top_of(const struct copier *copier, const struct pj_frame *frame)
{
	const struct ir_stage *stage = &copier->ir->stage;

	return stage->native_frame ? frame->offset :
				     stage->stack_size - frame->depth * IR_FRAME_STRIDE;
}

static u64 immediate_of(const struct copier *copier, const struct pj_node *n)
{
	if (n->op == PJ_FRAME)
		return top_of(copier, n->frame);
	if (n->op == PJ_ENTER)
		return n->frame->depth;
	if (n->op == PJ_PARAMETER || n->op == PJ_RESULT)
		return n->index;
	if (n->op == PJ_CALL)
		return n->arg[0]->imm;
	if (n->op == PJ_ATOMIC)
		return n->access.operation;
	return pj_is_const(n) ? n->imm : 0;
}

static void copy_fact(const struct copier *copier, struct ir_fact *to, const struct pj_node *n)
{
	const struct pj_known *f = &n->known;

	to->may = f->may;
	to->must = f->must;
	to->umin = f->umin;
	to->umax = f->umax;
	to->smin = f->smin;
	to->smax = f->smax;
	to->base = min_t(u32, f->base, PJ_FRAME_REGION);
	if (f->base >= PJ_FRAME_REGION)
		to->frame_top = top_of(copier, copier->c->graph.frames[f->base - PJ_FRAME_REGION]);
	to->low = f->base ? f->low : 0;
	to->high = f->base ? f->high : 0;
}

static void copy_access(struct ir_node *to, const struct pj_node *n)
{
	to->size = n->access.size;
	to->regions = n->access.regions;
	to->depth = n->access.frame ? n->access.frame->depth : 0;
	to->sign_extends = n->access.flags & PJ_SIGN_EXTENDS;
	to->immutable = n->access.flags & PJ_IMMUTABLE;
	to->aligned = n->access.flags & PJ_ALIGNED;
	to->may_misalign = n->access.flags & PJ_UNALIGNED;
	to->private = pj_is_private(n);
}

/* All but the operands. Padding is zeroed too, so that two snapshots can be compared as bytes. */
static u32 add_node(struct copier *copier, const struct pj_node *n)
{
	struct ir_snapshot *ir = copier->ir;
	struct ir_node *to;

	if (ir->node_count == copier->node_capacity) {
		copier->node_capacity *= 2;
		ir->nodes = reallocarray(ir->nodes, copier->node_capacity, sizeof(*ir->nodes));
		if (!ir->nodes)
			err(2, "copying the IR");
	}
	to = memset(&ir->nodes[ir->node_count], 0, sizeof(*to));
	to->id = n->id;
	to->op = n->op;
	to->bits = n->bits;
	to->argc = n->argc;
	to->cond = pj_is_compare(n) ? n->cond : 0;
	to->imm = immediate_of(copier, n);
	to->insn = n->insn;
	to->readable = n->op == PJ_BRANCH ? n->readable : 0;
	if (n->bits)
		copy_fact(copier, &to->fact, n);
	if (pj_is_access(n) || n->op == PJ_ARGUMENT)
		copy_access(to, n);
	copier->index[n->id] = ir->node_count;
	return ir->node_count++;
}

static u32 index_of_node(struct copier *copier, const struct pj_node *n)
{
	return n ? copier->index[n->id] ?: add_node(copier, n) : IR_NONE;
}

static u32 index_of_block(const struct pj_block *b)
{
	return b->index + 1;
}

static void add_block(struct copier *copier, struct pj_block *b)
{
	struct ir_block *to = &copier->ir->blocks[index_of_block(b)];

	to->id = b->id;
	to->phis = copier->ir->node_count;
	pj_for_phis(n, b)
		add_node(copier, n);
	to->body = copier->ir->node_count;
	pj_for_body(n, b)
		add_node(copier, n);
	copier->ir->value_count += b->in_count * (to->body - to->phis);
}

/* A call takes its arguments as operands, and the regions that they may touch. */
static void copy_arguments(struct copier *copier, const struct pj_node *call)
{
	u32 index = copier->index[call->id];

	copier->ir->nodes[index].arg[0] = IR_NONE;
	for (const struct pj_node *n = call->prev; n && n->op == PJ_ARGUMENT; n = n->prev) {
		u32 operand = index_of_node(copier, n->arg[0]);
		struct ir_node *to = &copier->ir->nodes[index];

		if (operand)
			to->arg[n->access.index] = operand;
		to->argc = max_t(u8, to->argc, n->access.index + 1);
		to->regions |= n->access.regions;
		to->depth = n->access.frame ? n->access.frame->depth : 0;
	}
}

static void copy_operands(struct copier *copier, struct pj_block *b)
{
	pj_for_body(n, b) {
		for (u32 i = 0; i < n->argc; i++) {
			u32 operand = index_of_node(copier, n->arg[i]);

			copier->ir->nodes[copier->index[n->id]].arg[i] = operand;
		}
		if (n->op == PJ_CALL)
			copy_arguments(copier, n);
	}
}

static void copy_edges(struct copier *copier, struct pj_block *b)
{
	struct ir_snapshot *ir = copier->ir;

	pj_for_out(e, b) {
		struct ir_edge *to = &ir->blocks[index_of_block(b)].out[e - b->out];

		to->to = index_of_block(e->to);
		to->back = pj_is_back_edge(e);
		to->values = ir->value_count;
		pj_for_phis(phi, e->to)
			ir->values[ir->value_count++] = index_of_node(copier, pj_incoming(e, phi));
	}
}

static void copy_trip_count(const struct copier *copier, const struct pj_block *b)
{
	struct ir_block *blocks = copier->ir->blocks;
	bool counted = copier->has_trip_counts && pj_is_header(b) && !b->irreducible;
	const struct pj_edge *stay;

	blocks[index_of_block(b)].max_trips = counted ? b->trips.max : U32_MAX;
	blocks[index_of_block(b)].trips_past_length =
		counted && b->trips.scales_with_buffer ? PJ_EXTRA_TRIPS : U32_MAX;
	if (!counted || !b->trips.exit || !pj_in_loop(b->trips.exit, b->loop))
		return;
	stay = pj_continue_edge(b->trips.exit, b->loop);
	if (!stay)
		return;
	blocks[index_of_block(b->trips.exit)].counts_for = index_of_block(b);
	blocks[index_of_block(b->trips.exit)].exit_edge = pj_is_true_edge(stay);
}

static void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		err(2, "copying the IR");
	return memory;
}

void ir_snapshot_take(struct ir_snapshot *ir, const struct ir_stage *stage,
		      const struct pj_compiler *c, const char *pass)
{
	struct copier copier = {
		.c = c,
		.ir = ir,
		.index = zeroed(c->graph.node_ids, sizeof(*copier.index)),
		.node_capacity = 64,
		.has_trip_counts = pj_has_property(c, PJ_HAS_TRIP_COUNTS),
	};

	*ir = (struct ir_snapshot){
		.entry = index_of_block(c->graph.entry),
		.node_count = 1,
		.block_count = c->graph.block_count + 1,
		.nodes = zeroed(copier.node_capacity, sizeof(*ir->nodes)),
		.blocks = zeroed(c->graph.block_count, sizeof(*ir->blocks)),
	};
	memcpy(&ir->stage, stage, sizeof(*stage));
	for (u32 i = 0; i < c->graph.block_count; i++)
		add_block(&copier, c->graph.blocks[i]);
	ir->first_floating = ir->node_count;
	ir->values = zeroed(ir->value_count, sizeof(*ir->values));
	ir->value_count = 0;
	for (u32 i = 0; i < c->graph.block_count; i++) {
		copy_operands(&copier, c->graph.blocks[i]);
		copy_edges(&copier, c->graph.blocks[i]);
		copy_trip_count(&copier, c->graph.blocks[i]);
	}
	free(copier.index);
}

bool ir_snapshot_equal(const struct ir_snapshot *a, const struct ir_snapshot *b)
{
	return a->node_count == b->node_count && a->block_count == b->block_count &&
	       a->value_count == b->value_count &&
	       !memcmp(&a->stage, &b->stage, sizeof(a->stage)) &&
	       !memcmp(a->nodes, b->nodes, a->node_count * sizeof(*a->nodes)) &&
	       !memcmp(a->blocks, b->blocks, a->block_count * sizeof(*a->blocks)) &&
	       !memcmp(a->values, b->values, a->value_count * sizeof(*a->values));
}

void ir_snapshot_free(struct ir_snapshot *ir)
{
	free(ir->nodes);
	free(ir->blocks);
	free(ir->values);
	*ir = (struct ir_snapshot){};
}
