// SPDX-License-Identifier: GPL-2.0
/*
 * Proves the expansion of a packet or checksum helper before its first use. The expansion
 * and the kernel's helper each get their own copy of many probe packets, and must leave the
 * same result, bytes and state. Where kernels differ, the variant that passes is the one used.
 */
#include <linux/filter.h>

#include "packets.h"
#include "probe_packet.h"
#include "proof.h"
#include "types.h"

#define CASES		192		/* for each trial */
#define BUFFER_SIZE	24

/* An argument that is drawn anew for each case. Any other value is compiled in. */
enum { CONTEXT = -1, BUFFER = -2, OFFSET = -3, WORD = -4, DELTA = -5 };

/* One call to compile. A helper has one for each way in which it can be expanded. */
struct trial {
	u8 helper;
	s16 args[5];
};

#define TRIAL(name, ...)	{ BPF_FUNC_##name, { __VA_ARGS__ } }

static const struct trial trials[] = {
	TRIAL(skb_load_bytes, CONTEXT, OFFSET, BUFFER, 7),
	TRIAL(skb_load_bytes_relative, CONTEXT, OFFSET, BUFFER, 7, BPF_HDR_START_MAC),
	TRIAL(skb_load_bytes_relative, CONTEXT, OFFSET, BUFFER, 7, BPF_HDR_START_NET),
	TRIAL(skb_store_bytes, CONTEXT, OFFSET, BUFFER, 7, 0),
	TRIAL(skb_store_bytes, CONTEXT, OFFSET, BUFFER, 2,
	      BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH),
	TRIAL(skb_pull_data, CONTEXT, OFFSET),
	{ PJ_FUNC_load_byte, { CONTEXT, OFFSET } },
	{ PJ_FUNC_load_half, { CONTEXT, OFFSET } },
	{ PJ_FUNC_load_word, { CONTEXT, OFFSET } },

	TRIAL(l3_csum_replace, CONTEXT, OFFSET, 0, WORD, 0),
	TRIAL(l3_csum_replace, CONTEXT, OFFSET, WORD, WORD, 2),
	TRIAL(l3_csum_replace, CONTEXT, OFFSET, WORD, WORD, 4),
	TRIAL(l4_csum_replace, CONTEXT, OFFSET, 0, WORD,
	      BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE),
	TRIAL(l4_csum_replace, CONTEXT, OFFSET, WORD, WORD, 2 | BPF_F_MARK_MANGLED_0),
	TRIAL(l4_csum_replace, CONTEXT, OFFSET, WORD, WORD, 4 | BPF_F_PSEUDO_HDR),
	TRIAL(csum_diff, 0, 0, BUFFER, 4, WORD),
	TRIAL(csum_diff, BUFFER, 4, BUFFER, 4, WORD),
	TRIAL(csum_diff, BUFFER, 20, 0, 0, WORD),
	TRIAL(csum_update, CONTEXT, WORD),

	TRIAL(get_hash_recalc, CONTEXT),
	TRIAL(set_hash, CONTEXT, WORD),
	TRIAL(set_hash_invalid, CONTEXT),
	TRIAL(skb_vlan_push, CONTEXT, WORD, WORD),
	TRIAL(skb_vlan_pop, CONTEXT),

	TRIAL(xdp_load_bytes, CONTEXT, OFFSET, BUFFER, 7),
	TRIAL(xdp_store_bytes, CONTEXT, OFFSET, BUFFER, 7),
	TRIAL(xdp_adjust_head, CONTEXT, DELTA),
	TRIAL(xdp_adjust_meta, CONTEXT, DELTA),
	TRIAL(xdp_adjust_tail, CONTEXT, DELTA),
	TRIAL(xdp_get_buff_len, CONTEXT),
};

/* Kernels that lack this flag refuse it. */
static const struct trial ipv6_trial =
	TRIAL(l4_csum_replace, CONTEXT, OFFSET, 0, WORD, BPF_F_PSEUDO_HDR | PJ_F_IPV6);

struct effect {
	u64 result;
	u8 buffers[2 * BUFFER_SIZE];
	struct pj_packet_state packet;
};

struct prover {
	struct pj_boost *boost;
	enum bpf_prog_type type;
	struct pj_proof proof;
	struct pj_probe_packet packet;
	struct effect wanted, got;
};

static struct pj_packet_layout found_layout;
/* At each helper's first trial. One helper may be a different function for each type. */
static u8 verdicts[PJ_PROGRAM_TYPES][ARRAY_SIZE(trials)];

static u64 draw(struct rnd_state *random, int kind, u8 *buffer)
{
	u32 near = pj_random_below(random, PJ_PROBE_LINEAR + 8);

	switch (kind) {
	case BUFFER:
		return (unsigned long)buffer;
	case OFFSET:
		return pj_random_below(random, 8) ? near >> pj_random_below(random, 4) : 0;
	case DELTA:
		return ((s32)near - 40) & (pj_random_below(random, 2) ? -4 : -1);
	case WORD:
		return pj_random_word(random);
	default:
		return kind;
	}
}

