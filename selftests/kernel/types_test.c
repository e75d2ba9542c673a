// SPDX-License-Identifier: GPL-2.0
/* A program of each type, on its real hook, has the same effect before, during and after boost. */
#include <arpa/inet.h>
#include <linux/ipv6.h>
#include <linux/netfilter.h>
#include <sys/syscall.h>

#include "progs/types.h"
#include "transcript.h"
#include "harness.h"

/* Older headers lack the names. */
#define NETFILTER_TYPE		32
#define NETFILTER_ATTACH_TYPE	45

#define ROUTED_IPV4		"10.9.9.9"
#define ROUTED_IPV6		"fd09::9"
#define PIN			"/sys/fs/bpf/types_test"

/* ARM's JIT leaves half of a packet pointer undefined, and PPC32's can overrun its buffer. */
#if defined(__arm__) || (defined(__powerpc__) && !defined(__powerpc64__))
#define USES_KERNEL_JIT		false
#else
#define USES_KERNEL_JIT		true
#endif

static struct bpf_object *object;
static struct bpf_program *program;
static int bpf, server, client;

static int open_socket(int type)
{
	int sock = MUST(socket(AF_INET, type, 0));

	MUST(setsockopt(sock, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 10 },
			sizeof(struct timeval)));
	return sock;
}

static int serve(int type)
{
	int sock = open_socket(type);

	MUST(setsockopt(sock, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)));
	MUST(bind(sock, ipv4_address(INADDR_ANY, SERVICE_PORT), IPV4_SIZE));
	if (type == SOCK_STREAM)
		MUST(listen(sock, PHASES));
	return sock;
}

static int call(int type, u32 address, u16 port)
{
	int sock = open_socket(type);

	MUST(connect(sock, ipv4_address(address, port), IPV4_SIZE));
	return sock;
}

static void open_datagram_pair(u32 address, u16 port)
{
	server = serve(SOCK_DGRAM);
	client = call(SOCK_DGRAM, address, port);
}

static void add_socket(u32 key, u64 sock)
{
	MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "sockets"), &key, &sock,
				 BPF_ANY));
}

/* Links go when the test's process ends. */
static void link_to(int target)
{
	MUST(bpf_link_create(bpf, target, bpf_program__expected_attach_type(program), NULL));
}

static void on_cgroup(void)
{
	link_to(enter_cgroup());
}

static void on_cgroup_with_pair(void)
{
	on_cgroup();
	open_datagram_pair(INADDR_LOOPBACK, SERVICE_PORT);
}

static void on_cgroup_with_listener(void)
{
	on_cgroup();
	set_global(object, "socket_level", SOL_SOCKET);
	set_global(object, "priority_option", SO_PRIORITY);
	server = serve(SOCK_STREAM);
}

static void on_namespace(void)
{
	link_to(MUST(open("/proc/self/ns/net", O_RDONLY)));
}

static void on_lookups(void)
{
	on_namespace();
	open_datagram_pair(INADDR_LOOPBACK, SERVICE_PORT);
	add_socket(0, server);
}

static void on_group(void)
{
	open_datagram_pair(INADDR_LOOPBACK, SERVICE_PORT);
	add_socket(0, server);
	add_socket(1, serve(SOCK_DGRAM));
	MUST(setsockopt(server, SOL_SOCKET, SO_ATTACH_REUSEPORT_EBPF, &bpf, sizeof(bpf)));
}

static void on_stream(void)
{
	enum bpf_attach_type type = bpf_program__expected_attach_type(program);
	int listener = serve(SOCK_STREAM);

	MUST(bpf_prog_attach(bpf, bpf_object__find_map_fd_by_name(object, "sockets"), type, 0));
	client = call(SOCK_STREAM, INADDR_LOOPBACK, SERVICE_PORT);
	server = MUST(accept(listener, NULL, NULL));
	add_socket(0, type == BPF_SK_MSG_VERDICT ? client : server);
}

static void add_route(const char *address, const char *encapsulation)
{
	MUST(bpf_obj_pin(bpf, PIN));
	ip("route add local %s dev lo encap %s pinned " PIN, address, encapsulation);
	MUST(unlink(PIN));
}

static void on_route(void)
{
	static const char *const hooks[] = {
		[BPF_PROG_TYPE_LWT_IN] = "bpf in",
		[BPF_PROG_TYPE_LWT_OUT] = "bpf out",
		[BPF_PROG_TYPE_LWT_XMIT] = "bpf xmit",
	};

	add_route(ROUTED_IPV4, hooks[bpf_program__type(program)]);
	open_datagram_pair(ntohl(inet_addr(ROUTED_IPV4)), SERVICE_PORT);
}

