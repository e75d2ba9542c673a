// SPDX-License-Identifier: GPL-2.0
/* Packets that stand for several: UDP GSO, TCP GSO, and what GRO makes of both. */
#include <netinet/udp.h>

#include "harness.h"
#include "net_support.h"

#define DATAGRAMS	6
#define SIZE		500
#define LAST_SIZE	123
#define STREAM_SIZE	12000
#define MTU		1500

static const char *const addresses[] = { RECEIVER_IPV4, RECEIVER_IPV6 };

FIXTURE(gso) {
	int ifindex, receiver, senders[2];
};

FIXTURE_VARIANT(gso) {
	const char *device;
	enum predjit_direction direction;
	const char *gro;		/* the router's feature that merges packets again */
};

FIXTURE_VARIANT_ADD(gso, sent) { "near", PREDJIT_EGRESS };
FIXTURE_VARIANT_ADD(gso, received) { "back", PREDJIT_INGRESS };
FIXTURE_VARIANT_ADD(gso, merged) { "far", PREDJIT_INGRESS, "rx-udp-gro-forwarding" };
FIXTURE_VARIANT_ADD(gso, fraglist) { "far", PREDJIT_INGRESS, "rx-gro-list" };
FIXTURE_VARIANT_ADD(gso, forwarded_fraglist) { "out", PREDJIT_EGRESS, "rx-gro-list" };

FIXTURE_SETUP(gso)
{
	open_hosts();
	if (variant->gro) {
		set_feature("near", "tx-udp-segmentation", false);
		set_feature("near", "tx-tcp-segmentation", false);
		set_feature("near", "tx-tcp6-segmentation", false);
		set_feature("far", "rx-gro", true);
		/* OpenWrt has this on from the start. */
		set_feature("far", "rx-gro-list", false);
		set_feature("far", variant->gro, true);
	}
	self->receiver = listen_on(RECEIVER, SOCK_DGRAM, GOOD_PORT);
	for (int i = 0; i < 2; i++)
		self->senders[i] = open_gso_sender(addresses[i], SIZE);
	self->ifindex = enter_device(variant->device);
}

FIXTURE_TEARDOWN(gso)
{
}

#define ATTACH(prog, ...) \
	MUST(ADD_HANDLER(prog, self->ifindex, variant->direction, __VA_ARGS__))

/* The checks share one set of hosts, which takes longer to make than they do to run. */
#define CHECK(name) \
	static void name(struct __test_metadata *_metadata, const FIXTURE_DATA(gso) * const self, \
			 const FIXTURE_VARIANT(gso) * const variant)

static int size_of(int datagram)
{
	return datagram == DATAGRAMS - 1 ? LAST_SIZE : SIZE;
}

/* In one call. Datagram N is full of N, but ends in POISON if bit N of @poisoned is set. */
static void send_datagrams(int sender, u32 poisoned)
{
	u8 bytes[DATAGRAMS * SIZE], *end = bytes;

	for (int i = 0; i < DATAGRAMS; i++) {
		end = memset(end, i, size_of(i)) + size_of(i);
		if (poisoned & BIT(i))
			end[-1] = POISON;
	}
	send_bytes(sender, bytes, end - bytes);
}

/* Returns the datagram's last byte, or -1 if what comes next is not that datagram. */
static int receive_datagram(int receiver, int datagram)
{
	u8 bytes[2 * SIZE];
	int size = receive(receiver, bytes, sizeof(bytes));

	return size == size_of(datagram) && bytes[0] == datagram ? bytes[size - 1] : -1;
}

/* How many of the frames that wait at a tap have from @least to @most bytes. */
static int count_frames(int tap, int least, int most)
{
	int count = 0, size;

	while ((size = recv(tap, NULL, 0, MSG_DONTWAIT | MSG_TRUNC)) >= 0)
		count += size >= least && size <= most;
	return count;
}

static int load_longer_than(u32 size)
{
	return CLASSIC(BPF_STMT(BPF_LD | BPF_LEN, 0),
		       BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, size, 0, 1),
		       BPF_STMT(BPF_RET | BPF_K, 1), BPF_STMT(BPF_RET | BPF_K, 0));
}

