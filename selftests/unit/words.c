// SPDX-License-Identifier: GPL-2.0
/* Usage: words TARGET COUNT. Prints, in hex, each instruction of COUNT random programs. */
#include <err.h>

#include "corpus.h"
#include "program.h"

/* "ldr rN, [pc, #offset]" under any condition, which is how ARM reads a literal. */
#define LITERAL_LOAD		0x059f0000
#define LITERAL_LOAD_MASK	0x0fff0000
#define LITERAL_OFFSET_MASK	0xfff

static void print_instructions(const struct pj_target *cpu, const struct pj_image *image)
{
	bool *is_data = calloc(image->size + LITERAL_OFFSET_MASK + 8, sizeof(bool));

	if (!is_data)
		err(2, "listing a program");
	for (u32 at = 0; at < image->size; at += 4) {
		u32 word = pju_read_integer(image->code + at, 4, cpu->big_endian);

		if (is_data[at])
			continue;
		if (cpu->backend == &pj_arm_backend && (word & LITERAL_LOAD_MASK) == LITERAL_LOAD)
			is_data[at + 8 + (word & LITERAL_OFFSET_MASK)] = true;
		printf("%08x\n", word);
	}
	free(is_data);
}

int main(int argc, char **argv)
{
	const struct pju_target *target = argc == 3 ? pju_find_target(argv[1]) : NULL;
	struct pj_image image;
	char log[LOG_SIZE];

	if (!target)
		errx(2, "usage: words TARGET COUNT");
	for (int seed = atoi(argv[2]); seed > 0; seed--) {
		int error = compile_random(&target->cpu, seed, &image, log);

		if (error == -E2BIG)
			continue;
		if (error)
			errx(1, "program %d: %s", seed, log);
		print_instructions(&target->cpu, &image);
		pj_image_free(&image);
	}
	return 0;
}