/* The client's datagrams go by way of the route. */
static void on_segment(void)
{
	struct sockaddr_in6 peer = { AF_INET6, htons(OTHER_PORT), 0, IN6ADDR_LOOPBACK_INIT };
	struct {
		u8 next_header, length, type, segments_left, last, flags, tag[2];
		struct in6_addr segments[2];
	} header = { 0, 2 * ARRAY_SIZE(header.segments), IPV6_SRCRT_TYPE_4, 1, 1 };

	write_file("/proc/sys/net/ipv6/conf/lo/disable_ipv6", "0");
	add_route(ROUTED_IPV6, "seg6local action End.BPF endpoint");
	inet_pton(AF_INET6, ROUTED_IPV6, &header.segments[1]);
	client = MUST(socket(AF_INET6, SOCK_DGRAM, 0));
	MUST(setsockopt(client, IPPROTO_IPV6, IPV6_RTHDR, &header, sizeof(header)));
	MUST(connect(client, (struct sockaddr *)&peer, sizeof(peer)));
}

static void on_input_hook(void)
{
	const struct {
		u32 program, target, attach_type, flags;
		u32 family, hook, priority, hook_flags;
	} link = { bpf, 0, NETFILTER_ATTACH_TYPE, 0, NFPROTO_IPV4, NF_INET_LOCAL_IN, 1 };

	MUST(syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link)));
	open_datagram_pair(INADDR_LOOPBACK, SERVICE_PORT);
}

static void receive_letter(void)
{
	char letter;

	note("%c", recv(server, &letter, 1, 0) == 1 ? letter : '?');
}

static void send_letters(void)
{
	note_result(send(client, "a", 1, 0));
	receive_letter();
	note_result(send(client, &(char){ UNWANTED }, 1, 0));
	note_result(send(client, "m", 1, 0));
	receive_letter();
}

static void send_one_letter(void)
{
	MUST(send(client, "a", 1, 0));
	receive_letter();
}

static void send_to_other_port(void)
{
	MUST(sendto(client, "a", 1, 0, ipv4_address(INADDR_LOOPBACK, OTHER_PORT), IPV4_SIZE));
	receive_letter();
}

static void note_priority(int sock)
{
	socklen_t size = sizeof(int);
	int priority;

	MUST(getsockopt(sock, SOL_SOCKET, SO_PRIORITY, &priority, &size));
	note("%d", priority);
}

static void create_socket(void)
{
	note_priority(open_socket(SOCK_DGRAM));
}

static void connect_stream(void)
{
	note_priority(call(SOCK_STREAM, INADDR_LOOPBACK, SERVICE_PORT));
}

static void ask_for_peer(void)
{
	struct sockaddr_in peer;

	MUST(getpeername(call(SOCK_DGRAM, INADDR_LOOPBACK, OTHER_PORT), &peer,
			 &(socklen_t){ sizeof(peer) }));
	note("%x:%d", ntohl(peer.sin_addr.s_addr), ntohs(peer.sin_port));
}

static void ask_for_option(void)
{
	u8 value[4] = {};

	note_result(getsockopt(open_socket(SOCK_DGRAM), OWN_LEVEL, 41, value,
			       &(socklen_t){ sizeof(value) }));
	note("%d", *value);
}

static void read_sysctls(void)
{
	char text[4] = {};

	note_result(read(MUST(open("/proc/sys/kernel/osrelease", O_RDONLY)), text, 3));
	note_result(read(MUST(open("/proc/sys/kernel/ostype", O_RDONLY)), text, 3));
	note("%s", text);
}

static void open_devices(void)
{
	note_result(open("/dev/null", O_RDONLY));
	note_result(open("/dev/zero", O_RDONLY));
}

static void note_seen(void)
{
	EVENTUALLY(get_global(object, "seen"));
	note("%c", (char)get_global(object, "seen"));
	set_global(object, "seen", 0);
}

/* A packet socket dissects what it sends, to find the transport header. */
static void show_frame(void)
{
	send_bytes(open_packet_socket(1, TEST_PROTOCOL), make_frame(ETH_ZLEN, 'a'), ETH_ZLEN);
	note_seen();
}

static void show_letter(void)
{
	MUST(send(client, "a", 1, 0));
	note_seen();
}

FIXTURE(type) {
	int old_jit;
};

FIXTURE_VARIANT(type) {
	const char *name;		/* of the program */
	void (*attach)(void);
	void (*exercise)(void);
	const char *transcript;
	const char *expanded;		/* a helper that it calls */
};

