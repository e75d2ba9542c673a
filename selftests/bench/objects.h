/* SPDX-License-Identifier: GPL-2.0 */
/* The runner's libbpf objects. */
#ifndef BENCH_OBJECTS_H
#define BENCH_OBJECTS_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Returns NULL, with errno set, if the kernel refuses the object. Runs its setup(), if any. */
struct bpf_object *load_object(const char *path);

struct bpf_program *entry_of(const struct bpf_object *object);
/* Each loaded program but setup() counts, as entry() may reach it by tail calls. */
bool is_measured(const struct bpf_program *program);

/* A hash of what the object's maps hold, whatever its order, without members marked __clocked. */
__u32 digest_maps(const struct bpf_object *object);

#endif
