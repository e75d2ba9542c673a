// SPDX-License-Identifier: GPL-2.0
/*
 * predjit bench: the time that a program takes on this board, under predjit and
 * under the kernel. The two are driven by different loops, so each is charged
 * only what it takes beyond an empty program in the same loop.
 */
#include <unistd.h>

#include "input.h"
#include "output.h"
#include "baseline.h"

#define DEFAULT_REPEAT	1000
#define MAX_REPEAT	1000000
#define MAX_PACKETS	1000
#define TRIES		3		/* the fastest was disturbed least */

enum engine { PREDJIT, KERNEL, ENGINE_COUNT };
enum subject { REAL, EMPTY, SUBJECT_COUNT };

struct bench {
	struct job *job;
	u32 repeat;
	int programs[SUBJECT_COUNT];
	int optimised;				/* an expression for the kernel, or -1 */
	struct baseline baselines[SUBJECT_COUNT];	/* for a raw program */
	bool with_kernel, kernel_jited;
	char note[256];				/* why it is without */
	u32 packets;
	double total_ns[ENGINE_COUNT];
};

static bool is_classic(const struct bench *bench)
{
	return bench->job->source.program.door == PJ_DOOR_CLASSIC;
}

static int time_once(struct bench *bench, enum engine engine, enum subject subject, double *ns)
{
	const struct input *input = &bench->job->input;
	struct predjit_run run = {
		.prog_fd = bench->programs[subject],
		.flags = engine == KERNEL ? PREDJIT_RUN_KERNEL : 0,
		.repeat = bench->repeat,
	};
	int err;

	if (engine == KERNEL && !is_classic(bench))
		return baseline_time(&bench->baselines[subject], input->bytes, input->size, bench->repeat,
				 ns);
	if (engine == KERNEL && subject == REAL && bench->optimised >= 0)
		run.prog_fd = bench->optimised;
	err = run_input(bench->job, &run);
	*ns = (double)run.elapsed_ns / bench->repeat;
	if (engine == KERNEL && subject == REAL)
		bench->kernel_jited = run.kernel_jited;
	return err;
}

static int time_packet(struct bench *bench, enum engine engine)
{
	double best[SUBJECT_COUNT] = {};

	for (int try = 0; try < TRIES; try++) {
		for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
			double ns;
			int err = time_once(bench, engine, subject, &ns);

			if (err)
				return err;
			best[subject] = try ? min(best[subject], ns) : ns;
		}
	}
	bench->total_ns[engine] += best[REAL] - best[EMPTY];
	return 0;
}

static void drop_kernel(struct bench *bench)
{
	bench->with_kernel = false;
	snprintf(bench->note, sizeof(bench->note), "%s", pju_error());
}

static int time_packets(struct bench *bench)
{
	int err = 0;

	while (bench->packets < MAX_PACKETS && (err = next_input(&bench->job->input)) > 0) {
		err = time_packet(bench, PREDJIT);
		if (err)
			return err;
		if (bench->with_kernel && time_packet(bench, KERNEL))
			drop_kernel(bench);
		bench->packets++;
	}
	return err ?: bench->packets ? 0 : pju_fail(EINVAL, "the capture holds no packets");
}

static void print_row(struct table *table, const struct bench *bench, enum engine engine,
		      const char *name, const char *note)
{
	cell_text(table, name);
	cell_number(table, bench->packets);
	if (engine == PREDJIT || bench->with_kernel)
		cell_decimal(table, max(bench->total_ns[engine], 0.0) / bench->packets);
	else
		cell_none(table);
	cell_text(table, note);
}

static void print_results(const struct bench *bench, bool json)
{
	static const struct column columns[] = {
		{ "engine", 18 }, { "packets", 7 }, { "ns_per_packet", 13 }, { "note", 0 }, {}
	};
	struct table table = { .columns = columns, .json = json };

	print_row(&table, bench, PREDJIT, "predjit", "");
	if (bench->with_kernel && bench->kernel_jited)
		print_row(&table, bench, KERNEL, "kernel jit", "");
	else if (bench->with_kernel)
		print_row(&table, bench, KERNEL, "kernel interpreter",
			  "its JIT is off (net.core.bpf_jit_enable), or gave up");
	else if (*bench->note)
		print_row(&table, bench, KERNEL, "kernel", bench->note);
	table_end(&table);
}

