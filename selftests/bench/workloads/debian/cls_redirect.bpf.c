// SPDX-License-Identifier: GPL-2.0
/* Cloudflare's second-hop redirector for tc, from Linux's selftests. No socket listens here. */
#define cls_redirect entry
#include <progs/test_cls_redirect.c>

#include "net.h"

const volatile __be16 ENCAPSULATION_PORT = bpf_htons(7777);
const volatile __be32 ENCAPSULATION_IP = IPV4(10, 0, 1, 1);
