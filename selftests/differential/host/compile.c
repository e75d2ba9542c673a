// SPDX-License-Identifier: GPL-2.0
/* Compiling a trial for the runner's addresses, and listing the result. */
#include <err.h>
#include <sanitizer/asan_interface.h>
#include <sys/wait.h>
#include <unistd.h>

#include "disassemble.h"
#include "dump_ir.h"
#include "emulated.h"

#define COMPILE_SECONDS 30

/* A trial's layout says where its code lies, in what kernel, and if it needs aligned buffers. */
#define LAYOUT_AREA(layout)	((layout) % CODE_AREAS)
#define LAYOUT_ANYWHERE		2	/* the compiler is not told the area */
#define LAYOUT_OFFSET(layout)	((layout) / 4 % 256 * 0x1c0)
#define LAYOUT_KERNEL(layout)	((layout) / LAYOUT_KERNEL_STEP % MOCK_VARIANTS)
#define LAYOUT_IP_ALIGNED(layout) ((layout) % 3 == 1)
#define LAYOUT_LOCKS(layout)	((layout) % 5 == 1)	/* for 64-bit atomics */
#define LAYOUT_ALONE(layout)	((layout) % 7 < 2)	/* with its globals */

struct job *running_job;

/* A report takes long to write, and shrinking would write hundreds. */
void __asan_on_error(void)
{
	if (running_job && running_job->quiet)
		_exit(1);
}

static void list_code(const struct pj_target *cpu, const struct pj_image *image)
{
	struct predjit_target target = pju_describe_target(cpu);
	struct pju_disassembler disassembler;

	if (pju_open_disassembler(&disassembler, &target))
		errx(2, "%s", pju_error());
	for (u32 at = 0; at < image->size; at += 4) {
		u32 origin = image->origins[at / 4];

		printf(origin == PJ_NO_INSN ? "# %6x:  %s\n" : "# %6x:  %-36s ; %u\n", at,
		       pju_disassemble(&disassembler, image->code + at, at), origin);
	}
	pju_close_disassembler(&disassembler);
}

static void do_job(struct emulated *emulated)
{
	struct job *job = emulated->job;
	struct pj_request request = job->request;
	struct pju_dump dump = { emulated->dump_passes, "# " };
	struct pj_image image;
	u64 address = guest(emulated, emulated->mailbox->code_address);

	running_job = job;
	job->allocations = 0;
	request.dump = job->list ? pju_dump_ir : NULL;
	request.dump_owner = &dump;
	request.inspect = job->checks_ir ? ir_check_pass : NULL;
	request.inspect_owner = &job->ir;
	job->error = mock_kernel_compile(&job->kernel, &request, &image);
	if (job->checks_ir)
		ir_check_finish(&job->ir);
	job->image = image;
	if (!job->error) {
		/* Linking a second time must undo the first. */
		pj_link(&request.target, &image, address + 64);
		pj_link(&request.target, &image, address);
		memcpy(emulated->mailbox->code, image.code, image.size);
		if (job->list)
			list_code(&request.target, &image);
		pj_image_free(&image);
	}
	running_job = NULL;
	fflush(stdout);
}

static void serve(void *argument, int bell)
{
	struct emulated *emulated = argument;
	int error_output = dup(STDERR_FILENO), nowhere = fileno(fopen("/dev/null", "w"));
	char byte;

	while (read(bell, &byte, 1) == 1) {
		dup2(emulated->job->quiet ? nowhere : error_output, STDERR_FILENO);
		do_job(emulated);
		dup2(error_output, STDERR_FILENO);
		if (write(bell, "", 1) != 1)
			break;
	}
}

static unsigned int kernel_variant(const struct trial *trial)
{
	unsigned int variant = LAYOUT_KERNEL(trial->layout);

	if (!trial->has_heap)
		return variant;
	/* Such trials are about the expansions, which a kfunc never gets. */
	variant &= ~(MOCK_HAS_ONE_CPU | MOCK_HAS_BTF);
	return variant | (first_heap(trial)->layout.smp ? 0 : MOCK_HAS_ONE_CPU);
}