static int open_baselines(struct bench *bench, const struct pju_program *empty)
{
	struct predjit_target target;
	int err = pju_ioctl(bench->job->device, PREDJIT_IOC_TARGET, &target);

	if (err)
		return err;
	/*
	 * That JIT loses a subprogram's first argument, and moves that come just before a
	 * jump's target. Ordinary clang output then crashes the kernel (seen with 6.12).
	 */
	if (target.family == PREDJIT_FAMILY_POWERPC && target.word_bits == 32)
		return pju_fail(EOPNOTSUPP, "the kernel's PPC32 JIT can crash on eBPF; not run");
	err = baseline_open(&bench->baselines[REAL], bench->job->device,
			    &bench->job->source.program);
	if (err)
		return err;
	bench->kernel_jited = bench->baselines[REAL].jited;
	err = baseline_open(&bench->baselines[EMPTY], bench->job->device, empty);
	if (err)
		baseline_close(&bench->baselines[REAL]);
	return err;
}

/* The kernel relies on libpcap's optimiser, which predjit does without. */
static void load_optimised(struct bench *bench)
{
	const struct job *job = bench->job;
	struct source source = {};

	if (!optimise_filter(&job->source.program, job->input.link_type, &source.program))
		bench->optimised = load_source(job->device, &source);
	pju_program_free(&source.program);
	if (bench->optimised < 0)
		drop_kernel(bench);
}

static int measure(struct bench *bench, const struct pju_program *empty)
{
	bool with_baselines = bench->with_kernel && !is_classic(bench);
	int err;

	if (with_baselines && open_baselines(bench, empty)) {
		drop_kernel(bench);
		with_baselines = false;
	}
	if (bench->with_kernel && bench->job->source.program.expression)
		load_optimised(bench);
	err = time_packets(bench);
	if (bench->optimised >= 0)
		close(bench->optimised);
	for (enum subject subject = 0; with_baselines && subject < SUBJECT_COUNT; subject++)
		baseline_close(&bench->baselines[subject]);
	return err;
}

static int bench_job(const struct arguments *args, struct job *job)
{
	struct bpf_insn empty_ebpf[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	struct sock_filter empty_classic = BPF_STMT(BPF_RET | BPF_K, 0);
	struct source empty = {
		.program = { PJ_DOOR_RAW, { .insns = empty_ebpf }, ARRAY_SIZE(empty_ebpf) },
	};
	struct bench bench = {
		.job = job,
		.repeat = DEFAULT_REPEAT,
		.programs[REAL] = job->program,
		.optimised = -1,
		.with_kernel = !args->option[OPT_NO_KERNEL],
	};
	int err;

	if (args->option[OPT_REPEAT] &&
	    parse_number(args->option[OPT_REPEAT], "--repeat", MAX_REPEAT, &bench.repeat))
		return MISUSED;
	/* The module may take more care to run a program that has globals. */
	empty.program.globals = job->source.program.globals;
	empty.program.globals_size = !!job->source.program.globals_size;
	if (is_classic(&bench))
		empty.program = (struct pju_program) {
			PJ_DOOR_CLASSIC, { .filter = &empty_classic }, 1
		};
	bench.programs[EMPTY] = load_source(job->device, &empty);
	if (bench.programs[EMPTY] < 0)
		return bench.programs[EMPTY];

	err = measure(&bench, &empty.program);
	if (!err)
		print_results(&bench, args->option[OPT_JSON]);
	close(bench.programs[EMPTY]);
	return err;
}

int do_bench(const struct arguments *args)
{
	if (!args->option[OPT_PCAP] && !args->option[OPT_MEM])
		return misuse("give the packets to time it on: --pcap or --mem");
	return with_job(args, bench_job);
}
