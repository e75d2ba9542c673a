/* SPDX-License-Identifier: GPL-2.0 */
/* What the runner's C and assembly halves agree on, and each family's ABI. */
#ifndef CPU_H
#define CPU_H

#define WORD		__SIZEOF_LONG__
#define FLAGS		32		/* follows the general registers */
#define REGISTERS	33

/* Offsets into struct cpu. */
#define CPU_IN		0
#define CPU_OUT		(REGISTERS * WORD)
#define CPU_ENTRY	(2 * REGISTERS * WORD)
#define CPU_OWN_SP	(CPU_ENTRY + WORD)

#define OWN_STACK_SIZE	32768

/* CALLEE_AREA is how many bytes above the stack pointer a callee may write. */
#if defined(__arm__)
#define FIRST_ARGUMENT	0
#define FIRST_RESULT	0
#define STACK_POINTER	13
#define PRESERVED	0x00002ff0
#define PRESERVED_FLAGS	0
#define CALLEE_AREA	0
#define CRASH_PC(context) ((context)->uc_mcontext.arm_pc)
#elif defined(__mips__)
#define FIRST_ARGUMENT	4
#define FIRST_RESULT	2
#define STACK_POINTER	29
#define THREAD_REGISTER	28
#define PRESERVED	0x7cff0000	/* k0, k1 and gp are the kernel's */
#define PRESERVED_FLAGS	0
#define CALLEE_AREA	(WORD == 4 ? 16 : 0)
#define CRASH_PC(context) ((context)->uc_mcontext.pc)
#else
#define FIRST_ARGUMENT	3
#define FIRST_RESULT	3
#define STACK_POINTER	1
#define THREAD_REGISTER	(WORD == 4 ? 2 : 13)
#define PRESERVED	(WORD == 4 ? 0xffffe006 : 0xffffe002)
#define TOC_POINTER	2
#define PRESERVED_FLAGS	0x00fff000
#define CALLEE_AREA	(WORD == 4 ? 8 : 32)
#define CRASH_PC(context) ((context)->uc_mcontext.regs->nip)
#endif

#ifndef __ASSEMBLER__
#include "heap.h"
#include "mailbox.h"

struct cpu {
	unsigned long in[REGISTERS], out[REGISTERS], entry, own_sp;
};

extern struct cpu cpu;
extern struct mailbox_run *current_run;
extern struct heap *heap;		/* or NULL */
extern u32 helper_calls;

/* Calls cpu.entry with the registers in cpu.in, and stores them all in cpu.out. */
void enter(void);
/* Returns from enter() at once, from any depth. */
void abandon(void);

/*
 * Returns @result, having spoilt all else that a callee may. It traps if the
 * stack is misaligned.
 */
u64 spoil(u64 result);

long system_call(long a, long b, long c, long d, long e, long f, long number);
void serve(void);
unsigned long lay_out_chain(const struct mailbox_run *run);
void publish_routines(struct mailbox *mailbox);
#endif

#endif
