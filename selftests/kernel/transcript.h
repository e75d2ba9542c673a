/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that attach programs, and compare what they then see before, during and after boost. */
#ifndef TRANSCRIPT_H
#define TRANSCRIPT_H

#include "bpf_support.h"

enum phase { BEFORE, DURING, AFTER, PHASES };
extern const char *const phase_names[PHASES];

__printf(1, 2) void note(const char *format, ...);
/* Notes the @result of a system call: "+", or the name of errno. */
void note_result(long result);
/* The notes since the last call, with spaces between them. The caller frees it. */
char *take_transcript(void);

/* Moves the caller into a cgroup below the root, and returns that. */
int enter_cgroup(void);

/* A global integer of the object. Without one of that name, setting does nothing. */
u64 get_global(const struct bpf_object *object, const char *name);
void set_global(const struct bpf_object *object, const char *name, u32 value);

/* It is valid until the next call. */
struct sockaddr *ipv4_address(u32 address, u16 port);
#define IPV4_SIZE	sizeof(struct sockaddr_in)

#endif
