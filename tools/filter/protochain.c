// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces the loops that libpcap makes for "protochain", which lose their way.
 * They take the length of an AH for the offset of the next header, so that they
 * miss what follows or never end. They also take the reserved byte of an IPv6
 * fragment header for a length, and look for headers in the data of later fragments.
 *
 * A loop starts with "jeq #protocol, end". There A is the type of the next
 * header, and X its offset from the IP header. At the end A is compared again.
 */
#include <netinet/in.h>

#include "expression.h"

#define IP_FRAGMENT_FIELD	6
#define IP_FRAGMENT_OFFSET	0x1fff
#define IP6_FRAGMENT_FIELD	2
#define IP6_FRAGMENT_OFFSET	0xfff8
#define IP6_FRAGMENT_SIZE	8

struct loop {
	struct sock_filter *head;
	u32 length;			/* up to the end */
	u32 ip;				/* the offset of the IP header */
	u32 scratch;			/* a free word */
};

/* Jumps in the tables below name their targets by index. */
#define END		0xff
#define NEXT		0xfe
#define TEST(op, k, if_true, if_false) BPF_JUMP(BPF_JMP | (op), k, if_true, if_false)
#define GOTO(target)	BPF_STMT(BPF_JMP | BPF_JA, target)

static u32 distance(const struct loop *loop, u32 pc, u32 target)
{
	return target == NEXT ? 0 : (target == END ? loop->length : target) - pc - 1;
}

static int write_loop(const struct loop *loop, const struct sock_filter *insns, u32 count)
{
	if (count > loop->length)
		return -EINVAL;
	for (u32 pc = 0; pc < loop->length; pc++) {
		struct sock_filter insn = pc < count ? insns[pc] : (struct sock_filter) GOTO(END);

		if (insn.code == (BPF_JMP | BPF_JA)) {
			insn.k = distance(loop, pc, insn.k);
		} else if (BPF_CLASS(insn.code) == BPF_JMP) {
			insn.jt = distance(loop, pc, insn.jt);
			insn.jf = distance(loop, pc, insn.jf);
		}
		loop->head[pc] = insn;
	}
	return 0;
}

static int write_ip_loop(const struct loop *loop)
{
	enum { AGAIN, LATER_FRAGMENT = 12 };
	const struct sock_filter insns[] = {
		[AGAIN] = TEST(BPF_JEQ, loop->head->k, END, NEXT),
		TEST(BPF_JEQ, IPPROTO_AH, NEXT, END),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, loop->ip + IP_FRAGMENT_FIELD),
		TEST(BPF_JSET, IP_FRAGMENT_OFFSET, LATER_FRAGMENT, NEXT),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip + 1),
		BPF_STMT(BPF_ALU | BPF_ADD, 2),
		BPF_STMT(BPF_ALU | BPF_LSH, 2),
		BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
		BPF_STMT(BPF_ST, loop->scratch),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip),
		BPF_STMT(BPF_LDX | BPF_MEM, loop->scratch),
		GOTO(AGAIN),

		[LATER_FRAGMENT] = BPF_STMT(BPF_LD | BPF_IMM, IPPROTO_AH),
	};

	return write_loop(loop, insns, ARRAY_SIZE(insns));
}

static int write_ip6_loop(const struct loop *loop)
{
	enum { AGAIN, OPTIONS = 6, AH = 10, FRAGMENT = 14, ADVANCE = 17, LATER_FRAGMENT = 22 };
	const struct sock_filter insns[] = {
		[AGAIN] = TEST(BPF_JEQ, loop->head->k, END, NEXT),
		TEST(BPF_JEQ, IPPROTO_HOPOPTS, OPTIONS, NEXT),
		TEST(BPF_JEQ, IPPROTO_DSTOPTS, OPTIONS, NEXT),
		TEST(BPF_JEQ, IPPROTO_ROUTING, OPTIONS, NEXT),
		TEST(BPF_JEQ, IPPROTO_FRAGMENT, FRAGMENT, NEXT),
		TEST(BPF_JEQ, IPPROTO_AH, AH, END),

		[OPTIONS] = BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip + 1),
		BPF_STMT(BPF_ALU | BPF_ADD, 1),
		BPF_STMT(BPF_ALU | BPF_LSH, 3),
		GOTO(ADVANCE),

		[AH] = BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip + 1),
		BPF_STMT(BPF_ALU | BPF_ADD, 2),
		BPF_STMT(BPF_ALU | BPF_LSH, 2),
		GOTO(ADVANCE),

		[FRAGMENT] = BPF_STMT(BPF_LD | BPF_H | BPF_IND, loop->ip + IP6_FRAGMENT_FIELD),
		TEST(BPF_JSET, IP6_FRAGMENT_OFFSET, LATER_FRAGMENT, NEXT),
		BPF_STMT(BPF_LD | BPF_IMM, IP6_FRAGMENT_SIZE),

		[ADVANCE] = BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
		BPF_STMT(BPF_ST, loop->scratch),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip),
		BPF_STMT(BPF_LDX | BPF_MEM, loop->scratch),
		GOTO(AGAIN),

		[LATER_FRAGMENT] = BPF_STMT(BPF_LD | BPF_B | BPF_IND, loop->ip),
	};

	return write_loop(loop, insns, ARRAY_SIZE(insns));
}

/* The first instruction with @code in @loop, or NULL. */
static const struct sock_filter *find(const struct loop *loop, u16 code)
{
	for (u32 pc = 0; pc < loop->length; pc++) {
		if (loop->head[pc].code == code)
			return &loop->head[pc];
	}
	return NULL;
}

static int mend_loop(struct loop *loop)
{
	const struct sock_filter *load = find(loop, BPF_LD | BPF_B | BPF_IND);
	const struct sock_filter *store = find(loop, BPF_ST);

	if (loop->head->code != (BPF_JMP | BPF_JEQ) || !load || !store)
		return -EINVAL;
	loop->ip = load->k;
	loop->scratch = store->k;
	/* X starts as the length of the IP header, which is a constant for IPv6. */
	return loop->head[-1].code == (BPF_LDX | BPF_IMM) ? write_ip6_loop(loop) :
							    write_ip_loop(loop);
}

int mend_protochains(struct sock_filter *insns, u32 count)
{
	for (u32 pc = 0; pc < count; pc++) {
		u32 head = pc + 1 + insns[pc].k;
		struct loop loop;

		if (insns[pc].code != (BPF_JMP | BPF_JA) || head > pc)
			continue;
		loop = (struct loop) { &insns[head], insns[head].jt + 1 };
		if (!head || head + loop.length <= pc || mend_loop(&loop))
			return pju_fail(EOPNOTSUPP, "%s makes a loop of an unknown form",
					pcap_lib_version());
		pc = head + loop.length - 1;
	}
	return 0;
}
