// SPDX-License-Identifier: GPL-2.0
/*
 * The stack frame: adds the prologue, and an epilogue at each exit.
 *
 * The prologue is put off as far as it can be (shrink-wrapping), so that an
 * early return saves no registers and takes no stack.
 * Needs allocated code whose only pseudo instructions are its exits, and valid
 * dominators. Leaves no pseudo instruction, and sets f->frame_size.
 */
#include "backend.h"

/* A longer epilogue is shared by all returns but the most frequent one. */
#define MAX_INLINE_EPILOGUE 4

void pj_put_stack_access(struct pj_mfunction *f, unsigned int reg, s32 offset, bool store)
{
	const u8 *opcodes = store ? f->backend->store : f->backend->load;
	struct pj_minsn *insn = pj_put(f, opcodes[f->cpu->word_bytes == 8], store ? PJ_NO_REG : reg,
				       f->cpu->stack_pointer, offset);

	if (store)
		insn->reg[2] = reg;
}

/* Saves or restores @registers in the words just below @top, the highest first. */
void pj_save_registers(struct pj_mfunction *f, u32 registers, s32 top, bool save)
{
	for (unsigned int reg = PJ_REGISTERS; reg--;) {
		if (registers & BIT(reg)) {
			top -= f->cpu->word_bytes;
			pj_put_stack_access(f, reg, top, save);
		}
	}
}

/* Needs cpu->adds_16_bits. */
void pj_adjust_stack(struct pj_mfunction *f, s32 bytes)
{
	unsigned int sp = f->cpu->stack_pointer;

	if (bytes)
		pj_put(f, f->backend->add_immediate[f->cpu->word_bytes == 8], sp, sp, bytes);
}

static bool uses_frame(const struct pj_cpu *cpu, const struct pj_mblock *b)
{
	/* The scratch register may be the one that holds the return address until that is saved. */
	u32 reserved = cpu->callee_saved | BIT(cpu->stack_pointer) | BIT(cpu->scratch);

	pj_for_minsns(insn, b) {
		struct pj_effects effects = pj_effects_of(cpu, insn);
		u32 touched = effects.regs_read | effects.regs_written;

		if (effects.writes & PJ_LINK || touched & reserved)
			return true;
	}
	return false;
}

static bool has_predecessor_under(const struct pj_mblock *b, const struct pj_mblock *top)
{
	pj_for_in(e, b) {
		if (pj_mdominates(top, e->from))
			return true;
	}
	return false;
}

/*
 * The block that the prologue must start, or NULL if none is needed. It runs at
 * most once, and dominates all that uses the frame and all that can follow it.
 */
static struct pj_mblock *prologue_block(struct pj_mfunction *f)
{
	struct pj_mblock *top = NULL;

	if (!f->frame_bytes && !f->makes_calls &&
	    !(f->used_regs & (f->cpu->callee_saved | BIT(f->cpu->scratch))))
		return NULL;
	for (struct pj_mblock *b = f->entry; b && top != f->entry; b = b->next) {
		if (top && pj_mdominates(top, b))
			continue;
		if (!uses_frame(f->cpu, b) && !(top && has_predecessor_under(b, top)))
			continue;
		top = pj_common_mdominator(f, top, b);
		while (top->loop)
			top = top->loop->idom;
	}
	return top && f->irreducible ? f->entry : top;
}

static bool returns_computed_value(const struct pj_mfunction *f, const struct pj_mblock *b)
{
	if (!b->last || b->last->opcode != PJ_M_RETURN)
		return false;
	for (unsigned int i = 0; i < b->last->argc; i++) {
		const struct pj_minsn *def = f->defs[b->last->arg[i]];

		if (def && def->opcode != PJ_M_CONST)
			return true;
	}
	return false;
}

/* The most frequent return of a computed value among the blocks that @top dominates, or NULL. */
static struct pj_mblock *main_return(const struct pj_mfunction *f, struct pj_mblock *top)
{
	struct pj_mblock *best = NULL;

	for (struct pj_mblock *b = top; b && pj_mdominates(top, b); b = b->next) {
		if (returns_computed_value(f, b) && (!best || b->frequency > best->frequency))
			best = b;
	}
	return best;
}

static struct pj_mblock *append_block(struct pj_mfunction *f)
{
	struct pj_mblock *b = pj_new_mblock(f, f->last);

	b->order = b->prev->order + PJ_ORDER_STEP;
	return b;
}

/* A block for returns to jump to, or NULL if the epilogue is too short for that. */
static struct pj_mblock *shared_epilogue(struct pj_mfunction *f)
{
	struct pj_mblock *b = append_block(f);
	/* The return's delay slot counts too. */
	unsigned int limit = MAX_INLINE_EPILOGUE - f->cpu->delay_slots;

	b->frequency = f->entry->frequency;
	pj_set_cursor(f, b, NULL);
	f->backend->epilogue(f, true);
	if (pj_count_words(b, limit) > limit)
		return b;
	pj_remove_if_unreachable(f, b);
	return NULL;
}

/* A return from within the frame jumps to the shared @epilogue, unless that is NULL. */
static void expand_exit(struct pj_mfunction *f, struct pj_minsn *exit, bool in_frame,
			struct pj_mblock *epilogue)
{
	struct pj_mblock *b = exit->block;
	bool returns = exit->opcode == PJ_M_RETURN;

	if (returns && !in_frame) {
		pj_set_opcode(f, exit, f->backend->ret);
		return;
	}
	pj_set_cursor(f, b, exit);
	if (returns && epilogue)
		pj_point_edge(b->out, epilogue);
	else if (in_frame)
		f->backend->epilogue(f, returns);
	if (pj_is_indirect(f, exit))
		return;
	pj_unlink_minsn(exit);
	if (!returns) {
		pj_point_edge(b->out, append_block(f));
		f->last->callee = exit->callee;
		f->last->cold = true;
	}
}

void pj_build_frame(struct pj_mfunction *f)
{
	struct pj_mblock *top, *epilogue = NULL, *main = NULL;

	/* A leaf that keeps nothing in its frame needs no linkage either. */
	if (f->frame_bytes == ALIGN(f->cpu->leaf_linkage_bytes, 8) && !f->makes_calls)
		f->frame_bytes = 0;
	top = prologue_block(f);
	if (top) {
		pj_set_cursor(f, top, top->first);
		f->origin = PJ_NO_INSN;
		f->backend->prologue(f);
		epilogue = shared_epilogue(f);
		main = epilogue ? main_return(f, top) : NULL;
	}
	for (struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next) {
		if (b->last && b->last->class == PJ_CLASS_RETURN &&
		    (b->last->opcode <= PJ_LAST_PSEUDO_OPCODE || pj_is_indirect(f, b->last)))
			expand_exit(f, b->last, top && pj_mdominates(top, b),
				    b == main ? NULL : epilogue);
	}
	if (epilogue)
		pj_remove_if_unreachable(f, epilogue);
	pj_check_frame_size(f->c, f->frame_size + f->callee_stack);
}
