// SPDX-License-Identifier: GPL-2.0
/* Handlers on each kind of device, and behind tc's redirect to an ifb. */
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <linux/if_pppox.h>
#include <linux/if_tun.h>
#include <linux/ppp-ioctl.h>

#include "harness.h"
#include "net_support.h"

#define IPV4_ENDS(self, other)	"local 10.0.1." #self " remote 10.0.1." #other
#define IPV6_ENDS(self, other)	"local fd01::" #self " remote fd01::" #other
#define CAKE			"cake bandwidth 1gbit"
#define INNER_SENDER		"10.9.0.1"
#define INNER_ROUTER		"10.9.0.2"

/* Whether the good probe arrives at these two sockets, and the bad one does not. */
static bool only_good_probe_arrives(const int sockets[2])
{
	u8 payload[PROBE_SIZE];

	return receive(sockets[1], payload, sizeof(payload)) == PROBE_SIZE &&
	       nothing_waits(sockets[0]);
}

static void listen_for_probes(enum host host, int sockets[2])
{
	sockets[0] = listen_on(host, SOCK_DGRAM, BAD_PORT);
	sockets[1] = listen_on(host, SOCK_DGRAM, GOOD_PORT);
}

static int ask_link(int ifindex, enum predjit_direction direction, char *log)
{
	struct predjit_link link = {
		ifindex, direction, pju_pointer(log), .log_size = log ? PREDJIT_LOG_SIZE : 0,
	};

	return request(PREDJIT_IOC_LINK, &link) ?: (int)link.header;
}

/* Each joins the sender and the router, whose end gets the handlers. */
static const struct tunnel {
	const char *sender, *router;
	const char *route;		/* by which a router without a remote finds the sender */
	enum predjit_header header;
	bool cannot_send;		/* Linux garbles what such a device sends */
} tunnels[] = {
	{ "gre " IPV4_ENDS(1, 2), "gre " IPV4_ENDS(2, 1), "", PREDJIT_HEADER_NETWORK },
	{ "gre key 5 " IPV4_ENDS(1, 2), "gre key 5 local 10.0.1.2",
	  "neighbour add " INNER_SENDER " lladdr 10.0.1.1 dev pipe", PREDJIT_HEADER_NETWORK },
	{ "ip6gre " IPV6_ENDS(1, 2), "ip6gre local fd01::2", "", PREDJIT_HEADER_NETWORK, true },
	{ "sit mode any " IPV4_ENDS(1, 2), "sit mode any local 10.0.1.2",
	  "route add " INNER_SENDER " via 10.0.1.1 dev pipe onlink", PREDJIT_HEADER_NETWORK },
	{ "gretap " IPV4_ENDS(1, 2), "gretap " IPV4_ENDS(2, 1), "", PREDJIT_HEADER_ETHERNET },
#define QUICK_TUNNELS 5		/* the rest need PREDJIT_THOROUGH */
	{ "ip6gre " IPV6_ENDS(1, 2), "ip6gre " IPV6_ENDS(2, 1), "", PREDJIT_HEADER_NETWORK },
	{ "ipip " IPV4_ENDS(1, 2), "ipip " IPV4_ENDS(2, 1), "", PREDJIT_HEADER_NETWORK },
	{ "ipip " IPV4_ENDS(1, 2), "ipip local 10.0.1.2",
	  "route add " INNER_SENDER " via 10.0.1.1 dev pipe onlink", PREDJIT_HEADER_NETWORK },
	{ "sit mode any " IPV4_ENDS(1, 2), "sit mode any " IPV4_ENDS(2, 1), "",
	  PREDJIT_HEADER_NETWORK },
	{ "ip6tnl mode any " IPV6_ENDS(1, 2), "ip6tnl mode any " IPV6_ENDS(2, 1), "",
	  PREDJIT_HEADER_NETWORK },
	{ "vxlan id 1 dstport 4789 " IPV4_ENDS(1, 2), "vxlan id 1 dstport 4789 " IPV4_ENDS(2, 1),
	  "", PREDJIT_HEADER_ETHERNET },
};

FIXTURE(hosts) {
	int at_sender[2], at_router[2], at_receiver[2];
	int progs[2];			/* by enum predjit_header */
};

