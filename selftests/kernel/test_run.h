/* SPDX-License-Identifier: GPL-2.0 */
/* Random packets, and what BPF_PROG_TEST_RUN makes of them. */
#ifndef TEST_RUN_H
#define TEST_RUN_H

#include "bpf_support.h"

#define MAX_PACKET	256

/* It has no padding, so memcmp() can compare two. */
struct outcome {
	int error;
	u32 verdict, size;
	u8 bytes[2 * MAX_PACKET];
};

/* TCP or UDP over IPv4 or IPv6; often to the all-zero service, sometimes tagged or short. */
size_t make_packet(u8 *packet);
struct outcome run_packet(int bpf, const u8 *packet, size_t size);

#endif