static int run_case(struct prover *p, const struct trial *trial, u32 seed, struct effect *effect)
{
	struct rnd_state random;
	void *context;

	prandom_seed_state(&random, seed);
	context = pj_make_probe_packet(&p->packet, &random, p->type);
	if (!context)
		return -ENOMEM;
	pj_random_bytes(&random, effect->buffers, sizeof(effect->buffers));
	for (int i = 0; i < ARRAY_SIZE(trial->args); i++)
		p->proof.args[i] = draw(&random, trial->args[i],
					effect->buffers + (i ? BUFFER_SIZE : 0));
	if (trial->args[0] == CONTEXT)
		p->proof.args[0] = (unsigned long)context;
	effect->result = effect == &p->got ? pj_run_expansion(&p->proof) :
					       pj_run_helper(&p->proof);
	pj_finish_probe_packet(&p->packet, &effect->packet);
	return 0;
}

/* Like all that follow, it returns -EOPNOTSUPP if the proof fails. */
static int compare_cases(struct prover *p, const struct trial *trial)
{
	bool took_fast_path = false;

	for (u32 seed = 0; seed < CASES; seed++) {
		int error = run_case(p, trial, seed, &p->got);

		if (!error && p->proof.called_helper)
			continue;
		error = error ?: run_case(p, trial, seed, &p->wanted);
		if (error)
			return error;
		if (memcmp(&p->wanted, &p->got, sizeof(p->got)))
			return -EOPNOTSUPP;
		took_fast_path = true;
	}
	return took_fast_path ? 0 : -EOPNOTSUPP;
}

static int run_trial(struct prover *p, const struct trial *trial)
{
	int error;

	p->proof.constants = 0;
	for (int i = 0; i < ARRAY_SIZE(trial->args); i++) {
		p->proof.args[i] = trial->args[i];
		if (trial->args[i] >= 0)
			p->proof.constants |= BIT(i);
	}
	error = pj_compile_proof(&p->proof, p->boost) ?: compare_cases(p, trial);
	pj_free_proof(&p->proof);
	return error;
}

static int run_trials(struct prover *p, const struct trial *first)
{
	int error = 0;

	for (const struct trial *trial = first; trial < trials + ARRAY_SIZE(trials); trial++) {
		if (trial->helper == first->helper && !error)
			error = run_trial(p, trial);
	}
	return error;
}

/* Leaves in *@variant the first value below @count with which the trials pass. */
static int find_variant(struct prover *p, const struct trial *first, u8 *variant, u8 count)
{
	int error = -EOPNOTSUPP;

	for (u8 i = 0; i < count && error == -EOPNOTSUPP; i++) {
		*variant = i;
		error = run_trials(p, first);
	}
	return error;
}

static int find_ipv6_flag(struct prover *p)
{
	int error;

	p->boost->packet.has_ipv6_flag = true;
	error = run_trial(p, &ipv6_trial);
	p->boost->packet.has_ipv6_flag = !error;
	return error == -EOPNOTSUPP ? 0 : error;
}

static int prove(struct pj_boost *boost, const struct pj_callee *callee, enum bpf_prog_type type,
		 const struct trial *first)
{
	struct prover *p = kzalloc(sizeof(*p), PJ_GFP);
	int error;

	if (!p)
		return -ENOMEM;
	p->boost = boost;
	p->type = pj_program_type(type)->packets;
	p->proof.callee = *callee;
	if (first->helper == BPF_FUNC_csum_diff)
		error = find_variant(p, first, &boost->packet.diff_style, PJ_DIFF_STYLES);
	else if (first->helper == BPF_FUNC_skb_vlan_push)
		error = find_variant(p, first, &boost->packet.push_resets_mac_len, 2);
	else if (first->helper == BPF_FUNC_l4_csum_replace)
		error = find_ipv6_flag(p) ?: run_trials(p, first);
	else
		error = run_trials(p, first);
	kfree(p);
	return error;
}

static const struct trial *first_trial(unsigned int helper)
{
	for (int i = 0; i < ARRAY_SIZE(trials); i++) {
		if (trials[i].helper == helper)
			return &trials[i];
	}
	return NULL;
}

/* Marks as proven each packet helper among the callees whose proof passes. */
int pj_prove_packet_helpers(enum bpf_prog_type type, struct pj_boost *boost)
{
	pj_describe_packets(&found_layout);
	boost->packet = found_layout;
	if (!pj_program_type(type)->packets)
		return 0;
	for (u32 i = 0; i < boost->callee_count; i++) {
		struct pj_callee *callee = (struct pj_callee *)&boost->callees[i];
		const struct trial *first = first_trial(callee->signature->helper);
		u8 *verdict;

		if (!first)
			continue;
		verdict = &verdicts[type][first - trials];
		if (*verdict == PJ_UNTRIED) {
			int error = pj_keep_verdict(verdict, prove(boost, callee, type, first));

			if (error)
				return error;
			if (*verdict == PJ_PROVEN)
				found_layout = boost->packet;
			boost->packet = found_layout;
		}
		callee->proven = *verdict == PJ_PROVEN;
	}
	return 0;
}