FIXTURE_SETUP(hosts)
{
	open_hosts();
	listen_for_probes(SENDER, self->at_sender);
	listen_for_probes(ROUTER, self->at_router);
	listen_for_probes(RECEIVER, self->at_receiver);
	self->progs[PREDJIT_HEADER_ETHERNET] = load_handler("bad_port_in_ethernet");
	self->progs[PREDJIT_HEADER_NETWORK] = load_handler("bad_port_in_ip");
}

FIXTURE_TEARDOWN(hosts)
{
}

/* Filters both ways on the router's end of a link with the inner addresses. */
static void check_link(struct __test_metadata *_metadata, const FIXTURE_DATA(hosts) * const self,
		       const char *device, const struct tunnel *tunnel)
{
	int link = tunnel->header == PREDJIT_HEADER_ETHERNET ? ETH_HLEN : 0, ifindex;
	int classic = CLASSIC(BPF_STMT(BPF_LD | BPF_H | BPF_ABS, link + 22),
			      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BAD_PORT, 0, 1),
			      BPF_STMT(BPF_RET | BPF_K, 1), BPF_STMT(BPF_RET | BPF_K, 0));

	enter(ROUTER);
	ifindex = if_nametoindex(device);
	for (int way = PREDJIT_INGRESS; way <= PREDJIT_EGRESS; way++) {
		bool in = way == PREDJIT_INGRESS;

		EXPECT_EQ(tunnel->header, ask_link(ifindex, way, NULL));
		MUST(ADD_HANDLER(classic, ifindex, way, "classic", COUNT));
		MUST(ADD_HANDLER(self->progs[tunnel->header], ifindex, way, "raw", DROP));
		send_probes(in ? SENDER : ROUTER, in ? INNER_ROUTER : INNER_SENDER);
		if (in || !tunnel->cannot_send)
			EXPECT_TRUE(only_good_probe_arrives(in ? self->at_router : self->at_sender))
				TH_LOG("%s, direction %d", tunnel->router, way);
		enter(ROUTER);
		EXPECT_EQ(1, read_handler("classic").matches) TH_LOG("%s", tunnel->router);
		EXPECT_EQ(1, read_handler("raw").matches) TH_LOG("%s", tunnel->router);
		detach_all();
	}
}

TEST_F(hosts, tunnels_show_the_inner_packet)
{
	size_t count = getenv("PREDJIT_THOROUGH") ? ARRAY_SIZE(tunnels) : QUICK_TUNNELS;

	for (size_t i = 0; i < count; i++) {
		const char *first = i ? "link del pipe\n" : "";

		enter(SENDER);
		ip("%slink add pipe up type %s\naddress add " INNER_SENDER "/24 dev pipe", first,
		   tunnels[i].sender);
		enter(ROUTER);
		ip("%slink add pipe up type %s\naddress add " INNER_ROUTER "/24 dev pipe\n%s",
		   first, tunnels[i].router, tunnels[i].route);
		check_link(_metadata, self, "pipe", &tunnels[i]);
	}
}

/* Makes ppp0, in a PPPoE session with the other end of network 1. */
static void open_ppp(const char *device, u8 other_end)
{
	struct sockaddr_pppox peer = {
		AF_PPPOX, PX_PROTO_OE, { { htons(1), { 2, 0, 0, 0, 1, other_end } } },
	};
	int session, channel, unit, channel_number, unit_number = 0;

	enter_device(device);
	snprintf(peer.sa_addr.pppoe.dev, IFNAMSIZ, "%s", device);
	session = MUST(socket(AF_PPPOX, SOCK_STREAM, PX_PROTO_OE));
	MUST(connect(session, (struct sockaddr *)&peer, sizeof(peer)));
	MUST(ioctl(session, PPPIOCGCHAN, &channel_number));
	channel = MUST(open("/dev/ppp", O_RDWR));
	MUST(ioctl(channel, PPPIOCATTCHAN, &channel_number));
	unit = MUST(open("/dev/ppp", O_RDWR));
	MUST(ioctl(unit, PPPIOCNEWUNIT, &unit_number));
	MUST(ioctl(channel, PPPIOCCONNECT, &unit_number));
	ip("link set ppp0 up\naddress add 10.9.0.%d/24 dev ppp0", 3 - other_end);
}

