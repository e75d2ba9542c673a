// SPDX-License-Identifier: GPL-2.0
/*
 * What clang compiled, as it is and mutated. NAME.*.o runs on the packets of
 * NAME.pcap if there is one. An object for the other byte order is still a
 * valid program, only with another meaning, so every target runs them all.
 */
#include <err.h>
#include <glob.h>

#include "pcap_filter.h"
#include "suite.h"

static void add_packets(struct rng *rng, struct trial *trial, const char *object)
{
	const char *name = strrchr(object, '/');
	u8 packet[MAX_PATTERN];
	char capture[4096];

	snprintf(capture, sizeof(capture), "%.*s.pcap", (int)(strchr(name, '.') - object), object);
	while (trial->input_count < MAX_INPUTS - 1) {
		int length = libpcap_read(capture, below(rng, 64), packet, sizeof(packet));

		if (length <= 0)
			return;
		if (one_in(rng, 3))
			packet[below(rng, min(length, 64))] = edge_number(rng);
		add_input(trial, packet, one_in(rng, 4) ? below(rng, length) : length,
			  8 * below(rng, 1024) + pick(rng, 2, 2, 6, below(rng, 8)));
	}
}

/* The first pass over the objects leaves them whole. */
const char *clang_objects(struct tester *tester, const struct plan *plan)
{
	char pattern[4096];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*.o", plan->objects ?: "");
	if (!plan->objects || glob(pattern, 0, NULL, &found))
		return "there are no objects";
	for (u32 i = 0; i < found.gl_pathc + plan->count / 8 && !gave_up(tester); i++) {
		const char *path = found.gl_pathv[i % found.gl_pathc];
		struct trial trial = { .may_refuse = i >= found.gl_pathc, .layout = i };
		struct rng rng = { plan->seed + i };
		struct pju_program object;

		if (pju_read_object(path, NULL, &object))
			errx(2, "%s", pju_error());
		program_adopt(&trial.program, &object);
		for (u32 left = trial.may_refuse ? between(&rng, 1, 4) : 0; left; left--)
			mutate(&rng, &trial.program);
		add_packets(&rng, &trial, path);
		add_random_inputs(&rng, &tester->machine, &trial, USUAL_LENGTH);
		check(tester, &trial, strrchr(path, '/') + 1);
		program_free(&trial.program);
	}
	globfree(&found);
	return NULL;
}
