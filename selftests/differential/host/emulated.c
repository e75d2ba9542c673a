// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulated.h"
#include "mock_chain.h"

/* Of CPU time. It is enough for every run of a trial to use up the largest budget. */
#define RUN_SECONDS	20
#define MARGIN_BYTE(trial) ((u8)(0xc5 + (trial)->dirt))

/* Above its misalignment, an input's place says where the buffer lies and how it is run. */
#define PLACE_POSITION(place)	((place) >> 3 & 3)
#define PLACE_AREA(place)	((place) >> 5 & 3)

enum position { AT_END, AT_START, ACROSS_MIDDLE };

/* Each CPU is the oldest that qemu has with the target's features. */
static const struct emulator {
	const char *target, *qemu, *cpu, *runner;
	bool strict_alignment;
	bool sign_extends;		/* a u32 result */
} emulators[] = {
	{ "arm", "qemu-arm", "cortex-a15", "thumb2" },
	{ "armv5", "qemu-arm", "arm926", "arm", .strict_alignment = true },
	{ "armv6", "qemu-arm", "arm1136", "arm" },
	{ "armv7", "qemu-arm", "cortex-a8", "arm" },
	{ "mips", "qemu-mips", "24Kc", "mips", .strict_alignment = true },
	{ "mipsel", "qemu-mipsel", "24Kc", "mipsel", .strict_alignment = true },
	{ "mips32r1", "qemu-mips", "4Kc", "mips", .strict_alignment = true },
	{ "mips64", "qemu-mips64", "5KEc", "mips64",
	  .strict_alignment = true, .sign_extends = true },
	{ "mips64el", "qemu-mips64el", "5KEc", "mips64el",
	  .strict_alignment = true, .sign_extends = true },
	{ "mips64r1", "qemu-mips64el", "5Kc", "mips64el",
	  .strict_alignment = true, .sign_extends = true },
	{ "ppc32", "qemu-ppc", "e500v2", "ppc32" },
	{ "ppc32-classic", "qemu-ppc", "750", "ppc32" },
	{ "ppc64le", "qemu-ppc64le", "power8", "ppc64le" },
	/* No older CPU in qemu runs little-endian, so this one has more than the target. */
	{ "ppc64le-base", "qemu-ppc64le", "power7", "ppc64le" },
};

static const struct emulator *emulator_for(const struct pju_target *target)
{
	for (const struct emulator *e = emulators; e < emulators + ARRAY_SIZE(emulators); e++) {
		if (!strcmp(e->target, target->name))
			return e;
	}
	errx(2, "no emulator is known for %s", target->name);
}

static void exec_runner(void *argument, int bell)
{
	const struct emulated *emulated = argument;
	const struct emulator *e = emulator_for(emulated->target);
	char path[4096];

	dup2(bell, STDIN_FILENO);
	dup2(bell, STDOUT_FILENO);
	dup2(emulated->mailbox_fd, MAILBOX_FD);
	snprintf(path, sizeof(path), "%s/runner-%s", emulated->runners, e->runner);
	execlp(e->qemu, e->qemu, "-cpu", e->cpu, path, NULL);
	warn("%s", e->qemu);
	_exit(2);
}

static void start_runner(struct emulated *emulated)
{
	worker_start(&emulated->runner, exec_runner, emulated);
	if (worker_wait(&emulated->runner, RUN_SECONDS) != ANSWERED)
		errx(2, "the runner for %s did not start (status %#x)", emulated->target->name,
		     worker_stop(&emulated->runner));
}

static u32 buffer_offset(u32 place, u32 size)
{
	u32 misalignment = place % 8;

	if (PLACE_POSITION(place) == AT_START)
		return misalignment;
	if (PLACE_POSITION(place) == ACROSS_MIDDLE)
		return ALIGN_DOWN((BUFFER_AREA_SIZE - size) / 2, 8) + misalignment;
	return ALIGN_DOWN(BUFFER_AREA_SIZE - size - misalignment, 8) + misalignment;
}

static bool is_well_placed(const struct input *input)
{
	return input->place % 4 == PJ_IP_ALIGN;
}

