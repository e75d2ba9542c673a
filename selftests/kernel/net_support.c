// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sched.h>
#include <arpa/inet.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/udp.h>

#include "net_support.h"

#define PATIENCE_MS	20000
#define MAX_FEATURES	128

static int hosts[HOSTS];

int load_handler(const char *function)
{
	struct pju_program program;
	int prog = pju_read_object("handlers.bpf.o", function, &program) ?:
		   pju_load(device(), &program, &(struct predjit_load){});

	if (prog < 0)
		errx(1, "%s: %s", function, pju_error());
	pju_program_free(&program);
	return prog;
}

struct predjit_hook read_handler(const char *name)
{
	struct predjit_hook found = {}, *hooks;
	int count = list_handlers(&hooks);

	while (count--)
		if (!strcmp(hooks[count].handler_name, name))
			found = hooks[count];
	free(hooks);
	return found;
}

void detach_all(void)
{
	MUST(request(PREDJIT_IOC_DETACH, &(struct predjit_detach){ .flags = PREDJIT_DETACH_ALL }));
}

int open_kernel_log(void)
{
	int log = MUST(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));

	MUST(lseek(log, 0, SEEK_END));
	return log;
}

int count_log_lines(int log, const char *text)
{
	char line[4096];
	int count = 0;
	ssize_t size;

	while ((size = read(log, line, sizeof(line))) > 0)
		count += !!memmem(line, size, text, strlen(text));
	return count;
}

void enter(enum host host)
{
	MUST(setns(hosts[host], CLONE_NEWNET));
}

int enter_device(const char *name)
{
	for (int host = SENDER; host < HOSTS; host++) {
		enter(host);
		if (if_nametoindex(name))
			return if_nametoindex(name);
	}
	errx(1, "no host has %s", name);
}

/* End 1 or 2 of network 1 or 2, with the other end as a neighbour. */
#define END(device, net, self, other)							\
	"link set " device " address 02:00:00:00:0" #net ":0" #self " addrgenmode none up\n"	\
	"address add 10.0." #net "." #self "/24 dev " device "\n"			\
	"address add fd0" #net "::" #self "/64 dev " device " nodad\n"			\
	"neighbour add 10.0." #net "." #other " lladdr 02:00:00:00:0" #net ":0" #other	\
	" dev " device "\n"								\
	"neighbour add fd0" #net "::" #other " lladdr 02:00:00:00:0" #net ":0" #other	\
	" dev " device "\n"

static void device_ioctl(const char *device, unsigned long number, struct ifreq *request)
{
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	snprintf(request->ifr_name, IFNAMSIZ, "%s", device);
	MUST(ioctl(fd, number, request));
	close(fd);
}

bool is_running(const char *device)
{
	struct ifreq request = {};

	device_ioctl(device, SIOCGIFFLAGS, &request);
	return request.ifr_flags & IFF_RUNNING;
}

void open_hosts(void)
{
	static const char *const devices[] = { "near", "far", "out", "back" };

	/* Packets that stay on one CPU arrive in order. */
	stay_on_this_cpu();
	for (int host = SENDER; host < HOSTS; host++) {
		MUST(unshare(CLONE_NEWNET));
		hosts[host] = MUST(open("/proc/self/ns/net", O_RDONLY));
		write_file("/proc/sys/net/ipv4/conf/all/forwarding", host == ROUTER ? "1" : "0");
		write_file("/proc/sys/net/ipv6/conf/all/forwarding", host == ROUTER ? "1" : "0");
	}
	enter(ROUTER);
	/* A veth pair whose indices differ reports its carrier without a second's delay. */
	ip("link add far index 101 type veth peer name near index 102 netns /proc/self/fd/%d\n"
	   "link add out index 103 type veth peer name back index 104 netns /proc/self/fd/%d\n"
	   END("far", 1, 2, 1) END("out", 2, 1, 2), hosts[SENDER], hosts[RECEIVER]);
	enter(SENDER);
	ip(END("near", 1, 1, 2) "route add default via 10.0.1.2\nroute add ::/0 via fd01::2");
	enter(RECEIVER);
	ip(END("back", 2, 2, 1) "route add default via 10.0.2.1\nroute add ::/0 via fd02::1");

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		enter_device(devices[i]);
		if (!EVENTUALLY(is_running(devices[i])))
			errx(1, "%s has no carrier", devices[i]);
	}
}

