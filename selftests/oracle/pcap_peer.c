// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "../../tools/libpcap.h"
#include "pcap_peer.h"

struct pcap *libpcap_open_live(const char *device)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_create(device, error);

	if (!pcap)
		errx(2, "%s", error);
	pcap_set_protocol_linux(pcap, U16_MAX);
	pcap_set_buffer_size(pcap, 1);
	if (pcap_activate(pcap) < 0)
		errx(2, "%s", pcap_geterr(pcap));
	return pcap;
}

bool libpcap_compile(struct pcap *live, const char *expression, bool optimise,
		     struct program *program)
{
	pcap_t *pcap = live ?: pcap_open_dead(DLT_EN10MB, U16_MAX);
	struct bpf_program compiled;
	int error = pcap_compile(pcap, &compiled, expression, optimise, PCAP_NETMASK_UNKNOWN);

	if (!live)
		pcap_close(pcap);
	if (error)
		return false;
	program->count = 0;
	program->constants_size = 0;
	for (u32 at = 0; at < compiled.bf_len; at++) {
		const struct pcap_insn *step = &compiled.bf_insns[at];

		emit_classic(program, step->code, step->jt, step->jf, step->k);
	}
	pcap_freecode(&compiled);
	return true;
}

u32 libpcap_filter(const struct program *program, const u8 *packet, u32 length)
{
	return bpf_filter((const struct pcap_insn *)program->filter, packet, length, length);
}

int libpcap_read(const char *path, u32 index, u8 *packet, u32 capacity)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_offline(path, error);
	struct pcap_pkthdr *header;
	const u8 *data;
	int length = -1;

	if (!pcap)
		return -1;
	for (u32 i = 0; i <= index && pcap_next_ex(pcap, &header, &data) == 1; i++) {
		length = min(header->caplen, capacity);
		memcpy(packet, data, length);
	}
	pcap_close(pcap);
	return length;
}