static void post_run(struct emulated *emulated, const struct trial *trial,
		     const struct input *input, const struct run *run, struct mailbox_run *slot)
{
	const struct pj_target *cpu = &emulated->target->cpu;
	u64 area = guest(emulated, emulated->mailbox->buffer_areas[PLACE_AREA(input->place)]);
	u32 size = input->length - input->fragment, offset = buffer_offset(input->place, size);
	u32 before, window;

	if (trial->has_heap) {
		offset = MARGIN;
		area = HEAP_ADDRESS(cpu->word_bits / 8) - offset;
	}
	before = min_t(u32, offset, MARGIN + offset % 8);
	window = min_t(u32, ALIGN(before + size + MARGIN, 8), BUFFER_AREA_SIZE - offset + before);
	memset(slot, 0, offsetof(struct mailbox_run, window));
	slot->entry = emulated->mailbox->code_address;
	slot->buffer = guest(emulated, area + offset);
	slot->length = guest(emulated, input->length);
	slot->engine = guest(emulated, trial->engine);
	slot->window_address = guest(emulated, area + offset - before);
	slot->window_size = guest(emulated, window);
	memset(slot->window, MARGIN_BYTE(trial), window);
	memcpy(slot->window + before, run->buffer, size);
	memcpy(slot->map, run->map, MOCK_MAP_SIZE);
	memset(slot->globals, MARGIN_BYTE(trial), MAX_TEST_GLOBALS);
	memcpy(slot->globals + globals_offset(trial), emulated->job->globals,
	       trial->program.globals_size);
	if (emulated->job->request.takes_budget)
		slot->budget = guest(emulated, run->budget);
	if (trial->program.classic) {
		memcpy(slot->packet, run->buffer, input->length);
		mock_skb_fill(&emulated->job->kernel, cpu, slot->context, area + offset,
			      input->length, input->fragment);
	} else {
		mock_context_fill(cpu, slot->context, run->context, area + offset, size);
	}
}

static void describe_misconduct(const struct emulated *emulated, const struct mailbox_run *slot,
				char *text)
{
	static const char *const formats[] = {
		[CHANGED_REGISTER] = "register %u was not preserved",
		[WROTE_CALLER_STACK] = "the caller's stack was written at sp + %u",
		[DIVIDED_BY_ZERO] = "a routine was asked to divide by zero",
		[MISALIGNED_ATOMIC] = "a routine was given a misaligned address",
		[WRONG_SKB] = "a routine was given the wrong sk_buff",
	};
	u64 misconduct = guest(emulated, slot->misconduct);
	u32 detail = guest(emulated, slot->detail);

	if (misconduct == BEHAVED)
		return;
	if (misconduct < CRASHED)
		sprintf(text, formats[misconduct], detail);
	else
		sprintf(text, "signal %u at code + %#llx on address %#llx; buffer at %#llx",
			detail,
			guest(emulated, slot->crash_pc) -
				guest(emulated, emulated->mailbox->code_address),
			guest(emulated, slot->crash_address), guest(emulated, slot->buffer));
}

/* The ABI says how a u32 result fills a 64-bit register. */
static u64 extended(const struct pju_target *target, u32 result)
{
	return emulator_for(target)->sign_extends ? (s64)(s32)result : result;
}

static void inspect_margin(const struct trial *trial, const u8 *buffer, s32 from, s32 to,
			   struct run *run)
{
	for (s32 at = from; at < to; at++)
		if (buffer[at] != MARGIN_BYTE(trial))
			sprintf(run->misconduct, "byte %d, outside its region, was written", at);
}

