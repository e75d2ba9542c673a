// SPDX-License-Identifier: GPL-2.0
/* tcpdump expressions, which libpcap compiles for the link type that they will meet. */
#include <arpa/inet.h>

#include "source.h"

#define SNAPSHOT_LENGTH 262144		/* what tcpdump's filters return for a match */

static pcap_t *open_live(const char *device)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *handle = pcap_create(device, error);

	if (!handle) {
		pju_set_error("%s", error);
		return NULL;
	}
	/* A protocol that no packet has, and the smallest ring: nothing is to be captured. */
	pcap_set_protocol_linux(handle, 0xffff);
	pcap_set_buffer_size(handle, 1);
	if (pcap_activate(handle) >= 0)
		return handle;
	pju_set_error("%s", pcap_geterr(handle));
	pcap_close(handle);
	return NULL;
}

/*
 * The kernel takes a VLAN tag out of the packet before any hook runs, and
 * libpcap looks for it there only if its handle is live. Loopback stands in for
 * an Ethernet device that is still down.
 */
static int open_handle(const char *expression, int type, const char *device, pcap_t **handle)
{
	if (device && type == DLT_EN10MB && strstr(expression, "vlan")) {
		*handle = open_live("lo") ?: open_live(device);
		return *handle ? 0 : pju_fail(ENETDOWN, "'vlan' needs %s or lo to be up: %s",
					      device, pju_error());
	}
	*handle = pcap_open_dead(type, SNAPSHOT_LENGTH);
	return *handle ? 0 : pju_no_memory();
}

static int compile(pcap_t *handle, const char *expression, u32 netmask,
		   struct pju_program *program)
{
	struct bpf_program code;

	if (pcap_compile(handle, &code, expression, true, netmask))
		return pju_fail(EINVAL, "--filter: %s; see pcap-filter(7)", pcap_geterr(handle));
	*program = (struct pju_program) {
		.door = PJ_DOOR_CLASSIC,
		.filter = calloc(code.bf_len, sizeof(*program->filter)),
		.count = code.bf_len,
	};
	if (program->filter)
		memcpy(program->filter, code.bf_insns, code.bf_len * sizeof(*program->filter));
	pcap_freecode(&code);
	return program->filter ? 0 : pju_no_memory();
}

int compile_filter(const char *expression, const struct setting *setting,
		   struct pju_program *program)
{
	char error[PCAP_ERRBUF_SIZE];
	u32 network, netmask;
	pcap_t *handle;
	int err;

	/* To libpcap this matches everything, which with --drop is seldom what was meant. */
	if (!expression[strspn(expression, " \t\r\n")])
		return misuse("--filter is empty; to match every packet, write 'len >= 0'");
	if (setting->capture)
		return compile(setting->capture, expression, PCAP_NETMASK_UNKNOWN, program);

	if (!setting->device || pcap_lookupnet(setting->device, &network, &netmask, error))
		netmask = PCAP_NETMASK_UNKNOWN;
	err = open_handle(expression, setting->link_type, setting->device, &handle);
	if (err)
		return err;
	/* pcap_lookupnet() gives network order, but pcap_compile() takes the CPU's. */
	err = compile(handle, expression, ntohl(netmask), program);
	pcap_close(handle);
	return err;
}
