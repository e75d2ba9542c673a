/* SPDX-License-Identifier: GPL-2.0 */
/* Packets of every shape, made from a seed, on which two ways to run a helper are compared. */
#ifndef PJ_PROBE_PACKET_H
#define PJ_PROBE_PACKET_H

#include <linux/bpf.h>
#include <linux/prandom.h>
#include <linux/skbuff.h>
#include <net/xdp.h>

#define PJ_PROBE_LINEAR		96	/* the most bytes in the linear part */
#define PJ_PROBE_FRAGMENT	32
#define PJ_PROBE_ROOM		192	/* the most that a helper can add, or nearly */

struct pj_probe_packet {
	struct sk_buff *skb;
	struct sk_buff *sibling;	/* shares the bytes of skb, if it is set */
	struct xdp_buff xdp;		/* over the same bytes, if its rxq is set */
	struct xdp_rxq_info queue;
};

/* All that a helper may change. It holds no address, so memcmp() can compare two. */
struct pj_packet_state {
	u32 length, linear, headroom, metadata;
	u32 visible;			/* the bytes from data to data_end */
	u32 csum, hash;
	u16 protocol, mac_len, vlan_proto, vlan_tci;
	u8 vlan_present, ip_summed, l4_hash, sw_hash, cloned;
	u8 bytes[PJ_PROBE_LINEAR + PJ_PROBE_FRAGMENT + PJ_PROBE_ROOM];
	u8 siblings_bytes[PJ_PROBE_LINEAR];
};

/* A random number below @limit. */
static inline u32 pj_random_below(struct rnd_state *random, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(random), limit);
}

u32 pj_random_word(struct rnd_state *random);
void pj_random_bytes(struct rnd_state *random, u8 *bytes, u32 size);

/* Returns the context for a program of that @type, or NULL without memory. */
void *pj_make_probe_packet(struct pj_probe_packet *packet, struct rnd_state *random,
			   enum bpf_prog_type type);
/* Records the state of @packet, and frees it. */
void pj_finish_probe_packet(struct pj_probe_packet *packet, struct pj_packet_state *state);

#endif
