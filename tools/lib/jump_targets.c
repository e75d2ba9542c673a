// SPDX-License-Identifier: GPL-2.0
/*
 * clang ends a switch, and most computed gotos, with these in one basic block:
 *
 *	r5 = table ll;  r5 += r4;  r3 = *(u64 *)(r5 + 0);  gotox r3
 *
 * Such a jump leads only to its table's labels. Any other gotox may lead to each
 * label of its function that escapes, which is one that the program can get hold
 * of in another way. So a switch's cases are never among a computed goto's targets,
 * where they would make loops that the C does not have.
 */
#include "jump_table.h"

#define LOAD_LABEL	(BPF_LDX | BPF_MEM | BPF_DW)
#define ADD_REGISTER	(BPF_ALU64 | BPF_ADD | BPF_X)

u32 pju_table_target(const struct pju_jumps *jumps, const struct pju_jump_table *table, u32 index)
{
	const struct pju_program *program = jumps->program;
	u64 address = pju_read_integer(program->constants + table->offset + index * sizeof(u64),
				       sizeof(u64), program->big_endian);
	u64 position = address / sizeof(struct bpf_insn) - 1;

	return position < jumps->count && jumps->marks[position].is_label ? position : PJ_NO_INSN;
}

static void find_blocks(struct pju_jumps *jumps)
{
	for (u32 i = 0; i < jumps->count; i++) {
		const struct bpf_insn *insn = &jumps->program->insns[i];
		struct pju_mark *mark = &jumps->marks[i];

		mark->starts_block |= mark->starts_function || mark->is_label ||
				      pj_is_jump_class(insn - 1);
		if (pju_is_direct_jump(insn) && (u64)pj_target_of(insn, i) < jumps->count)
			jumps->marks[pj_target_of(insn, i)].starts_block = true;
	}
}

/* The last instruction before @insn, within its block, that uses @reg. NULL if none does. */
static const struct bpf_insn *last_use(const struct pju_jumps *jumps, const struct bpf_insn *insn,
				       unsigned int reg)
{
	while (!jumps->marks[insn - jumps->program->insns].starts_block) {
		insn--;
		if ((pju_reads(insn) | pju_writes(insn)) & BIT(reg))
			return insn;
	}
	return NULL;
}

/* That instruction, if it has opcode @code and sets @reg. */
static const struct bpf_insn *definition(const struct pju_jumps *jumps, const struct bpf_insn *insn,
					 unsigned int reg, u8 code)
{
	insn = insn ? last_use(jumps, insn, reg) : NULL;
	return insn && insn->code == code && insn->dst_reg == reg ? insn : NULL;
}

static struct pju_mark *mark_of(const struct pju_jumps *jumps, const struct bpf_insn *insn)
{
	return &jumps->marks[insn - jumps->program->insns];
}

static void match_dispatch(struct pju_jumps *jumps, const struct bpf_insn *gotox)
{
	const struct bpf_insn *load = definition(jumps, gotox, gotox->dst_reg, LOAD_LABEL);
	const struct bpf_insn *add, *address;
	struct pju_mark *mark = mark_of(jumps, gotox);

	if (!load || load->off)
		return;
	add = definition(jumps, load, load->src_reg, ADD_REGISTER);
	address = definition(jumps, add, load->src_reg, PJ_WIDE_LOAD);
	if (!address || add->src_reg == add->dst_reg || last_use(jumps, load, add->src_reg) != add)
		return;
	/* The table moves to the gotox's mark, so a wide load that keeps one lets it escape. */
	swap(mark->table, mark_of(jumps, address)->table);
	mark->index = add->src_reg;
	mark->load = load - jumps->program->insns;
}

/* Is @reg what clang makes of "&&label", an entry from a table of one? */
static bool holds_one_label(const struct pju_jumps *jumps, const struct bpf_insn *insn,
			    unsigned int reg)
{
	const struct bpf_insn *load = definition(jumps, insn, reg, LOAD_LABEL);
	const struct bpf_insn *address = definition(jumps, load, load ? load->src_reg : 0,
						    PJ_WIDE_LOAD);
	const struct pju_jump_table *table = address ? mark_of(jumps, address)->table : NULL;

	return table && table->length == 1;
}

