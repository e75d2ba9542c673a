/* SPDX-License-Identifier: GPL-2.0 */
/* What handlers.bpf.c and its tests agree on. */
#ifndef HANDLERS_H
#define HANDLERS_H

#define POISON		0x42
#define STAMP		0x5a
#define STAMPED_TTL	9

#define BAD_PORT	19
#define GOOD_PORT	20
#define PROBE_SIZE	32

#endif
