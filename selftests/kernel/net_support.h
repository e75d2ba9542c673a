/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of handlers share: named handlers, the kernel's log, and hosts that talk IP. */
#ifndef NET_SUPPORT_H
#define NET_SUPPORT_H

#include <netinet/in.h>

#include "progs/handlers.h"
#include "support.h"

/* Loads a function of handlers.bpf.o. */
int load_handler(const char *function);

/* Adds a handler by name. The arguments after the action set further fields. */
#define ADD_HANDLER(prog, index, way, text, verdict, ...) ({			\
	struct predjit_attach __attach = {					\
		.prog_fd = (prog), .ifindex = (index), .direction = (way),	\
		.action = PREDJIT_ACTION_##verdict, .name = text, __VA_ARGS__	\
	};									\
										\
	__attach.flags |= PREDJIT_ATTACH_ADD;					\
	request(PREDJIT_IOC_ATTACH, &__attach);					\
})

/* All zero if the namespace has no handler of that name. */
struct predjit_hook read_handler(const char *name);
void detach_all(void);

/* A descriptor for what the kernel logs from now on, and the number of its lines with @text. */
int open_kernel_log(void);
int count_log_lines(int log, const char *text);

/*
 * Three namespaces in a row, joined by veth pairs. Their neighbours are fixed.
 *
 *   SENDER near --- far ROUTER out --- back RECEIVER
 *   10.0.1.1      10.0.1.2   10.0.2.1      10.0.2.2     and fd01::1 to fd02::2 alike
 */
enum host { SENDER, ROUTER, RECEIVER, HOSTS };

#define RECEIVER_IPV4	"10.0.2.2"
#define RECEIVER_IPV6	"fd02::2"

void open_hosts(void);
void enter(enum host host);
/* Enters the device's host, and returns its index there. */
int enter_device(const char *name);
bool is_running(const char *device);
void set_feature(const char *device, const char *feature, bool on);

/* Shapes all that a device of the router receives as SQM does, on an ifb called "shaper". */
void start_sqm(const char *device, const char *qdisc);
void stop_sqm(const char *device);

/* A socket of @host, bound to the port, or else connected to that port of the address. */
int listen_on(enum host host, int type, int port);
int connect_to(enum host host, int type, const char *address, int port);
/* A socket of the sender to GOOD_PORT, which sends many datagrams of @size as one packet. */
int open_gso_sender(const char *address, int size);
/* The size of what comes next, or -1 if nothing does. */
int receive(int socket, void *buffer, size_t size);
bool nothing_waits(int socket);

/* Sends a datagram of PROBE_SIZE to BAD_PORT, and then one to GOOD_PORT. */
void send_probes(enum host host, const char *address);

#endif
