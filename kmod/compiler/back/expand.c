// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "encode": replaces the pseudo instructions by the CPU's own.
 *
 * Needs allocated code. Leaves real instructions only, with the prologue and
 * the epilogues, and no phis, no empty blocks and none that could be joined.
 */
#include "backend.h"
#include "passes.h"

static void expand(struct pj_mfunction *f, struct pj_minsn *insn)
{
	pj_set_cursor(f, insn->block, insn);
	switch (insn->opcode) {
	case PJ_M_COPY:
		pj_set_opcode(f, insn, f->backend->copy);
		return;
	case PJ_M_CONST:
		f->backend->constant(f, insn->result_reg, insn->k.value);
		break;
	case PJ_M_SPILL:
		pj_put_stack_access(f, insn->reg[0], insn->k.imm, true);
		break;
	case PJ_M_RELOAD:
		pj_put_stack_access(f, insn->result_reg, insn->k.imm, false);
		break;
	}
	pj_unlink_minsn(insn);
}

void pj_expand(struct pj_mfunction *f)
{
	pj_for_mblocks(b, f) {
		b->phis = NULL;
		pj_for_minsns(insn, b) {
			if (insn->opcode <= PJ_LAST_PSEUDO_OPCODE && !pj_is_call_or_exit(insn) &&
			    pj_work(f->c, 1))
				expand(f, insn);
		}
	}
	pj_build_frame(f);
	pj_remove_empty_mblocks(f);
	pj_for_mblocks(b, f) {
		while (pj_merge_successor(f, b))
			;
	}
}