TEST_F(hosts, ppp_shows_the_ip_header)
{
	open_ppp("near", 2);
	open_ppp("far", 1);
	check_link(_metadata, self, "ppp0",
		   &(struct tunnel){ .router = "ppp", .header = PREDJIT_HEADER_NETWORK });
}

TEST_F(hosts, tun_shows_the_ip_header_on_egress)
{
	int ifindex, tun;
	u8 packet[128];

	enter(ROUTER);
	write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
	tun = open_tunnel(&ifindex);
	ip("address add " INNER_ROUTER "/24 dev tunnel");
	MUST(ADD_HANDLER(self->progs[PREDJIT_HEADER_NETWORK], ifindex, PREDJIT_EGRESS, "", DROP));
	send_probes(ROUTER, INNER_SENDER);
	ASSERT_EQ(28 + PROBE_SIZE, read(tun, packet, sizeof(packet)));
	EXPECT_EQ(GOOD_PORT, packet[23]);
}

TEST_F(hosts, own_multicast_is_not_taken_for_a_frame)
{
	struct ip_mreqn group = { { htonl(0xe0000063) }, .imr_ifindex = enter_device("near") };

	for (int i = 0; i < 2; i++)
		MUST(setsockopt(self->at_sender[i], SOL_IP, IP_ADD_MEMBERSHIP, &group,
				sizeof(group)));
	MUST(ADD_HANDLER(RAW(MOV(0, 0), EXIT), group.imr_ifindex, PREDJIT_INGRESS, "none", KEEP));
	send_probes(SENDER, "224.0.0.99");
	EXPECT_EQ(0, receive_last_byte(self->at_sender[1]));
}

TEST(devices_whose_traffic_skips_hooks_are_refused)
{
	static const char *const cases[][2] = {
		{ "shaper", "attach to the device that the traffic comes from" },
		{ "blue", "attach to the devices that belong to it" },
	};
	int prog = load_last_byte(PREDJIT_DOOR_CLASSIC);
	char log[PREDJIT_LOG_SIZE];

	enter_namespace();
	ip("link add shaper type ifb\nlink add blue type vrf table 7");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		int ifindex = if_nametoindex(cases[i / 2][0]);

		EXPECT_EQ(-EOPNOTSUPP, ask_link(ifindex, i % 2, log));
		EXPECT_CONTAINS(log, cases[i / 2][1]);
		EXPECT_EQ(-EOPNOTSUPP, ADD_HANDLER(prog, ifindex, i % 2, "", DROP,
						   .log = pju_pointer(log),
						   .log_size = sizeof(log)));
		EXPECT_CONTAINS(log, cases[i / 2][1]);
	}
	EXPECT_EQ(0, count_hooks());
	EXPECT_EQ(PREDJIT_HEADER_ETHERNET, ask_link(1, PREDJIT_INGRESS, log));
	EXPECT_STREQ("", log);
	EXPECT_EQ(-ENODEV, ask_link(1000, PREDJIT_INGRESS, log));
}

TEST(change_of_link_type_is_reported)
{
	int prog = load_last_byte(PREDJIT_DOOR_CLASSIC), log = open_kernel_log(), ifindex, tap;

	enter_namespace();
	tap = open_tap(&ifindex);
	ASSERT_EQ(0, ADD_HANDLER(prog, ifindex, PREDJIT_INGRESS, "", DROP));
	ip("link set tunnel down");
	MUST(ioctl(tap, TUNSETLINK, ARPHRD_IEEE80211_RADIOTAP));
	EXPECT_EQ(1, count_log_lines(log, "tunnel: predjit: the link type has changed"));
	EXPECT_EQ(PREDJIT_HEADER_OTHER, ask_link(ifindex, PREDJIT_INGRESS, NULL));
	EXPECT_EQ(-EBUSY, ADD_HANDLER(prog, ifindex, PREDJIT_INGRESS, "", DROP));
	detach_all();
	EXPECT_EQ(0, ADD_HANDLER(prog, ifindex, PREDJIT_INGRESS, "", DROP));
}

#define DROP_BAD_PORT(device, way) \
	MUST(ADD_HANDLER(self->progs[PREDJIT_HEADER_ETHERNET], enter_device(device), way, \
			 "bad", DROP))

