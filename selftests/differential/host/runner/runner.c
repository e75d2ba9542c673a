// SPDX-License-Identifier: GPL-2.0
/*
 * Runs generated code under user-mode emulation, with dirty registers, a dirty
 * stack and unmapped pages around everything. After a crash it reports and
 * exits. It uses no C library, which would need a newer CPU than some tested.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "cpu.h"

/* RUNNER_BASE, from the Makefile, is where this program is linked. */
#define NEAR_CODE	(RUNNER_BASE + 0x00800000UL)
#define FAR_CODE	(RUNNER_BASE + (WORD == 8 ? 0x1000000000ULL : 0x40000000))
#define CONSTANTS	(RUNNER_BASE + 0x20008000UL)
#define GLOBALS		(RUNNER_BASE + 0x20608000UL)
#define STACK		(RUNNER_BASE + 0x21000000UL)
#define MAILBOX		(RUNNER_BASE + 0x22000000UL)

/* The largest frame, and room for a routine. */
#define STACK_SIZE	GUEST_PAGE
#define CALLER_STACK	128
#define DIRT_STEP	(WORD == 8 ? 0x9e3779b97f4a7c15ULL : 0x7f4a7c15)

/* Buffers lie as low and as high as they may, and across the sign bit and the carry. */
#if WORD == 8
#define BUFFER_CENTRES { 0x100000, 0x80000000, 0x100000000, 0x7f80000000 }
#elif defined(__mips__)
/* A MIPS32 process has only the lower half of the address space. */
#define BUFFER_CENTRES { 0x100000, 0x1000000, 0x60000000, 0x7f000000 }
#else
#define BUFFER_CENTRES { 0x100000, 0x80000000, 0xc0000000, -PJ_HIGH_GAP - BUFFER_AREA_SIZE / 2 }
#endif

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif

/* The kernel's own structure, which the C library's is not. */
struct kernel_sigaction {
#ifdef __mips__
	unsigned int flags;
	void (*handler)(int number, siginfo_t *info, void *context);
#else
	void (*handler)(int number, siginfo_t *info, void *context);
	unsigned long flags;
#endif
	u64 rest[4];
};

struct cpu cpu;
struct mailbox_run *current_run;
struct heap *heap;
u32 helper_calls;

static struct mailbox *const mailbox = (struct mailbox *)MAILBOX;
static const unsigned long buffer_centres[BUFFER_AREAS] = BUFFER_CENTRES;
static u8 signal_stack[65536];

static void leave(int status)
{
	system_call(status, 0, 0, 0, 0, 0, SYS_exit_group);
}

static void ring(void)
{
	system_call(1, (long)"", 1, 0, 0, 0, SYS_write);
}

static void map(unsigned long address, unsigned long size, int protection, bool shared)
{
	int private = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;

	system_call(address - GUEST_PAGE, size + 2 * GUEST_PAGE, PROT_NONE, private, -1, 0,
		    SYS_MAP);
	if (system_call(address, size, protection, shared ? MAP_FIXED | MAP_SHARED : private,
			shared ? MAILBOX_FD : -1, 0, SYS_MAP) != address)
		leave(3);
}

/* Whole aligned words, as bytes would take longer than most programs run. */
static void copy(void *to, const void *from, unsigned long size)
{
	typedef unsigned long __attribute__((__may_alias__)) word;

	for (unsigned long i = 0; i < (size + WORD - 1) / WORD; i++)
		((word *)to)[i] = ((const word *)from)[i];
}

static void crashed(int number, siginfo_t *info, void *context)
{
	current_run->misconduct = CRASHED;
	current_run->detail = number;
	current_run->crash_pc = CRASH_PC((ucontext_t *)context);
	current_run->crash_address = (unsigned long)info->si_addr;
	ring();
	leave(0);
}

static void catch_crashes(void)
{
	static const struct kernel_sigaction action = {
		.handler = crashed,
		.flags = SA_SIGINFO | SA_ONSTACK,
	};
	static const stack_t stack = { .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) };
	static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE };

	system_call((long)&stack, 0, 0, 0, 0, 0, SYS_sigaltstack);
	for (u32 i = 0; i < ARRAY_SIZE(signals); i++)
		system_call(signals[i], (long)&action, 0, _NSIG / 8, 0, 0, SYS_rt_sigaction);
}

