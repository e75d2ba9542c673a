// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for all three doors. Any bytes may be refused, with a reason;
 * whatever is accepted is run under qemu-user, between guard pages, and must
 * agree with the reference. A boosted program goes through the decoder: in the
 * kernel's forms if the mock verifier takes it, and otherwise just as it is.
 */
#include <libgen.h>

#include "assemble.h"
#include "emulated.h"
#include "libfuzzer.h"

#define MAX_TARGETS	32
#define DOOR(header)	((header)->door % (PJ_DOOR_BOOST + 1))

/* What precedes the instructions. */
struct header {
	u8 target;
	u8 door;
	u8 disabled_pass;	/* mostly past the last, for none */
	u8 layout;
	u32 input_seed;
};

static struct emulated testers[MAX_TARGETS];
static u32 target_count;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static char self[4096];
	const char *runners = dirname(dirname(realpath("/proc/self/exe", self)));

	setlinebuf(stdout);
	for (; target_count < MAX_TARGETS && pju_targets[target_count].name; target_count++) {
		testers[target_count] = (struct emulated){
			.target = &pju_targets[target_count],
			.runners = runners,
			.in_process = true,
			.checks_ir = true,
		};
		emulated_open(&testers[target_count]);
	}
	return 0;
}

static struct tester *decode(const u8 *data, size_t size, struct header *header,
			     struct program *program)
{
	memcpy(header, data, sizeof(*header));
	append_listing(program, &(struct listing){ data + sizeof(*header),
		       (size - sizeof(*header)) / sizeof(struct bpf_insn),
		       DOOR(header) == PJ_DOOR_CLASSIC });
	program->constants_size = DOOR(header) == PJ_DOOR_RAW ? USUAL_LENGTH : 0;
	program->globals_size = program->constants_size;
	for (u32 i = 0; i < program->constants_size; i++)
		program->constants[i] = mock_sequence(i);
	return &testers[header->target % target_count].tester;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct trial trial = { .may_refuse = true };
	struct tester *tester;
	struct header header;
	struct rng rng;

	if (size < sizeof(header) + sizeof(struct bpf_insn))
		return -1;
	tester = decode(data, size, &header, &trial.program);
	rng.state = header.input_seed;
	trial.layout = header.layout;
	trial.boost = DOOR(&header) == PJ_DOOR_BOOST;
	trial.takes_budget = !trial.boost;
	trial.short_budget = header.input_seed % 4 * 1000;
	if (header.disabled_pass < 64)
		trial.disabled_passes = BIT_ULL(header.disabled_pass) & tester->optional_passes;
	add_random_inputs(&rng, &tester->machine, &trial, USUAL_LENGTH);
	for (u32 i = 0; i < trial.input_count && trial.boost; i++)
		trial.inputs[i].place &= tester->machine.strict_alignment ? ~7 : ~0;
	if (!check_once(tester, &trial, "fuzzed"))
		abort();
	program_free(&trial.program);
	return 0;
}

/* Changes of bytes alone would seldom get past the decoder, so half the changes know the ISA. */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	struct header header = { seed, seed >> 8, seed >> 16, seed >> 24, seed };
	struct machine machine = testers[header.target % target_count].tester.machine;
	struct program program = {};
	struct rng rng = { seed };

	if (one_in(&rng, 2) || max_size < 2 * sizeof(header))
		return LLVMFuzzerMutate(data, size, max_size);
	if (size >= sizeof(header) + 2 * sizeof(struct bpf_insn) && !one_in(&rng, 8)) {
		decode(data, size, &header, &program);
		if (one_in(&rng, 4))
			program_delete(&program, below(&rng, program.count), 1);
		else
			mutate(&rng, &program);
	} else if (DOOR(&header) == PJ_DOOR_CLASSIC) {
		generate_classic(&rng, &machine, between(&rng, 1, 12), &program);
	} else {
		machine.boost = DOOR(&header) == PJ_DOOR_BOOST;
		generate_ebpf(&rng, &machine, between(&rng, 1, 8), &program);
	}
	size = min(sizeof(header) + program.count * sizeof(struct bpf_insn), max_size);
	memcpy(data, &header, sizeof(header));
	memcpy(data + sizeof(header), program.insns, size - sizeof(header));
	program_free(&program);
	return size;
}