#define EXPECT_FILTERED(times) do {					\
	send_probes(SENDER, RECEIVER_IPV4);				\
	EXPECT_TRUE(only_good_probe_arrives(self->at_receiver));	\
	enter(ROUTER);							\
	EXPECT_EQ(times, read_handler("bad").matches);			\
} while (0)

TEST_F(hosts, sqm_before_attach)
{
	start_sqm("far", CAKE);
	DROP_BAD_PORT("far", PREDJIT_INGRESS);
	EXPECT_FILTERED(1);

	/* The ifb hands packets back with a mark that would make them skip an egress hook too. */
	detach_all();
	DROP_BAD_PORT("out", PREDJIT_EGRESS);
	EXPECT_FILTERED(1);

	close(self->progs[0]);
	close(self->progs[1]);
	reload_predjit("");
	send_probes(SENDER, RECEIVER_IPV4);
	EXPECT_EQ(0, receive_last_byte(self->at_receiver[0]));
}

TEST_F(hosts, sqm_after_attach_and_restarted)
{
	DROP_BAD_PORT("far", PREDJIT_INGRESS);
	for (int round = 1; round <= 2; round++) {
		start_sqm("far", CAKE);
		EXPECT_FILTERED(2 * round - 1);
		stop_sqm("far");
		EXPECT_FILTERED(2 * round);
	}
}

TEST_F(hosts, sqm_stops_with_packets_in_its_queue)
{
	DROP_BAD_PORT("far", PREDJIT_INGRESS);
	/* At this rate, the second bad probe waits for over a second. */
	start_sqm("far", "cake bandwidth 1000bit rtt 100s flowblind");
	for (int i = 0; i < 2; i++)
		send_probes(SENDER, RECEIVER_IPV4);
	enter(ROUTER);
	tc("qdisc del dev far ingress");
	EXPECT_TRUE(EVENTUALLY(read_handler("bad").matches == 2));
}

TEST_F(hosts, sqm_on_ppp)
{
	open_ppp("near", 2);
	open_ppp("far", 1);
	start_sqm("ppp0", CAKE);
	check_link(_metadata, self, "ppp0",
		   &(struct tunnel){ .router = "ppp", .header = PREDJIT_HEADER_NETWORK });
}

TEST_F(hosts, sqm_with_datagrams_and_writes)
{
	int sender = open_gso_sender(RECEIVER_IPV6, 100);
	u8 bytes[300] = { [0] = 1, [100] = 2, [199] = POISON, [200] = 3 }, datagram[100];

	/* Unlike CAKE, this leaves the packet whole. */
	start_sqm("far", "fq_codel");
	MUST(ADD_HANDLER(load_handler("ends_in_poison"), enter_device("far"), PREDJIT_INGRESS,
			 "poison", DROP));
	MUST(ADD_HANDLER(load_handler("stamp"), enter_device("far"), PREDJIT_INGRESS, "stamp",
			 COUNT));
	send_bytes(sender, bytes, sizeof(bytes));
	for (int first = 1; first <= 3; first += 2) {
		ASSERT_EQ(100, receive(self->at_receiver[1], datagram, sizeof(datagram)));
		EXPECT_EQ(first, datagram[0]);
		EXPECT_EQ(STAMP, datagram[99]);
	}
}

TEST_F(hosts, what_nftables_sends_to_an_ifb_is_judged_once)
{
	enter(ROUTER);
	if (system("command -v nft >/dev/null"))
		SKIP(return, "needs nft");
	ip("link add shaper up type ifb");
	if (system("nft 'table netdev t { chain c {\n"
		   "type filter hook ingress device far priority 0; fwd to shaper; }; }'"))
		SKIP(return, "the kernel lacks CONFIG_NFT_FWD_NETDEV");
	DROP_BAD_PORT("far", PREDJIT_INGRESS);
	MUST(ADD_HANDLER(CLASSIC(BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_HLEN + 23),
				 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GOOD_PORT, 0, 1),
				 BPF_STMT(BPF_RET | BPF_K, 1), BPF_STMT(BPF_RET | BPF_K, 0)),
			 enter_device("far"), PREDJIT_INGRESS, "good", COUNT));
	EXPECT_FILTERED(1);
	EXPECT_EQ(1, read_handler("good").matches);
}

TEST_HARNESS_MAIN
