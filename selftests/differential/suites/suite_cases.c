// SPDX-License-Identifier: GPL-2.0
/*
 * Programs with known results, which a folder's expected.tsv lists: those that
 * were once miscompiled or refused, and csmith's. The results of C are gcc's.
 */
#include <err.h>
#include <glob.h>

#include "assemble.h"
#include "suite.h"

#define MAX_CASE_STEPS	4000000

struct row {
	char name[64], doors[16], pattern[256], result[24];
	u32 length;
};

struct reading {
	struct tester *tester;
	const char *folder;
	bool may_be_too_large;
	u32 too_large;
};

static void read_hex(const char *path, struct pju_program *program)
{
	FILE *file = fopen(path, "r");
	char text[4096];

	if (!file || !fgets(text, sizeof(text), file))
		err(2, "%s", path);
	fclose(file);
	if (pju_parse_ebpf(text, program))
		errx(2, "%s: %s", path, pju_error());
}

/* Returns false if it cannot, and for an object of the other byte order. */
static bool read_program(struct tester *tester, const char *path, struct trial *trial)
{
	bool is_object = !strcmp(strrchr(path, '.'), ".o");
	struct program body = {};
	struct pju_program read;
	u8 word = BPF_LDX | BPF_MEM | size_code(tester->machine.word_bits / 8);

	if (!is_object)
		read_hex(path, &read);
	else if (pju_read_object(path, "entry", &read))
		return fail(tester, "%s", pju_error());
	if (is_object && read.big_endian != tester->machine.big_endian) {
		pju_program_free(&read);
		return false;
	}
	program_adopt(trial->boost ? &body : &trial->program, &read);
	if (trial->boost && !tester->machine.real_kernel)
		append(&trial->program, INSN(word, 2, 1, MOCK_CONTEXT_END, 0),
		       INSN(word, 1, 1, MOCK_CONTEXT_DATA, 0), OP64_REG(SUB, 2, 1));
	if (trial->boost)
		append_listing(&trial->program, &(struct listing){ body.insns, body.count });
	program_free(&body);
	return true;
}

/* It gets the budget that it would have on a device. */
static void add_given_input(struct trial *trial, const struct row *row, u32 place)
{
	struct input *input;
	u8 *pattern;
	size_t size;

	if (pju_parse_hex(row->pattern, &pattern, &size))
		errx(2, "%s: %s", row->name, pju_error());
	input = add_input(trial, pattern, size, place);
	input->length = row->length;
	input->budget = device_budget(row->length);
	free(pattern);
}

/* Returns whether the program ran. */
static bool check_result(struct reading *r, struct trial *trial, const struct row *row,
			 const char *name)
{
	struct tester *tester = r->tester;
	struct verdict verdict;

	tester->programs++;
	if (!check_with_verdict(tester, trial, name, &verdict))
		return false;
	r->too_large += verdict.error == -E2BIG;
	if (verdict.error || !strcmp(row->result, "-"))
		return !verdict.error;
	if (!verdict.runs)
		fail(tester, "%s: it was not run, for %s", name,
		     excuse_names[verdict.expected.excuse]);
	else if (verdict.fault || verdict.result != strtoull(row->result, NULL, 0))
		fail(tester, "%s: result %llu with fault word %#x, expected %s", name,
		     verdict.result, verdict.fault, row->result);
	return true;
}

static bool check_file(struct reading *r, const struct row *row, const char *path, bool boost)
{
	const char *name = strrchr(path, '/') + 1;
	struct tester *tester = r->tester;
	struct rng rng = { tester->programs };
	struct trial trial = {
		.boost = boost,
		.takes_budget = !boost,
		.may_exceed = r->may_be_too_large ? "" : NULL,
		.layout = 3 * below(&rng, 300),		/* both versions */
		.max_steps = MAX_CASE_STEPS,
	};
	bool ran;

	if (!read_program(tester, path, &trial))
		return false;
	add_given_input(&trial, row, 8 * below(&rng, 1024) + (boost ? 0 : pick(&rng, 0, 2)));
	ran = check_result(r, &trial, row, name);
	/* Short inputs are cheap enough for more: others, a pass off, and no self-checks. */
	if (ran && row->length <= USUAL_LENGTH && !tester->failures) {
		trial.max_steps = 0;
		trial.may_refuse = boost && tester->machine.real_kernel;
		add_random_inputs(&rng, &tester->machine, &trial, row->length);
		for (u32 i = 0; boost && i < trial.input_count; i++)
			trial.inputs[i].place &= ~7;
		tester->programs--;
		check(tester, &trial, name);
		trial.disabled_passes = 0;
		trial.hasty = true;
		if (tester->optional_passes)
			check_once(tester, &trial, name);
	}
	program_free(&trial.program);
	return ran;
}

static void check_row(struct reading *r, const struct row *row, bool boost)
{
	char pattern[4096];
	bool ran = false;
	glob_t found;

	snprintf(pattern, sizeof(pattern), strchr(row->name, '.') ? "%s/%s" : "%s/%s.*.o",
		 r->folder, row->name);
	if (!glob(pattern, 0, NULL, &found)) {
		for (u32 i = 0; i < found.gl_pathc && !gave_up(r->tester); i++)
			ran |= check_file(r, row, found.gl_pathv[i], boost);
		globfree(&found);
	}
	if (!ran && !r->may_be_too_large && !r->tester->failures)
		fail(r->tester, "%s: no build of it ran%s", row->name, boost ? " boosted" : "");
}

static const char *check_folder(struct reading *r)
{
	char path[4096], line[512];
	FILE *table;

	snprintf(path, sizeof(path), "%s/expected.tsv", r->folder ?: "");
	table = r->folder ? fopen(path, "r") : NULL;
	if (!table)
		return "its folder is missing";
	while (!gave_up(r->tester) && fgets(line, sizeof(line), table)) {
		struct row row;

		if (line[0] == '#')
			continue;
		if (sscanf(line, "%63s %15s %255s %u %23s", row.name, row.doors, row.pattern,
			   &row.length, row.result) != 5)
			errx(2, "%s: a bad line: %s", path, line);
		check_row(r, &row, false);
		if (strstr(row.doors, "boost") && !r->tester->lacks_boost)
			check_row(r, &row, true);
	}
	fclose(table);
	return NULL;
}

const char *known_cases(struct tester *tester, const struct plan *plan)
{
	return check_folder(&(struct reading){ tester, plan->cases });
}

const char *csmith_programs(struct tester *tester, const struct plan *plan)
{
	struct reading r = { tester, plan->csmith, true };
	const char *skipped = check_folder(&r);

	if (r.too_large > tester->programs / 2)
		fail(tester, "most of csmith's programs are past a limit");
	return skipped;
}