FIXTURE_VARIANT_ADD(type, cgroup_skb) {
	"on_cgroup_skb", on_cgroup_with_pair, send_letters, "+ a + + m", "skb_load_bytes_relative"
};
FIXTURE_VARIANT_ADD(type, cgroup_sock) {
	"on_cgroup_sock", on_cgroup, create_socket, "5"
};
FIXTURE_VARIANT_ADD(type, cgroup_sock_addr) {
	"on_cgroup_sock_addr", on_cgroup, ask_for_peer, "7f000002:7000"
};
FIXTURE_VARIANT_ADD(type, cgroup_sockopt) {
	"on_cgroup_sockopt", on_cgroup, ask_for_option, "+ 42"
};
FIXTURE_VARIANT_ADD(type, cgroup_sysctl) {
	"on_cgroup_sysctl", on_cgroup, read_sysctls, "EPERM + nux"
};
FIXTURE_VARIANT_ADD(type, cgroup_device) {
	"on_cgroup_device", on_cgroup, open_devices, "+ EPERM"
};
FIXTURE_VARIANT_ADD(type, sock_ops) {
	"on_sock_ops", on_cgroup_with_listener, connect_stream, "5"
};
FIXTURE_VARIANT_ADD(type, sk_reuseport) {
	"on_sk_reuseport", on_group, send_letters, "+ a + + m"
};
FIXTURE_VARIANT_ADD(type, sk_lookup) {
	"on_sk_lookup", on_lookups, send_to_other_port, "a"
};
FIXTURE_VARIANT_ADD(type, sk_skb) {
	"on_sk_skb", on_stream, send_one_letter, "b", "skb_store_bytes"
};
FIXTURE_VARIANT_ADD(type, sk_msg) {
	"on_sk_msg", on_stream, send_one_letter, "b"
};
FIXTURE_VARIANT_ADD(type, lwt_in) {
	"on_lwt_in", on_route, send_letters, "+ a + + m", "skb_load_bytes"
};
FIXTURE_VARIANT_ADD(type, lwt_out) {
	"on_lwt_out", on_route, send_letters, "+ a EPERM + m", "skb_pull_data"
};
FIXTURE_VARIANT_ADD(type, lwt_xmit) {
	"on_lwt_xmit", on_route, send_letters, "+ b EPERM + n", "skb_store_bytes"
};
FIXTURE_VARIANT_ADD(type, lwt_seg6local) {
	"on_lwt_seg6local", on_segment, show_letter, "b", "skb_load_bytes"
};
FIXTURE_VARIANT_ADD(type, flow_dissector) {
	"on_flow_dissector", on_namespace, show_frame, "a"
};
FIXTURE_VARIANT_ADD(type, netfilter) {
	"on_netfilter", on_input_hook, send_letters, "+ a + + m"
};

FIXTURE_SETUP(type)
{
	const char *obstacle = choose_kernel_jit(USES_KERNEL_JIT, &self->old_jit);
	struct bpf_program *other;
	int error;

	if (obstacle)
		SKIP(return, "%s", obstacle);
	object = bpf_object__open("types.bpf.o");
	ASSERT_TRUE(!!object);
	program = bpf_object__find_program_by_name(object, variant->name);
	bpf_object__for_each_program(other, object)
		bpf_program__set_autoload(other, other == program);
	if (variant->attach == on_input_hook) {
		bpf_program__set_type(program, NETFILTER_TYPE);
		bpf_program__set_expected_attach_type(program, NETFILTER_ATTACH_TYPE);
	}
	error = bpf_object__load(object);
	/* A sysctl program would forbid this later. */
	set_jit("enable", self->old_jit);
	if (error == -EINVAL && variant->attach == on_input_hook)
		SKIP(return, "the kernel lacks CONFIG_NETFILTER_BPF_LINK");
	if (error == -EINVAL && variant->attach == on_segment)
		SKIP(return, "the kernel lacks CONFIG_IPV6_SEG6_BPF");
	ASSERT_EQ(0, error);
	bpf = bpf_program__fd(program);
}

FIXTURE_TEARDOWN(type)
{
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

TEST_F(type, has_the_same_effect)
{
	enter_namespace();
	ip("link set lo up");
	variant->attach();
	for (enum phase phase = BEFORE; phase < PHASES; phase++) {
		if (phase == DURING) {
			ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
			EXPECT_EQ(0, count_calls(bpf, "", PREDJIT_CALL_KEPT));
		} else if (phase == AFTER) {
			if (variant->expanded)
				EXPECT_NE(0, count_calls(bpf, variant->expanded,
							 PREDJIT_CALL_EXPANDED));
			ASSERT_EQ(0, unboost(bpf));
		}
		variant->exercise();
		EXPECT_STREQ(variant->transcript, take_transcript())
			TH_LOG("%s", phase_names[phase]);
	}
}

TEST_HARNESS_MAIN
