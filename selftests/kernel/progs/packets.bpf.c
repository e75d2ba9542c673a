// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that call the packet and checksum helpers with random arguments. Each returns a
 * digest of all that it has seen. Two copies of the object draw the same numbers.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define ANY_CHECKSUM_FLAGS	(BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE)
#define F_IPV6			0x80	/* not every kernel takes it */

__u32 state = 1;
__u8 shared[80] __attribute__((aligned(8)));

static __always_inline __u32 draw(void)
{
	state = state * 1664525 + 1013904223;
	return state ^ state >> 15;
}

/* Often all zeros or all ones, in either half. */
static __always_inline __u32 word(void)
{
	__u32 x = draw();

	return x & 0x300 ? -(x >> 31) << (x & 16) : x;
}

/* Mostly in or near the packet; at times far beyond it, or negative. */
static __always_inline __u32 offset(void)
{
	__u32 x = draw();

	return (x & 0x7f) >> (x >> 8 & 3) ^ (__s32)(x & x << 1 & x << 2 & x << 3) >> 31 << (x >> 10 & 31);
}

/* As after an IP header, so that the compiler knows it to be small and even. */
static __always_inline __u32 even_offset(void)
{
	return 2 + 4 * (draw() & 15);
}

/* From 1 to 32. */
static __always_inline __u32 size(void)
{
	return (draw() & 31) + 1;
}

static __always_inline __u32 mix(__u32 digest, __u64 value)
{
	return (digest * 33 + (__u32)value) * 33 + (value >> 32);
}

static __always_inline __u32 mix_bytes(__u32 digest, const __u8 *bytes, int size)
{
	for (int i = 0; i < size; i++)
		digest = digest * 33 + bytes[i];
	return digest;
}

static __always_inline void fill(__u32 *words, int count)
{
	for (int i = 0; i < count; i++)
		words[i] = word();
}

/* Reads the packet directly, to show that data and data_end are right. */
#define LOOK(context) ({							\
	__u8 *data = (void *)(long)(context)->data;				\
	__u8 *end = (void *)(long)(context)->data_end;				\
										\
	digest = mix(digest, data + 20 > end ? 0 : data[0] + data[19] + 1);	\
	digest = mix(digest, (__u32)(end - data));				\
})

#define SEE(call)	(digest = mix(digest, call))

/* The bytes on both sides of the buffer must stay as they were. */
#define LOAD(helper, at, buffer, size, ...) ({			\
	SEE(helper(context, at, buffer, size, ##__VA_ARGS__));	\
	digest = mix_bytes(digest, (buffer) - 1, (size) + 2);	\
})

#define LOADS(helper) ({					\
	__u8 bytes[48] __attribute__((aligned(8))) = {};	\
	__u32 digest = 0;					\
								\
	LOAD(helper, offset(), bytes + 1, 1);			\
	LOAD(helper, 12, bytes + 2, 2);				\
	LOAD(helper, 13, bytes + 4, 2);				\
	LOAD(helper, offset(), bytes + 3, 7);			\
	LOAD(helper, even_offset(), bytes + 8, 20);		\
	LOAD(helper, 0, bytes + 2, 14);				\
	LOAD(helper, offset(), shared + 1, 11);			\
	LOAD(helper, even_offset(), shared + 8, 40);		\
	LOAD(helper, 6, shared + 1 + (draw() & 7), 6);		\
	SEE(helper(context, even_offset(), bytes + 4, size()));	\
	mix_bytes(digest, bytes, 40);				\
})

SEC("tc")
int skb_load(struct __sk_buff *context)
{
	return LOADS(bpf_skb_load_bytes);
}

SEC("socket")
int socket_load(struct __sk_buff *context)
{
	return LOADS(bpf_skb_load_bytes);
}

SEC("xdp")
int xdp_load(struct xdp_md *context)
{
	return LOADS(bpf_xdp_load_bytes);
}

/* The header stays in registers, and each field is loaded alone. */
SEC("tc")
int skb_load_fields(struct __sk_buff *context)
{
	struct {
		__u8 bytes[4];
		__u16 halves[4];
		__u32 words[2];
	} header;
	__u32 digest = 0;

	if (bpf_skb_load_bytes(context, 14, &header, sizeof(header)))
		return header.words[0];
	SEE(header.bytes[0] + header.bytes[2] + header.halves[1] + header.halves[2]);
	SEE(bpf_skb_load_bytes(context, 14 + (header.bytes[1] & 15) * 4, &header, sizeof(header)));
	SEE(header.bytes[3] + header.halves[0] + header.halves[3] + header.words[1]);
	SEE(bpf_skb_load_bytes(context, offset(), &header, sizeof(header)));
	return mix(digest, header.bytes[1] + header.halves[1] + header.words[0]);
}

