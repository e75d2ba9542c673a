// SPDX-License-Identifier: GPL-2.0
/* Copies the IR. This is the only file of the IR interpreter that knows how it is stored. */
#include <err.h>

#include "ir/ir.h"
#include "ir_snapshot.h"

_Static_assert(PJ_CALL_ARGS <= IR_MAX_ARGS, "a call's operands must fit");

struct copier {
	const struct pj_compiler *c;
	struct ir_snapshot *ir;
	u32 *index;			/* by node id */
	u32 node_capacity;
	bool has_trip_counts, has_room;
};

bool ir_advance(struct ir_stage *stage, const struct pj_compiler *c, const char *pass)
{
	if (!strcmp(pass, "read")) {
		memset(stage, 0, sizeof(*stage));
		stage->guarded = c->request->door != PJ_DOOR_RAW;
	}
	/* The first step of "verify" finds the regions, and the second adds the guards. */
	stage->guarded |= stage->has_regions;
	stage->has_regions |= !strcmp(pass, "verify");
	stage->metered |= !strcmp(pass, "meter");
	stage->unrolled |= !strcmp(pass, "unroll") || !strcmp(pass, "divide");
	stage->native_frame |= !strcmp(pass, "abi");
	stage->aligned |= !strcmp(pass, "unaligned");
	stage->fast_version = c->usual;
	stage->strict_alignment = c->cpu.strict_alignment;
	stage->first_argument = c->cpu.first_argument;
	stage->first_result = c->cpu.first_result;
	stage->frames_limited = c->image->frames_limited;
	stage->stack_size = stage->native_frame ? c->frame_bytes : c->call_depth * IR_FRAME_STRIDE;
	return !c->selected;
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
	return n->op == PJ_ENTER ? n->frame->depth : n->imm;
}

static void copy_fact(const struct copier *copier, struct ir_fact *to, const struct pj_node *n)
{
	const struct pj_fact *f = &n->fact;

	to->may = f->may;
	to->must = f->must;
	to->umin = f->umin;
	to->umax = f->umax;
	to->smin = f->smin;
	to->smax = f->smax;
	to->base = min_t(u32, f->base, PJ_FRAME_REGION);
	if (f->base >= PJ_FRAME_REGION)
		to->frame_top = top_of(copier, copier->c->frames[f->base - PJ_FRAME_REGION]);
	to->low = f->base ? f->low : 0;
	to->high = f->base ? f->high : 0;
	to->room = copier->has_room && n->op == PJ_PHI ? f->room : PJ_NO_ROOM;
}

static void copy_access(struct ir_node *to, const struct pj_node *n)
{
	to->size = n->size;
	to->sign_extends = n->flags & PJ_SIGN_EXTENDS;
	to->immutable = n->flags & PJ_IMMUTABLE;
	to->aligned = n->flags & PJ_ALIGNED;
	to->may_misalign = n->flags & PJ_UNALIGNED;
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
	to->cond = n->cond;
	to->imm = immediate_of(copier, n);
	to->regions = n->regions;
	to->insn = n->insn;
	to->depth = n->frame ? n->frame->depth : 0;
	to->readable = n->op == PJ_BRANCH ? n->readable : 0;
	if (n->bits)
		copy_fact(copier, &to->fact, n);
	if (pj_is_access(n))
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
	struct pj_node *n;

	to->id = b->id;
	to->phis = copier->ir->node_count;
	pj_for_phis(n, b)
		add_node(copier, n);
	to->body = copier->ir->node_count;
	pj_for_body(n, b)
		add_node(copier, n);
	copier->ir->value_count += b->in_count * (to->body - to->phis);
}

static void copy_operands(struct copier *copier, struct pj_block *b)
{
	struct pj_node *n;

	pj_for_body(n, b) {
		for (u32 i = 0; i < n->argc; i++) {
			u32 operand = index_of_node(copier, n->arg[i]);

			copier->ir->nodes[copier->index[n->id]].arg[i] = operand;
		}
	}
}

static void copy_edges(struct copier *copier, struct pj_block *b)
{
	struct ir_snapshot *ir = copier->ir;
	struct pj_node *phi;
	struct pj_edge *e;

	pj_for_out(e, b) {
		struct ir_edge *to = &ir->blocks[index_of_block(b)].out[e - b->out];

		to->to = index_of_block(e->to);
		to->back = pj_is_back_edge(e);
		to->values = ir->value_count;
		pj_for_phis(phi, e->to)
			ir->values[ir->value_count++] = index_of_node(copier, pj_value(e, phi));
	}
}

static void copy_trip_count(const struct copier *copier, const struct pj_block *b)
{
	struct ir_block *blocks = copier->ir->blocks;
	bool counted = copier->has_trip_counts && pj_is_header(b) && !b->irreducible;
	const struct pj_edge *stay;

	blocks[index_of_block(b)].max_trips = counted ? b->max_turns : U32_MAX;
	blocks[index_of_block(b)].trips_past_length =
		counted && b->scales_with_buffer ? PJ_EXTRA_TRIPS : U32_MAX;
	if (!counted || !b->counter || !pj_in_loop(b->counter, b->loop))
		return;
	stay = pj_staying_edge(b->counter, b->loop);
	if (!stay)
		return;
	blocks[index_of_block(b->counter)].counts_for = index_of_block(b);
	blocks[index_of_block(b->counter)].exit_edge = pj_is_true_edge(stay);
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
		.index = zeroed(c->nodes_made, sizeof(*copier.index)),
		.node_capacity = 64,
		/* Unrolling is the last pass to rely on the counts that earlier ones leave. */
		.has_trip_counts = !stage->unrolled || !strcmp(pass, "ranges"),
		.has_room = !strcmp(pass, "verify"),
	};

	*ir = (struct ir_snapshot){
		.entry = index_of_block(c->entry),
		.node_count = 1,
		.block_count = c->block_count + 1,
		.nodes = zeroed(copier.node_capacity, sizeof(*ir->nodes)),
		.blocks = zeroed(c->block_count, sizeof(*ir->blocks)),
	};
	memcpy(&ir->stage, stage, sizeof(*stage));
	for (u32 i = 0; i < c->block_count; i++)
		add_block(&copier, c->blocks[i]);
	ir->first_floating = ir->node_count;
	ir->values = zeroed(ir->value_count, sizeof(*ir->values));
	ir->value_count = 0;
	for (u32 i = 0; i < c->block_count; i++) {
		copy_operands(&copier, c->blocks[i]);
		copy_edges(&copier, c->blocks[i]);
		copy_trip_count(&copier, c->blocks[i]);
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
