// SPDX-License-Identifier: GPL-2.0
/*
 * Cuts eBPF into blocks, with a fresh copy of a function for each call to it.
 * So the verifier knows every pointer's origin across calls, and calls cost
 * nothing at run time.
 */
#include "front.h"

struct call {
	struct call *caller, *next;
	struct pj_block *from, *back;	/* NULL for the outermost function */
	u32 start;
	int stack_depth;		/* as the kernel found it, or 0 */
	struct pj_frame *frame;
};

struct inliner {
	struct pj_compiler *c;
	bool *is_target;
	struct pj_block **block_at;
	u32 *pending;
	u32 pending_count;
	struct call *call, *calls;	/* at hand, and waiting */
	u32 first_block;		/* blocks with lower ids belong to other calls */
	u32 length;
};

static struct pj_block *block_at(struct inliner *in, u32 pc)
{
	if (!in->block_at[pc] || in->block_at[pc]->id < in->first_block) {
		in->block_at[pc] = pj_bytecode_block(in->c, pc, in->call->frame);
		in->pending[in->pending_count++] = pc;
	}
	return in->block_at[pc];
}

static void add_call(struct inliner *in, struct pj_block *b, u32 pc)
{
	struct pj_compiler *c = in->c;
	struct call *call = pj_scratch(c, struct call);

	call->caller = in->call;
	call->from = b;
	call->back = block_at(in, pc + 1);
	call->start = pj_target_of(&c->request->insns[pc], pc);
	call->stack_depth = c->request->insns[pc].off;
	call->next = in->calls;
	in->calls = call;

	for (const struct call *up = in->call; up; up = up->caller) {
		if (up->start == call->start)
			pj_refuse(c, -EINVAL, pc, "a recursive call");
	}
	if (in->call->frame->depth + 1 == PJ_MAX_CALL_DEPTH)
		pj_refuse(c, -E2BIG, pc, "calls nest more than %d frames deep", PJ_MAX_CALL_DEPTH);
}

static void scan_block(struct inliner *in, u32 start)
{
	struct pj_block *b = in->block_at[start];
	struct pj_compiler *c = in->c;
	const struct bpf_insn *insn;
	bool exits, goes_on;
	u32 pc, next = start;

	do {
		pc = next;
		insn = &c->request->insns[pc];
		next = pc + (insn->code == PJ_WIDE_LOAD ? 2 : 1);
		exits = insn->code == (BPF_JMP | BPF_EXIT) || pj_is_trap(insn);
	} while (!exits && !pj_has_target(insn) && next < c->request->count &&
		 !in->is_target[next]);

	b->length = next - start;
	in->length += b->length;
	c->length = max(c->length, in->length);
	goes_on = !exits && !(pj_is_jump_class(insn) && BPF_OP(insn->code) == BPF_JA);

	if (in->length > PJ_MAX_INSNS) {
		pj_refuse(c, -E2BIG, PJ_NO_INSN,
			  "more than %d instructions once every call is inlined", PJ_MAX_INSNS);
	} else if (goes_on && next == c->request->count) {
		pj_refuse(c, -EINVAL, pc, "the program runs past its end without an exit");
	} else if (pj_is_local_call(insn)) {
		add_call(in, b, pc);
	} else if (pj_has_target(insn)) {
		pj_connect(c, &b->out[0], block_at(in, pj_target_of(insn, pc)));
		pj_connect(c, &b->out[1], goes_on ? block_at(in, next) : NULL);
	} else if (!pj_is_trap(insn)) {
		pj_connect(c, &b->out[0], exits ? in->call->back : block_at(in, next));
	}
}

static void add_frame(struct pj_compiler *c, struct call *call)
{
	struct pj_frame *frame = pj_alloc(c, &c->lasting, sizeof(*frame));

	frame->caller = call->caller ? call->caller->frame : NULL;
	frame->depth = frame->caller ? frame->caller->depth + 1 : 0;
	frame->index = c->frame_count++;
	frame->bottom = -min(ALIGN(call->stack_depth, 8) ?: PJ_DEEPEST_FRAME, pj_frame_size(c));
	c->call_depth = max_t(u8, c->call_depth, frame->depth + 1);
	call->frame = frame;
}

static int stack_depth_of(const struct pj_request *request)
{
	return request->door == PJ_DOOR_BOOST ? request->boost->stack_depth : 0;
}

static void list_frames(struct pj_compiler *c, const struct call *done)
{
	c->frames = pj_table(c, &c->lasting, c->frame_count, sizeof(*c->frames));
	for (; done && c->frames; done = done->next)
		c->frames[done->frame->index] = done->frame;
}

void pj_inline_ebpf(struct pj_compiler *c)
{
	const struct pj_request *request = c->request;
	struct call outermost = { .stack_depth = stack_depth_of(request) };
	struct call *done = NULL;
	struct inliner in = {
		.c = c,
		.is_target = pj_scratch_table(c, bool, request->count),
		.block_at = pj_scratch_table(c, struct pj_block *, request->count),
		.pending = pj_scratch_table(c, u32, request->count),
		.calls = &outermost,
	};

	if (c->error)
		return;
	for (u32 pc = 0; pc < request->count; pc++) {
		if (pj_has_target(&request->insns[pc]))
			in.is_target[pj_target_of(&request->insns[pc], pc)] = true;
	}
	c->entry = pj_bytecode_block(c, 0, NULL);
	outermost.from = c->entry;
	while (in.calls && pj_work(c, 1)) {
		in.call = in.calls;
		in.calls = in.call->next;
		in.call->next = done;
		done = in.call;
		in.first_block = c->blocks_made;
		add_frame(c, in.call);
		pj_connect(c, in.call->from->out, block_at(&in, in.call->start));
		while (in.pending_count && pj_work(c, 1))
			scan_block(&in, in.pending[--in.pending_count]);
	}
	list_frames(c, done);
}