CHECK(each_datagram_gets_its_own_verdict)
{
	static const u32 patterns[] = { 0x02, 0x01, 0x20, 0x3f, 0x1d, 0 };
	int poison = load_handler("ends_in_poison"), long_ones = load_longer_than(SIZE);
	int far = enter_device("far"), tap = open_packet_socket(far, ETH_P_ALL);

	enter_device(variant->device);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(patterns); i++) {
		u32 poisoned = patterns[i / 2];

		ATTACH(long_ones, "long", COUNT);
		ATTACH(poison, "poison", DROP);
		send_datagrams(self->senders[i % 2], poisoned);
		ASSERT_TRUE(EVENTUALLY(read_handler("long").matches == DATAGRAMS - 1));
		for (int n = 0; n < DATAGRAMS; n++)
			if (!(poisoned & BIT(n)))
				ASSERT_EQ(n, receive_datagram(self->receiver, n));
		EXPECT_TRUE(nothing_waits(self->receiver));
		EXPECT_EQ(__builtin_popcount(poisoned), read_handler("poison").matches);
		EXPECT_EQ(0, read_handler("poison").faults);
		/* The router did get them as one packet, and its tap sees that only once. */
		if (strcmp(variant->device, "near"))
			EXPECT_EQ(1, count_frames(tap, SIZE, DATAGRAMS * SIZE));
	}
}

/* Whether each frame at the tap that is at least @least long has the stamped TTL, less a hop. */
static bool all_are_stamped(int tap, int least)
{
	int size, seen = 0;
	u8 frame[64];

	while ((size = recv(tap, frame, sizeof(frame), MSG_DONTWAIT | MSG_TRUNC)) >= 0) {
		u8 ttl = frame[frame[ETH_HLEN] >> 4 == 6 ? ETH_HLEN + 7 : ETH_HLEN + 8];

		if (size < least)
			continue;
		if (size > ETH_HLEN + MTU || (ttl != STAMPED_TTL && ttl != STAMPED_TTL - 1))
			return false;
		seen++;
	}
	return seen;
}

/* A tap for one protocol comes after the ingress hook. */
static int open_late_tap(int family)
{
	return open_packet_socket(enter_device("back"), family ? ETH_P_IPV6 : ETH_P_IP);
}

CHECK(writes_reach_each_datagram)
{
	enter_device(variant->device);
	ATTACH(load_handler("stamp"), "stamp", COUNT);
	for (int family = 0; family < 2; family++) {
		int tap = open_late_tap(family);

		send_datagrams(self->senders[family], 0);
		for (int n = 0; n < DATAGRAMS; n++)
			ASSERT_EQ(STAMP, receive_datagram(self->receiver, n));
		EXPECT_TRUE(all_are_stamped(tap, LAST_SIZE + 40));
	}
}

/* Sends zeros over TCP. Returns how many arrive as stamps, or -1 if any are lost. */
static int stream(int listener, const char *address)
{
	int sender = connect_to(SENDER, SOCK_STREAM, address, GOOD_PORT), stamps = 0;
	int receiver = MUST(accept(listener, NULL, NULL));
	static const u8 zeros[STREAM_SIZE];
	u8 bytes[STREAM_SIZE];

	send_bytes(sender, zeros, sizeof(zeros));
	for (int size, done = 0; done < STREAM_SIZE; done += size) {
		size = receive(receiver, bytes, sizeof(bytes));
		if (size <= 0)
			return -1;
		for (int i = 0; i < size; i++)
			stamps += bytes[i] == STAMP;
	}
	return stamps;
}

CHECK(tcp_is_split_only_for_a_writer)
{
	int listener = listen_on(RECEIVER, SOCK_STREAM, GOOD_PORT);

	for (int family = 0; family < 2; family++) {
		int tap;

		enter_device(variant->device);
		detach_all();
		ATTACH(load_longer_than(ETH_HLEN + MTU), "merged", COUNT);
		EXPECT_EQ(0, stream(listener, addresses[family]));
		enter_device(variant->device);
		/* From Linux 6.10, TCP too can make a fraglist. */
		if (!variant->gro || strcmp(variant->gro, "rx-gro-list"))
			EXPECT_GT(read_handler("merged").matches, 0);

		ATTACH(load_handler("stamp"), "stamp", COUNT);
		tap = open_late_tap(family);
		EXPECT_GT(stream(listener, addresses[family]), STREAM_SIZE / MTU);
		EXPECT_TRUE(all_are_stamped(tap, 200));
	}
}