void set_feature(const char *device, const char *feature, bool on)
{
	struct ethtool_gstrings *names = calloc(MAX_FEATURES + 1, ETH_GSTRING_LEN);
	struct ethtool_sfeatures *change = calloc(MAX_FEATURES, 1);
	u32 bit = 0;

	enter_device(device);
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_FEATURES };
	device_ioctl(device, SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)names });
	while (strcmp((char *)names->data + bit * ETH_GSTRING_LEN, feature))
		if (++bit == names->len)
			errx(1, "the kernel has no feature %s", feature);

	*change = (struct ethtool_sfeatures){ ETHTOOL_SFEATURES, (names->len + 31) / 32 };
	change->features[bit / 32].valid = 1U << bit % 32;
	change->features[bit / 32].requested = (u32)on << bit % 32;
	device_ioctl(device, SIOCETHTOOL, &(struct ifreq){ .ifr_data = (void *)change });
	free(names);
	free(change);
}

void start_sqm(const char *device, const char *qdisc)
{
	enter(ROUTER);
	ip("link add shaper up type ifb");
	tc("qdisc add dev shaper root %s\n"
	   "qdisc add dev %s ingress\n"
	   "filter add dev %s ingress u32 match u32 0 0 action mirred egress redirect dev shaper",
	   qdisc, device, device);
}

void stop_sqm(const char *device)
{
	enter(ROUTER);
	tc("qdisc del dev %s ingress", device);
	ip("link del shaper");
}

int listen_on(enum host host, int type, int port)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int fd;

	enter(host);
	fd = MUST(socket(AF_INET6, type | SOCK_CLOEXEC, 0));
	MUST(bind(fd, (struct sockaddr *)&any, sizeof(any)));
	if (type == SOCK_STREAM)
		MUST(listen(fd, 1));
	return fd;
}

int connect_to(enum host host, int type, const char *address, int port)
{
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	bool is_ipv4 = inet_pton(AF_INET, address, &ipv4.sin_addr);
	int fd;

	enter(host);
	inet_pton(AF_INET6, address, &ipv6.sin6_addr);
	fd = MUST(socket(is_ipv4 ? AF_INET : AF_INET6, type | SOCK_CLOEXEC, 0));
	MUST(is_ipv4 ? connect(fd, (struct sockaddr *)&ipv4, sizeof(ipv4)) :
		       connect(fd, (struct sockaddr *)&ipv6, sizeof(ipv6)));
	return fd;
}

int open_gso_sender(const char *address, int size)
{
	int fd = connect_to(SENDER, SOCK_DGRAM, address, GOOD_PORT);

	MUST(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)));
	return fd;
}

int receive(int socket, void *buffer, size_t size)
{
	struct pollfd readable = { .fd = socket, .events = POLLIN };

	return MUST(poll(&readable, 1, PATIENCE_MS)) ? MUST(recv(socket, buffer, size, 0)) : -1;
}

bool nothing_waits(int socket)
{
	return recv(socket, NULL, 0, MSG_DONTWAIT) < 0;
}

void send_probes(enum host host, const char *address)
{
	static const u8 payload[PROBE_SIZE];

	for (int port = BAD_PORT; port <= GOOD_PORT; port++) {
		int fd = connect_to(host, SOCK_DGRAM, address, port);

		send_bytes(fd, payload, sizeof(payload));
		close(fd);
	}
}
