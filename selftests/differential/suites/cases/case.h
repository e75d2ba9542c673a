/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases share. Each is plain C, so the host's gcc gives its right value too. */
#ifndef CASE_H
#define CASE_H

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define noinline __attribute__((__noinline__))

u64 entry(u8 *data, u64 length);

#endif
