// SPDX-License-Identifier: GPL-2.0
/*
 * Checks a classic filter by the rules that Linux has for socket filters. In an
 * extended filter, "ja" may also jump backward.
 */
#include "classic.h"

static const char *const ancillary_names[SKF_AD_MAX / 4] = {
	"protocol", "pkttype", "ifindex", "nlattr", "nlattr_nest", "mark", "queue", "hatype",
	"rxhash", "cpu", "alu_xor_x", "vlan_tag", "vlan_tag_present", "pay_offset", "random",
	"vlan_tpid",
};

static bool is_known(u16 code)
{
	switch (code) {
	case BPF_LD | BPF_W | BPF_ABS:
	case BPF_LD | BPF_H | BPF_ABS:
	case BPF_LD | BPF_B | BPF_ABS:
	case BPF_LD | BPF_W | BPF_IND:
	case BPF_LD | BPF_H | BPF_IND:
	case BPF_LD | BPF_B | BPF_IND:
	case BPF_LD | BPF_LEN:
	case BPF_LD | BPF_IMM:
	case BPF_LD | BPF_MEM:
	case BPF_LDX | BPF_LEN:
	case BPF_LDX | BPF_IMM:
	case BPF_LDX | BPF_MEM:
	case BPF_LDX | BPF_B | BPF_MSH:
	case BPF_ST:
	case BPF_STX:
	case BPF_ALU | BPF_NEG:
	case BPF_JMP | BPF_JA:
	case BPF_RET | BPF_K:
	case BPF_RET | BPF_A:
	case BPF_MISC | BPF_TAX:
	case BPF_MISC | BPF_TXA:
		return true;
	}
	if (code > 0xff)
		return false;
	if (BPF_CLASS(code) == BPF_ALU)
		return BPF_OP(code) <= BPF_XOR && BPF_OP(code) != BPF_NEG;
	return BPF_CLASS(code) == BPF_JMP && BPF_OP(code) != BPF_JA && BPF_OP(code) <= BPF_JSET;
}

static bool reads_scratch(const struct sock_filter *f)
{
	return f->code == (BPF_LD | BPF_MEM) || f->code == (BPF_LDX | BPF_MEM);
}

static bool writes_scratch(const struct sock_filter *f)
{
	return f->code == BPF_ST || f->code == BPF_STX;
}

static void check_ancillary(struct pj_compiler *c, u32 pc, u32 which)
{
	if (which >= SKF_AD_MAX || which % 4)
		pj_refuse(c, -EINVAL, pc, "there is no ancillary load %u", which);
	else if (which != SKF_AD_ALU_XOR_X && !c->request->skb->ancillary[which / 4].supported)
		pj_refuse(c, -EOPNOTSUPP, pc, "the ancillary load %s is not supported",
			  ancillary_names[which / 4]);
}

static bool lands_inside(const struct pj_request *request, u32 pc, bool taken)
{
	u32 target = pj_classic_target(&request->filter[pc], pc, taken);

	return target < request->count && (target > pc || request->extended);
}

static void check_instruction(struct pj_compiler *c, u32 pc)
{
	const struct sock_filter *f = &c->request->filter[pc];
	u16 code = f->code;

	if (!is_known(code))
		pj_refuse(c, -EINVAL, pc, "unknown opcode 0x%02x", code);
	else if ((code == (BPF_ALU | BPF_DIV) || code == (BPF_ALU | BPF_MOD)) && !f->k)
		pj_refuse(c, -EINVAL, pc, "a division by the constant 0");
	else if ((code == (BPF_ALU | BPF_LSH) || code == (BPF_ALU | BPF_RSH)) && f->k >= 32)
		pj_refuse(c, -EINVAL, pc, "a shift by %u bits", f->k);
	else if ((reads_scratch(f) || writes_scratch(f)) && f->k >= BPF_MEMWORDS)
		pj_refuse(c, -EINVAL, pc, "there is no scratch word M[%u]", f->k);
	else if (BPF_CLASS(code) == BPF_JMP &&
		 !(lands_inside(c->request, pc, true) && lands_inside(c->request, pc, false)))
		pj_refuse(c, -EINVAL, pc, "a jump past the end of the filter");
	else if (pc == c->request->count - 1 && BPF_CLASS(code) != BPF_RET)
		pj_refuse(c, -EINVAL, pc, "the filter does not end with a return");
	else if (pj_is_ancillary(f))
		check_ancillary(c, pc, f->k - SKF_AD_OFF);
}

/*
 * Like Linux, this lets what is unwritten at a return carry over to the next
 * instruction. Returns true if a backward jump has found more to be unwritten.
 */
static bool propagate_unwritten(struct pj_compiler *c, u16 *unwritten)
{
	bool again = false;

	for (u32 pc = 0; pc < c->request->count && pj_work(c, 1); pc++) {
		const struct sock_filter *f = &c->request->filter[pc];
		u16 after = unwritten[pc] & ~(writes_scratch(f) ? BIT(f->k) : 0);
		u32 target = pj_classic_target(f, pc, true);

		if (reads_scratch(f) && after & BIT(f->k))
			pj_refuse(c, -EINVAL, pc, "M[%u] may be read before it is written", f->k);
		again |= target <= pc && after & ~unwritten[target];
		unwritten[target] |= after;
		unwritten[pj_classic_target(f, pc, false)] |= after;
	}
	return again;
}

static void check_scratch(struct pj_compiler *c)
{
	/* The last return carries over into the table's spare element. */
	u16 *unwritten = pj_scratch_table(c, u16, c->request->count);

	if (!unwritten)
		return;
	unwritten[0] = U16_MAX;
	while (propagate_unwritten(c, unwritten))
		;
}

void pj_validate_classic(struct pj_compiler *c)
{
	for (u32 pc = 0; pc < c->request->count; pc++)
		check_instruction(c, pc);
	check_scratch(c);
}
