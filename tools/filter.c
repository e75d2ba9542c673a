// SPDX-License-Identifier: GPL-2.0
/*
 * --filter. An expression is always compiled as for a capture. libpcap's code for
 * a live handle has faults, so the module puts a stripped VLAN tag back instead.
 */
#include <arpa/inet.h>

#include "filter/expression.h"
#include "source.h"

#define SNAPSHOT_LENGTH 262144		/* what tcpdump's filters return for a match */

/* "ip broadcast" needs it. */
static u32 netmask_of(const char *device)
{
	char error[PCAP_ERRBUF_SIZE];
	u32 network, netmask;

	if (!device || pcap_lookupnet(device, &network, &netmask, error))
		return PCAP_NETMASK_UNKNOWN;
	return ntohl(netmask);
}

/* Other link types have the direction in their header, if anywhere. */
static bool has_sk_buff(const struct setting *setting)
{
	if (setting->capture)
		return false;
	return setting->device || setting->link_type == DLT_EN10MB || setting->link_type == DLT_RAW;
}

static int explain(int err, const char *expression)
{
	if (err != -EINVAL)
		return pju_fail(-err, "--filter: %s", pju_error());
	if (strstr(pju_error(), "syntax error") && strpbrk(expression, "HINOPRST"))
		pju_set_error("%s; keywords are in lower case", pju_error());
	return pju_fail(EINVAL, "--filter: %s; see pcap-filter(7)", pju_error());
}

int compile_filter(const char *expression, const struct setting *setting,
		   struct pju_program *program)
{
	struct expression_target target = {
		.netmask = netmask_of(setting->device),
		.has_sk_buff = has_sk_buff(setting),
	};
	int err;

	/* To libpcap this matches everything, which with --drop is seldom what was meant. */
	if (!expression[strspn(expression, " \t\r\n")])
		return misuse("--filter is empty; to match every packet, write 'len >= 0'");
	target.handle = setting->capture ?: pcap_open_dead(setting->link_type, SNAPSHOT_LENGTH);
	if (!target.handle)
		return pju_no_memory();
	err = compile_expression(expression, &target, program);
	if (!setting->capture)
		pcap_close(target.handle);
	return err ? explain(err, expression) : 0;
}

int optimise_filter(const struct pju_program *plain, int link_type, struct pju_program *program)
{
	struct bpf_program code;
	pcap_t *handle;
	int err = 0;

	if (plain->count > BPF_MAXINSNS)
		return pju_fail(E2BIG, "not run: libpcap's optimiser would take too long");
	handle = pcap_open_dead(link_type, SNAPSHOT_LENGTH);
	if (!handle)
		return pju_no_memory();
	if (pcap_compile(handle, &code, plain->expression, true, PCAP_NETMASK_UNKNOWN))
		err = pju_fail(EINVAL, "not run: %s", pcap_geterr(handle));
	pcap_close(handle);
	if (err)
		return err;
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
