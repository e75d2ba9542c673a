// SPDX-License-Identifier: GPL-2.0
/* A program of each type, on its real hook, has the same effect before, during and after boost. */
#include <netinet/in.h>
#include <linux/lwtunnel.h>
#include <linux/netfilter.h>
#include <linux/rtnetlink.h>
#include <sys/syscall.h>

#include "progs/types.h"
#include "transcript.h"
#include "harness.h"

/* Older headers lack the names. */
#define NETFILTER_TYPE		32
#define NETFILTER_ATTACH_TYPE	45

#define ROUTED_ADDRESS		0x0a090909

/* The ARM JIT leaves half of a packet pointer undefined, and the PPC32 one can overrun its buffer. */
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
	MUST(bind(sock, IPV4_ADDRESS(INADDR_ANY, SERVICE_PORT)));
	if (type == SOCK_STREAM)
		MUST(listen(sock, PHASES));
	return sock;
}

static int call(int type, u32 address, u16 port)
{
	int sock = open_socket(type);

	MUST(connect(sock, IPV4_ADDRESS(address, port)));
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

/* Not every board's "ip" can do this. */
static void on_route(void)
{
	static const u8 hooks[] = {
		[BPF_PROG_TYPE_LWT_IN] = LWT_BPF_IN,
		[BPF_PROG_TYPE_LWT_OUT] = LWT_BPF_OUT,
		[BPF_PROG_TYPE_LWT_XMIT] = LWT_BPF_XMIT,
	};
	struct word {
		struct rtattr header;
		u32 value;
	};
	const struct {
		struct nlmsghdr header;
		struct rtmsg route;
		struct word address, device;
		struct rtattr type_header;
		u16 type, padding;
		struct rtattr encapsulation, hook;
		struct word program, name;
	} message = {
		{ sizeof(message), RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK },
		{ AF_INET, 32, .rtm_table = RT_TABLE_LOCAL, .rtm_scope = RT_SCOPE_HOST,
		  .rtm_type = RTN_LOCAL },
		{ { sizeof(struct word), RTA_DST }, htonl(ROUTED_ADDRESS) },
		{ { sizeof(struct word), RTA_OIF }, 1 },
		{ RTA_LENGTH(sizeof(u16)), RTA_ENCAP_TYPE }, LWTUNNEL_ENCAP_BPF, 0,
		{ RTA_LENGTH(RTA_LENGTH(2 * sizeof(struct word))), RTA_ENCAP },
		{ RTA_LENGTH(2 * sizeof(struct word)), hooks[bpf_program__type(program)] },
		{ { sizeof(struct word), LWT_BPF_PROG_FD }, bpf },
		{ { sizeof(struct word), LWT_BPF_PROG_NAME } },
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} answer;
	int netlink = MUST(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));

	MUST(write(netlink, &message, sizeof(message)));
	MUST(read(netlink, &answer, sizeof(answer)));
	if (answer.body.error)
		errx(1, "adding the route: %s", strerror(-answer.body.error));
	open_datagram_pair(ROUTED_ADDRESS, SERVICE_PORT);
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

	MUST(recv(server, &letter, 1, 0));
	note("%c", letter);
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
	MUST(sendto(client, "a", 1, 0, IPV4_ADDRESS(INADDR_LOOPBACK, OTHER_PORT)));
	receive_letter();
}

static void note_priority(int sock)
{
	int priority;

	MUST(getsockopt(sock, SOL_SOCKET, SO_PRIORITY, &priority, &(socklen_t){ sizeof(priority) }));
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

/* A packet socket dissects what it sends, to find the transport header. */
static void send_raw_frame(void)
{
	set_global(object, "seen", 0);
	send_bytes(open_packet_socket(1, TEST_PROTOCOL), make_frame(ETH_ZLEN, 42), ETH_ZLEN);
	note("%d", (int)get_global(object, "seen"));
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

#define TYPE(name, ...)	FIXTURE_VARIANT_ADD(type, name) { "on_" #name, __VA_ARGS__ }

TYPE(cgroup_skb,	on_cgroup_with_pair, send_letters, "ok a ok ok m", "skb_load_bytes_relative");
TYPE(cgroup_sock,	on_cgroup, create_socket, "5");
TYPE(cgroup_sock_addr,	on_cgroup, ask_for_peer, "7f000002:7000");
TYPE(cgroup_sockopt,	on_cgroup, ask_for_option, "ok 42");
TYPE(cgroup_sysctl,	on_cgroup, read_sysctls, "EPERM ok nux");
TYPE(cgroup_device,	on_cgroup, open_devices, "ok EPERM");
TYPE(sock_ops,		on_cgroup_with_listener, connect_stream, "5");
TYPE(sk_reuseport,	on_group, send_letters, "ok a ok ok m");
TYPE(sk_lookup,		on_lookups, send_to_other_port, "a");
TYPE(sk_skb,		on_stream, send_one_letter, "b", "skb_store_bytes");
TYPE(sk_msg,		on_stream, send_letters, "ok b EACCES ok n");
TYPE(lwt_in,		on_route, send_letters, "ok a ok ok m", "skb_load_bytes");
TYPE(lwt_out,		on_route, send_letters, "ok a EPERM ok m", "skb_pull_data");
TYPE(lwt_xmit,		on_route, send_letters, "ok b EPERM ok n", "skb_store_bytes");
TYPE(flow_dissector,	on_namespace, send_raw_frame, "42");
TYPE(netfilter,		on_input_hook, send_letters, "ok a ok ok m");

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
		libbpf_set_print(NULL);
	}
	error = bpf_object__load(object);
	/* A sysctl program would forbid this later. */
	set_jit("enable", self->old_jit);
	if (error == -EINVAL && variant->attach == on_input_hook)
		SKIP(return, "the kernel lacks CONFIG_NETFILTER_BPF_LINK");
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
				EXPECT_NE(0, count_calls(bpf, variant->expanded, PREDJIT_CALL_EXPANDED));
			ASSERT_EQ(0, unboost(bpf));
		}
		variant->exercise();
		EXPECT_STREQ(variant->transcript, take_transcript()) TH_LOG("%s", phase_names[phase]);
	}
}

TEST_HARNESS_MAIN
