/* SPDX-License-Identifier: GPL-2.0 */
/* libpcap and Linux both define struct bpf_insn, so here libpcap's is struct pcap_insn. */
#ifndef LIBPCAP_H
#define LIBPCAP_H

#include <linux/bpf.h>
#include <linux/filter.h>

#define bpf_insn pcap_insn
#include <pcap/pcap.h>
#undef bpf_insn

#endif
