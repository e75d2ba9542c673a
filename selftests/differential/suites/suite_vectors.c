// SPDX-License-Identifier: GPL-2.0
/*
 * The public vectors. Each first checks the reference, which must give the
 * published result as a little-endian CPU, and then the compiler against it.
 */
#include <err.h>

#include "suite.h"

struct vector {
	const char *name;
	u8 *data;
	size_t size;
	u64 result;
	struct trial trial;
};

static bool reference_agrees(struct tester *tester, struct vector *vector)
{
	struct machine machine = tester->machine;
	u8 *buffer = input_bytes(&vector->trial.inputs[0]);
	struct outcome outcome;

	machine.big_endian = false;
	reference(&machine, &vector->trial, 0, buffer, &outcome);
	free(buffer);
	return (outcome.ending == ENDING_RETURNED && outcome.result == vector->result) ||
	       fail(tester, "%s: the reference ends as %d with %#llx, not with %#llx", vector->name,
		    outcome.ending, outcome.result, vector->result);
}

static void check_ebpf(struct tester *tester, struct vector *vector)
{
	if (!strcmp(vector->name, "callx")) {
		check_refused(tester, &vector->trial, vector->name, EINVAL, "instruction ",
			      "callx");
		return;
	}
	for (u32 i = 0; i < MAX_INPUTS; i++)
		add_input(&vector->trial, vector->data, vector->size, i * 41);
	if (reference_agrees(tester, vector))
		check(tester, &vector->trial, vector->name);
}

static void check_invalid(struct tester *tester, struct vector *vector)
{
	check_refused(tester, &vector->trial, vector->name, EINVAL, "instruction ", "");
}

static void check_classic(struct tester *tester, struct vector *vector)
{
	add_input(&vector->trial, vector->data, vector->size, 2);
	add_input(&vector->trial, vector->data, vector->size, 41);
	add_input(&vector->trial, vector->data, vector->size, 0)->fragment =
		vector->size - min_t(u32, vector->size, 15);
	if (reference_agrees(tester, vector))
		check(tester, &vector->trial, vector->name);
}

static const char *each_vector(struct tester *tester, const struct plan *plan, const char *file,
			       int (*parse)(const char *text, struct pju_program *program),
			       void (*check_vector)(struct tester *tester, struct vector *vector))
{
	char path[4096], *line = NULL;
	size_t capacity;
	FILE *in;

	snprintf(path, sizeof(path), "%s/%s", plan->vectors ?: "", file);
	in = plan->vectors ? fopen(path, "r") : NULL;
	if (!in)
		return "the public vectors are absent";
	while (getline(&line, &capacity, in) > 0 && !gave_up(tester)) {
		struct vector vector = { .name = strtok(line, "\t\n") };
		const char *code = strtok(NULL, "\t\n"), *data = strtok(NULL, "\t\n");
		struct pju_program parsed;

		if (!code || parse(code, &parsed) ||
		    (data && strcmp(data, "-") && pju_parse_hex(data, &vector.data, &vector.size)))
			errx(2, "%s: cannot read the row %s", path, line);
		vector.result = strtoull(strtok(NULL, "\t\n") ?: "0", NULL, 0);
		program_adopt(&vector.trial.program, &parsed);
		check_vector(tester, &vector);
		program_free(&vector.trial.program);
		free(vector.data);
	}
	free(line);
	fclose(in);
	return NULL;
}

const char *ebpf_vectors(struct tester *tester, const struct plan *plan)
{
	return each_vector(tester, plan, "ebpf.tsv", pju_parse_ebpf, check_ebpf);
}

const char *invalid_vectors(struct tester *tester, const struct plan *plan)
{
	return each_vector(tester, plan, "ebpf-invalid.tsv", pju_parse_ebpf, check_invalid);
}

const char *classic_vectors(struct tester *tester, const struct plan *plan)
{
	return each_vector(tester, plan, "classic.tsv", pju_parse_classic, check_classic);
}
