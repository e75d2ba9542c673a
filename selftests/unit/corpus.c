// SPDX-License-Identifier: GPL-2.0
#include "corpus.h"
#include "generate.h"
#include "mock_kernel.h"

#define RESERVE_ADDRESS	0xffffffffc0100000ULL
#define RESERVE_SIZE	0x100000

/* Within a direct call's reach of the code, or beyond it. */
static u64 some_address(struct rng *rng, const struct pj_target *target)
{
	u64 address = one_in(rng, 2) ? RESERVE_ADDRESS - below(rng, RESERVE_SIZE) :
				       random_bits(rng);

	return ALIGN_DOWN(target->word_bits == 32 ? (u32)address : address, 8);
}

int compile_random(const struct pj_target *target, u64 seed, struct pj_image *image,
		   char log[LOG_SIZE])
{
	struct rng rng = { seed };
	struct mock_kernel kernel;
	struct pj_request request = {
		.target = *target,
		.door = seed % 3,
		.constants_address = some_address(&rng, target),
		.skb = &kernel.skb,
		.reserve_address = target->word_bits == 32 ? (u32)RESERVE_ADDRESS : RESERVE_ADDRESS,
		.reserve_size = RESERVE_SIZE,
		.disabled_passes = one_in(&rng, 4) ? random_bits(&rng) : 0,
		.check = true,
		.log = log,
		.log_size = LOG_SIZE,
	};
	struct machine machine = { target->word_bits, target->big_endian,
				   request.door == PJ_DOOR_BOOST };
	u32 statements = pick(&rng, 2, 5, 10, 20, 40);
	u64 callees[MOCK_CALLEE_COUNT], kernel_text = some_address(&rng, target);
	struct program program = {};
	int error;

	for (u32 i = 0; i < PJ_ROUTINE_COUNT; i++)
		request.routines[i] = some_address(&rng, target);
	/* On ARM, an odd address is that of Thumb code. */
	for (u32 i = 0; i < MOCK_CALLEE_COUNT; i++)
		callees[i] = (kernel_text ^ i << 12) |
			     (target->backend == &pj_arm_backend ? pick(&rng, 0, 1, 3) : 0);
	mock_kernel_init(&kernel, target, callees);
	if (request.door == PJ_DOOR_CLASSIC)
		generate_classic(&rng, &machine, statements, &program);
	else
		generate_ebpf(&rng, &machine, statements, &program);
	request.extended = program.extended;
	request.takes_budget = program.extended;
	request.insns = program.insns;
	request.count = program.count;
	request.constants = program.constants;
	request.constants_size = program.constants_size;
	request.globals_size = program.globals_size;
	request.globals_address = some_address(&rng, target);
	request.runs_alone = one_in(&rng, 2);
	pj_link_pointers(&request, program.constants, program.globals, program.pointers,
			 program.pointer_count);
	if (request.door == PJ_DOOR_BOOST)
		mock_kernel_load(&kernel, below(&rng, MOCK_VARIANTS), &program, 0, program.insns);

	error = mock_kernel_compile(&kernel, &request, image);
	if (!error)
		pj_link(target, image, request.reserve_address);
	program_free(&program);
	return error;
}
