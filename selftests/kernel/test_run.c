// SPDX-License-Identifier: GPL-2.0
#include <netinet/in.h>

#include "test_run.h"

size_t make_packet(u8 *packet)
{
	bool v6 = rand() % 3 == 0, tagged = rand() % 6 == 0;
	u8 protocol = rand() % 4 ? IPPROTO_TCP : IPPROTO_UDP;
	u8 *ip = packet + ETH_HLEN + 4 * tagged, *ports = ip + (v6 ? 40 : 20);
	size_t size = ports - packet + rand() % 64;

	for (size_t i = 0; i < MAX_PACKET; i++)
		packet[i] = rand();
	if (tagged)
		memcpy(packet + 2 * ETH_ALEN, "\x81\x00\x0f\xab", 4);
	memcpy(ip - 2, v6 ? "\x86\xdd\x60" : "\x08\x00\x45", 3);
	ip[6] = v6 ? protocol : 0;
	ip[7] = 0;
	ip[9] = protocol;
	if (rand() % 3) {
		memset(ports - (v6 ? 16 : 4), 0, v6 ? 16 : 4);
		memset(ports + 2, 0, 2);
	}
	return size;
}

struct outcome run_packet(int bpf, const u8 *packet, size_t size)
{
	struct outcome outcome = {};
	struct bpf_test_run_opts run = {
		.sz = sizeof(run), .data_in = packet, .data_size_in = size,
		.data_out = outcome.bytes, .data_size_out = sizeof(outcome.bytes),
	};

	outcome.error = bpf_prog_test_run_opts(bpf, &run);
	outcome.verdict = run.retval;
	outcome.size = run.data_size_out;
	return outcome;
}
