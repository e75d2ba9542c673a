/* SPDX-License-Identifier: GPL-2.0 */
/* Compiling and calling BPF programs from another module. */
#ifndef _LINUX_PREDJIT_H
#define _LINUX_PREDJIT_H

#include <linux/types.h>
#include <uapi/linux/predjit.h>

struct bpf_insn;
struct predjit_prog;
struct sk_buff;
struct sock_filter;

/*
 * Raw, and not for the ioctls: every buffer will start 2 bytes past a multiple
 * of 4. On MIPS and ARMv5 that halves the code and the time to compile it, and
 * predjit_run() and predjit_raw_entry() then refuse any other buffer.
 */
#define PREDJIT_COMPILE_USUAL_ONLY	(1U << 1)
/* Raw, and not for the ioctls: the options go on to the globals. Older callers' end before. */
#define PREDJIT_COMPILE_GLOBALS		(1U << 3)

/* Everything here is optional, as is the structure itself. */
struct predjit_options {
	const char *name;
	const void *constants;		/* raw; see struct predjit_load */
	u32 constants_size;
	u32 flags;			/* PREDJIT_COMPILE_* */
	u64 disabled_passes;
	char *log;			/* takes the reason for a refusal */
	u32 log_size;
	u32 refused_insn;		/* out, or PREDJIT_NO_INSN */

	/* With PREDJIT_COMPILE_GLOBALS; see struct predjit_load */
	const void *globals;
	u32 globals_size;
	const struct predjit_pointer *pointers;
	u32 pointer_count;
};

/* These sleep, keep no pointer that they are given, and return an ERR_PTR() on failure. */
struct predjit_prog *predjit_compile_raw(const struct bpf_insn *insns, u32 count,
					 struct predjit_options *options);
struct predjit_prog *predjit_compile_classic(const struct sock_filter *filter, u32 count,
					     struct predjit_options *options);

/*
 * The code stays for an RCU grace period, so calls that began under
 * rcu_read_lock() may finish. Any context will do; NULL is ignored.
 */
void predjit_free(struct predjit_prog *prog);

/*
 * Runs a raw program, in any context but NMI. Returns 0 with r0 in *result, a
 * positive enum predjit_fault if a guard failed, or -EINVAL for a program that
 * is not raw, a buffer that predjit_buffer_ok() rejects, or one that
 * PREDJIT_COMPILE_USUAL_ONLY left without code.
 */
int predjit_run(const struct predjit_prog *prog, void *buffer, size_t size, u64 *result);

/* Runs a classic program on the bytes from skb->data on. Any other program gives 0. */
u32 predjit_run_skb(const struct predjit_prog *prog, const struct sk_buff *skb);

/*
 * Whether a raw program may be given this buffer: PREDJIT_MAX_BUFFER bytes at
 * most, and neither in the first 4 KiB nor the last 4 MiB of the address space.
 */
bool predjit_buffer_ok(const void *buffer, size_t size);

/*
 * The bare code, or NULL for a program of the other kind or a buffer without
 * code. A raw entry serves buffers that predjit_buffer_ok() accepts and that
 * lie as far past a multiple of 4 as @buffer does. It writes *fault, non-zero,
 * only if a guard fails.
 */
typedef u64 (*predjit_raw_fn)(void *buffer, unsigned long size, u32 *fault);
typedef u32 (*predjit_classic_fn)(const struct sk_buff *skb);

predjit_raw_fn predjit_raw_entry(const struct predjit_prog *prog, const void *buffer);
predjit_classic_fn predjit_classic_entry(const struct predjit_prog *prog);

/*
 * A raw program's globals, or NULL if it has none. They last as long as its code. While it
 * may run, use READ_ONCE(), WRITE_ONCE() and atomic_*() on them, and atomic64_*() for 64 bits.
 */
void *predjit_globals(const struct predjit_prog *prog);

/* Fills the output fields of @info up to its name, where older callers' structure ends. */
void predjit_describe(const struct predjit_prog *prog, struct predjit_info *info);

/* The bytes of the second image, for unaligned buffers, or 0. */
u32 predjit_unaligned_size(const struct predjit_prog *prog);

#endif
