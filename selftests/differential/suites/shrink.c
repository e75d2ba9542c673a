// SPDX-License-Identifier: GPL-2.0
/* Makes a failing trial small, by keeping each simplification that still fails the same way. */
#include <ctype.h>
#include <time.h>

#include "trial.h"

#define MAX_SECONDS 90

struct shrinker {
	struct tester *tester;
	struct trial *best, candidate;
	struct verdict *verdict;
	time_t deadline;
	bool improved;
};

static bool same_but_for_numbers(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (isdigit(*a))
			a++;
		while (isdigit(*b))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Up to its first number or address, a message says what went wrong and after which pass. */
static bool same_start(const char *a, const char *b)
{
	return !strncmp(a, b, strcspn(a, "0123456789"));
}

/* Shrinking soon earns a refusal honestly, unless the refused instruction is seen to work. */
static bool completes(const struct shrinker *s, u32 insn)
{
	struct machine machine = s->tester->machine;
	bool completed = s->candidate.program.classic;

	machine.watched_insn = insn;
	for (u32 i = 0; i < s->candidate.input_count && !completed; i++) {
		u8 *buffer = input_bytes(&s->candidate.inputs[i]);
		struct outcome outcome;

		reference(&machine, &s->candidate, i, buffer, &outcome);
		if (insn == PJ_NO_INSN)
			completed = outcome.ending == ENDING_RETURNED;
		else
			completed = outcome.completed_watched && outcome.ending != ENDING_MALFORMED;
		free(buffer);
	}
	return completed;
}

static void copy_trial(struct trial *to, const struct trial *from)
{
	struct program storage = to->program;

	*to = *from;
	to->program = storage;
	program_copy(&to->program, &from->program);
}

/* Keeps or undoes whatever was just done to the candidate. */
static bool attempt(struct shrinker *s)
{
	struct verdict verdict = {};
	bool same;

	if (time(NULL) < s->deadline && s->candidate.program.count)
		judge(s->tester, &s->candidate, &verdict);
	same = verdict.finding == s->verdict->finding &&
	       (!verdict.error || same_but_for_numbers(verdict.message, s->verdict->message)) &&
	       (verdict.finding != FOUND_MISCONDUCT ||
		same_start(verdict.message, s->verdict->message)) &&
	       (verdict.finding != FOUND_REFUSAL || completes(s, verdict.refused_insn));
	if (same) {
		copy_trial(s->best, &s->candidate);
		*s->verdict = verdict;
		s->improved = true;
	} else {
		copy_trial(&s->candidate, s->best);
	}
	return same;
}

static void delete_ranges(struct shrinker *s)
{
	struct program *program = &s->candidate.program;

	for (u32 size = program->count / 2; size; size = size > 4 ? size / 2 : size - 1) {
		for (s32 first = program->count - size; first >= 0;
		     first -= size > 4 ? size / 2 : 1) {
			if (first + size > program->count)
				continue;
			program_delete(program, first, size);
			attempt(s);
		}
	}
}

static void try_insn(struct shrinker *s, u32 at, struct bpf_insn insn)
{
	if (!memcmp(&s->candidate.program.insns[at], &insn, sizeof(insn)))
		return;
	s->candidate.program.insns[at] = insn;
	attempt(s);
}

static void simplify_insns(struct shrinker *s)
{
	for (u32 at = 0; at < s->best->program.count && !s->best->program.classic; at++) {
		struct bpf_insn insn = s->best->program.insns[at];
		u8 class = BPF_CLASS(insn.code);
		bool computes = class == BPF_ALU || class == BPF_ALU64;

		if (insn_has_target(&insn) && insn.code != CALL && insn.code != LONG_GOTO &&
		    !loads_callback(&insn))
			try_insn(s, at, (struct bpf_insn){ .code = GOTO, .off = insn.off });
		if (class == BPF_LDX || (computes && insn.code != (BPF_ALU64 | BPF_MOV)))
			try_insn(s, at,
				 (struct bpf_insn){ BPF_ALU64 | BPF_MOV, insn.dst_reg, .imm = 1 });
		if (computes && BPF_SRC(insn.code) && !insn.imm &&
		    s->best->program.insns[at].code == insn.code)
			try_insn(s, at,
				 (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, insn.dst_reg,
						    insn.src_reg });
	}
}

/* Returning a value as soon as it is made cuts off all that only carries it to r0. */
static void return_early(struct shrinker *s)
{
	struct program *program = &s->candidate.program;

	for (u32 at = 0; at + 4 < program->count && !program->classic; at++) {
		program->insns[at + 1] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_0,
							    program->insns[at].dst_reg };
		program->insns[at + 2] = (struct bpf_insn){ .code = EXIT };
		if (attempt(s))
			return;
	}
}

static void simplify_input(struct shrinker *s)
{
	struct input *input = &s->candidate.inputs[0];

	s->candidate.program.pointer_count = 0;
	attempt(s);
	if (!s->candidate.program.pointer_count) {
		s->candidate.program.constants_size = 0;
		attempt(s);
		s->candidate.program.globals_size = 0;
		attempt(s);
	}
	s->candidate.layout = 0;
	attempt(s);
	s->candidate.takes_budget = s->candidate.program.extended;
	attempt(s);
	input->fragment = 0;
	attempt(s);
	input->place %= 8;
	attempt(s);
	input->place = 0;
	attempt(s);
	input->pattern_size = 0;
	attempt(s);
	for (u32 at = 0; at < input->pattern_size; at += 8) {
		memset(input->pattern + at, 0, min(8U, input->pattern_size - at));
		attempt(s);
	}
	for (u32 step = 64; step; step /= 4) {
		while (input->length >= input->fragment + step) {
			input->length -= step;
			input->pattern_size = min(input->pattern_size, input->length);
			if (!attempt(s))
				break;
		}
	}
}

void shrink(struct tester *tester, struct trial *trial, struct verdict *verdict)
{
	struct shrinker s = { .tester = tester, .best = trial, .verdict = verdict };

	s.deadline = time(NULL) + MAX_SECONDS;
	copy_trial(&s.candidate, trial);
	if (!verdict->error) {
		s.candidate.inputs[0] = trial->inputs[verdict->input];
		s.candidate.input_count = 1;
		attempt(&s);
	}
	for (int round = 0; round < 2; round++) {
		do {
			s.improved = false;
			delete_ranges(&s);
			simplify_insns(&s);
		} while (s.improved);
		if (!round)
			return_early(&s);
	}
	if (!trial->has_heap)
		simplify_input(&s);
	program_free(&s.candidate.program);
}
