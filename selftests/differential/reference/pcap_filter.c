// SPDX-License-Identifier: GPL-2.0
#include "../../../tools/libpcap.h"
#include "pcap_filter.h"

bool libpcap_compile(const char *expression, bool optimise, struct program *program)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, U16_MAX);
	struct bpf_program compiled;
	int error = pcap_compile(pcap, &compiled, expression, optimise, PCAP_NETMASK_UNKNOWN);

	pcap_close(pcap);
	if (error)
		return false;
	program->count = 0;
	program->constants_size = 0;
	program->globals_size = 0;
	program->pointer_count = 0;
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
