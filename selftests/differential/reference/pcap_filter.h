/* SPDX-License-Identifier: GPL-2.0 */
/* libpcap as a source of filters and packets, and as a second opinion on classic filters. */
#ifndef DIFFERENTIAL_PCAP_FILTER_H
#define DIFFERENTIAL_PCAP_FILTER_H

#include "bytecode.h"

/* For Ethernet. Returns false if libpcap refuses the expression. */
bool libpcap_compile(const char *expression, bool optimise, struct program *program);
u32 libpcap_filter(const struct program *program, const u8 *packet, u32 length);

/* Reads packet @index of a capture, or else its last. Returns the length, or -1. */
int libpcap_read(const char *path, u32 index, u8 *packet, u32 capacity);

#endif