SEC("socket")
int load_relative(struct __sk_buff *context)
{
	__u8 bytes[24] __attribute__((aligned(8))) = {};
	__u32 digest = 0;

	LOAD(bpf_skb_load_bytes_relative, 0, bytes + 4, 14, BPF_HDR_START_MAC);
	LOAD(bpf_skb_load_bytes_relative, offset(), bytes + 1, 5, BPF_HDR_START_MAC);
	LOAD(bpf_skb_load_bytes_relative, offset(), bytes + 4, 8, BPF_HDR_START_NET);
	SEE(bpf_skb_load_bytes_relative(context, 2, bytes, (draw() & 7) + 1, BPF_HDR_START_NET));
	return mix_bytes(digest, bytes, 10);
}

unsigned long long load_byte(void *skb, unsigned long long offset) asm("llvm.bpf.load.byte");
unsigned long long load_half(void *skb, unsigned long long offset) asm("llvm.bpf.load.half");
unsigned long long load_word(void *skb, unsigned long long offset) asm("llvm.bpf.load.word");

/* A load that fails ends the program with 0. */
SEC("socket")
int load_absolute(struct __sk_buff *context)
{
	__u32 digest = load_byte(context, 3);

	SEE(load_half(context, 12));
	SEE(load_word(context, 5));
	SEE(load_word(context, even_offset()));
	SEE(load_half(context, offset()));
	return mix(digest, load_byte(context, (draw() & 16 ? SKF_NET_OFF : 0) + (draw() & 15)));
}

/* Keeps clang from merging this call with others into one whose size and flags vary. */
#define APART(call) ({						\
	SEE(call);						\
	asm volatile("" : "+r"(digest) : "i"(__COUNTER__));	\
})

/* The first call that writes ends any sharing, so each takes its turn to be the first. */
#define ANY_OF(a, b, c, d) ({			\
	__u32 which = draw() >> 8 & 3;		\
						\
	if (which == 0)				\
		APART(a);			\
	else if (which == 1)			\
		APART(b);			\
	else if (which == 2)			\
		APART(c);			\
	else					\
		APART(d);			\
})