static void collect_run(const struct emulated *emulated, const struct trial *trial,
			const struct input *input, const struct mailbox_run *slot, struct run *run)
{
	const struct pj_target *cpu = &emulated->target->cpu;
	u32 before = guest(emulated, slot->buffer) - guest(emulated, slot->window_address);
	u32 size = input->length - input->fragment, window = guest(emulated, slot->window_size);
	u32 globals = globals_offset(trial), globals_size = trial->program.globals_size;
	bool raw = is_raw(trial);

	run->result = guest(emulated, slot->result);
	run->fault = pju_read_integer((const u8 *)&slot->fault, 4, cpu->big_endian);
	run->frames_limited = emulated->job->image.frames_limited;
	if (guest(emulated, slot->misconduct) == NEEDED_KERNEL_CODE) {
		run->wanted = false;
		return;
	}
	describe_misconduct(emulated, slot, run->misconduct);
	if (run->misconduct[0])
		return;
	if (!raw && !(trial->engine & MOCK_SHARES_COUNT) &&
	    run->result != extended(emulated->target, run->result))
		sprintf(run->misconduct, "the result %#llx is not extended as a u32", run->result);
	if (!raw)
		run->result = (u32)run->result;
	/* The result of a tail call is the target's. */
	if (!trial->engine && fls64(run->result) > emulated->job->image.result_width)
		sprintf(run->misconduct, "the result %#llx is wider than result_width, %u",
			run->result, emulated->job->image.result_width);
	inspect_margin(trial, slot->window + before, -before, 0, run);
	inspect_margin(trial, slot->window + before, size, window - before, run);
	inspect_margin(trial, slot->globals + globals, -globals, 0, run);
	inspect_margin(trial, slot->globals + globals, globals_size, MAX_TEST_GLOBALS - globals,
		       run);
	memcpy(run->globals, slot->globals + globals, globals_size);
	if (raw && !emulated->job->image.writes_buffer &&
	    memcmp(run->buffer, slot->window + before, size))
		sprintf(run->misconduct, "the buffer was written, but writes_buffer is false");
	memcpy(run->buffer, slot->window + before, size);
	memcpy(run->map, slot->map, MOCK_MAP_SIZE);
	mock_context_collect(run->context, slot->context);
}

static bool declines(const struct job *job, const struct trial *trial, const struct input *input,
		     const struct run *run)
{
	if (job->request.ip_aligned && !is_well_placed(input))
		return true;
	/* Using up the largest budget takes long, and a missing meter is the likelier fault. */
	return run->endless && job->image.metered_loops && run->budget == PREDJIT_MAX_BUDGET &&
	       (trial->layout % 32 || trial->hasty);
}

static void run_code(struct emulated *emulated, const struct trial *trial, struct execution *out)
{
	struct mailbox *mailbox = emulated->mailbox;
	u32 inputs[MAILBOX_RUNS], count = 0, done;
	enum answer answer;

	if (!emulated->runner.pid)
		start_runner(emulated);
	for (u32 i = 0; i < trial->input_count; i++) {
		if (declines(emulated->job, trial, &trial->inputs[i], &out->runs[i]))
			out->runs[i].wanted = false;
		if (!out->runs[i].wanted)
			continue;
		post_run(emulated, trial, &trial->inputs[i], &out->runs[i], &mailbox->runs[count]);
		inputs[count++] = i;
	}
	if (!count)
		return;
	mailbox->door = guest(emulated, emulated->job->request.door);
	mailbox->has_heap = trial->has_heap;
	mailbox->code_size = guest(emulated, emulated->job->image.size);
	mailbox->run_count = guest(emulated, count);
	mailbox->dirt = guest(emulated, trial->dirt);
	mailbox->runs_done = 0;
	answer = worker_ring(&emulated->runner, RUN_SECONDS);

	done = guest(emulated, mailbox->runs_done);
	for (u32 i = 0; i < count && i <= done; i++)
		collect_run(emulated, trial, &trial->inputs[inputs[i]], &mailbox->runs[i],
			    &out->runs[inputs[i]]);
	if (answer != ANSWERED)
		sprintf(out->runs[inputs[min(done, count - 1)]].misconduct, "%s",
			answer == HUNG ? "the code hung" : "the code wrecked the runner");
	if (answer != ANSWERED || done < count)
		worker_stop(&emulated->runner);
}

static void execute(struct tester *tester, const struct trial *trial, struct execution *out)
{
	struct emulated *emulated = (struct emulated *)tester;
	bool checks_ir = emulated->checks_ir && !trial->hasty;
	struct job *job = emulated->job;

	emulated->deepest = 0;
	for (u32 i = 0; i < trial->input_count; i++)
		if (out->runs[i].expected)
			emulated->deepest = max(emulated->deepest, out->runs[i].expected->deepest);
	job->checks_ir = checks_ir;
	if (checks_ir)
		ir_check_post(&job->ir, trial, out->runs);
	compile_trial(emulated, trial, out);
	if (out->error)
		return;
	if (checks_ir)
		ir_check_collect(&job->ir, out->runs, emulated->ir_only);
	for (u32 i = 0; emulated->ir_only && !checks_ir && i < trial->input_count; i++)
		out->runs[i].wanted = false;
	if (!emulated->ir_only && !(checks_ir && job->ir.failed))
		run_code(emulated, trial, out);
	if (trial->has_heap)
		count_paths(emulated, trial, out->runs);
	if (trial->boost && job->kernel.boost.functions)
		count_outcomes(emulated, trial, out->runs);
}