static void set_up(void)
{
	int read_write = PROT_READ | PROT_WRITE;

	map(MAILBOX, ALIGN(sizeof(*mailbox), GUEST_PAGE), read_write, true);
	map(CONSTANTS, GUEST_PAGE, PROT_READ, true);
	map(GLOBALS, GUEST_PAGE, read_write, false);
	map(STACK, STACK_SIZE, read_write, false);
	map(ALIGN_DOWN(MOCK_MAP_ADDRESS, GUEST_PAGE), 2 * GUEST_PAGE, read_write, false);
	mock_fill_frozen((u8 *)MOCK_FROZEN_ADDRESS, WORD, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	map(ALIGN_DOWN(HEAP_ADDRESS(WORD), GUEST_PAGE), ALIGN(sizeof(*heap), GUEST_PAGE) + GUEST_PAGE,
	    read_write, false);
	mailbox->constants_page = CONSTANTS;
	mailbox->globals_window = GLOBALS + GUEST_PAGE - MAX_TEST_GLOBALS;
	mailbox->code_areas[0] = NEAR_CODE;
	mailbox->code_areas[1] = FAR_CODE;
	for (u32 i = 0; i < CODE_AREAS; i++)
		map(mailbox->code_areas[i], MAX_CODE_SIZE, read_write | PROT_EXEC, false);
	for (u32 i = 0; i < BUFFER_AREAS; i++) {
		mailbox->buffer_areas[i] = buffer_centres[i] - BUFFER_AREA_SIZE / 2;
		map(mailbox->buffer_areas[i], BUFFER_AREA_SIZE, read_write, false);
	}
	publish_routines(mailbox);
	catch_crashes();
}

static unsigned long dirt(u32 index)
{
	return (index + 1 + 4099 * (u32)mailbox->dirt) * DIRT_STEP;
}

static void soil(unsigned long *words, u32 count, unsigned long value)
{
	for (u32 i = 0; i < count; i++, value += DIRT_STEP)
		words[i] = value;
}

static void set_thread_register(unsigned long value)
{
#ifdef THREAD_REGISTER
	cpu.in[THREAD_REGISTER] = value;
#else
	system_call(value, 0, 0, 0, 0, 0, __ARM_NR_set_tls);
#endif
}

static void prepare(struct mailbox_run *run)
{
	unsigned long *arguments = &cpu.in[FIRST_ARGUMENT];

	soil((unsigned long *)STACK, STACK_SIZE / WORD, dirt(0));
	soil(cpu.in, REGISTERS, dirt(run->length));
	cpu.in[STACK_POINTER] = STACK + STACK_SIZE - CALLER_STACK;
	cpu.entry = run->entry;
	heap = mailbox->has_heap ? (struct heap *)(unsigned long)run->buffer : NULL;
	if (heap)
		set_thread_register((unsigned long)heap->task);
	if (mailbox->door == PJ_DOOR_RAW) {
		*arguments++ = run->buffer;
		*arguments++ = run->length;
	} else {
		*arguments++ = (unsigned long)(heap ? heap->context : run->context);
	}
	if (run->engine)
		*arguments = lay_out_chain(run);
	if (mailbox->door == PJ_DOOR_RAW || run->budget)
		*arguments++ = (unsigned long)&run->fault;
	if (run->budget)
		*arguments = run->budget;
	helper_calls = 0;
}

static void blame(struct mailbox_run *run, enum misconduct misconduct, u32 detail)
{
	run->misconduct = misconduct;
	run->detail = detail;
}

static void inspect(struct mailbox_run *run)
{
	const unsigned long *stack = (unsigned long *)STACK, *results = &cpu.out[FIRST_RESULT];
	u32 top = (STACK_SIZE - CALLER_STACK) / WORD;

	for (u32 i = 0; i < FLAGS; i++)
		if (PRESERVED >> i & 1 && cpu.out[i] != cpu.in[i])
			blame(run, CHANGED_REGISTER, i);
#ifdef TOC_POINTER
	/* The kernel's JIT code relies on it. The mock targets of tail calls do not keep it. */
	if (mailbox->door == PJ_DOOR_BOOST && !run->engine &&
	    cpu.out[TOC_POINTER] != cpu.in[TOC_POINTER])
		blame(run, CHANGED_REGISTER, TOC_POINTER);
#endif
	if ((cpu.out[FLAGS] ^ cpu.in[FLAGS]) & PRESERVED_FLAGS)
		blame(run, CHANGED_REGISTER, FLAGS);
	for (u32 i = top + CALLEE_AREA / WORD; i < STACK_SIZE / WORD; i++)
		if (stack[i] != dirt(i))
			blame(run, WROTE_CALLER_STACK, (i - top) * WORD);

	/* A pair of registers holds a u64 in the order that memory does. */
	if (WORD == 4 && mailbox->door == PJ_DOOR_RAW)
		copy(&run->result, results, sizeof(run->result));
	else
		run->result = results[0];
}

static void perform(struct mailbox_run *run)
{
	u8 *window = (u8 *)(unsigned long)run->window_address, *shared = (u8 *)MOCK_MAP_ADDRESS;
	u8 *globals = (u8 *)(unsigned long)mailbox->globals_window;

	current_run = run;
	copy(window, run->window, run->window_size);
	copy(shared, run->map, MOCK_MAP_SIZE);
	copy(globals, run->globals, MAX_TEST_GLOBALS);
	prepare(run);
	enter();
	if (run->misconduct == NEEDED_KERNEL_CODE)
		return;
	inspect(run);
	copy(run->window, window, run->window_size);
	copy(run->map, shared, MOCK_MAP_SIZE);
	copy(run->globals, globals, MAX_TEST_GLOBALS);
}

void serve(void)
{
	char bell;

	set_up();
	for (ring(); system_call(0, (long)&bell, 1, 0, 0, 0, SYS_read) == 1; ring()) {
		/* The emulator notices stores to code, so no cache needs flushing. */
		copy((u8 *)(unsigned long)mailbox->code_address, mailbox->code, mailbox->code_size);
		for (; mailbox->runs_done < mailbox->run_count; mailbox->runs_done++)
			perform(&mailbox->runs[mailbox->runs_done]);
	}
	leave(0);
}
