/* SPDX-License-Identifier: GPL-2.0 */
/* Random programs. Each function replaces what @program held. */
#ifndef DIFFERENTIAL_GENERATE_H
#define DIFFERENTIAL_GENERATE_H

#include "interpret.h"
#include "pcap_filter.h"
#include "random.h"

/* Generated programs mostly expect a buffer of at least this size. */
#define USUAL_LENGTH	64
/* A few reach beyond every CPU's displacement field. */
#define LONG_LENGTH	70000

/*
 * A valid eBPF program of about @statements statements whose result depends on
 * all its work. Returns the length of buffer that it expects.
 */
u32 generate_ebpf(struct rng *rng, const struct machine *machine, u32 statements,
		  struct program *program);

/* The same for the mock kernel with a heap of that @layout, and many calls of its helpers. */
void generate_heap_program(struct rng *rng, const struct machine *machine, u32 statements,
			   const struct heap_layout *layout, struct program *program);
void generate_layout(u32 seed, const struct machine *machine, struct heap_layout *layout);
void generate_heap(struct rng *rng, const struct heap_layout *layout, struct heap *heap);

/* Like generate_ebpf(), but a chain of calls with at most 512 bytes of stack in all, and few numbers. */
void generate_frames(struct rng *rng, const struct machine *machine, u32 statements,
		     struct program *program);

/* A classic filter that Linux accepts, or an extended one with loops. */
void generate_classic(struct rng *rng, const struct machine *machine, u32 statements,
		      struct program *program);

/* A random tcpdump expression, as libpcap compiles it with or without its optimiser. */
void generate_expression(struct rng *rng, struct program *program);

/* An Ethernet frame that such expressions often match. Returns its length, at most 128. */
u32 generate_packet(struct rng *rng, u8 *packet);

/* Data that often equals or just misses the constants in @program. */
void generate_data(struct rng *rng, const struct program *program, bool big_endian, u8 *data,
		   u32 size);

/* One small change to a program of either kind. The result need not be valid. */
void mutate(struct rng *rng, struct program *program);

#endif