#define STORES(helper, ...)							\
	ANY_OF(helper(context, offset(), bytes + 1, 7, ##__VA_ARGS__),		\
	       helper(context, even_offset(), bytes, 16, ##__VA_ARGS__),	\
	       helper(context, 6, shared + 3, 6, ##__VA_ARGS__),		\
	       helper(context, 23, bytes + 2, 2, ##__VA_ARGS__))

SEC("tc")
int skb_store(struct __sk_buff *context)
{
	__u32 words[4], digest = 0;
	__u8 *bytes = (__u8 *)words;

	fill(words, 4);
	fill((__u32 *)shared, 3);
	if (draw() & 0x100)
		STORES(bpf_skb_store_bytes, 0);
	ANY_OF(bpf_skb_store_bytes(context, offset(), bytes, 4, BPF_F_RECOMPUTE_CSUM),
	       bpf_skb_store_bytes(context, 1, bytes, 1, BPF_F_INVALIDATE_HASH),
	       bpf_skb_store_bytes(context, 8, bytes, 3, draw() >> 8 & 3),
	       bpf_skb_store_bytes(context, 2, bytes, 2, draw() >> 8 & 7));
	SEE(bpf_skb_store_bytes(context, offset(), shared, size(), 0));
	LOOK(context);
	return digest;
}

SEC("xdp")
int xdp_store(struct xdp_md *context)
{
	__u32 words[4], digest = 0;
	__u8 *bytes = (__u8 *)words;

	fill(words, 4);
	fill((__u32 *)shared, 3);
	STORES(bpf_xdp_store_bytes);
	return mix(digest, bpf_xdp_store_bytes(context, 10, bytes, (draw() & 12) + 4));
}

SEC("tc")
int skb_pull(struct __sk_buff *context)
{
	__u32 digest = 0;

	LOOK(context);
	ANY_OF(bpf_skb_pull_data(context, 0),
	       bpf_skb_pull_data(context, 34),
	       bpf_skb_pull_data(context, context->len),
	       bpf_skb_pull_data(context, draw() & 0x1001 ? draw() & 127 : 0));
	LOOK(context);
	return digest;
}

/* Only the low bits of from and to count. */
static __always_inline __u64 wide(void)
{
	return (__u64)state << 32 | word();
}

#define REPLACE(helper, at, flags)					\
	ANY_OF(helper(context, at, 0, wide(), flags),			\
	       helper(context, at, wide(), wide(), (flags) | 2),	\
	       helper(context, at, wide(), wide(), (flags) | 4),	\
	       helper(context, at, (__u64)(draw() & 1) << 32, word(), flags))

SEC("tc")
int l3_replace(struct __sk_buff *context)
{
	__u32 digest = 0;

	REPLACE(bpf_l3_csum_replace, offset(), 0);
	REPLACE(bpf_l3_csum_replace, 24, 0);
	APART(bpf_l3_csum_replace(context, even_offset(), wide(), wide(), draw() & 6));
	return digest;
}

SEC("tc")
int l4_replace(struct __sk_buff *context)
{
	__u32 digest = 0;

	if (draw() & 0x100)
		REPLACE(bpf_l4_csum_replace, even_offset(), BPF_F_PSEUDO_HDR);
	if (draw() & 0x100)
		REPLACE(bpf_l4_csum_replace, 40, BPF_F_MARK_MANGLED_0);
	REPLACE(bpf_l4_csum_replace, offset(), 0);
	return digest;
}

SEC("tc")
int l4_replace_any_flags(struct __sk_buff *context)
{
	__u64 flags = draw() & (ANY_CHECKSUM_FLAGS | F_IPV6 | (draw() & draw() & 0x100));
	__u32 digest = 0;

	REPLACE(bpf_l4_csum_replace, even_offset(), flags);
	APART(bpf_l4_csum_replace(context, even_offset(), wide(), wide(), flags | (draw() & 6)));
	return digest;
}

SEC("xdp")
int diff(struct xdp_md *context)
{
	__u32 from[5], to[5], digest = 0;
	__u32 *data = (void *)(long)context->data;

	fill(from, 5);
	fill(to, 5);
	SEE(bpf_csum_diff(0, 0, 0, 0, word()));
	SEE(bpf_csum_diff(0, 0, to, 4, word()));
	SEE(bpf_csum_diff(from, 4, 0, 0, word()));
	SEE(bpf_csum_diff(from, 4, to, 4, 0));
	SEE(bpf_csum_diff(from, 8, to, 4, word()));
	SEE(bpf_csum_diff(from, 16, 0, 0, 0));
	SEE(bpf_csum_diff(from, 16, to, 16, word()));
	if (data + 10 <= (__u32 *)(long)context->data_end)
		SEE(bpf_csum_diff(data, 8, data + 2, 32, 0));
	return digest;
}

SEC("tc")
int offloads(struct __sk_buff *context)
{
	__u32 digest = 0;

	SEE(bpf_csum_update(context, word()));
	ANY_OF(bpf_get_hash_recalc(context), bpf_set_hash(context, draw()),
	       (bpf_set_hash_invalid(context), 0), 0);
	if (draw() & 0x100)
		SEE(bpf_get_hash_recalc(context));
	return mix(digest, context->hash);
}

SEC("tc")
int vlan(struct __sk_buff *context)
{
	__u32 digest = 0;

	if (draw() & 0x100)
		SEE(bpf_skb_vlan_pop(context));
	ANY_OF(bpf_skb_vlan_push(context, bpf_htons(0x8100), 5),
	       bpf_skb_vlan_push(context, bpf_htons(0x88a8), draw()),
	       bpf_skb_vlan_push(context, draw() & 0x100 ? bpf_htons(0x88a8) : word(), word()), 0);
	LOOK(context);
	return mix(digest, context->vlan_present);
}

/* A multiple of four half the time; at times huge. */
static __always_inline int delta(void)
{
	return (offset() - 24) & (draw() & 0x100 ? -4 : -1);
}

SEC("xdp")
int xdp_adjust(struct xdp_md *context)
{
	__u32 digest = 0;
	__u8 bytes[4];

	LOOK(context);
	ANY_OF(bpf_xdp_adjust_head(context, -20), bpf_xdp_adjust_head(context, delta()),
	       bpf_xdp_adjust_meta(context, -8), bpf_xdp_adjust_meta(context, delta()));
	LOOK(context);
	SEE(bpf_xdp_load_bytes(context, 16, bytes, sizeof(bytes)));
	/* How far a packet can grow depends on the size of its allocation, which is the same. */
	ANY_OF(bpf_xdp_adjust_head(context, 20), bpf_xdp_adjust_tail(context, -6),
	       bpf_xdp_adjust_tail(context, delta()), bpf_xdp_get_buff_len(context));
	LOOK(context);
	return mix_bytes(digest, bytes, sizeof(bytes));
}

/* Calls that share their tests, in a loop, and among calls that move the packet. */
SEC("tc")
int neighbours(struct __sk_buff *context)
{
	__u32 old, new = draw(), digest = 0;
	__u8 *data, *end;

	SEE(bpf_skb_load_bytes(context, 26, &old, sizeof(old)));
	SEE(bpf_l4_csum_replace(context, even_offset(), old, new, BPF_F_PSEUDO_HDR | 4));
	SEE(bpf_l3_csum_replace(context, 24, old, new, 4));
#pragma nounroll
	for (int i = 0; i < 4; i++) {
		SEE(bpf_skb_store_bytes(context, 26 + 16 * i, &new, sizeof(new), 0));
		if (draw() & 0x300)
			continue;
		SEE(bpf_skb_change_head(context, 7, 0));
	}
	SEE(bpf_skb_load_bytes(context, 70, &old, sizeof(old)));
	LOOK(context);
	data = (void *)(long)context->data;
	end = (void *)(long)context->data_end;
	if (data + 23 <= end)
		data[22]--;
	return mix(digest, old);
}

char _license[] SEC("license") = "GPL";
