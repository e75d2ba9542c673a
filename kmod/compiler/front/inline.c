// SPDX-License-Identifier: GPL-2.0
/*
 * Builds a function's control-flow graph, with a fresh copy of each inlined call and a
 * frame for each copy. It needs validated bytecode, and leaves the blocks for translate.c
 * to fill.
 */
#include "ebpf.h"

/* The current function, or one call that is inlined into it. */
struct call {
	struct call *next;
	struct pj_block *from, *return_block;	/* the second is NULL for the outermost */
	const struct pj_ebpf_function *function;
	struct pj_frame *caller, *frame;
};

struct pj_block_start {
	struct pj_block *block;
	u32 call;			/* the inlined call that it belongs to */
};

struct inliner {
	struct pj_compiler *c;
	struct pj_ebpf_program *program;
	struct pj_map *frames;		/* by block id */
	struct pj_block **pending;
	u32 pending_count;
	struct call *call, *waiting;
};

static struct pj_block *block_at(struct inliner *in, u32 pc)
{
	struct pj_block_start *start = &in->program->block_starts[pc];

	if (start->call != in->program->calls_inlined) {
		start->call = in->program->calls_inlined;
		start->block = pj_new_jump_block(in->c, pc);
		pj_map_set(in->c, in->frames, start->block->id, in->call->frame);
		in->pending[in->pending_count++] = start->block;
	}
	return start->block;
}

static void add_call(struct inliner *in, struct pj_block *b, u32 pc)
{
	struct call *call = pj_scratch(in->c, struct call);

	*call = (struct call){ in->waiting, b, block_at(in, pc + 1), pj_callee_at(in->c, pc),
			       in->call->frame };
	in->waiting = call;
}

static void scan_block(struct inliner *in, struct pj_block *b)
{
	u32 start = b->body.last->insn, next = start, pc;
	struct pj_compiler *c = in->c;
	const struct bpf_insn *insn;

	do {
		pc = next;
		insn = &c->request->insns[pc];
		next = pj_next_insn(insn, pc);
	} while (pj_falls_through(insn) && !pj_has_target(insn) && next < c->request->count &&
		 !in->program->is_target[next]);
	b->length = next - start;

	if (pj_falls_through(insn) && next == c->request->count) {
		pj_refuse(c, -EINVAL, pc, "the program runs past its end without an exit");
	} else if (pj_is_local_call(insn) && !pj_callee_at(c, pc)->compiled) {
		add_call(in, b, pc);
	} else if (pj_has_target(insn) && !pj_is_local_call(insn)) {
		pj_connect(c, &b->out[0], block_at(in, pj_target_of(insn, pc)));
		pj_connect(c, &b->out[1], pj_falls_through(insn) ? block_at(in, next) : NULL);
	} else if (!pj_is_trap(insn)) {
		pj_connect(c, &b->out[0],
			   pj_falls_through(insn) ? block_at(in, next) : in->call->return_block);
	}
}

static void add_frame(struct pj_compiler *c, struct call *call)
{
	struct pj_frame *frame = pj_alloc(c, &c->graph.arena, sizeof(*frame));
	int size = ALIGN(call->function->stack_depth, 8) ?: PJ_DEEPEST_FRAME;

	frame->caller = call->caller;
	frame->depth = frame->caller ? frame->caller->depth + 1 : 0;
	frame->index = c->graph.frame_count++;
	frame->bottom = -min_t(int, size, pj_ebpf_front(c)->frame_size);
	c->graph.call_depth = max_t(u8, c->graph.call_depth, frame->depth + 1);
	call->frame = frame;
}

/* Each block gets a jump whose insn is its first instruction, and its frame in @frames. */
void pj_build_cfg(struct pj_compiler *c, struct pj_map *frames)
{
	const struct pj_ebpf_function *function = c->function->source;
	struct pj_ebpf_program *program = function->program;
	struct call outermost = { .function = function }, *done = NULL;
	/* All functions share one table of block starts, so it lasts if another follows. */
	struct pj_arena *arena = c->function->next ? &c->resources.unit : &c->resources.scratch;
	struct pj_graph *graph = &c->graph;
	struct inliner in = {
		.c = c,
		.program = program,
		.frames = frames,
		.pending = pj_scratch_table(c, struct pj_block *, function->length),
		.waiting = &outermost,
	};

	if (!program->block_starts)
		program->block_starts = pj_table(c, arena, c->request->count,
						 sizeof(*program->block_starts));
	graph->entry = pj_new_jump_block(c, PJ_NO_INSN);
	outermost.from = graph->entry;
	while (in.waiting && pj_work(c, 1)) {
		in.call = in.waiting;
		in.waiting = in.call->next;
		in.call->next = done;
		done = in.call;
		program->calls_inlined++;
		add_frame(c, in.call);
		pj_connect(c, in.call->from->out, block_at(&in, in.call->function->start));
		while (in.pending_count && pj_work(c, 1))
			scan_block(&in, in.pending[--in.pending_count]);
	}
	graph->frames = pj_table(c, &graph->arena, graph->frame_count, sizeof(*graph->frames));
	for (; done && graph->frames; done = done->next)
		graph->frames[done->frame->index] = done->frame;
}
