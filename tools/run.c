// SPDX-License-Identifier: GPL-2.0
/* predjit run: one result for each input. */
#include <unistd.h>

#include "globals.h"
#include "input.h"
#include "output.h"

static const struct sock_filter load_mark =
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_MARK);

/*
 * Where a capture cut a packet short, tcpdump's "len" is still its length on
 * the wire. An sk_buff has only one length, so such packets run a version of the
 * filter that takes "len" from the mark. A filter that reads the mark itself, or
 * loads the length into X, is none of libpcap's and stays as it is.
 */
static bool take_length_from_mark(struct pju_program *program)
{
	struct sock_filter *end = program->filter + program->count;
	bool changed = false;

	for (const struct sock_filter *insn = program->filter; insn < end; insn++)
		if (insn->code == (BPF_LDX | BPF_W | BPF_LEN) ||
		    (BPF_MODE(insn->code) == BPF_ABS && insn->k == load_mark.k))
			return false;
	for (struct sock_filter *insn = program->filter; insn < end; insn++) {
		if (insn->code == (BPF_LD | BPF_W | BPF_LEN)) {
			*insn = load_mark;
			changed = true;
		}
	}
	return changed;
}

static int load_for_cut_packets(struct job *job)
{
	if (job->source.program.door == PJ_DOOR_CLASSIC &&
	    take_length_from_mark(&job->source.program))
		return load_source(job->device, &job->source);
	return job->program;
}

static int run_all(const struct arguments *args, struct job *job)
{
	int outcome = DONE, for_cut_packets = -1, err;
	struct input *input = &job->input;

	if (result_is_unknown(&job->source))
		complain("warning: %s has no BTF, so this is all of r0, %s; %s", job->source.name,
			 "with any stray bits above the return type",
			 "build with -g, or give --result-bits");
	while ((err = next_input(input)) > 0) {
		struct predjit_run run = { .prog_fd = job->program };

		if (input->wire_size > input->size) {
			if (for_cut_packets < 0)
				for_cut_packets = load_for_cut_packets(job);
			if (for_cut_packets < 0)
				return for_cut_packets;
			run.prog_fd = for_cut_packets;
			run.packet.mark = run.prog_fd != job->program ? input->wire_size : 0;
		}
		err = run_input(job, &run);
		if (err < 0)
			break;
		if (err)
			outcome = err;
		else
			printf("%llu\n", (u64)run.result);
	}
	if (for_cut_packets >= 0 && for_cut_packets != job->program)
		close(for_cut_packets);
	if (!err && args->option[OPT_VERBOSE])
		err = print_globals(job->device, job->program);
	return err ?: outcome;
}

int do_run(const struct arguments *args)
{
	return with_job(args, run_all);
}