static void explain(struct tester *tester, const struct trial *trial)
{
	struct emulated *emulated = (struct emulated *)tester;
	struct trial changed = *trial;
	struct execution execution;
	struct verdict verdict;

	emulated->job->list = true;
	emulated->job->quiet = false;
	compile_trial(emulated, trial, &execution);
	emulated->job->list = false;
	emulated->job->quiet = true;

	fputs("# passes that are off:", stdout);
	for (u32 pass = 0; pj_pass_name(pass); pass++)
		if (trial->disabled_passes & BIT_ULL(pass))
			printf(" %s", pj_pass_name(pass));
	fputs("; right after switching:", stdout);
	for (u32 pass = 0; pj_pass_name(pass); pass++) {
		if (!pj_pass_optional(pass))
			continue;
		changed.disabled_passes = trial->disabled_passes ^ BIT_ULL(pass);
		judge(tester, &changed, &verdict);
		if (!verdict.finding)
			printf(" %s(%u)", pj_pass_name(pass), pass);
	}
	putchar('\n');
}

static void *map_shared(size_t size, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		err(2, "mmap");
	return memory;
}

/* Without a runner, any distinct addresses will do. */
static void make_up_addresses(struct emulated *emulated)
{
	struct mailbox *mailbox = emulated->mailbox;
	u64 address = 0x10000000;

	for (u32 i = 0; i < PJ_ROUTINE_COUNT; i++)
		mailbox->routines[i] = guest(emulated, address += 64);
	for (u32 i = 0; i < MOCK_CALLEE_COUNT; i++)
		mailbox->callees[i] = guest(emulated, address += 64);
	for (u32 i = 0; i < CODE_AREAS; i++)
		mailbox->code_areas[i] = guest(emulated, address += 0x800000 << 7 * i);
}

void emulated_open(struct emulated *emulated)
{
	struct tester *tester = &emulated->tester;
	u64 callees[MOCK_CALLEE_COUNT];

	tester->name = emulated->target->name;
	tester->machine.word_bits = emulated->target->cpu.word_bits;
	tester->machine.big_endian = emulated->target->cpu.big_endian;
	tester->machine.strict_alignment = emulator_for(emulated->target)->strict_alignment;
	tester->runs_no_code = emulated->ir_only;
	tester->execute = execute;
	tester->explain = explain;
	for (u32 pass = 0; pj_pass_name(pass); pass++)
		tester->optional_passes |= (u64)pj_pass_optional(pass) << pass;

	emulated->mailbox_fd = memfd_create("mailbox", 0);
	if (emulated->mailbox_fd < 0 || ftruncate(emulated->mailbox_fd, sizeof(struct mailbox)))
		err(2, "making the mailbox");
	emulated->mailbox = map_shared(sizeof(struct mailbox), emulated->mailbox_fd);
	emulated->job = map_shared(sizeof(struct job), -1);
	emulated->job->quiet = true;
	emulated->job->ir.request = &emulated->job->request;
	emulated->job->ir.kernel = &emulated->job->kernel;
	emulated->job->ir.globals = emulated->job->globals;
	if (emulated->ir_only)
		make_up_addresses(emulated);
	else
		start_runner(emulated);
	for (u32 i = 0; i < MOCK_CALLEE_COUNT; i++)
		callees[i] = guest(emulated, emulated->mailbox->callees[i]);
	mock_kernel_init(&emulated->job->kernel, &emulated->target->cpu, callees);
}

bool emulated_close(struct emulated *emulated)
{
	worker_stop(&emulated->runner);
	munmap(emulated->job, sizeof(struct job));
	munmap(emulated->mailbox, sizeof(struct mailbox));
	close(emulated->mailbox_fd);
	return !worker_stop(&emulated->compiler);
}