/* Nothing in the object names the labels that "goto *(&&base + offset)" may reach. */
static bool adds_to_label(const struct pju_jumps *jumps, const struct bpf_insn *insn)
{
	if (insn->code == PJU_GOTOX)
		return definition(jumps, insn, insn->dst_reg, ADD_REGISTER);
	return insn->code == ADD_REGISTER && (holds_one_label(jumps, insn, insn->dst_reg) ||
					      holds_one_label(jumps, insn, insn->src_reg));
}

static u16 live_at(const struct pju_jumps *jumps, u64 position)
{
	return position < jumps->count ? jumps->marks[position].live : 0;
}

static u16 live_before(const struct pju_jumps *jumps, u32 position, u16 live_at_labels)
{
	const struct pju_jump_table *table = jumps->marks[position].table;
	const struct bpf_insn *insn = &jumps->program->insns[position];
	u16 live = pju_falls_through(insn) ? live_at(jumps, position + 1) & ~pju_writes(insn) : 0;

	if (insn->code == PJU_GOTOX)
		live |= table ? table->live : live_at_labels;
	else if (pj_is_local_call(insn))
		live |= live_at(jumps, pj_target_of(insn, position)) & PJU_ARGUMENTS;
	else if (pju_is_direct_jump(insn))
		live |= live_at(jumps, pj_target_of(insn, position));
	return live | pju_reads(insn);
}

static void find_live_registers(struct pju_jumps *jumps)
{
	u16 live_at_labels = 0;
	bool changed;

	do {
		changed = false;
		for (u32 i = jumps->count; i--;) {
			struct pju_mark *mark = &jumps->marks[i];
			u16 live = live_before(jumps, i, live_at_labels);

			changed |= live != mark->live;
			mark->live = live;
			live_at_labels |= mark->is_label ? live : 0;
		}
		for (u32 i = 0; i < jumps->table_count; i++) {
			struct pju_jump_table *table = &jumps->tables[i];

			for (u32 entry = 0; entry < table->length; entry++)
				table->live |= live_at(jumps, pju_table_target(jumps, table, entry));
		}
	} while (changed);
}

/* Does the label that a gotox takes from its table, or the pointer to it, have another use? */
static bool outlives_jump(const struct pju_jumps *jumps, const struct pju_mark *gotox)
{
	const struct bpf_insn *load = &jumps->program->insns[gotox->load];

	if (gotox->table->live & BIT(load->dst_reg))
		return true;
	return load->src_reg != load->dst_reg &&
	       live_at(jumps, gotox->load + 1) & BIT(load->src_reg);
}

static void find_escaping_labels(struct pju_jumps *jumps)
{
	for (u32 i = 0; i < jumps->count; i++) {
		struct pju_mark *mark = &jumps->marks[i];

		if (mark->table)
			mark->table->escapes |= jumps->program->insns[i].code != PJU_GOTOX ||
						outlives_jump(jumps, mark);
	}
	for (u32 i = 0; i < jumps->table_count; i++) {
		const struct pju_jump_table *table = &jumps->tables[i];

		for (u32 entry = 0; table->escapes && entry < table->length; entry++) {
			u32 target = pju_table_target(jumps, table, entry);

			if (target != PJ_NO_INSN)
				jumps->marks[target].escapes = true;
		}
	}
}

int pju_find_jump_targets(struct pju_jumps *jumps)
{
	find_blocks(jumps);
	for (u32 i = 0; i < jumps->count; i++) {
		const struct bpf_insn *insn = &jumps->program->insns[i];

		if (adds_to_label(jumps, insn))
			return pju_fail(EOPNOTSUPP, "instruction %u adds to a label's address; %s",
					i, "keep the labels themselves in the table");
		if (insn->code == PJU_GOTOX && insn->dst_reg > BPF_REG_10)
			return pju_fail(EINVAL, "instruction %u: there is no register r%u", i,
					insn->dst_reg);
		if (insn->code == PJU_GOTOX)
			match_dispatch(jumps, insn);
	}
	find_live_registers(jumps);
	find_escaping_labels(jumps);
	return 0;
}