static void prepare_job(struct emulated *emulated, const struct trial *trial)
{
	const struct program *program = &trial->program;
	enum pj_door ebpf_door = trial->boost ? PJ_DOOR_BOOST : PJ_DOOR_RAW;
	struct mailbox *mailbox = emulated->mailbox;
	struct job *job = emulated->job;
	u64 area = guest(emulated, mailbox->code_areas[LAYOUT_AREA(trial->layout)]);
	u32 constants = ALIGN_DOWN(GUEST_PAGE - program->constants_size, 8);

	if (program->count > MAX_JOB_INSNS)
		errx(2, "%u instructions are too many for the tests", program->count);
	if (program->count)
		memcpy(job->insns, program->insns, program->count * sizeof(*program->insns));
	memcpy(mailbox->constants + constants, program->constants, program->constants_size);
	mailbox->code_address = guest(emulated, area + LAYOUT_OFFSET(trial->layout));
	job->request = (struct pj_request){
		.target = emulated->target->cpu,
		.door = program->classic ? PJ_DOOR_CLASSIC : ebpf_door,
		.insns = job->insns,
		.count = program->count,
		.constants = mailbox->constants + constants,
		.constants_size = program->constants_size,
		.constants_address = guest(emulated, mailbox->constants_page) + constants,
		.globals_size = program->globals_size,
		.globals_address = guest(emulated, mailbox->globals_window) + globals_offset(trial),
		.runs_alone = LAYOUT_ALONE(trial->layout),
		.ip_aligned = is_raw(trial) && LAYOUT_IP_ALIGNED(trial->layout),
		.extended = program->extended,
		.takes_budget = trial->takes_budget && !trial->boost,
		.budget = trial->takes_budget ? trial->short_budget : 0,
		.skb = &job->kernel.skb,
		.one_cpu = kernel_variant(trial) & MOCK_HAS_ONE_CPU,
		.atomic64_takes_lock = LAYOUT_LOCKS(trial->layout),
		.reserve_address = area,
		.reserve_size = trial->layout & LAYOUT_ANYWHERE ? 0 : MAX_CODE_SIZE,
		.disabled_passes = trial->disabled_passes,
		.check = !trial->hasty,
		.log = job->log,
		.log_size = sizeof(job->log),
	};
	for (u32 i = 0; i < PJ_ROUTINE_COUNT; i++)
		job->request.routines[i] = guest(emulated, mailbox->routines[i]);
	if (emulated->ir_only) {
		job->request.constants_address =
			ir_constants_address(&job->request.target, trial->layout,
					     program->constants_size);
		job->request.globals_address = ir_globals_address(&job->request.target);
	}
	memcpy(job->globals, program->globals, program->globals_size);
	if (pj_link_pointers(&job->request, mailbox->constants + constants, job->globals,
			     program->pointers, program->pointer_count) != program->pointer_count)
		errx(2, "a pointer lies outside the program's data");
	if (trial->boost) {
		mock_kernel_set_engine(&job->kernel, trial->engine);
		mock_kernel_load(&job->kernel, kernel_variant(trial), program, emulated->deepest,
				 job->insns);
		if (trial->verified)
			mock_kernel_replace(&job->kernel, trial->verified, job->insns);
		job->kernel.boost.outcomes = memset(job->outcomes, 0, program->count);
	}
	if (trial->engine)
		mock_kernel_describe_chain(&job->kernel);
	if (trial->has_heap)
		mock_kernel_describe_heap(&job->kernel, &job->request.target, first_heap(trial));
	job->log[0] = 0;
}

static const char *cause_of_death(int status)
{
	return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a sanitizer stopped it";
}

void compile_trial(struct emulated *emulated, const struct trial *trial, struct execution *out)
{
	enum answer answer = ANSWERED;
	struct job *job = emulated->job;

	prepare_job(emulated, trial);
	fflush(stdout);
	if (emulated->in_process) {
		do_job(emulated);
	} else {
		if (!emulated->compiler.pid)
			worker_start(&emulated->compiler, serve, emulated);
		answer = worker_ring(&emulated->compiler, COMPILE_SECONDS);
	}
	if (answer != ANSWERED) {
		int status = worker_stop(&emulated->compiler);

		job->error = -EFAULT;
		sprintf(job->log, "%s", answer == HUNG ? "it hung" : cause_of_death(status));
	}
	job->checks_ir = false;
	out->error = job->error;
	out->refused_insn = job->image.refused_insn;
	sprintf(out->log, "%s", job->log);
}