TEST_F(gso, segments_are_judged_and_written)
{
	each_datagram_gets_its_own_verdict(_metadata, self, variant);
	writes_reach_each_datagram(_metadata, self, variant);
	tcp_is_split_only_for_a_writer(_metadata, self, variant);
}

/* Whether, of datagrams with some poisoned, exactly the others arrive. */
static bool only_innocent_arrive(int sender, int receiver, u32 poisoned)
{
	send_datagrams(sender, poisoned);
	for (int n = 0; n < DATAGRAMS; n++)
		if (!(poisoned & BIT(n)) && receive_datagram(receiver, n) != n)
			return false;
	return nothing_waits(receiver);
}

FIXTURE(plain) {
	int poison;
};

FIXTURE_SETUP(plain)
{
	open_hosts();
	self->poison = load_handler("ends_in_poison");
}

FIXTURE_TEARDOWN(plain)
{
}

TEST_F(plain, datagrams_in_tunnels_and_behind_tags)
{
	static const struct {
		const char *device;
		enum predjit_direction direction;
		const char *address;
	} cases[] = {
		{ "far", PREDJIT_INGRESS, "10.7.0.2" }, { "near", PREDJIT_EGRESS, "10.7.0.2" },
		{ "far", PREDJIT_INGRESS, "10.9.0.2" }, { "near", PREDJIT_EGRESS, "10.9.0.2" },
		{ "exit", PREDJIT_INGRESS, "10.9.0.2" }, { "entry", PREDJIT_EGRESS, "10.9.0.2" },
	};
	int receiver = listen_on(ROUTER, SOCK_DGRAM, GOOD_PORT);

	ip("link add exit up type gre local 10.0.1.2\n"
	   "address add 10.9.0.2/24 dev exit\n"
	   "address add 10.7.0.2/24 dev far");
	enter(SENDER);
	ip("link add entry up type gre local 10.0.1.1\n"
	   "address add 10.9.0.1/24 dev entry\n"
	   "neighbour add 10.9.0.2 lladdr 10.0.1.2 dev entry\n"
	   "link add outer link near up type vlan protocol 802.1ad id 0\n"
	   "link add inner link outer up type vlan id 0\n"
	   "address add 10.7.0.1/24 dev inner\n"
	   "neighbour add 10.7.0.2 lladdr 02:00:00:00:01:02 dev inner");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int sender = open_gso_sender(cases[i].address, SIZE);

		MUST(ADD_HANDLER(self->poison, enter_device(cases[i].device), cases[i].direction,
				 "poison", DROP));
		EXPECT_TRUE(only_innocent_arrive(sender, receiver, 0x16)) TH_LOG("case %zu", i);
		detach_all();
	}
}

TEST_F(plain, ingress_keeps_packets_whole_and_later_hooks_working)
{
	int receiver = listen_on(RECEIVER, SOCK_DGRAM, GOOD_PORT);
	int sender = open_gso_sender(RECEIVER_IPV4, SIZE);
	u8 bytes[DATAGRAMS * SIZE];

	MUST(setsockopt(receiver, SOL_UDP, UDP_GRO, &(int){ 1 }, sizeof(int)));
	MUST(ADD_HANDLER(self->poison, enter_device("far"), PREDJIT_INGRESS, "poison", DROP));
	send_datagrams(sender, 0);
	EXPECT_EQ((DATAGRAMS - 1) * SIZE + LAST_SIZE, receive(receiver, bytes, sizeof(bytes)));

	/* The test module drops all that "far" receives, from a later netfilter hook. */
	ASSERT_EQ(0, insert_module("predjit_test.ko", "check=rival"));
	send_datagrams(sender, 0x01);
	EXPECT_TRUE(EVENTUALLY(read_handler("poison").matches == 1));
	ASSERT_EQ(0, remove_module("predjit_test"));
	EXPECT_TRUE(only_innocent_arrive(sender, receiver, 0x1f));
}

TEST_HARNESS_MAIN
