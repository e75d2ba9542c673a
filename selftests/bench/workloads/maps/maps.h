/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Workloads with maps and helpers build only as eBPF for the kernel. entry() is
 * measured; setup(), if there is one, runs before it to fill the maps: once, or
 * until it no longer returns setup.h's SETUP_AGAIN.
 * entry() may make tail calls to the other programs, through a prog array with
 * initial values. All but setup() are boosted.
 * A result does not depend on how often its packet has been seen.
 */
#ifndef MAPS_H
#define MAPS_H

#include <linux/bpf.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define ld16(p) bpf_ntohs(*(const __u16 *)(p))

char LICENSE[] SEC("license") = "GPL";

#endif
